// How long each WebAssembly instruction is. It knows those that Pyodide has, and stops the build at any other.

// Ranges of opcodes, and how many numbers follow each.
const NUMBERS = [
  [0x00, 0x01, 0], // unreachable, nop
  [0x02, 0x04, 1], // block, loop, if
  [0x05, 0x05, 0], // else
  [0x06, 0x09, 1], // try, catch, throw, rethrow
  [0x0b, 0x0b, 0], // end
  [0x0c, 0x0d, 1], // br, br_if
  [0x0f, 0x0f, 0], // return
  [0x10, 0x10, 1], // call
  [0x18, 0x18, 1], // delegate
  [0x19, 0x1b, 0], // catch_all, drop, select
  [0x20, 0x26, 1], // locals, globals and table entries
  [0x28, 0x3e, 2], // loads and stores
  [0x3f, 0x42, 1], // the memory's size, and integer constants
  [0x45, 0xc4, 0], // arithmetic
  [0xd0, 0xd0, 1], // ref.null
  [0xd1, 0xd1, 0], // ref.is_null
];
// The same, for the second opcode after the prefix 0xfc.
const PREFIXED_NUMBERS = [
  [0, 7, 0], // saturating conversions
  [10, 10, 2], // memory.copy
  [11, 11, 1], // memory.fill
  [15, 16, 1], // table.grow, table.size
];
const [BR_TABLE, TYPED_SELECT, F32_CONST, F64_CONST, PREFIX] = [0x0e, 0x1c, 0x43, 0x44, 0xfc];

/** Moves the reader from just after the opcode to the next instruction. */
export function skipOperands(opcode, reader) {
  if (opcode === F32_CONST) reader.take(4);
  else if (opcode === F64_CONST) reader.take(8);
  else for (let left = countOf(opcode, reader); left > 0; left--) reader.number();
}

function countOf(opcode, reader) {
  if (opcode === BR_TABLE) return reader.number() + 1;
  if (opcode === TYPED_SELECT) return reader.number();
  const [ranges, code] = opcode === PREFIX ? [PREFIXED_NUMBERS, reader.number()] : [NUMBERS, opcode];
  const range = ranges.find(([first, last]) => first <= code && code <= last);
  if (!range)
    throw new Error(`Unknown WebAssembly opcode 0x${opcode.toString(16)}: add it to wasm-operands.mjs`);
  return range[2];
}
