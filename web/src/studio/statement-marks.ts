/** Each statement's state, as a bar down its left edge and a note at the end of its first line. */

import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import type { StatementEvent } from "../../../wasm/src/generated/protocol";

export interface StatementMark {
  from: number;
  to: number;
  state: StatementEvent["state"] | "building";
  milliseconds: number | null;
}

const NOTES = {
  skipped: "not needed",
  pending: "waiting",
  running: "running",
  building: "building",
  done: "done",
  failed: "failed",
  blocked: "blocked",
};

export const setMarks = StateEffect.define<StatementMark[]>();

function noteOf({ state, milliseconds }: StatementMark): string {
  if (state !== "done" || milliseconds === null) return NOTES[state];
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return milliseconds < 1 ? "<1 ms" : `${Math.round(milliseconds)} ms`;
}

function decorate(marks: StatementMark[], doc: Text): DecorationSet {
  const lines = new Map<number, Record<string, string>>();
  for (const mark of marks.filter(({ from, to }) => from < to)) {
    const [first, last] = [doc.lineAt(mark.from).number, doc.lineAt(mark.to).number];
    for (let line = first; line <= last; line += 1) {
      // Of several statements on one line, a failed one is the one to show.
      if (lines.get(line)?.["data-statement"] === "failed") continue;
      lines.set(line, { "data-statement": mark.state, ...(line === first && { "data-note": noteOf(mark) }) });
    }
  }
  const ranges = [...lines].map(([line, attributes]) =>
    Decoration.line({ attributes }).range(doc.line(line).from),
  );
  return Decoration.set(ranges, true);
}

const field = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, transaction) {
    const given = transaction.effects.findLast((effect) => effect.is(setMarks));
    return given ? decorate(given.value, transaction.newDoc) : marks.map(transaction.changes);
  },
  provide: (marks) => EditorView.decorations.from(marks),
});

const theme = EditorView.theme({
  "[data-statement]": { position: "relative", boxShadow: "inset 2px 0 var(--bar, var(--dl-border))" },
  "[data-statement=done]": { "--bar": "color-mix(in srgb, var(--dl-good) 55%, var(--dl-surface))" },
  "[data-statement=running], [data-statement=building]": {
    "--bar": "var(--dl-accent)",
    "--note": "var(--dl-accent-text)",
  },
  "[data-statement=failed]": { "--bar": "var(--dl-bad)", "--note": "var(--dl-bad)" },
  "[data-statement=blocked]": { "--bar": "var(--dl-warn)", "--note": "var(--dl-warn)" },
  "[data-note]::after": {
    content: "attr(data-note)",
    position: "absolute",
    top: "0",
    textIndent: "0",
    right: "12px",
    color: "var(--note, var(--dl-muted))",
    font: "11.5px / 20.8px var(--dl-font)",
    fontVariantNumeric: "tabular-nums",
    pointerEvents: "none",
  },
});

export const statementMarks = [field, theme];
