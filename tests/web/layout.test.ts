import assert from "node:assert/strict";
import { test } from "node:test";
import { layOut } from "../../web/src/board/layout";

const card = (name: string, width: number, height: number, row: number | null = null, column = row && 0) => ({
  name,
  isInput: height === 1,
  position: { row, column, width, height },
});
const places = (...cards: ReturnType<typeof card>[]) =>
  layOut(cards).map(({ name, area }) => `${name} ${area.row},${area.column}`);

test("cards flow in order, and a chart starts below the controls", () => {
  const cards = [card("i", 3, 1), card("j", 3, 1), card("a", 6, 4), card("b", 6, 4), card("c", 12, 4)];
  assert.deepEqual(places(...cards), ["i 0,0", "j 0,3", "a 1,0", "b 1,6", "c 5,0"]);
});

test("positions are kept, and decide the reading order", () => {
  const cards = [card("i", 3, 1), card("a", 6, 4, 1, 0), card("b", 6, 4, 0, 6)];
  assert.deepEqual(places(...cards), ["i 0,0", "b 0,6", "a 1,0"]);
});

test("opening controls stay on top when a chart asks for their row", () => {
  assert.deepEqual(places(card("i", 3, 1), card("a", 12, 4, 0, 0)), ["i 0,0", "a 1,0"]);
});

test("the rows of a hidden chart close up", () => {
  assert.deepEqual(places(card("a", 12, 4, 0, 0), card("c", 12, 4, 8, 0)), ["a 0,0", "c 4,0"]);
});

test("no two cards ever share a cell", () => {
  let seed = 1;
  const below = (limit: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  for (let round = 0; round < 300; round += 1) {
    const maybe = (limit: number) => (below(2) ? below(limit) : null);
    const cards = Array.from({ length: 10 }, (_, at) =>
      card(`c${at}`, 1 + below(12), 1 + below(4), maybe(9), maybe(12)),
    );
    const cells = layOut(cards).flatMap(({ area }) => {
      assert.ok(area.column + area.width <= 12);
      const length = area.width * area.height;
      return Array.from(
        { length },
        (_, at) => `${area.row + (at % area.height)},${area.column + Math.floor(at / area.height)}`,
      );
    });
    assert.equal(
      new Set(cells).size,
      cards.reduce((sum, { position }) => sum + position.width * position.height, 0),
    );
  }
});
