/** Starts Pyodide from a snapshot of its memory, in which the core and its libraries are already imported. */

import { loadPyodide, type PyodideAPI } from "pyodide";
import { info } from "pyodide/pyodide-lock.json";
import type { Assets } from "../messages";
import { compileWasm, fetchBytes, importScript } from "../runtime-file";

interface Emscripten {
  HEAPU8: Uint8Array;
  _malloc(bytes: number): number;
}
type CreateModule = (settings: object) => Promise<Emscripten>;

export interface Python {
  pyodide: PyodideAPI;
  heapBytes(): number;
}

/** Imports cannot wait, and a worker may block. Returns why the file could not be fetched, if so. */
function fetchArchive(pyodide: PyodideAPI, url: string, path: string): string | undefined {
  let fault = "";
  for (let attempt = 0; attempt < 3; attempt++) {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.responseType = "arraybuffer";
    try {
      request.send();
      fault = `the host answered ${request.status}`;
      if (request.status === 200) return void pyodide.FS.writeFile(path, new Uint8Array(request.response));
    } catch {
      fault = "the connection failed";
    }
  }
  return `Cannot read ${url}: ${fault}`;
}

/**
 * Pyodide's loader fetches its wasm and its standard library from fixed names, and has no hook for either.
 * So while it runs, those fetches get empty answers, and its call to compile gets our module.
 */
async function withOurFiles<T>(module: WebAssembly.Module, load: () => Promise<T>): Promise<T> {
  const [{ fetch }, { instantiateStreaming }] = [self, WebAssembly];
  self.fetch = async () => new Response();
  WebAssembly.instantiateStreaming = async (_, imports) => ({
    module,
    instance: await WebAssembly.instantiate(module, imports),
  });
  try {
    return await load();
  } finally {
    self.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
}

export async function startPython(assets: Assets): Promise<Python> {
  const [module, snapshot, core, glue] = await Promise.all([
    compileWasm(assets["pyodide.wasm"]),
    fetchBytes(assets["python.snapshot"]),
    fetchBytes(assets["python.core"]),
    importScript<{ default: CreateModule }>(assets["pyodide.glue"]),
  ]);
  let emscripten: Emscripten;
  const createPyodideModule: CreateModule = async (settings) => {
    emscripten = await glue.default(settings);
    // The loader does not grow the heap to the snapshot's size. Restoring then overwrites this allocation.
    while (emscripten.HEAPU8.length < snapshot.length) emscripten._malloc(1 << 20);
    return emscripten;
  };
  const options = {
    indexURL: new URL(".", assets["pyodide.glue"]).href,
    lockFileContents: JSON.stringify({ info: info, packages: {} }),
    createPyodideModule,
    _loadSnapshot: snapshot,
  };
  const pyodide = await withOurFiles(module, () => loadPyodide(options as never));
  pyodide.FS.writeFile("/core.zip", core, { canOwn: true });
  pyodide
    .pyimport("dashlake_wasm.archives")
    .install((role: string, path: string) => fetchArchive(pyodide, assets[role], path));
  return { pyodide, heapBytes: () => emscripten.HEAPU8.length };
}
