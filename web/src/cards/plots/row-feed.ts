/** Gives a view its rows. Where it can, it changes the old ones, so that their marks stay in the page. */

import type { View } from "vega";
import type { Json } from "../card";
import type { Datum, PlotSpec } from "./spec";

export const DATA = "dl_rows";
/** Past this, comparing the rows saves less than it costs. */
const MOST_REUSED_ROWS = 500;

export class RowFeed {
  private held: Datum[] = [];
  private readonly reuses: boolean;

  constructor(
    private readonly view: View,
    spec: PlotSpec,
  ) {
    this.reuses = drawsRowsAsTheyAre(spec);
  }

  send(rows: Datum[]): void {
    const reused = this.reuses && rows.length <= MOST_REUSED_ROWS ? this.held.slice(0, rows.length) : [];
    const added = rows.slice(reused.length);
    const changes = this.view.changeset().remove(this.held.slice(reused.length)).insert(added);
    for (const [index, old] of reused.entries()) {
      for (const [field, value] of Object.entries(rows[index])) {
        if (old[field] !== value) changes.modify(old, field, value);
      }
    }
    this.view.change(DATA, changes);
    this.held = [...reused, ...added];
  }
}

/** One bar or cell a row. A transform, a parameter or an aggregate may hold on to a row's old values. */
function drawsRowsAsTheyAre({ vegaLite, compound, map }: PlotSpec): boolean {
  const { mark, encoding = {}, transform, params } = vegaLite;
  const computes = (channel: Json) => channel?.aggregate || channel?.timeUnit || channel?.bin === true;
  const isPlain = !compound && !map && !transform?.length && !params?.length;
  return isPlain && ["bar", "rect"].includes(mark?.type) && !Object.values(encoding).some(computes);
}
