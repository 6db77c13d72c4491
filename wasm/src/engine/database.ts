/** DuckDB on one thread. Queries run in slices, so they overlap and can be cancelled. */

import { concat, END_OF_STREAM } from "../bytes";
import { DashlakeError, messageOf } from "../errors";
import { nextTask } from "../next-task";
import type { Bindings } from "./bindings";
import { engineError, isFatal } from "./errors";
import { addExtensions, needsExtensions } from "./extensions";
import { rewrite } from "./extensions/rewrite";

const FOLDER = "/staged/";
/** A phone ends a page that takes much more than this, with no error that could be shown. */
const MEMORY_LIMIT = /Android|iPhone|iPad|Mobi/.test(navigator.userAgent) ? "1GB" : "3GB";
const SETTINGS = `
  SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;
  SET temp_directory = ''; SET memory_limit = '${MEMORY_LIMIT}';
  SET allowed_directories = ['${FOLDER}']; SET enable_external_access = false`;
/** Unfinished queries go in order, but none makes the others wait for longer than this. */
const TURN_MS = 400;

export interface Queryable {
  /**
   * Run statements, and give the last one's rows as an Arrow IPC stream. `prefix` goes before the SQL, and
   * does not count in an error's position.
   */
  query(sql: string, signal?: AbortSignal, prefix?: string): Promise<Uint8Array>;
}

export class Database implements Queryable {
  private readonly idle: number[] = [];
  private turn: Promise<unknown> = Promise.resolve();
  private files = 0;
  private broken = false;
  private extended = false;
  private lasting?: Queryable;
  private shellConnection?: number;

  constructor(
    readonly bindings: Bindings,
    private readonly died: (reason: string) => void,
  ) {
    this.now((connection) => bindings.duckdb.runQuery(connection, SETTINGS));
  }

  async query(sql: string, signal?: AbortSignal, prefix?: string): Promise<Uint8Array> {
    signal?.throwIfAborted();
    const connection = this.connect();
    try {
      const arrow = await this.queryOn(connection, sql, signal, prefix);
      this.idle.push(connection);
      return arrow;
    } catch (error) {
      // Closing the connection stops its query, undoes its transaction and frees its memory.
      this.close(connection);
      throw error;
    }
  }

  /** The shell's connection, whose settings, variables and transaction last. Its queries take turns. */
  shell(): Queryable {
    if (this.lasting) return this.lasting;
    const connection = this.connect();
    this.shellConnection = connection;
    let last: Promise<unknown> = Promise.resolve();
    const run = async (sql: string, signal?: AbortSignal, prefix?: string) => {
      signal?.throwIfAborted();
      try {
        return await this.queryOn(connection, sql, signal, prefix);
      } catch (error) {
        // Another query ends the cancelled one. By failing, it also keeps half a write from being committed.
        if (signal?.aborted) await this.queryOn(connection, "SELECT error('Cancelled')").catch(() => {});
        throw error;
      }
    };
    this.lasting = {
      query(...args) {
        const mine = last.then(() => run(...args));
        last = mine.catch(() => {});
        return mine;
      },
    };
    return this.lasting;
  }

  /** Add an Arrow IPC stream's rows to a table, by position and with casts, or make the table from it. */
  insert(table: string, arrow: Uint8Array, create = false): void {
    const options = { name: table, schema: "main", create };
    this.now((connection) => this.bindings.duckdb.insertArrowFromIPCStream(connection, arrow, options));
  }

  /** Lend a connection of its own, whose temporary objects end with the work. */
  async session(work: (run: (step: (connection: number) => void) => void) => Promise<void>): Promise<void> {
    const connection = this.connect();
    try {
      await work((step) => this.guarded(() => step(connection)));
    } finally {
      this.close(connection);
    }
  }

  /** Make a file readable by SQL, in slices and without a copy in DuckDB's memory. SQL can write an empty one. */
  addFile(content: Blob): string {
    const { duckdb, library } = this.bindings;
    const path = `${FOLDER}file${++this.files}`;
    this.guarded(() =>
      content.size
        ? duckdb.registerFileHandle(path, content, library.DuckDBDataProtocol.BROWSER_FILEREADER, true)
        : duckdb.registerFileBuffer(path, new Uint8Array()),
    );
    return path;
  }

  dropFile(path: string): void {
    this.guarded(() => this.bindings.duckdb.dropFile(path));
    this.bindings.library.BROWSER_RUNTIME._files?.delete(path);
  }

  heapBytes(): number {
    return this.bindings.duckdb.mod.HEAPU8.length;
  }

  /** Do short work on a connection, without a pause. */
  now<T>(work: (connection: number) => T): T {
    const connection = this.connect();
    try {
      return this.guarded(() => work(connection));
    } finally {
      this.idle.push(connection);
    }
  }

  private async queryOn(
    connection: number,
    sql: string,
    signal?: AbortSignal,
    prefix = "",
  ): Promise<Uint8Array> {
    const { duckdb } = this.bindings;
    const step = <T>(work: () => T) => this.guarded(work, sql, prefix);
    const runnable = step(() => this.withExtensions(connection, sql, prefix === "DESCRIBE "));
    const schema =
      step(() => duckdb.startPendingQuery(connection, prefix + runnable, false)) ??
      // Most queries end within one slice, and need not queue for it.
      step(() => duckdb.pollPendingQuery(connection)) ??
      (await this.finish(() => step(() => duckdb.pollPendingQuery(connection)), signal));
    const parts = [schema];
    for (;;) {
      const batch = step(() => duckdb.fetchQueryResults(connection));
      if (batch?.length === 0) break;
      if (batch) parts.push(batch);
      if (parts.length % 64 === 0) await nextTask().then(() => signal?.throwIfAborted());
    }
    return concat([...parts, END_OF_STREAM]);
  }

  /** Adds them on first use, which most visits never come to. */
  private withExtensions(asking: number, sql: string, describing: boolean): string {
    if (!needsExtensions(sql, describing || asking === this.shellConnection)) return sql;
    if (!this.extended) this.now((connection) => addExtensions(this.bindings, connection));
    this.extended = true;
    return rewrite(sql, describing);
  }

  private connect(): number {
    const { duckdb } = this.bindings;
    const open = (_: unknown, connection: number) => {
      duckdb.runQuery(connection, "SET errors_as_json = true");
      return connection;
    };
    return this.idle.pop() ?? this.guarded(() => duckdb.connect().useUnsafe(open));
  }

  private close(connection: number): void {
    if (!this.broken) this.guarded(() => this.bindings.duckdb.disconnect(connection));
  }

  private async finish(poll: () => Uint8Array | null, signal?: AbortSignal): Promise<Uint8Array> {
    const takeTurn = async () => {
      for (const ends = performance.now() + TURN_MS; performance.now() < ends; ) {
        await nextTask();
        signal?.throwIfAborted();
        const schema = poll();
        if (schema) return schema;
      }
    };
    for (;;) {
      const mine = this.turn.then(takeTurn);
      this.turn = mine.catch(() => {});
      const schema = await mine;
      if (schema) return schema;
    }
  }

  private guarded<T>(work: () => T, sql = "", prefix = ""): T {
    if (this.broken) throw new DashlakeError("The engine stopped on another query", { name: "EngineLost" });
    try {
      return work();
    } catch (error) {
      if (!isFatal(error)) throw engineError(error, sql, prefix);
      const reason =
        error instanceof Error ? engineError(error, "").message.split("\n")[0] : messageOf(error);
      // The query at fault gets its own error first, so that nobody takes it for a bystander and tries again.
      this.broken = true;
      void nextTask()
        .then(nextTask) // answers are sent a task later
        .then(() => this.died(reason));
      throw new DashlakeError(`The engine stopped on this query: ${reason}`, {
        name: "EngineError",
        kind: "Fatal",
      });
    }
  }
}
