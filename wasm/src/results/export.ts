import { columnFromArray, Table, tableToIPC, utf8 } from "@uwdata/flechette";
import type { Column } from "../generated/protocol";
import { readArrow, toResult } from "./rows";

/** A held result under the names that its query has, which may not be those of the SQL that ran. */
export function withNames(arrow: Uint8Array, columns: Column[]): Uint8Array {
  const { schema, children } = readArrow(arrow);
  const fields = schema.fields.map((field, place) => ({ ...field, name: columns[place].name }));
  if (fields.every(({ name }, place) => name === schema.fields[place].name)) return arrow.slice();
  return tableToIPC(new Table({ ...schema, fields }, children), { format: "stream" })!;
}

/** The same rows, with text in place of the types that the Parquet writer lacks. */
export function forParquet(arrow: Uint8Array, columns: Column[]): Uint8Array {
  const asText = columns.map(({ type }) => /\b(INTERVAL|UNION|UHUGEINT|BIT|BIGNUM)\b/.test(type));
  if (!asText.includes(true)) return arrow;
  const [{ schema, children }, { rows }] = [readArrow(arrow), toResult(arrow, columns)];
  const texts = (place: number) =>
    rows.map(({ [place]: value }) =>
      value === null || typeof value === "string" ? value : JSON.stringify(value),
    );
  const options = { maxBatchRows: children[0].data[0]?.length };
  const data = children.map((child, place) =>
    asText[place] ? columnFromArray(texts(place), utf8(), options) : child,
  );
  const fields = schema.fields.map((field, place) => ({ ...field, type: data[place].type }));
  return tableToIPC(new Table({ ...schema, fields }, data), { format: "stream" })!;
}
