// Takes out of a wasm module what a site never uses. No code is changed.

const EXPORT_SECTION = 7;

class Reader {
  offset = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  number() {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.offset++];
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
  }

  take(length) {
    this.offset += length;
    return this.bytes.subarray(this.offset - length, this.offset);
  }
}

const encoded = (value) =>
  Buffer.from(value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...encoded(value >>> 7)]);

function withSection(wasm, wanted, change) {
  const reader = new Reader(wasm);
  const parts = [reader.take(8)];
  while (reader.offset < wasm.length) {
    const id = reader.number();
    const content = reader.take(reader.number());
    const kept = id === wanted ? change(new Reader(content)) : content;
    parts.push(encoded(id), encoded(kept.length), kept);
  }
  return Buffer.concat(parts);
}

/**
 * DuckDB exports all of its C++ for extensions to link to, and none is ever loaded. Wrapping those functions
 * is most of its start-up. Its C functions stay, and those that it imports from itself.
 */
export function withoutCppExports(wasm) {
  const imported = new Set(WebAssembly.Module.imports(new WebAssembly.Module(wasm)).map(({ name }) => name));
  return withSection(wasm, EXPORT_SECTION, (reader) => {
    const kept = [];
    for (let left = reader.number(); left > 0; left--) {
      const start = reader.offset;
      const name = reader.take(reader.number()).toString();
      reader.take(1);
      reader.number();
      const symbol = name.replace("orig$", "");
      if (!symbol.startsWith("_Z") || imported.has(symbol))
        kept.push(reader.bytes.subarray(start, reader.offset));
    }
    return Buffer.concat([encoded(kept.length), ...kept]);
  });
}
