/** The least and greatest values in Parquet statistics, as text that DuckDB casts to the column's type. */

import type { SchemaElement } from "hyparquet";
import { bigEndian, viewOf } from "../bytes";
import { dateText, decimalText, timestampText, timeText } from "../results/text";
import { decimalOf, leafType } from "./types";

const WIDTHS: Record<string, number> = { BOOLEAN: 1, INT32: 4, INT64: 8, FLOAT: 4, DOUBLE: 8 };
const DIGITS: Record<string, number> = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Both or neither: a NaN at one end spoiled the writer's comparisons for the other too. */
export function boundsOf(element: SchemaElement, low?: Uint8Array, high?: Uint8Array) {
  const [min, max] = [low, high].map((raw) => (raw && textOf(element, raw)) ?? null);
  return min === null || max === null ? { min: null, max: null } : { min, max };
}

/** The deprecated statistics were found by signed comparison, which suits only these. */
export function hasSignedOrder(element: SchemaElement): boolean {
  return element.type! in WIDTHS && !leafType(element).startsWith("U");
}

/** Nothing for a type whose order in Parquet may not be DuckDB's. */
function textOf(element: SchemaElement, raw: Uint8Array): string | undefined {
  const [physical, type, view] = [element.type!, leafType(element), viewOf(raw)];
  const { scale } = decimalOf(element);
  if (!(physical in WIDTHS)) {
    if (type.startsWith("DECIMAL")) return decimalText(BigInt.asIntN(8 * raw.length, bigEndian(raw)), scale);
    return type === "VARCHAR" ? utf8(raw) : undefined;
  }
  if (raw.length !== WIDTHS[physical]) return undefined;
  if (physical === "BOOLEAN") return String(raw[0] !== 0);
  if (physical === "FLOAT" || physical === "DOUBLE") {
    const value = physical === "FLOAT" ? view.getFloat32(0, true) : view.getFloat64(0, true);
    return Number.isNaN(value) ? undefined : String(value);
  }
  const value = physical === "INT32" ? BigInt(view.getInt32(0, true)) : view.getBigInt64(0, true);
  if (type.startsWith("DECIMAL")) return decimalText(value, scale);
  if (/INT(EGER)?$/.test(type))
    return String(type.startsWith("U") ? BigInt.asUintN(8 * raw.length, value) : value);
  if (type === "DATE") return castable(dateText(Number(value)));
  const unit = (element.logical_type as { unit?: string })?.unit ?? element.converted_type?.split("_")[1];
  const digits = DIGITS[unit ?? ""];
  if (!digits) return undefined;
  if (type === "TIME") return timeText(Number(value), digits);
  const keepsDigits = type.startsWith("TIMESTAMP") && (digits < 9 || type === "TIMESTAMP_NS");
  return keepsDigits ? castable(timestampText(value, digits)) : undefined;
}

function utf8(raw: Uint8Array): string | undefined {
  try {
    return raw.includes(0) ? undefined : strict.decode(raw);
  } catch {
    return undefined; // cut in the middle of a character
  }
}

const castable = (text: string) => (/^([+-]|0000)/.test(text) ? undefined : text);
