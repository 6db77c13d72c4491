import assert from "node:assert/strict";
import { test } from "node:test";
import { list, number, sized } from "../../scripts/assets/wasm-binary.mjs";
import { withForwardedCalls } from "../../scripts/assets/wasm-calls.mjs";

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const section = (id: number, items: Buffer[]) => Buffer.concat([number(id), sized(list(items))]);

/** A table of x + 17 and x * x, and `run(x, place)` with this body. 17 is also the opcode of call_indirect. */
function moduleWith(body: string) {
  const bodies = ["00 2000 4111 6a 0b", "00 2000 2000 6c 0b", `00 ${body} 0b`];
  return Buffer.concat([
    hex("0061736d 01000000"),
    section(1, ["60 017f 017f", "60 027f7f 017f"].map(hex)),
    section(3, ["00", "00", "01"].map(hex)),
    section(4, [hex("70 00 02")]),
    section(7, [hex("03 72756e 00 02")]),
    section(9, [hex("00 41000b 02 00 01")]),
    section(10, bodies.map(hex).map(sized)),
  ]);
}

function load(wasm: Buffer) {
  return new WebAssembly.Instance(new WebAssembly.Module(wasm)).exports.run;
}

function framesAtBadPlace(run) {
  try {
    run(0, 2);
  } catch (error) {
    return error.stack.match(/wasm-function/g).length;
  }
}

test("an indirect call gives the same results from a forwarder", () => {
  const wasm = moduleWith("2000 2001 110000");
  const [before, after] = [wasm, withForwardedCalls(wasm)].map(load);
  for (const run of [before, after]) assert.deepEqual([run(5, 0), run(5, 1)], [22, 25]);
  assert.deepEqual([before, after].map(framesAtBadPlace), [1, 2]);
});

test("constants that look like an indirect call are left alone", () => {
  const wasm = moduleWith("44 1100001100001100 1a 4111");
  assert.deepEqual(withForwardedCalls(wasm), wasm);
});

test("an unknown instruction stops the build", () => {
  assert.throws(() => withForwardedCalls(moduleWith("2000 fd11 fd1b00")), /Unknown WebAssembly opcode 0xfd/);
});
