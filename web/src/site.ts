import type { Api } from "../../wasm/src/api";
import { type Client, connect, type HeadersOption } from "../../wasm/src/client";
import { isTransient, Transient, withRetries } from "../../wasm/src/files/retry";
import type { Manifest } from "../../wasm/src/generated/manifest";
import type { FirstPaint } from "../../wasm/src/generated/protocol";

declare global {
  interface Window {
    dashlake: Api & { setScript?(text: string): Promise<unknown> };
  }
}

/** What `load.js` hands to a page. */
export interface Site {
  /** The site's folder, ending in a slash. */
  siteUrl: string;
  manifest: Manifest;
  /** An Error when the site has one that could not be read. */
  firstPaint?: FirstPaint | Error;
  headers?: HeadersOption;
}

export async function fetchSiteText(site: Site, path: string, cache?: RequestCache): Promise<string> {
  const url = new URL(path, site.siteUrl).href;
  const headers = typeof site.headers === "function" ? await site.headers() : site.headers;
  const dropped = () => Promise.reject(new Transient("the connection failed"));
  return withRetries(url, async () => {
    const response = await fetch(url, { headers, cache }).catch(dropped);
    if (isTransient(response)) throw new Transient(`the host answered ${response.status}`, response);
    if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
    if (response.headers.get("content-type")?.startsWith("text/html")) {
      throw new Error(`${url} is missing: the host sent an HTML page in its place.`);
    }
    return response.text().catch(dropped);
  });
}

/** Starts the engines. `script` is the site's script, which the caller runs once it has set the view. */
export function startEngines(site: Site): { client: Client; script: Promise<string> } {
  const script = fetchSiteText(site, site.manifest.script);
  return { client: connect(site), script };
}

/** The element that a page renders into, emptied of the loader's content. */
export function pageRoot(): HTMLElement {
  const root = document.getElementById("app") ?? document.body;
  root.replaceChildren();
  return root;
}
