/** Parquet to Arrow and back. It has a worker of its own because wasm memory never shrinks, but a worker can end. */

import {
  Compression,
  initSync,
  readParquet,
  Table,
  WriterPropertiesBuilder,
  wasmMemory,
  writeParquet,
} from "parquet-wasm/esm";
import { Channel, type Endpoint, move } from "../channel";
import { announceLife } from "../spawn";
import { type Repair, repaired } from "./repairs";

const BATCH_ROWS = 122_880;

const answer = (bytes: Uint8Array) => ({ bytes: move(bytes), heapBytes: wasmMemory().buffer.byteLength });

const calls = {
  async start(module: WebAssembly.Module) {
    initSync({ module });
    await announceLife();
  },
  decode(parquet: Uint8Array, offset: number, limit: number, repairs: (Repair | null)[]) {
    const table = readParquet(parquet, { offset, limit, batchSize: Math.min(limit, BATCH_ROWS) });
    return answer(repaired(table.intoIPCStream(), repairs));
  },
  encode(arrow: Uint8Array) {
    const properties = new WriterPropertiesBuilder().setCompression(Compression.ZSTD).build();
    return answer(writeParquet(Table.fromIPCStream(arrow), properties));
  },
};

export type DecodeCalls = typeof calls;

new Channel(self as unknown as Endpoint, calls);
