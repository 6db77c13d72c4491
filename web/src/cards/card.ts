import type { Board, Drawing, Json, Result, Window } from "../../../wasm/src/generated/protocol";

export type {
  Column,
  Drawing,
  Json,
  Result,
  Select,
  Sort,
  Window,
} from "../../../wasm/src/generated/protocol";

export type BoardStyle = Pick<Board, "locale" | "time_zone" | "formats" | "theme">;

/** One chart's part of a selection. Both ends of a range are included. */
export type Clause = { range: Json[] } | { values: Json[] };

export interface Rows {
  result: Result;
  totalRows: number;
}

export interface CardHost {
  board: BoardStyle;
  /** The card's name for a screen reader. */
  label: string;
  select(clause: Clause | null): void;
  zoom(range: Json[] | null): void;
  window(window: Window): Promise<Rows>;
  /** The plot has a new width, so a thinned line needs other rows. */
  resized(): void;
  /** A drag has ended: the last clause is the one to remember. */
  settled?(): void;
}

export interface CardUpdate {
  drawing: Drawing;
  result: Result;
  totalRows?: number;
  shapes?: Result;
  clause?: Clause | null;
}

/** What draws one kind of drawing. It lives for as long as only rows, domains and the clause change. */
export interface Content {
  update(update: CardUpdate): void | Promise<void>;
  destroy?(): void;
  idle?(): Promise<void>;
  drawn?(): Result;
  plotWidth?(): number;
  image?(format: "png" | "svg"): Promise<Blob>;
}

/** By column index, what the option `columns` says of it. */
export type ColumnSettings = Record<number, { label?: string; format?: string } | undefined>;
