import DOMPurify from "dompurify";
import { Marked } from "marked";

const TAGS =
  "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr img li ol p pre strong table tbody td th thead tr ul";

const escaped = (text: string) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
const markdown = new Marked({ renderer: { html: ({ text }) => escaped(text) } });

/** Markdown as elements. HTML in it is shown, not run. */
export function renderMarkdown(source: string): DocumentFragment {
  const fragment = DOMPurify.sanitize(markdown.parse(source, { async: false }), {
    ALLOWED_TAGS: TAGS.split(" "),
    ALLOWED_ATTR: ["href", "src", "alt", "title", "align", "start"],
    RETURN_DOM_FRAGMENT: true,
  })!;
  for (const link of fragment.querySelectorAll("a")) {
    if (link.host !== location.host) Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
  }
  return fragment;
}
