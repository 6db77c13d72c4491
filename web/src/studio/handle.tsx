/** Moving and resizing a card, by pointer or with the arrow keys. */

import { type Area, cellAt } from "../board/layout";
import { areasOf, COLUMNS, shownCards, withinGrid } from "./arrange";
import type { Studio } from "./studio";

const STEPS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
};
const ICONS = {
  move: "M6 3.5h.01M10 3.5h.01M6 8h.01M10 8h.01M6 12.5h.01M10 12.5h.01",
  resize: "M13 7l-6 6M13 11l-2 2",
};

interface Props {
  studio: Studio;
  name: string;
  label: string;
  kind: "move" | "resize";
}

export function Handle({ studio, name, label, kind }: Props) {
  const shifted = (area: Area, rows: number, columns: number): Area =>
    withinGrid(
      kind === "move"
        ? { ...area, row: area.row + rows, column: area.column + columns }
        : {
            ...area,
            height: area.height + rows,
            width: Math.min(COLUMNS - area.column, area.width + columns),
          },
    );

  const step = async (event: KeyboardEvent) => {
    const [rows, columns] = STEPS[event.key] ?? [];
    if (rows === undefined || columns === undefined) return;
    event.preventDefault();
    const button = event.currentTarget as HTMLElement;
    await studio.place(name, (cards) => {
      const areas = areasOf(cards);
      const area = areas.get(name);
      return (
        area &&
        shifted(area, kind === "move" ? rowsPastNeighbour(area, [...areas.values()], rows) : rows, columns)
      );
    });
    // A card that changes its place in the reading order is moved in the document, which drops the focus.
    requestAnimationFrame(() => document.activeElement === document.body && button.focus());
  };

  const drag = (down: PointerEvent) => {
    const button = down.currentTarget as HTMLElement;
    const grid = button.closest<HTMLElement>(".dl-grid");
    const area = areasOf(shownCards(studio.model)).get(name);
    if (!grid || !area || down.button !== 0) return;
    const origin = cellAt(grid, down.clientX, down.clientY);
    const outline = grid.appendChild(
      Object.assign(document.createElement("div"), { className: "dl-outline" }),
    );
    const dragging = new AbortController();
    let target = area;
    const follow = ({ clientX, clientY }: PointerEvent) => {
      const { row, column } = cellAt(grid, clientX, clientY);
      target = shifted(area, row - origin.row, column - origin.column);
      outline.style.gridArea = `${target.row + 1} / ${target.column + 1} / span ${target.height} / span ${target.width}`;
    };
    const end = (event: Event) => {
      if (event instanceof KeyboardEvent && event.key !== "Escape") return;
      dragging.abort();
      outline.remove();
      if (event.type === "pointerup") void studio.place(name, () => target);
    };
    follow(down);
    button.setPointerCapture(down.pointerId);
    addEventListener("pointermove", follow, dragging);
    for (const type of ["pointerup", "pointercancel", "keydown"]) addEventListener(type, end, dragging);
  };

  const verb = kind === "move" ? "Move" : "Resize";
  return (
    <button
      type="button"
      class="dl-icon-button dl-handle"
      data-kind={kind}
      aria-label={`${verb} ${label}`}
      title={`${verb}: drag, or use the arrow keys`}
      onKeyDown={step}
      onPointerDown={drag}
    >
      <svg class="dl-icon" viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[kind]} />
      </svg>
    </button>
  );
}

/** Empty rows close up, so one step up or down has to pass the next card. */
function rowsPastNeighbour(area: Area, areas: Area[], direction: number): number {
  const neighbour = areas.find(
    (other) =>
      other.column < area.column + area.width &&
      area.column < other.column + other.width &&
      (direction > 0 ? other.row === area.row + area.height : other.row + other.height === area.row),
  );
  return direction * (neighbour?.height ?? 1);
}
