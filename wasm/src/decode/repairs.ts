/** Parquet types that reach us as raw bytes, because the decoder or DuckDB's Arrow reader would spoil them. */

import {
  type Batch,
  type DataType,
  type Field,
  float32,
  IntervalUnit,
  interval,
  TimeUnit,
  tableFromIPC,
  tableToIPC,
  timestamp,
  utf8,
} from "@uwdata/flechette";
import { parseFloat16 } from "hyparquet/src/convert.js";
import { concat, viewOf } from "../bytes";
import type { Json } from "../generated/protocol";
import { decimalText } from "../results/text";

export type Repair = "INT96" | "FLOAT16" | "UUID" | "INTERVAL" | "WIDE_DECIMAL";

type Raw = Batch<Json>;
type Buffers = { values: ArrayBufferView; offsets?: Int32Array };

const JULIAN_DAY_OF_1970 = 2_440_588;

function texts(batch: Raw, text: (row: number) => string): Buffers {
  const encoder = new TextEncoder();
  const parts = Array.from({ length: batch.length }, (_, row) => encoder.encode(text(row)));
  const offsets = new Int32Array(batch.length + 1);
  for (const [row, part] of parts.entries()) offsets[row + 1] = offsets[row] + part.length;
  return { values: concat(parts), offsets };
}

const REPAIRS: Record<Repair, [DataType, (batch: Raw) => Buffers]> = {
  // As nanoseconds, which is how the decoder would give it, the year 9999 overflows.
  INT96: [
    timestamp(TimeUnit.MICROSECOND),
    (batch) => {
      const [raw, values] = [viewOf(batch.values as Uint8Array), new BigInt64Array(batch.length)];
      for (let row = 0; row < batch.length; row++) {
        const days = BigInt(raw.getInt32(12 * row + 8, true) - JULIAN_DAY_OF_1970);
        values[row] = days * 86_400_000_000n + raw.getBigInt64(12 * row, true) / 1000n;
      }
      return { values };
    },
  ],
  FLOAT16: [
    float32(),
    (batch) => ({
      values: Float32Array.from({ length: batch.length }, (_, row) => parseFloat16(batch.value(row))!),
    }),
  ],
  UUID: [
    utf8(),
    (batch) =>
      texts(batch, (row) =>
        Array.from<number, string>(batch.value(row), (byte) => byte.toString(16).padStart(2, "0")).join(""),
      ),
  ],
  // The decoder would drop the months.
  INTERVAL: [
    interval(IntervalUnit.MONTH_DAY_NANO),
    (batch) => {
      const [raw, values] = [viewOf(batch.values as Uint8Array), new BigInt64Array(2 * batch.length)];
      for (let row = 0; row < batch.length; row++) {
        values[2 * row] = raw.getBigInt64(12 * row, true);
        values[2 * row + 1] = BigInt(raw.getUint32(12 * row + 8, true)) * 1_000_000n;
      }
      return { values: new Uint8Array(values.buffer) };
    },
  ],
  WIDE_DECIMAL: [
    utf8(),
    (batch) => texts(batch, (row) => decimalText(batch.value(row), (batch.type as { scale: number }).scale)),
  ],
};

/** `repairs` has an entry for each leaf of the schema, in order. */
export function repaired(arrow: Uint8Array, repairs: (Repair | null)[]): Uint8Array {
  if (!repairs.some(Boolean)) return arrow;
  const table = tableFromIPC(arrow, { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true });
  const remaining = [...repairs];
  const visit = (field: Field, batches: Raw[]): void => {
    const { children } = field.type as { children?: Field[] };
    for (const [place, child] of children?.entries() ?? []) {
      visit(
        child,
        batches.map((batch) => batch.children[place]),
      );
    }
    const repair = !children && remaining.shift();
    if (!repair) return;
    const [type, convert] = REPAIRS[repair];
    for (const batch of batches) Object.assign(batch, convert(batch), { type });
    field.type = type;
  };
  for (const [place, field] of table.schema.fields.entries()) {
    visit(field, [...table.children[place].data]);
    Object.assign(table.children[place], { type: field.type });
  }
  return tableToIPC(table, { format: "stream" })!;
}
