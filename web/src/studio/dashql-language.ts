/** DashQL for CodeMirror, as the studio and the shell both show it. */

import { autocompletion } from "@codemirror/autocomplete";
import { syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { completions, type Tables, type Vocabulary } from "./completion";
import { dashqlColors, dashqlLanguage } from "./syntax";

export type { Vocabulary };

const accent = (percent: number) => `color-mix(in srgb, var(--dl-accent) ${percent}%, transparent)`;

const theme = EditorView.theme({
  "&": { color: "var(--dl-text)", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--dl-mono)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--dl-text)" },
  ".cm-placeholder": { color: "var(--dl-muted)" },
  ".cm-content ::selection": { background: accent(28) },
  "&.cm-focused .cm-matchingBracket": { background: accent(20), borderRadius: "2px" },
  ".cm-tooltip": {
    border: "1px solid var(--dl-border)",
    borderRadius: "8px",
    background: "var(--dl-surface)",
    boxShadow: "var(--dl-lift)",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--dl-mono)", padding: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "3px 8px", borderRadius: "5px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--dl-tint)",
    color: "var(--dl-text)",
  },
  ".cm-completionMatchedText": { textDecoration: "none", color: "var(--dl-accent-text)", fontWeight: "600" },
  ".cm-completionDetail": {
    marginLeft: "12px",
    color: "var(--dl-muted)",
    fontStyle: "normal",
    fontSize: "11px",
  },
});

/** Highlighting, completion and the look of both. `vocabulary` is the core's, once it is up. */
export function dashql(tables: () => Tables, vocabulary: () => Vocabulary | undefined): Extension {
  return [
    dashqlLanguage,
    dashqlLanguage.data.of({ autocomplete: completions(tables, vocabulary) }),
    autocompletion({ icons: false }),
    syntaxHighlighting(dashqlColors),
    theme,
  ];
}
