/** One result, made ready for Vega: its data, and the domains of its grouping scales. */

import type { Json, Result } from "../card";
import { comparator, isMoment, type Kind, kindOf, nullsLast, toNumber } from "../values/scalar";
import { Bins } from "./bins";
import { type Point, pointsOf } from "./points";
import type { Channel, Datum, PlotSpec } from "./spec";

export class Frame {
  readonly kinds: Kind[];
  /** For each column, from a value of the result to the one that Vega sees. */
  readonly plotted: ((value: Json) => Json)[];
  readonly data: Datum[];
  readonly domains: Partial<Record<Channel, Json[]>> = {};
  readonly bins?: Bins;
  /** The rows whose x has no place on a continuous axis, such as NULL. */
  readonly unplaced: number[] = [];
  private knownPoints?: Point[];

  constructor(
    readonly result: Result,
    readonly spec: PlotSpec,
    zone: string,
  ) {
    this.kinds = result.columns.map((column) => kindOf(column.type));
    this.plotted = this.kinds.map((kind, index) => converter(kind, spec.fields[index].discrete, zone));
    // Expressions in a specification name a column as the query does; encodings use its alias.
    const names = result.columns.map(({ name }, index) => {
      const taken = name in Object.prototype || spec.fields.some((field) => field.alias === name);
      return taken || name.startsWith("dl_") ? [spec.fields[index].alias] : [spec.fields[index].alias, name];
    });
    this.data = result.rows.map((row, index) => {
      const datum: Datum = { dl_row: index };
      for (let column = row.length - 1; column >= 0; column--) {
        const value = this.plotted[column](row[column]);
        for (const name of names[column]) datum[name] = value;
      }
      return datum;
    });
    for (const [channel, { column, kind, inRowOrder }] of Object.entries(spec.scales)) {
      const { color } = spec.scales;
      const shared = color?.column === column && channel.endsWith("Offset") ? "color" : (channel as Channel);
      const values = [...(spec.domains?.[shared] ?? []), ...result.rows.map((row) => row[column])];
      if (kind === "bins") this.bins = new Bins(this.points, this.kinds[column], spec);
      this.domains[channel as Channel] =
        kind === "discrete"
          ? this.distinct(values, column, inRowOrder)
          : kind === "bins"
            ? this.bins!.extent
            : extent(values.map(this.plotted[column]));
    }
    this.placeOnX();
  }

  /**
   * Those of the x axis: the rows' and the domain's, whose ends a cross-filter cannot hide. A thinned line has
   * more, but keeps the first and the last of each pixel column, so none is a pixel away from these.
   */
  get points(): Point[] {
    const { column } = this.spec.scales.x!;
    this.knownPoints ??= pointsOf(
      [...(this.spec.domains?.x ?? []), ...this.result.rows.map((row) => row[column])],
      this.plotted[column],
    );
    return this.knownPoints;
  }

  /** What Vega sees in one cell. */
  at(row: number, column: number): Json {
    return this.data[row][this.spec.fields[column].alias];
  }

  /** The least and the greatest of a continuous column. */
  extentOf(column: number): number[] {
    return extent(this.data.map((_, row) => this.at(row, column)));
  }

  private distinct(values: Json[], column: number, inRowOrder: boolean): Json[] {
    const byPlotted = new Map(values.map((value) => [this.plotted[column](value), value]));
    if (inRowOrder) return [...byPlotted.keys()];
    return [...byPlotted.values()].sort(nullsLast(comparator(this.kinds[column]))).map(this.plotted[column]);
  }

  private placeOnX(): void {
    const { x } = this.spec.scales;
    if (!x || x.kind === "discrete") return;
    this.data.forEach((datum, row) => {
      const at = this.at(row, x.column);
      if (at === null) this.unplaced.push(row);
      if (this.bins) [datum.dl_start, datum.dl_end] = at === null ? [null, null] : this.bins.bar(at);
    });
  }
}

function converter(kind: Kind, discrete: boolean, zone: string): (value: Json) => Json {
  if (kind === "other") {
    return discrete
      ? (value) => (value && typeof value === "object" ? JSON.stringify(value) : value)
      : (value) => value;
  }
  const number = toNumber(kind, zone);
  if (!discrete) return number;
  // As names of groups, values that no float can hold must not fall together.
  const fits = (value: Json) =>
    typeof value !== "string" || isMoment(kind) || value.replace(/\.?0*$/, "").length < 16;
  return (value) => (fits(value) ? (number(value) ?? value) : value);
}

function extent(values: Json[]): number[] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (typeof value !== "number") continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : [0, 1];
}
