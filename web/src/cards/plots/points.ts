/** The places on a continuous axis that have a value. */

import type { Json } from "../card";

export interface Point {
  at: number;
  /** As the result has it, so that a brush's ends are exactly two of the groups. */
  value: Json;
}

/** One for each place, from left to right. */
export function pointsOf(values: Json[], plotted: (value: Json) => number | null): Point[] {
  const byPlace = new Map(values.map((value) => [plotted(value), value]));
  return [...byPlace]
    .flatMap(([at, value]) => (at === null ? [] : [{ at, value }]))
    .sort((a, b) => a.at - b.at);
}
