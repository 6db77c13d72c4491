import type { CardHost, CardUpdate, ColumnSettings, Content, Json } from "./card";
import { element, noData } from "./dom";
import { labelOf, numberFormatter, patternOf, valueFormatter } from "./values/format";
import { Locale } from "./values/locale";

interface HeadlineSpec {
  values: number[];
  compare: number | null;
  better: "higher" | "lower" | "neither";
  format: string | null;
  columns?: ColumnSettings;
}

/** VALUE: a headline number, and its change. */
export class Headline implements Content {
  constructor(
    private readonly root: HTMLElement,
    private readonly host: CardHost,
  ) {}

  update({ drawing, result }: CardUpdate): void {
    const spec = drawing.spec as HeadlineSpec;
    if (result.rows.length > 1) {
      throw new Error(
        `VALUE shows one row, but its query gives ${result.rows.length}. Aggregate them, or add LIMIT 1.`,
      );
    }
    const row = result.rows[0];
    if (!row || spec.values.every((index) => row[index] === null)) {
      this.root.replaceChildren(noData());
      return;
    }
    const figures = spec.values.map((index) => {
      const column = result.columns[index];
      const pattern = spec.format ?? spec.columns?.[index]?.format ?? patternOf(this.host.board, column);
      const format = valueFormatter(this.host.board, column, pattern);
      const number = element("div", "dl-figure-number", row[index] === null ? "–" : format(row[index]));
      number.title = String(row[index] ?? "NULL");
      number.style.setProperty("--dl-length", String(Math.max(5, number.textContent.length)));
      const figure = element("div", "dl-figure", number);
      if (spec.values.length > 1 || spec.columns?.[index]?.label) {
        figure.append(element("div", "dl-figure-note", labelOf(result.columns, spec.columns, index)));
      }
      if (spec.compare !== null) {
        const label = labelOf(result.columns, spec.columns, spec.compare);
        const before = row[spec.compare];
        const note = element("div", "dl-figure-note");
        if (before === null) note.append(`No ${label} value`);
        else note.append(this.change(row[index], before, spec, pattern), ` vs ${format(before)} ${label}`);
        figure.append(note);
      }
      return figure;
    });
    this.root.replaceChildren(...figures);
  }

  /** Relative to the earlier value; for a percentage, in points. */
  private change(now: Json, before: Json, { better }: HeadlineSpec, pattern = ""): HTMLElement {
    const difference = Number(now) - Number(before);
    const locale = Locale.of(this.host.board.locale);
    let amount = "";
    if (/[%p]$/.test(pattern))
      amount = `${numberFormatter(locale, `,.${/\.(\d+)/.exec(pattern)?.[1] ?? 1}f`)(Math.abs(difference) * 100)} pp`;
    else if (Number(before) !== 0)
      amount = numberFormatter(locale, ",.1%")(Math.abs(difference / Number(before)));
    const arrow = element("span", "", difference > 0 ? "▲" : difference < 0 ? "▼" : "=");
    arrow.role = "img";
    arrow.ariaLabel = difference > 0 ? "up" : difference < 0 ? "down" : "unchanged";
    const change = element("span", "dl-figure-change", arrow, ` ${amount}`);
    if (better !== "neither" && difference)
      change.dataset.verdict = difference > 0 === (better === "higher") ? "good" : "bad";
    return change;
  }
}
