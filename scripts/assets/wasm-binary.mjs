// Reads and writes the parts of WebAssembly's binary format that the build changes.

export const SECTIONS = { types: 1, functions: 3, exports: 7, code: 10 };

export class Reader {
  offset = 0;

  constructor(bytes) {
    this.bytes = bytes;
  }

  get ended() {
    return this.offset >= this.bytes.length;
  }

  /** An unsigned LEB128. It also skips a signed one. */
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

  /** Bytes that follow their own length. */
  sized() {
    return this.take(this.number());
  }

  /** Items that follow their own count. */
  list(readItem) {
    return Array.from({ length: this.number() }, () => readItem(this));
  }
}

export const number = (value) =>
  Buffer.from(value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...number(value >>> 7)]);
export const sized = (bytes) => Buffer.concat([number(bytes.length), bytes]);
export const list = (items) => Buffer.concat([number(items.length), ...items]);

function sectionsOf(wasm) {
  const [reader, sections] = [new Reader(wasm.subarray(8)), []];
  while (!reader.ended) sections.push([reader.number(), reader.sized()]);
  return sections;
}

export function readSection(wasm, wanted, readItem) {
  return new Reader(sectionsOf(wasm).find(([id]) => id === wanted)[1]).list(readItem);
}

/** The module with other items in some sections, given as `{id: items}`. */
export function withSections(wasm, changed) {
  const write = ([id, content]) => [number(id), sized(id in changed ? list(changed[id]) : content)];
  return Buffer.concat([wasm.subarray(0, 8), ...sectionsOf(wasm).flatMap(write)]);
}
