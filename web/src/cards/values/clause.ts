/** A chart's own clause, against its rows. */

import type { Clause, Column, Json, Select } from "../card";
import { comparator, kindOf } from "./scalar";

export class Selector {
  readonly indexes: number[];
  private readonly compare: ((a: Json, b: Json) => number)[];

  constructor(select: Select, columns: Column[]) {
    this.indexes = select.columns.map((name) => columns.findIndex((column) => column.name === name));
    this.compare = this.indexes.map((index) => comparator(kindOf(columns[index].type)));
  }

  /** What a click on this row puts in `values`. */
  valueOf(row: Json[]): Json {
    return this.indexes.length === 1 ? row[this.indexes[0]] : this.indexes.map((index) => row[index]);
  }

  /** A link may spell a value otherwise than the result does, so values are compared by their type. */
  includes(clause: Clause | null | undefined, value: Json): boolean {
    if (!clause) return false;
    if ("values" in clause) return clause.values.some((other) => this.same(value, other));
    const [[low, high], compare] = [clause.range, this.compare[0]];
    return (
      value !== null &&
      (low === null || compare(low, value) <= 0) &&
      (high === null || compare(value, high) <= 0)
    );
  }

  /** The clause after a click on these values. A click on just what is selected clears it. */
  toggled(clause: Clause | null | undefined, clicked: Json[], additive: boolean): Clause | null {
    const before = clause && "values" in clause ? clause.values : [];
    const others = before.filter((value) => !clicked.some((other) => this.same(value, other)));
    const wasSelected = before.length - others.length === clicked.length;
    let values = wasSelected && others.length === 0 ? [] : clicked;
    if (additive) values = wasSelected ? others : [...others, ...clicked];
    return values.length ? { values } : null;
  }

  private same(a: Json, b: Json): boolean {
    const [left, right] = this.indexes.length === 1 ? [[a], [b]] : [a, b];
    return this.compare.every((compare, at) => {
      const [x, y] = [left?.[at], right?.[at]];
      return x === y || (x !== null && y !== null && compare(x, y) === 0);
    });
  }
}
