/**
 * Wraps fetched pages in a small Parquet file of their own, for the decoder. Writing its footer ourselves lets us
 * leave out pages, ignore a writer's Arrow types as DuckDB does, and pass by types that the decoder gets wrong.
 */

import type { ColumnChunk, SchemaElement, SchemaTree } from "hyparquet";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { concat } from "../bytes";
import type { Repair } from "../decode/repairs";
import type { StoredColumn } from "./file";
import { annotationOf, decimalOf } from "./types";

export interface FetchedChunk {
  chunk: ColumnChunk;
  dictionary: Uint8Array;
  data: Uint8Array;
  skippedRows: number;
}

const MAGIC = new TextEncoder().encode("PAR1");

function repairOf(element: SchemaElement): Repair | null {
  const annotation = annotationOf(element);
  if (element.type === "INT96") return "INT96";
  if (annotation === "FLOAT16" || annotation === "UUID" || annotation === "INTERVAL") return annotation;
  const isWide = decimalOf(element).precision > 38 || (element.type_length ?? 0) > 16;
  return annotation === "DECIMAL" && isWide ? "WIDE_DECIMAL" : null;
}

function forDecoder(element: SchemaElement): SchemaElement {
  const { logical_type, converted_type, field_id, ...bare } = element;
  const [annotation, repair] = [annotationOf(element), repairOf(element)];
  // INT96 is stored just as twelve fixed bytes are.
  if (repair === "INT96") return { ...bare, type: "FIXED_LEN_BYTE_ARRAY", type_length: 12 };
  if (repair && repair !== "WIDE_DECIMAL") return bare;
  if (/^U?INT_/.test(annotation)) return { ...bare, converted_type: annotation as "INT_8" };
  if (["ENUM", "JSON"].includes(annotation)) return { ...bare, converted_type: "UTF8" };
  if (["NULL", "BSON", "VARIANT", "GEOMETRY", "GEOGRAPHY"].includes(annotation)) return bare;
  return { ...bare, converted_type, logical_type: logical_type?.type ? logical_type : undefined };
}

const elementsOf = (tree: SchemaTree): SchemaElement[] => [
  tree.element,
  ...tree.children.flatMap(elementsOf),
];
const isLeaf = (element: SchemaElement) => !element.num_children;

/** For each physical column, what the decoder's output still needs. */
export function repairsOf(columns: StoredColumn[]): (Repair | null)[] {
  return columns.flatMap(({ tree }) => elementsOf(tree).filter(isLeaf).map(repairOf));
}

/** The header of a page with no body. The decoder skips a page by its header, so one stands for all left out. */
function skippedPage(rows: number): Uint8Array {
  const writer = new ByteWriter(64);
  const counts = { field_1: rows, field_2: 0, field_3: rows, field_4: 0, field_5: 0, field_6: 0 };
  if (rows) serializeTCompactProtocol(writer, { field_1: 3, field_2: 0, field_3: 0, field_8: counts });
  return writer.getBytes();
}

export function rewrap(columns: StoredColumn[], chunks: FetchedChunk[], rows: number): Uint8Array {
  const elements = columns.flatMap(({ tree }, place) =>
    elementsOf(tree).map((element) => ({
      ...forDecoder(element),
      // Names at the top mean nothing to the insert, but that of a legacy list can decide how it is read.
      ...(element === tree.element && !tree.children.length && { name: `column ${place}` }),
    })),
  );
  const leaves = elements.filter(isLeaf);
  const parts: Uint8Array[] = [MAGIC];
  let offset = MAGIC.length;
  const stored = chunks.map(({ chunk, dictionary, data, skippedRows }, leaf): ColumnChunk => {
    const own = [dictionary, skippedPage(skippedRows), data];
    const [start, size] = [BigInt(offset), own.reduce((sum, part) => sum + part.length, 0)];
    const { encodings, path_in_schema, codec, num_values, total_uncompressed_size } = chunk.meta_data!;
    parts.push(...own);
    offset += size;
    const place = { data_page_offset: start, total_compressed_size: BigInt(size), total_uncompressed_size };
    const content = { encodings: encodings.length ? encodings : ["PLAIN" as const], codec, num_values };
    return {
      file_offset: start,
      meta_data: { type: leaves[leaf].type!, path_in_schema, ...content, ...place },
    };
  });
  const footer = new ByteWriter();
  writeMetadata(footer, {
    version: 2,
    schema: [{ name: "schema", num_children: columns.length }, ...elements],
    num_rows: BigInt(rows),
    row_groups: [{ columns: stored, num_rows: BigInt(rows), total_byte_size: BigInt(offset) }],
    metadata_length: 0,
  } as never);
  return concat([...parts, footer.getBytes(), MAGIC]);
}
