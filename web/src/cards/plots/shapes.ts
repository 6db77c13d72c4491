/** MAP: rows joined to their shapes. */

import { geoArea, geoBounds } from "d3-geo";
import type { Json, Result } from "../card";
import type { Frame } from "./frame";
import type { Datum } from "./spec";

interface Shape {
  key: Json;
  name: string;
  feature: Json;
}

export class Shapes {
  readonly projection: Json;
  private readonly shapes: Shape[];

  constructor(
    readonly source: Result,
    shapeKey: string,
  ) {
    const column = (name: string) =>
      source.columns.findIndex((each) => each.name.toLowerCase() === name.toLowerCase());
    const [key, geometry, name] = [shapeKey, "geometry", "name"].map(column);
    if (geometry < 0) throw new Error("The shapes have no geometry. LOAD them USING TOPOJSON or GEOJSON.");
    if (key < 0) {
      const known = source.columns.map((each) => each.name).join(", ");
      throw new Error(`The shapes have no property "${shapeKey}". Set shape_key to one of: ${known}.`);
    }
    this.shapes = source.rows
      .filter((row) => row[geometry] !== null)
      .map((row) => ({
        key: row[key],
        name: String(row[name] ?? row[key] ?? ""),
        feature: { type: "Feature", geometry: JSON.parse(row[geometry]) },
      }));
    const features = this.shapes.map((shape) => shape.feature);
    const polygons = features.flatMap(({ geometry }) =>
      geometry.type === "Polygon"
        ? [geometry.coordinates]
        : geometry.type === "MultiPolygon"
          ? geometry.coordinates
          : [],
    );
    const projected = polygons.some((rings) =>
      rings[0]?.some(([x, y]: number[]) => Math.abs(x) > 361 || Math.abs(y) > 91),
    );
    if (!projected) polygons.forEach(rewind);
    this.projection = projected ? { type: "identity" } : projectionFor(features);
  }

  /** One datum for each shape, and the rows that no shape has the key of. */
  join(frame: Frame, column: number): { data: Datum[]; unmatched: number[] } {
    // Codes are often numbers on one side and padded text on the other: 6 and "06".
    const normal = (key: Json) => String(key).replace(/^0+(?=\d+$)/, "");
    const rows = new Map<string, number>();
    frame.result.rows.forEach((row, index) => {
      if (row[column] === null) return;
      if (rows.has(normal(row[column]))) {
        throw new Error(
          `A map needs one row for each key, but "${row[column]}" has several. Group by the key.`,
        );
      }
      rows.set(normal(row[column]), index);
    });
    const matched = new Set<number | undefined>();
    const data = this.shapes.map(({ key, name, feature }) => {
      const row = rows.get(normal(key));
      matched.add(row);
      return { ...(row === undefined ? {} : frame.data[row]), dl_shape: feature, dl_name: name };
    });
    return { data, unmatched: frame.data.map((_, row) => row).filter((row) => !matched.has(row)) };
  }

  /** The map's specification, given its shapes, its projection and a colour for the shapes with no row. */
  specify(vegaLite: Json, blank: string): Json {
    const { color } = vegaLite.encoding;
    const condition = { test: `!isValid(datum.${color.field})`, value: blank };
    return {
      ...vegaLite,
      projection: vegaLite.projection?.type
        ? vegaLite.projection
        : { ...this.projection, ...vegaLite.projection },
      encoding: {
        ...vegaLite.encoding,
        shape: { field: "dl_shape", type: "geojson" },
        color: { condition, ...color },
      },
    };
  }
}

/** GeoJSON winds its rings against d3's way, which would fill all the globe but the shape. */
function rewind(rings: number[][][]): void {
  if (geoArea({ type: "Polygon", coordinates: rings }) > 2 * Math.PI)
    for (const ring of rings) ring.reverse();
}

function projectionFor(features: Json[]): Json {
  const [[west, south], [east, north]] = geoBounds({ type: "FeatureCollection", features });
  const span = (east - west + 360) % 360 || 360;
  // The United States with Alaska, which reaches across the date line or nearly so.
  const fromAlaska = (west > 170 || west < -165) && north > 70 && north < 72;
  if (fromAlaska && east > -68 && east < -60 && south > 13) return { type: "albersUsa" };
  if (span > 200) return { type: "equalEarth" };
  return { type: "azimuthalEqualArea", rotate: [-(west + span / 2), -(south + north) / 2, 0] };
}
