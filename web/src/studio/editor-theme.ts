import { EditorView } from "@codemirror/view";

const control = {
  border: "1px solid var(--dl-edge)",
  borderRadius: "6px",
  background: "var(--dl-surface)",
  color: "var(--dl-text)",
  font: "13px var(--dl-font)",
  padding: "4px 8px",
};

/** What the studio's editor has beyond the language's own look. */
export const editorTheme = EditorView.theme({
  "&": { height: "100%" },
  ".cm-content": { padding: "12px 0 30vh" },
  // A wrapped line hangs, so that it does not look like the start of a statement.
  ".cm-line": { padding: "0 76px 0 calc(12px + 4ch)", textIndent: "-4ch" },
  ".cm-placeholder": { textIndent: "0" },
  ".cm-gutters": { border: "none", background: "var(--dl-surface)", color: "var(--dl-muted)" },
  ".cm-lineNumbers .cm-gutterElement": {
    minWidth: "40px",
    padding: "0 10px 0 8px",
    fontSize: "12px",
    lineHeight: "20.8px",
  },
  ".cm-activeLineGutter": { background: "none", color: "var(--dl-text)", fontWeight: "600" },
  ".cm-lintRange": { paddingBottom: "0", textDecorationSkipInk: "none", textUnderlineOffset: "3px" },
  ".cm-lintRange.cm-lintRange-error": { background: "none", textDecoration: "underline wavy var(--dl-bad)" },
  ".cm-lintRange.cm-lintRange-warning": {
    background: "none",
    textDecoration: "underline wavy var(--dl-warn)",
  },
  ".cm-diagnostic": { maxWidth: "440px", padding: "8px 12px", font: "13px / 1.45 var(--dl-font)" },
  ".cm-diagnostic-error": { borderLeft: "3px solid var(--dl-bad)" },
  ".cm-diagnostic-warning": { borderLeft: "3px solid var(--dl-warn)" },
  ".cm-panels.cm-panels-top": {
    borderColor: "var(--dl-border)",
    background: "var(--dl-raised)",
    color: "inherit",
  },
  ".cm-textfield": control,
  ".cm-button": control,
  ".cm-panel.cm-search [name=close]": { color: "var(--dl-muted)", padding: "4px 8px" },
  ".cm-searchMatch": { background: "color-mix(in srgb, var(--dl-warn) 25%, transparent)" },
});
