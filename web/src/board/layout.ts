import type { Position } from "../../../wasm/src/generated/protocol";

const COLUMNS = 12;

export interface Area {
  row: number;
  column: number;
  width: number;
  height: number;
}

interface Placeable {
  position: Position;
  isInput: boolean;
}

/**
 * Gives each card its area, in reading order. Cards with a position take it; the rest follow in the script's
 * order. No two overlap, and rows that stay empty, such as a hidden chart's, close up.
 */
export function layOut<Card extends Placeable>(cards: Card[]): (Card & { area: Area })[] {
  const areas = new Map<Card, Area>();
  const isFree = (area: Area) => ![...areas.values()].some((other) => overlap(area, other));
  const flow = (card: Card, previous?: Card) => {
    const last = previous && areas.get(previous);
    // A chart beside a row of controls would leave a hole under them.
    const newRow = last && previous.isInput !== card.isInput;
    const from = !last ? [0, 0] : newRow ? [last.row + last.height, 0] : [last.row, last.column + last.width];
    areas.set(card, firstFree(card.position, from[0], from[1], isFree));
  };

  // Controls without a position that open the script stay on top, even where charts ask for those rows.
  const firstOther = cards.findIndex((card) => !card.isInput || card.position.row !== null);
  const leading = firstOther < 0 ? cards : cards.slice(0, firstOther);
  for (const [index, card] of leading.entries()) flow(card, leading[index - 1]);
  const fixed = cards.filter((card) => card.position.row !== null);
  const collides = fixed.some(
    ({ position }) => !isFree(areaAt(position, position.row ?? 0, position.column ?? 0)),
  );
  const shift = collides ? Math.max(...[...areas.values()].map((area) => area.row + area.height)) : 0;

  for (const card of fixed)
    areas.set(card, firstFree(card.position, (card.position.row ?? 0) + shift, 0, isFree));
  for (const [index, card] of cards.entries()) if (!areas.has(card)) flow(card, cards[index - 1]);
  return closeUp([...areas].map(([card, area]) => ({ ...card, area })));
}

/** The grid's cell under a point of the viewport. Rows past the end count on at the usual height. */
export function cellAt(grid: HTMLElement, clientX: number, clientY: number): { row: number; column: number } {
  const box = grid.getBoundingClientRect();
  const style = getComputedStyle(grid);
  const gap = Number.parseFloat(style.rowGap);
  const heights = style.gridTemplateRows.split(" ").map(Number.parseFloat).filter(Number.isFinite);
  const usual = Number.parseFloat(style.getPropertyValue("--dl-row"));
  let row = 0;
  for (
    let bottom = box.top + (heights[0] ?? usual) + gap;
    bottom < clientY;
    bottom += (heights[row] ?? usual) + gap
  ) {
    row += 1;
  }
  const column = Math.floor(((clientX - box.left) / box.width) * COLUMNS);
  return { row, column: Math.min(COLUMNS - 1, Math.max(0, column)) };
}

function firstFree(
  position: Position,
  fromRow: number,
  fromColumn: number,
  isFree: (area: Area) => boolean,
): Area {
  const everyColumn = Array.from({ length: COLUMNS - Math.min(position.width, COLUMNS) + 1 }, (_, at) => at);
  for (let row = fromRow; ; row += 1) {
    const columns =
      position.column === null
        ? everyColumn.filter((at) => row > fromRow || at >= fromColumn)
        : [position.column];
    const area = columns.map((column) => areaAt(position, row, column)).find(isFree);
    if (area) return area;
  }
}

function areaAt(position: Position, row: number, column: number): Area {
  const width = Math.min(position.width, COLUMNS);
  return { row, column: Math.min(column, COLUMNS - width), width, height: position.height };
}

export function overlap(one: Area, other: Area): boolean {
  const rows = one.row < other.row + other.height && other.row < one.row + one.height;
  return rows && one.column < other.column + other.width && other.column < one.column + one.width;
}

function closeUp<Placed extends { area: Area }>(placed: Placed[]): Placed[] {
  const sorted = placed.toSorted(
    (one, other) => one.area.row - other.area.row || one.area.column - other.area.column,
  );
  let [bottom, closed] = [0, 0];
  return sorted.map((card) => {
    closed += Math.max(0, card.area.row - bottom);
    bottom = Math.max(bottom, card.area.row + card.area.height);
    return { ...card, area: { ...card.area, row: card.area.row - closed } };
  });
}
