import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "./errors";

/** Starts `load` when the component mounts. Both fields are absent until it has settled. */
export function usePromise<T>(load: () => Promise<T>): { value?: T; error?: string } {
  const [outcome, setOutcome] = useState<{ value?: T; error?: string }>({});
  // A plain effect waits for a frame, in which `idle` could pass without knowing of this work.
  useLayoutEffect(() => {
    load().then(
      (value) => setOutcome({ value }),
      (error) => setOutcome({ error: messageOf(error) }),
    );
  }, []);
  return outcome;
}
