// The engines' own files. Wasm is gzipped, because some hosts cap a file's size and few compress it.

import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { bundle, leaveOut } from "./bundles.mjs";
import { cached, fingerprint, runtimePart } from "./store.mjs";
import { withForwardedCalls } from "./wasm-calls.mjs";
import { withoutCppExports } from "./wasm-exports.mjs";

const WASM = {
  duckdb: ["node_modules/@duckdb/duckdb-wasm/dist/duckdb-eh.wasm", withoutCppExports],
  pyodide: ["node_modules/pyodide/pyodide.asm.wasm", withForwardedCalls],
  parquet: ["node_modules/parquet-wasm/esm/parquet_wasm_bg.wasm"],
};
const RECIPE = ["engines", "wasm-binary", "wasm-calls", "wasm-exports", "wasm-operands"].map(
  (name) => `scripts/assets/${name}.mjs`,
);
const PYODIDE_GLUE = "node_modules/pyodide/pyodide.asm.mjs";
const DUCKDB_GLUE = "node_modules/@duckdb/duckdb-wasm/dist/duckdb-browser-blocking.cjs";

export function packEngines() {
  return cached("engines", fingerprint(RECIPE), async () => {
    const zipped = Object.entries(WASM).map(async ([name, [path, rewrite = (wasm) => wasm]]) => [
      `${name}.wasm`,
      [`${name}.wasm.gz`, await promisify(gzip)(rewrite(readFileSync(path)), { level: 9 })],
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
      inputs: [...Object.values(WASM).map(([path]) => path), PYODIDE_GLUE, DUCKDB_GLUE],
    };
  });
}
