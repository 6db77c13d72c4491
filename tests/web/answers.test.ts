import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "@preact/signals";
import { ChartSlot } from "../../web/src/board/chart-slot";
import { InputFeed } from "../../web/src/board/input-feed";

/** A feed whose session answers only when `finish` is called. */
async function heldFeed() {
  const sent: unknown[] = [];
  const waiting: (() => void)[] = [];
  const client = {
    setInputs: async (values: { x?: number }) => void sent.push(values.x),
    idle: () => new Promise<void>((resolve) => waiting.push(resolve)),
  };
  const finish = async () => {
    await sleep(0);
    for (const resolve of waiting.splice(0)) resolve();
    await sleep(0);
  };
  const feed = new InputFeed({ taken() {}, failed: assert.ifError });
  feed.connect(client as never, Promise.resolve());
  await finish();
  sent.length = 0;
  return { feed, sent, finish };
}

test("a drag sends its first move at once, and then only the newest", async () => {
  const { feed, sent, finish } = await heldFeed();
  for (const x of [1, 2, 3, 4]) feed.set({ x }, true);
  assert.deepEqual(sent, [1]);
  await finish();
  assert.deepEqual(sent, [1, 4]);
});

test("a pointer at rest, or a click, does not wait for a slow answer", async () => {
  const { feed, sent } = await heldFeed();
  for (const x of [1, 2]) feed.set({ x }, true);
  await sleep(100);
  feed.set({ x: 3 });
  assert.deepEqual(sent, [1, 2, 3]);
});

function mountedSlot() {
  const generation = signal(0);
  const drawn: unknown[] = [];
  const slot = new ChartSlot({ generation, clause: () => null, drew() {} });
  const card = { update: async ({ result }: { result: unknown }) => void drawn.push(result), idle() {} };
  slot.mount({} as never, card as never);
  const answer = (of: number, milliseconds = 0) => {
    const event = { state: "ready", generation: of, drawing: {}, result: { columns: [] } };
    slot.accept(event as never, () => sleep(milliseconds, `rows ${of}` as never), of < generation.value);
  };
  return { slot, generation, drawn, answer };
}

test("an answer to earlier inputs is never drawn", async () => {
  const { slot, generation, drawn, answer } = mountedSlot();
  generation.value = 2;
  answer(1);
  await slot.idle();
  assert.equal(slot.state.value, "loading");
  answer(2);
  slot.confirm(2);
  await slot.idle();
  assert.deepEqual([drawn, slot.state.value], [["rows 2"], "ready"]);
});

test("unless the newer inputs do not concern the chart", async () => {
  const { slot, generation, drawn, answer } = mountedSlot();
  generation.value = 2;
  answer(1);
  slot.confirm(2);
  await slot.idle();
  assert.deepEqual([drawn, slot.state.value], [["rows 1"], "ready"]);
});

test("rows that are slow to decode do not overtake newer ones", async () => {
  const { slot, generation, drawn, answer } = mountedSlot();
  answer(0, 20);
  generation.value = 1;
  answer(1);
  await slot.idle();
  assert.deepEqual(drawn, ["rows 1"]);
});
