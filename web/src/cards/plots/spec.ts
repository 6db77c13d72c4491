/** What the core's charts/wiring.py says of a plot. */

import type { ColumnSettings, Json } from "../card";

export type Channel = "x" | "y" | "color" | "xOffset" | "yOffset";

/** A scale that groups the rows by one column. Its domain is the signal `dl_domain_CHANNEL`. */
export interface ScaleSpec {
  column: number;
  kind: "discrete" | "continuous" | "bins";
  inRowOrder: boolean;
  /** The script sets the domain, and the signal is not read. */
  authored: boolean;
}

export interface PlotSpec {
  vegaLite: Json;
  fields: { alias: string; discrete: boolean }[];
  scales: Partial<Record<Channel, ScaleSpec>>;
  /** With selections cleared, so that axes and colours hold still under a cross-filter. */
  domains?: Partial<Record<Channel, Json[]>>;
  compound: boolean;
  crosshair: { measures: number[] } | null;
  urls: string[];
  columns?: ColumnSettings;
  map?: { key: number; shapeKey: string };
}

/** A row as Vega gets it. */
export type Datum = Record<string, Json> & { dl_row?: number };
