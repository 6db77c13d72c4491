/** A Parquet schema in DuckDB's types, as its own reader would give them. */

import type { SchemaElement, SchemaTree } from "hyparquet";
import { quote } from "../engine/queries";

const PHYSICAL: Record<string, string> = {
  BOOLEAN: "BOOLEAN",
  INT32: "INTEGER",
  INT64: "BIGINT",
  INT96: "TIMESTAMP",
  FLOAT: "FLOAT",
  DOUBLE: "DOUBLE",
};
const ANNOTATED: Record<string, string> = {
  STRING: "VARCHAR",
  UTF8: "VARCHAR",
  ENUM: "VARCHAR",
  JSON: "VARCHAR",
  UUID: "UUID",
  DATE: "DATE",
  FLOAT16: "FLOAT",
  INTERVAL: "INTERVAL",
  NULL: "INTEGER",
  TIME_MILLIS: "TIME",
  TIME_MICROS: "TIME",
  TIMESTAMP_MILLIS: "TIMESTAMP",
  TIMESTAMP_MICROS: "TIMESTAMP",
  INT_8: "TINYINT",
  INT_16: "SMALLINT",
  UINT_8: "UTINYINT",
  UINT_16: "USMALLINT",
  UINT_32: "UINTEGER",
  UINT_64: "UBIGINT",
};

/** Writers give a logical type, the older converted type, or both. */
export function annotationOf({ logical_type: logical, converted_type: converted }: SchemaElement): string {
  if (logical?.type === "INTEGER") return `${logical.isSigned ? "" : "U"}INT_${logical.bitWidth}`;
  return logical?.type ?? converted ?? "";
}

export function decimalOf({ logical_type: logical, precision = 0, scale = 0 }: SchemaElement) {
  return logical?.type === "DECIMAL" ? logical : { precision, scale };
}

export function leafType(element: SchemaElement): string {
  const logical = element.logical_type;
  if (logical?.type === "TIMESTAMP" || logical?.type === "TIME") {
    if (logical.isAdjustedToUTC) return `${logical.type} WITH TIME ZONE`;
    return logical.unit === "NANOS" ? `${logical.type}_NS` : logical.type;
  }
  const annotation = annotationOf(element);
  if (annotation !== "DECIMAL") return ANNOTATED[annotation] ?? PHYSICAL[element.type!] ?? "BLOB";
  const { precision, scale } = decimalOf(element);
  return precision > 38 ? "DOUBLE" : `DECIMAL(${precision},${scale})`;
}

export function columnType(node: SchemaTree): string {
  return itemType(node) + (isRepeated(node) ? "[]" : "");
}

const isRepeated = (node: SchemaTree) => node.element.repetition_type === "REPEATED";

function itemType({ element, children }: SchemaTree): string {
  if (!children.length) return leafType(element);
  const annotation = annotationOf(element);
  const [only] = children;
  if (children.length === 1 && isRepeated(only)) {
    const inner = only.children;
    const isMap = annotation.startsWith("MAP");
    if (isMap && inner.length === 2) return `MAP(${columnType(inner[0])}, ${columnType(inner[1])})`;
    // Older writers repeat the item itself, with no level between.
    const named = only.element.name === "array" || only.element.name === `${element.name}_tuple`;
    const hasLevel = inner.length === 1 && (isMap || !named);
    if (isMap || annotation === "LIST") return `${hasLevel ? columnType(inner[0]) : itemType(only)}[]`;
  }
  return `STRUCT(${children.map((child) => `${quote(child.element.name)} ${columnType(child)}`).join(", ")})`;
}
