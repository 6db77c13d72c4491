/** The engine port's queries, with DuckDB's own names for types. */

import { type DataType, Type, tableFromIPC } from "@uwdata/flechette";
import { schemaOf } from "../bytes";
import { DashlakeError } from "../errors";
import type { Column, Result } from "../generated/protocol";
import { readArrow, toResult } from "../results/rows";
import type { Database, Queryable } from "./database";
import { nameAsTyped } from "./extensions/rewrite";

export const quote = (name: string) => `"${name.replaceAll('"', '""')}"`;

// Arrow has no place for a time's offset, and DuckDB-Wasm's streams leave out an ENUM's dictionary.
const AS_TEXT = /"[^"]*"|\b(ENUM\((?:'[^']*'|[, ])*\)|TIME WITH TIME ZONE)/g;
const INTEGERS: Record<number, string> = { 8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT" };
const OTHER_TYPES: Record<number, string> = {
  [Type.Time]: "TIME",
  [Type.Interval]: "INTERVAL",
  [Type.Binary]: "BLOB",
};

export async function describe(database: Queryable, sql: string, signal?: AbortSignal): Promise<Column[]> {
  const [names, types] = readArrow(await database.query(sql, signal, "DESCRIBE ")).children;
  return Array.from(names, (name, row) => ({ name: nameAsTyped(name), type: types.at(row) }));
}

/** Arrow rows in a form that keeps every value of these columns. */
export function arrowOf(database: Queryable, sql: string, columns: Column[], signal?: AbortSignal) {
  const types = columns.map(({ type }) =>
    type.replace(AS_TEXT, (whole, lossy) => (lossy ? "VARCHAR" : whole)),
  );
  if (types.every((type, place) => type === columns[place].type)) return database.query(sql, signal);
  const casts = types.map((type, place) => `CAST(#${place + 1} AS ${type})`);
  return database.query(`${sql}\n)`, signal, `SELECT ${casts.join(", ")} FROM (`);
}

function plainType(type: DataType): string | undefined {
  if (type.typeId === Type.Int) return (type.signed ? "" : "U") + INTEGERS[type.bitWidth];
  if (type.typeId === Type.Float) return type.precision === 2 ? "DOUBLE" : "FLOAT";
  return { [Type.Bool]: "BOOLEAN", [Type.Utf8]: "VARCHAR", [Type.Date]: "DATE" }[type.typeId as number];
}

/** DuckDB's name for a type, as far as Arrow tells it: JSON and UUID, for instance, come as VARCHAR. */
function sqlType(type: DataType): string {
  const inner = "children" in type ? type.children : [];
  switch (type.typeId) {
    case Type.Decimal:
      return type.precision === 38 && !type.scale ? "HUGEINT" : `DECIMAL(${type.precision},${type.scale})`;
    case Type.Timestamp:
      return type.timezone ? "TIMESTAMP WITH TIME ZONE" : "TIMESTAMP";
    case Type.List:
    case Type.FixedSizeList:
      return `${sqlType(inner[0].type)}[]`;
    case Type.Map:
      return `MAP(${(inner[0].type as typeof type).children.map((each) => sqlType(each.type)).join(", ")})`;
    case Type.Struct:
      return `STRUCT(${inner.map((each) => `${each.name} ${sqlType(each.type)}`).join(", ")})`;
    default:
      return plainType(type) ?? OTHER_TYPES[type.typeId] ?? "VARCHAR";
  }
}

/** The columns of a statement that cannot be described, such as one with RETURNING. */
export function columnsOf(arrow: Uint8Array): Column[] {
  return tableFromIPC(schemaOf(arrow)).schema.fields.map(({ name, type }) => ({ name, type: sqlType(type) }));
}

/** Most of the core's own queries have plain types, and then need no second binding to name them. */
export async function rows(database: Queryable, sql: string, signal?: AbortSignal): Promise<Result> {
  const arrow = await database.query(sql, signal);
  const { fields } = tableFromIPC(schemaOf(arrow)).schema;
  const plain = fields.map(({ name, type }) => ({ name, type: plainType(type) ?? "" }));
  if (plain.every(({ type }) => type)) return toResult(arrow, plain);
  const columns = await describe(database, sql, signal);
  const lossy = columns.some(({ type }) => /ENUM\(|TIME WITH/.test(type));
  return toResult(lossy ? await arrowOf(database, sql, columns, signal) : arrow, columns);
}

/** Make a table with exactly these columns, let `fill` add its rows, and count them. A failure leaves no table. */
export async function fillTable(
  database: Database,
  table: string,
  columns: Column[],
  expectedRows: number,
  fill: () => Promise<void> | void,
): Promise<number> {
  const definitions = columns.map(({ name, type }) => `${quote(name)} ${type}`);
  await database.query(`CREATE OR REPLACE TABLE ${quote(table)} (${definitions.join(", ")})`);
  try {
    await fill();
    const [[count]] = (await rows(database, `SELECT count(*) FROM ${quote(table)}`)).rows;
    if (count !== expectedRows)
      throw new DashlakeError(`${count} rows were read where there should be ${expectedRows}`);
    return count;
  } catch (error) {
    await database.query(`DROP TABLE IF EXISTS ${quote(table)}`);
    throw error;
  }
}
