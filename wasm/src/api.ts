/** The members that `window.dashlake`, `<dashlake-board>` and `open()` share. */

import type { Client, Stats } from "./client";
import type { Json, PlanStep, Result, ResultRef } from "./generated/protocol";

/** Whatever owns the inputs and draws the charts. */
export interface ApiHost {
  setInput(name: string, value: Json): unknown;
  idle(): Promise<void>;
  drawn(name: string): Promise<Result>;
}

export interface Api {
  ready: Promise<void>;
  query(sql: string): Promise<Result>;
  setInput(name: string, value: Json): Promise<void>;
  idle(): Promise<void>;
  data(name: string): Promise<Result>;
  drawn(name: string): Promise<Result>;
  explain(nameOrSql?: string): Promise<PlanStep[]>;
  stats(): Promise<Stats>;
}

/** Read a result's rows, and give it back. */
export function takeRows(client: Client, ref: ResultRef): Promise<Result> {
  return client.rows(ref).finally(() => void client.release(ref.id));
}

/** Give a promise of the client that resolves once its script is set: calls wait for that. */
export function createApi(given: Client | Promise<Client>, host: ApiHost): Api {
  const connected = Promise.resolve(given);
  const ready = connected.then((client) => client.ready);
  ready.catch(() => {});
  return {
    ready,
    query: (sql) => connected.then(async (client) => takeRows(client, await client.query(sql))),
    setInput: async (name, value) => void (await host.setInput(name, value)),
    idle: () => host.idle(),
    data: (name) => connected.then(async (client) => takeRows(client, await client.data(name))),
    drawn: (name) => host.drawn(name),
    explain: (nameOrSql) => connected.then((client) => client.explain(nameOrSql)),
    stats: () => connected.then((client) => client.stats()),
  };
}
