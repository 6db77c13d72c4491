import { messageOf as bareMessage, Fault } from "../../../wasm/src/fault";

/** An error as a viewer reads it: the cause, then what to do about it. */
export function messageOf(error: unknown): string {
  return error instanceof Fault && error.hint ? `${error.message}\n${error.hint}` : bareMessage(error);
}
