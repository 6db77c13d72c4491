// The build's cache and its output. A part is `{assets: {role: path}, files: [path]}`, with each file in the cache.

import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CACHE = join(ROOT, ".cache/assets");
// Someone may still be copying the files of the build before.
const GRACE_MS = 15 * 60_000;

export function digest(...contents) {
  const hash = createHash("sha256");
  for (const content of contents) hash.update(content).update("\0");
  return hash.digest("hex").slice(0, 16);
}

export function filesUnder(folder, pattern) {
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => pattern.test(name));
  return names.sort().map((name) => join(folder, name));
}

/** Installed packages are large and never edited, so their size and time stand for their content. */
export function fingerprint(paths) {
  const marks = paths.map((path) => {
    const stat = fs.statSync(path, { throwIfNoEntry: false });
    if (!stat) return "absent";
    return path.includes("node_modules") ? `${stat.size} ${stat.mtimeMs}` : fs.readFileSync(path);
  });
  return digest(...paths, ...marks);
}

export function writeAtomically(path, content) {
  fs.mkdirSync(dirname(path), { recursive: true });
  const temporary = join(dirname(path), `.${process.pid}.tmp`);
  fs.writeFileSync(temporary, content);
  fs.renameSync(temporary, path);
}

export function keep(path, content) {
  if (!fs.existsSync(join(CACHE, path))) writeAtomically(join(CACHE, path), content);
  return path;
}

/** Keep `{role: [name, content]}` under runtime/, with a hash in each name. */
export function runtimePart(entries) {
  const assets = {};
  for (const [role, [name, content]] of Object.entries(entries)) {
    assets[role] = keep(`runtime/${name.replace(".", `-${digest(content)}.`)}`, content);
  }
  return { assets, files: Object.values(assets) };
}

/** The part that was last made under this name, unless `key` or one of the part's `inputs` has changed. */
export function remembered(name, key) {
  const path = join(CACHE, `${name}.json`);
  const record = fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, "utf8")) : undefined;
  const whole = record?.part.files.every((file) => fs.existsSync(join(CACHE, file)));
  return whole && record.key === digest(key, fingerprint(record.part.inputs ?? [])) ? record.part : undefined;
}

export async function cached(name, key, make) {
  const known = remembered(name, key);
  if (known) return known;
  const started = Date.now();
  const part = await make();
  const inputs = part.inputs ?? [];
  const editedMeanwhile = inputs.some(
    (path) => fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs > started,
  );
  const record = { key: editedMeanwhile ? "" : digest(key, fingerprint(inputs)), part };
  writeAtomically(join(CACHE, `${name}.json`), JSON.stringify(record));
  return part;
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code === "EPERM";
  }
}

export async function locked(work) {
  const lock = join(CACHE, "lock");
  fs.mkdirSync(CACHE, { recursive: true });
  for (;;) {
    try {
      fs.writeFileSync(lock, String(process.pid), { flag: "wx" });
      break;
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      const holder = Number(await fs.promises.readFile(lock, "utf8").catch(() => ""));
      if (holder && !isRunning(holder)) fs.rmSync(lock, { force: true });
      else await sleep(200);
    }
  }
  try {
    return await work();
  } finally {
    fs.rmSync(lock, { force: true });
  }
}

function removeUnused(folder, used) {
  const now = new Date();
  for (const kind of ["app", "runtime"].filter((name) => fs.existsSync(join(folder, name)))) {
    for (const name of fs.readdirSync(join(folder, kind))) {
      const path = join(folder, kind, name);
      if (used.includes(`${kind}/${name}`)) fs.utimesSync(path, now, now);
      else if (fs.statSync(path).mtimeMs < now - GRACE_MS) fs.rmSync(path);
    }
  }
}

/** Hashed files first and `assets.json` last, so that a reader always finds one whole build. */
export function publish(out, parts, root) {
  const files = [...new Set(parts.flatMap((part) => part.files))].sort();
  const assets = Object.assign({}, ...parts.map((part) => part.assets));
  for (const file of files.filter((name) => !fs.existsSync(join(out, name)))) {
    writeAtomically(join(out, file), fs.readFileSync(join(CACHE, file)));
  }
  const index = JSON.stringify({ root: Object.keys(root).sort(), assets, files }, null, 2);
  for (const [name, content] of Object.entries({ ...root, "assets.json": index })) {
    const path = join(out, name);
    if (!fs.existsSync(path) || !fs.readFileSync(path).equals(Buffer.from(content))) {
      writeAtomically(path, content);
    }
  }
  removeUnused(out, files);
  removeUnused(CACHE, files);
}
