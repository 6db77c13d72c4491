/** Between pixels along the x axis and values of its column. */

import type { View } from "vega";
import type { Clause, Json } from "../card";
import { clamp } from "../dom";
import { fromNumber } from "../values/scalar";
import type { Frame } from "./frame";

export class XAxis {
  constructor(
    private readonly view: View,
    private readonly frame: Frame,
    private readonly zone: string,
  ) {}

  private get column(): number {
    return this.frame.spec.scales.x!.column;
  }

  /** The middle of the marks at a value that Vega sees. */
  pixel(plotted: Json): number {
    const scale = this.view.scale("x");
    const edges = this.frame.bins?.edges(plotted);
    return edges ? scale((edges[0] + edges[1]) / 2) : scale(plotted) + (scale.bandwidth?.() ?? 0) / 2;
  }

  number(pixel: number): number {
    return Number(this.view.scale("x").invert(clamp(pixel, 0, this.view.width())));
  }

  /** The value of the column at a place on the axis, with no more digits than a pixel can tell. */
  value(number: number, span = this.number(this.view.width()) - this.number(0)): Json {
    const precision = Math.abs(span) / this.view.width() || 1;
    return fromNumber(this.frame.kinds[this.column], this.zone, number, precision);
  }

  /** The clause of a drag. It takes whole bars, and at either end of the axis it takes the last value. */
  brushed(from: number, to: number): Clause | null {
    const [low, high] = [this.number(from), this.number(to)].sort((a, b) => a - b);
    const bins = this.frame.bins?.touching(low, high);
    if (bins) return bins.length ? { range: [bins[0].value, bins.at(-1)!.value] } : null;
    const domain = this.frame.domains.x!;
    const known = [
      ...(this.frame.spec.domains?.x ?? []),
      ...this.frame.result.rows.map((row) => row[this.column]),
    ];
    const end = (number: number) =>
      (domain.includes(number)
        ? known.find((value) => this.frame.plotted[this.column](value) === number)
        : undefined) ?? this.value(number);
    return { range: [end(low), end(high)] };
  }

  /** The pixels that a range covers. One that was set from outside is shown as it is, not snapped. */
  span(range: Json[]): [number, number] {
    const plotted = this.frame.plotted[this.column];
    let [low, high] = [plotted(range[0]) ?? this.number(0), plotted(range[1]) ?? this.number(Infinity)];
    const { bins } = this.frame;
    const inside = bins?.all.filter(({ at }) => low <= at && at <= high);
    if (bins && inside?.length) [low, high] = [bins.edges(inside[0].at)[0], bins.edges(inside.at(-1)!.at)[1]];
    const [left, right] = [low, high].map((at) => clamp(this.view.scale("x")(at), 0, this.view.width()));
    return left <= right ? [left, right] : [right, left];
  }
}
