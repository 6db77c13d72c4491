// Takes out of DuckDB's module the exports that a site never uses. No code is changed.

import { number, readSection, SECTIONS, sized, withSections } from "./wasm-binary.mjs";

/**
 * DuckDB exports all of its C++ for extensions to link to, and none is ever loaded. Wrapping those functions
 * is most of its start-up. Its C functions stay, and those that it imports from itself.
 */
export function withoutCppExports(wasm) {
  const imported = new Set(WebAssembly.Module.imports(new WebAssembly.Module(wasm)).map(({ name }) => name));
  const read = (reader) => ({ name: reader.sized(), kind: reader.number(), index: reader.number() });
  const kept = readSection(wasm, SECTIONS.exports, read).filter(({ name }) => {
    const symbol = name.toString().replace("orig$", "");
    return !symbol.startsWith("_Z") || imported.has(symbol);
  });
  const write = ({ name, kind, index }) => Buffer.concat([sized(name), number(kind), number(index)]);
  return withSections(wasm, { [SECTIONS.exports]: kept.map(write) });
}
