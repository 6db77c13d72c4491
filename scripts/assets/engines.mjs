// The engines' own files. Wasm is gzipped, because some hosts cap a file's size and few compress it.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { bundle, leaveOut } from "./bundles.mjs";
import { cached, digest, runtimePart } from "./store.mjs";

const WASM = {
  duckdb: "node_modules/@duckdb/duckdb-wasm/dist/duckdb-eh.wasm",
  pyodide: "node_modules/pyodide/pyodide.asm.wasm",
  parquet: "node_modules/parquet-wasm/esm/parquet_wasm_bg.wasm",
};
const PYODIDE_GLUE = "node_modules/pyodide/pyodide.asm.mjs";
const DUCKDB_GLUE = "node_modules/@duckdb/duckdb-wasm/dist/duckdb-browser-blocking.cjs";

export function packEngines() {
  return cached("engines", digest(readFileSync(fileURLToPath(import.meta.url))), async () => {
    const zipped = Object.entries(WASM).map(async ([name, path]) => [
      `${name}.wasm`,
      [`${name}.wasm.gz`, await promisify(gzip)(readFileSync(path), { level: 9 })],
    ]);
    const copied = runtimePart({
      ...Object.fromEntries(await Promise.all(zipped)),
      // Some hosts do not know that .mjs is JavaScript.
      "pyodide.glue": ["pyodide.js", readFileSync(PYODIDE_GLUE)],
    });
    // Arrow's JavaScript library serves only DuckDB's convenience classes, which we do not call.
    const glue = await bundle({ "duckdb.glue": DUCKDB_GLUE }, "runtime", {
      plugins: [leaveOut(["apache-arrow"])],
    });
    return {
      assets: { ...copied.assets, ...glue.assets },
      files: [...copied.files, ...glue.files],
      inputs: [...Object.values(WASM), PYODIDE_GLUE, DUCKDB_GLUE],
    };
  });
}
