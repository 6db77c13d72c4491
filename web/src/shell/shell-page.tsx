import { highlightCode, tagHighlighter } from "@lezer/highlight";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { SelectionBar } from "../board/selection-bar";
import { sharedText, shareLink } from "../sharing/links";
import { dashqlColors, dashqlLanguage } from "../studio/syntax";
import { Icon } from "../ui/icon";
import { NoticeList } from "../ui/notices";
import { SchemeButton, Theme } from "../ui/theme";
import { pickFiles } from "./commands";
import { Prompt } from "./prompt";
import type { Entry, Shell } from "./shell";
import { Sidebar } from "./sidebar";
import "../board/board.css";
import "./shell.css";

export function ShellPage({ shell }: { shell: Shell }) {
  const { model } = shell;
  const editor = useRef<HTMLDivElement>(null);
  const prompt = useRef<Prompt>(undefined);
  useLayoutEffect(() => {
    const opened = new Prompt(editor.current!, shell);
    prompt.current = opened;
    const openLink = () =>
      model
        .track(sharedText(location).then((text) => text && opened.openShared(text)))
        .catch(model.notices.fail);
    addEventListener("hashchange", openLink);
    openLink();
  }, []);

  const board = model.board.value;
  const selectable = model.charts.value.some(({ name }) => model.slot(name).drawing.value?.select);
  const suggest = (text: string) => prompt.current?.replace(text);
  return (
    <Theme theme={board?.theme}>
      <div class="dl-shell" data-engines={model.engines}>
        <Header shell={shell} />
        <Sidebar shell={shell} suggest={suggest} />
        <main>
          {board && selectable && <SelectionBar model={model} board={board} />}
          <Transcript shell={shell} />
          <div class="dl-prompt">
            <div ref={editor} class="dl-prompt-editor" />
            <RunButton shell={shell} run={() => prompt.current?.submit()} />
          </div>
          <NoticeList notices={model.notices} />
        </main>
      </div>
    </Theme>
  );
}

function Header({ shell }: { shell: Shell }) {
  const { siteUrl, manifest } = shell.site;
  const openStudio = async () =>
    location.assign(await shareLink(`${siteUrl}studio.html`, await shell.asScript()));
  return (
    <header>
      <h1>SQL shell</h1>
      <a href={`${siteUrl}index.html`}>{manifest.title ?? "Dashboard"}</a>
      <div class="dl-actions">
        <button type="button" class="dl-button" onClick={() => pickFiles(shell)}>
          <Icon name="file" />
          <span>Add files</span>
        </button>
        <button type="button" class="dl-button" onClick={() => shell.submit(".share")}>
          <Icon name="link" />
          <span>Share</span>
        </button>
        <button type="button" class="dl-button" onClick={() => openStudio().catch(shell.model.notices.fail)}>
          <Icon name="edit" />
          <span>Open in studio</span>
        </button>
        <SchemeButton />
      </div>
    </header>
  );
}

function RunButton({ shell, run }: { shell: Shell; run: () => void }) {
  const running = shell.entries.value.some(({ state }) => state.value === "running");
  return (
    <button
      type="button"
      class={running ? "dl-button" : "dl-button dl-primary"}
      onClick={running ? () => shell.cancel() : run}
    >
      <Icon name={running ? "stop" : "play"} />
      {running ? "Cancel" : "Run"}
    </button>
  );
}

function Transcript({ shell }: { shell: Shell }) {
  const scroller = useRef<HTMLDivElement>(null);
  const entries = shell.entries.value;
  // The list is laid out from its end, so at 0 it follows new output by itself.
  useLayoutEffect(() => scroller.current?.scrollTo({ top: 0 }), [entries]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which must work by keyboard
    <div ref={scroller} class="dl-transcript" role="log" aria-label="Statements and results" tabIndex={0}>
      <div>
        {entries.length === 0 && <Welcome starting={shell.model.engines.value === "starting"} />}
        {entries.map((entry) => (
          <EntryView key={entry.id} entry={entry} />
        ))}
      </div>
    </div>
  );
}

function Welcome({ starting }: { starting: boolean }) {
  return (
    <div class="dl-welcome">
      <h2>Query in your browser</h2>
      <p>
        This is DuckDB’s SQL, on the site’s tables, on any URL, and on files that you drop here. Your files
        stay on this device. {starting && "The engine is starting; you can type meanwhile."}
      </p>
      <pre class="dl-code">
        <Highlighted
          text={[
            "FROM 'sales.csv' LIMIT 10;",
            "SUMMARIZE FROM 'https://example.org/trips.parquet';",
            "VISUALIZE (SELECT region, sum(amount) FROM 'sales.csv' GROUP BY 1) USING BAR CHART;",
          ].join("\n")}
        />
      </pre>
    </div>
  );
}

function EntryView({ entry }: { entry: Entry }) {
  const state = entry.state.value;
  const waiting = { waiting: "Waiting…", running: "Running… Ctrl+C cancels.", cancelled: "Cancelled." };
  return (
    <div class="dl-entry" data-entry={state}>
      <pre class="dl-entry-text">
        <Highlighted text={entry.text} />
      </pre>
      {state === "done" && entry.output}
      {state === "error" && <pre class="dl-error">{entry.output}</pre>}
      {state !== "done" && state !== "error" && <p class="dl-muted">{waiting[state]}</p>}
      {entry.milliseconds !== undefined && <p class="dl-muted">Time: {entry.milliseconds.toFixed(1)} ms</p>}
    </div>
  );
}

// The editor's style sheet is in its shadow root, so here each word is given its colour itself.
const COLORS = tagHighlighter(dashqlColors.specs.map(({ tag, color }) => ({ tag, class: color })));

function Highlighted({ text }: { text: string }) {
  const parts = useMemo(() => {
    const found: ComponentChildren[] = [];
    const put = (code: string, color: string) =>
      found.push(color ? <span style={{ color }}>{code}</span> : code);
    highlightCode(text, dashqlLanguage.parser.parse(text), COLORS, put, () => found.push("\n"));
    return found;
  }, [text]);
  return <>{parts}</>;
}
