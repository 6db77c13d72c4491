/** Starting a worker, and learning that it has died. */

import type { Endpoint } from "./channel";

export interface Thread {
  endpoint: Endpoint;
  stop(): void;
}

/** Browsers refuse a worker from another origin, but not a local one that imports it. */
function create(url: string, name: string): Worker {
  if (new URL(url).origin === self.origin) return new Worker(url, { type: "module", name });
  const local = URL.createObjectURL(
    new Blob([`import ${JSON.stringify(url)};`], { type: "text/javascript" }),
  );
  const worker = new Worker(local, { type: "module", name });
  URL.revokeObjectURL(local);
  return worker;
}

export function spawn(url: string, role: string, died: (reason: string) => void): Thread {
  const name = `dashlake ${role} ${Math.random().toString(36).slice(2)}`;
  const worker = create(url, name);
  let running = true;
  const report = (reason: string) => running && died(reason);
  worker.onerror = (event) => {
    event.preventDefault();
    report(event.message ?? `${url} could not be loaded`);
  };
  // No event tells of a worker that is killed, but the lock that it holds comes free.
  const watch = () => navigator.locks?.request(name, () => report("its worker ended")).catch(() => {});
  worker.addEventListener("message", watch, { once: true });
  return {
    endpoint: worker,
    stop() {
      running = false;
      worker.terminate();
    },
  };
}

/** In a worker: take the lock that `spawn` watches. Call it before the first message to the parent. */
export function announceLife(): Promise<void> {
  return new Promise((held) => {
    if (!navigator.locks) return held();
    navigator.locks.request(self.name, () => new Promise(() => held())).catch(() => held());
  });
}
