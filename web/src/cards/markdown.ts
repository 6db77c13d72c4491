import DOMPurify from "dompurify";
import { Marked } from "marked";
import type { CardHost, CardUpdate, ColumnSettings, Content } from "./card";
import { valueFormatter } from "./values/format";

type Part = string | { column: number; format: string | null };

// Private-use characters stand in for the live values while the text is parsed, so no value is read as Markdown.
const SLOT = /\uE000(\d+)\uE001/g;
const TAGS =
  "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr img li ol p pre strong table tbody td th thead tr ul";

const escaped = (text: string) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
const markdown = new Marked({ renderer: { html: ({ text }) => escaped(text) } });

/** MARKDOWN: text with live numbers. HTML in it is shown, not run. */
export class Prose implements Content {
  private readonly slots: [node: Text, template: string][] = [];

  constructor(
    root: HTMLElement,
    private readonly host: CardHost,
    { drawing }: CardUpdate,
  ) {
    const parts: Part[] = drawing.spec.parts;
    const source = parts
      .map((part, index) => (typeof part === "string" ? part : `\uE000${index}\uE001`))
      .join("");
    const fragment = DOMPurify.sanitize(markdown.parse(source, { async: false }), {
      ALLOWED_TAGS: TAGS.split(" "),
      ALLOWED_ATTR: ["href", "src", "alt", "title", "align", "start"],
      RETURN_DOM_FRAGMENT: true,
    })!;
    for (const link of fragment.querySelectorAll("a")) {
      if (link.host !== location.host) Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
    }
    const walker = document.createTreeWalker(fragment, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode as Text;
      if (node.data.includes("\uE000")) this.slots.push([node, node.data]);
    }
    root.append(fragment);
    // It may scroll, so the keyboard must be able to reach it.
    root.tabIndex = 0;
  }

  update({ drawing, result }: CardUpdate): void {
    const { parts, columns } = drawing.spec as { parts: Part[]; columns?: ColumnSettings };
    if (this.slots.length && result.rows.length > 1) {
      throw new Error(`MARKDOWN shows one row, but its query gives ${result.rows.length}.`);
    }
    for (const [node, template] of this.slots) {
      node.data = template.replace(SLOT, (slot, index) => {
        const part = parts[index];
        if (typeof part !== "object") return slot;
        const value = result.rows[0]?.[part.column] ?? null;
        const pattern = part.format ?? columns?.[part.column]?.format;
        return value === null
          ? "–"
          : valueFormatter(this.host.board, result.columns[part.column], pattern)(value);
      });
    }
  }
}
