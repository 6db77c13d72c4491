/** Where the pages of a column chunk are, so that some of its rows can be read without the rest. */

import type { ColumnChunk } from "hyparquet";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { viewOf } from "../bytes";
import type { Range } from "../files/ranges";
import type { Json } from "../generated/protocol";
import type { ParquetFile } from "./file";

interface Page extends Range {
  firstRow: number;
}

/** The bytes that hold some rows: the dictionary, if any, and a run of pages that starts at `skippedRows`. */
export interface Excerpt {
  dictionary: Range;
  data: Range;
  skippedRows: number;
}

/** Cheaper to fetch whole than to look up its pages first. */
const SMALL_CHUNK_BYTES = 64 * 1024;
const LARGEST_STEP_BYTES = 8 * 1024 * 1024;

export class ChunkPages {
  private readonly range: Range;
  private pages: Page[] = [];
  /** How far the headers have been followed, in a chunk with no index. */
  private walked: { offset: number; rows: number };

  constructor(
    private readonly file: ParquetFile,
    private readonly chunk: ColumnChunk,
    private readonly rows: number,
  ) {
    const {
      data_page_offset: data,
      dictionary_page_offset: dictionary,
      total_compressed_size,
    } = chunk.meta_data!;
    // Some writers give 0 for the one that is absent.
    const start = Number(dictionary && (!data || dictionary < data) ? dictionary : data);
    this.range = { start, end: start + Number(total_compressed_size) };
    this.walked = { offset: start, rows: 0 };
  }

  async excerpt(start: number, end: number, signal: AbortSignal): Promise<Excerpt> {
    const { range, chunk } = this;
    const whole = { dictionary: { start: range.start, end: range.start }, data: range, skippedRows: 0 };
    if (end - start === this.rows || range.end - range.start <= SMALL_CHUNK_BYTES) return whole;
    // Without an index, a page's header counts values, which are rows only where nothing repeats.
    const valuesAreRows = Number(chunk.meta_data!.num_values) === this.rows;
    if (!chunk.offset_index_length && !valuesAreRows) return whole;
    const pages = await (chunk.offset_index_length ? this.indexed(signal) : this.walkTo(end, signal));
    const [first, last] = [start, end - 1].map((row) => pages.findLast(({ firstRow }) => firstRow <= row));
    if (!first || !last) return whole;
    return {
      dictionary: { start: range.start, end: pages[0].start },
      data: { start: first.start, end: last.end },
      skippedRows: first.firstRow,
    };
  }

  async indexed(signal: AbortSignal): Promise<Page[]> {
    if (this.pages.length) return this.pages;
    const index = await this.file.readIndex(
      this.chunk.offset_index_offset!,
      this.chunk.offset_index_length!,
      signal,
    );
    this.pages = (index.field_1 ?? []).map(({ field_1: offset, field_2: size, field_3: row }: Json) => ({
      start: Number(offset),
      end: Number(offset) + size,
      firstRow: Number(row),
    }));
    return this.pages;
  }

  /** Follow the page headers until `row`. The bytes stay in memory, so reading them next costs no request. */
  private async walkTo(row: number, signal: AbortSignal): Promise<Page[]> {
    const bytesPerRow = (this.range.end - this.range.start) / this.rows;
    for (let ahead = 16 * 1024; this.walked.rows < row; ahead *= 2) {
      const start = this.walked.offset;
      const guess = Math.min(LARGEST_STEP_BYTES, Math.ceil((row - this.walked.rows) * bytesPerRow));
      const end = Math.min(this.range.end, start + guess + ahead);
      const bytes = await this.file.bytes.read({ start, end }, signal);
      if (this.walked.offset !== start) continue;
      if (this.follow(bytes, start)) ahead /= 2;
      else if (end === this.range.end) throw this.file.damaged("a column has fewer rows than its row group");
    }
    return this.pages;
  }

  /** Returns whether there was a whole header in these bytes. */
  private follow(bytes: Uint8Array, start: number): boolean {
    while (this.walked.offset < start + bytes.length) {
      const reader = { view: viewOf(bytes), offset: this.walked.offset - start };
      let header: Json;
      try {
        header = deserializeTCompactProtocol(reader);
      } catch {
        break; // the header goes on past these bytes
      }
      if (!(header.field_3 >= 0)) throw this.file.damaged("a page has no size");
      const { offset, rows } = this.walked;
      const [end, values] = [
        start + reader.offset + header.field_3,
        (header.field_5 ?? header.field_8)?.field_1,
      ];
      if (values !== undefined) this.pages.push({ start: offset, end, firstRow: rows });
      this.walked = { offset: end, rows: rows + (values ?? 0) };
    }
    return this.walked.offset > start;
  }
}
