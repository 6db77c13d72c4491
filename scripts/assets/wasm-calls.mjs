// Keeps Chromium from optimizing Python's interpreter loop again and again.
//
// V8 bets that each indirect call keeps the targets that it has had so far. When a bet fails, it throws away
// the optimized code of the function that makes the call, and of each one that has inlined it. For the
// interpreter loop that happened five times in a first answer, at half a second each. So every indirect call
// moves into a forwarder, one for each signature, and a lost bet costs only that forwarder:
//
//   call_indirect (type $t)  ->  call $forward_t

import { number, Reader, readSection, SECTIONS, sized, withSections } from "./wasm-binary.mjs";
import { skipOperands } from "./wasm-operands.mjs";

const [NOP, END, CALL, CALL_INDIRECT, LOCAL_GET] = [0x01, 0x0b, 0x10, 0x11, 0x20];
const [FUNCTION_TYPE, I32, NO_LOCALS] = [0x60, 0x7f, 0];
// V8 inlines no function of over 500 bytes.
const PADDING = Array(501).fill(NOP);

export function withForwardedCalls(wasm) {
  const types = readSection(wasm, SECTIONS.types, readType);
  const functions = readSection(wasm, SECTIONS.functions, (reader) => reader.number());
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(wasm));
  const imported = imports.filter(({ kind }) => kind === "function").length;

  const forwarders = new Map();
  function forwarder(type, table) {
    const key = `${type} ${table}`;
    if (!forwarders.has(key)) {
      // It takes the call's arguments, and then the callee's place in the table.
      const parameters = Buffer.from([...types[type].parameters, I32]);
      const passed = [...parameters.keys()].flatMap((index) => [LOCAL_GET, ...number(index)]);
      const call = [CALL_INDIRECT, ...number(type), ...number(table)];
      const body = Buffer.from([NO_LOCALS, ...PADDING, ...passed, ...call, END]);
      forwarders.set(key, { index: imported + functions.length, body });
      functions.push(types.length);
      types.push({ ...types[type], parameters });
    }
    return forwarders.get(key).index;
  }

  const bodies = readSection(wasm, SECTIONS.code, (reader) => withDirectCalls(reader.sized(), forwarder));
  return withSections(wasm, {
    [SECTIONS.types]: types.map(writeType),
    [SECTIONS.functions]: functions.map(number),
    [SECTIONS.code]: [...bodies, ...forwarders.values().map(({ body }) => body)].map(sized),
  });
}

function readType(reader) {
  if (reader.number() !== FUNCTION_TYPE) throw new Error("The module has a type that is not a function's");
  return { parameters: reader.sized(), results: reader.sized() };
}

function writeType({ parameters, results }) {
  return Buffer.concat([number(FUNCTION_TYPE), sized(parameters), sized(results)]);
}

function withDirectCalls(body, forwarder) {
  const [reader, parts] = [new Reader(body), []];
  reader.list(() => [reader.number(), reader.number()]); // the locals
  let copied = 0;
  while (!reader.ended) {
    const start = reader.offset;
    const opcode = body[reader.offset++];
    if (opcode === CALL_INDIRECT) {
      const callee = forwarder(reader.number(), reader.number());
      parts.push(body.subarray(copied, start), number(CALL), number(callee));
      copied = reader.offset;
    } else {
      skipOperands(opcode, reader);
    }
  }
  return Buffer.concat([...parts, body.subarray(copied)]);
}
