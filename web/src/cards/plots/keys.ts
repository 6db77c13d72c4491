/** The keyboard on a plot: arrows walk its marks, Enter selects, Shift and an arrow brush, + and - zoom. */

import type { Json } from "../card";
import { clamp, isAdditive } from "../dom";
import type { Interaction } from "./interaction";
import type { Box } from "./overlay";

const STEPS: Record<string, number> = {
  ArrowRight: 1,
  ArrowDown: 1,
  ArrowLeft: -1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

export function listenForKeys(root: HTMLElement, plot: Interaction, label: string): void {
  let cursor = -1;
  let anchor: number | undefined;
  const help = [
    "Arrow keys read the values.",
    plot.selector && "Enter selects, Escape clears.",
    plot.brushable && "Shift and an arrow select a range.",
    plot.zoomable && "Plus and minus zoom, 0 shows all.",
  ];
  Object.assign(root, { tabIndex: 0, role: "application", ariaRoleDescription: "chart", ariaLabel: label });
  root.ariaDescription = help.filter(Boolean).join(" ");
  root.addEventListener("blur", () => plot.overlay.hideTip());
  root.addEventListener("keydown", (event) => {
    if (event.target !== root || !plot.view || event.altKey) return;
    const stops = stopsOf(plot);
    const x = plot.frame.spec.scales.x?.column ?? 0;
    const between = (...ends: number[]) => ({
      range: ends.sort((a, b) => a - b).map((stop) => plot.frame.result.rows[stops[stop][0]][x]),
    });
    cursor = Math.min(cursor, stops.length - 1);
    if (event.key in STEPS && stops.length) {
      anchor =
        event.shiftKey && plot.brushable
          ? Math.min(anchor ?? Math.max(0, cursor), stops.length - 1)
          : undefined;
      cursor = clamp(cursor + STEPS[event.key], 0, stops.length - 1);
      if (anchor !== undefined) plot.select(between(anchor, cursor));
      read(plot, stops[cursor]);
    } else if ((event.key === "Enter" || event.key === " ") && cursor >= 0) {
      if (plot.brushable) plot.select(between(cursor, cursor));
      else plot.pick(stops[cursor], isAdditive(event));
    } else if (event.key === "Escape" && plot.clause) {
      plot.select(null);
    } else if (plot.zoomable && !event.ctrlKey && !event.metaKey && "+=-0".includes(event.key)) {
      const around =
        cursor < 0 ? plot.axis.number(plot.view.width() / 2) : plot.frame.at(stops[cursor][0], x);
      if (event.key === "0") plot.zoomTo(null);
      else plot.zoomBy(event.key === "-" ? 2 : 0.5, around);
      cursor = -1;
    } else return;
    event.preventDefault();
    if (plot.selector) plot.settle();
  });
}

/** Along a continuous x the cursor stops at each x, with all its rows; elsewhere at each row. */
function stopsOf(plot: Interaction): number[][] {
  const { frame, zoom } = plot;
  const { x } = frame.spec.scales;
  if (
    !x ||
    x.kind === "discrete" ||
    !(plot.brushable || frame.spec.crosshair) ||
    (plot.selector && !plot.brushable)
  ) {
    return frame.data.map((_, row) => [row]);
  }
  const inView = [...plot.tips.byX].filter(([at]) => !zoom || (zoom[0] <= at && at <= zoom[1]));
  return inView.sort(([a], [b]) => a - b).map(([, rows]) => rows);
}

function read(plot: Interaction, rows: number[]): void {
  const { frame, tips } = plot;
  const view = plot.view!;
  let box = boxOf((view.scenegraph() as Json).root, rows[0]);
  if (frame.spec.crosshair) {
    box = {
      left: plot.axis.pixel(frame.at(rows[0], frame.spec.scales.x!.column)),
      top: 0,
      width: 0,
      height: view.height(),
    };
  }
  const tip = frame.spec.crosshair
    ? tips.across(rows, view)
    : { lines: rows.flatMap((row) => tips.ofRow(row).lines) };
  plot.overlay.showTip(tip, box ? box.left + box.width : 0, box ? box.top + box.height / 2 : 0, box, true);
}

function boxOf(mark: Json, row: number, left = 0, top = 0): Box | undefined {
  for (const item of mark.items ?? []) {
    if (mark.role === "mark" && item.datum?.dl_row === row && item.bounds && !item.bounds.empty()) {
      const { x1, y1, x2, y2 } = item.bounds;
      return { left: left + x1, top: top + y1, width: x2 - x1, height: y2 - y1 };
    }
    for (const child of item.items ?? []) {
      const box = boxOf(child, row, left + (item.x ?? 0), top + (item.y ?? 0));
      if (box) return box;
    }
  }
  return undefined;
}
