import type { ReadonlySignal } from "@preact/signals";

/** Where the author's work is kept: in this browser, in a file under `dashlake dev`, or in a shared link. */
export interface Keeper {
  readonly name: string;
  readonly status: ReadonlySignal<{ text: string; tone: "saved" | "busy" | "error" }>;
  /** The text to start with. */
  open(): Promise<string>;
  /** `replace` puts text that changed elsewhere into the editor. */
  watch(replace: (text: string) => void): void;
  /** Resolves when the text is kept, or when that failed and `status` says so. */
  keep(text: string): Promise<void>;
  /** Makes a dropped file readable, under the path that is returned. */
  addFile(file: File): Promise<string>;
}
