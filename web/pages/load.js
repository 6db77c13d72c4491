// Finds a site's current code and first paint through its manifest. This file keeps its name from build to
// build, so it reads only `assets` and `first_paint` and leaves every other check to the code that it loads.

/** Fetches, side by side, all that `entry` needs to draw. With `page` that includes the page's first paint. */
export async function loadSite(siteUrl, entry, { styles, page, headers }) {
  const manifest = await currentManifest(`${siteUrl}manifest.json`, headers);
  const assets = manifest?.assets ?? {};
  if (typeof assets[entry] !== "string") {
    throw new Error(`${siteUrl}manifest.json names no code for this page. Build the site again.`);
  }
  const paints = manifest.first_paint ?? {};
  const paintPath = page === undefined ? undefined : paints[Object.hasOwn(paints, page) ? page : ""];

  // A missing first paint only costs time, as the engines give the same charts.
  const paint = paintPath && fetchJson(siteUrl + paintPath, { headers }).catch((error) => error);
  const sheet = assets[`${entry}.css`] && addStylesheet(styles, siteUrl + assets[`${entry}.css`]);
  for (const [role, path] of Object.entries(assets)) {
    if (role.startsWith(`${entry}.import.`)) document.head.append(link("modulepreload", siteUrl + path));
  }
  const loading = import(siteUrl + assets[entry]).catch((cause) => {
    throw new Error(`Could not load ${siteUrl}${assets[entry]}: ${cause.message}`, { cause });
  });
  // The first use of time zones loads their tables, which is best done while the network is busy.
  setTimeout(() => new Intl.DateTimeFormat("en-US", { timeZone: "UTC", timeZoneName: "short" }).format());
  const [code, firstPaint] = await Promise.all([loading, paint, sheet]);
  return { code, site: { siteUrl, manifest, firstPaint, headers } };
}

async function currentManifest(url, headers) {
  const preloaded = !headers && document.querySelector("link[rel=preload][as=fetch]")?.href === url;
  if (preloaded) {
    const manifest = await fetchJson(url);
    // A preload cannot ask for revalidation, so it counts only if it really came from the host.
    const [timing] = performance.getEntriesByName(url);
    if (timing?.transferSize !== 0 || navigator.serviceWorker?.controller) return manifest;
  }
  return fetchJson(url, { headers, cache: "no-cache" });
}

async function fetchJson(url, options, attempt = 0) {
  const retry = async (message) => {
    if (attempt === 3) throw new Error(message);
    await new Promise((resolve) => setTimeout(resolve, 150 * 2 ** attempt));
    return fetchJson(url, options, attempt + 1);
  };
  let response;
  let text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    const foreign = new URL(url).origin !== location.origin;
    const hint = foreign
      ? `Its host may be down, or may not allow this page by CORS (Access-Control-Allow-Origin: ${location.origin}).`
      : "Check the connection, and reload.";
    return retry(`Could not fetch ${url}. ${hint}`);
  }
  const answered = `${url} answered with status ${response.status}.`;
  if (response.status === 429 || response.status >= 500) return retry(answered);
  if (!response.ok) throw new Error(answered);
  try {
    return JSON.parse(text);
  } catch {
    const found = text.trimStart().startsWith("<") ? "an HTML page" : "damaged or cut short";
    throw new Error(`${url} should be JSON, but it is ${found}.`);
  }
}

function addStylesheet(parent, url) {
  return new Promise((resolve, reject) => {
    const sheet = link("stylesheet", url);
    sheet.onload = resolve;
    sheet.onerror = () => reject(new Error(`Could not load ${url}.`));
    parent.append(sheet);
  });
}

function link(rel, href) {
  return Object.assign(document.createElement("link"), { rel, href });
}
