/** Parquet to Arrow and back. It has a worker of its own because wasm memory never shrinks, but a worker can end. */

import {
  Compression,
  initSync,
  type ReaderOptions,
  readParquet,
  Table,
  WriterPropertiesBuilder,
  wasmMemory,
  writeParquet,
} from "parquet-wasm/esm";
import { concat, END_OF_STREAM, schemaOf } from "../bytes";
import { Channel, type Endpoint, move } from "../channel";
import { announceLife } from "../spawn";
import { type Repair, repaired } from "./repairs";

const BATCH_ROWS = 122_880;

const answer = (bytes: Uint8Array) => ({ bytes: move(bytes), heapBytes: wasmMemory().buffer.byteLength });

export interface Rows {
  offset: number;
  limit: number;
  canSkip: boolean;
}

function read(parquet: Uint8Array, { offset, limit, canSkip }: Rows): Uint8Array {
  const stream = (options: ReaderOptions) => readParquet(parquet, options).intoIPCStream();
  if (canSkip || !offset) return stream({ offset, limit, batchSize: Math.min(limit, BATCH_ROWS) });
  // The rows before the offset are then the first batch, which is cut out of the stream.
  const firstBatchEnd = stream({ limit: offset, batchSize: offset }).length - END_OF_STREAM.length;
  const all = stream({ limit: offset + limit, batchSize: offset });
  return concat([schemaOf(all), all.subarray(firstBatchEnd)]);
}

const calls = {
  async start(module: WebAssembly.Module) {
    initSync({ module });
    await announceLife();
  },
  decode: (parquet: Uint8Array, rows: Rows, repairs: (Repair | null)[]) =>
    answer(repaired(read(parquet, rows), repairs)),
  encode(arrow: Uint8Array) {
    const properties = new WriterPropertiesBuilder().setCompression(Compression.ZSTD).build();
    return answer(writeParquet(Table.fromIPCStream(arrow), properties));
  },
};

export type DecodeCalls = typeof calls;

new Channel(self as unknown as Endpoint, calls);
