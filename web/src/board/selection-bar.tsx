import type { Board, Json } from "../../../wasm/src/generated/protocol";
import { type Clause, valueFormatter } from "../cards";
import { Icon, IconButton } from "../ui/icon";
import { currentValue, withValue } from "./input-values";
import { type BoardModel, sameName } from "./model";

const VALUES_NAMED = 3;

/** The clauses in force. The bar is there when empty too, or the first brush would move its own chart. */
export function SelectionBar({ model, board }: { model: BoardModel; board: Board }) {
  const values = model.inputs.values.value;
  const selections = board.inputs.filter((card) => card.control === "selection");
  const clauses = selections.flatMap((card) =>
    Object.entries<Clause>(currentValue(card, values) ?? {}).map(([chart, clause]) => ({
      card,
      chart,
      clause,
    })),
  );
  const errors = selections.flatMap(({ name }) => model.learnt.value[name]?.error?.message ?? []);
  const selectable = model.charts.value.some(({ name }) => model.slot(name).drawing.value?.select);
  const unknown = model.charts.value.some(
    ({ name }) => !model.slot(name).drawing.value && !model.slot(name).hidden.value,
  );
  if (!selectable && !unknown && clauses.length + errors.length === 0) return null;
  const clearAll = () => model.go(selections.reduce((rest, card) => withValue(rest, card, null), values));
  return (
    <section class="dl-selections" aria-label="Selections" data-empty={String(clauses.length === 0)}>
      {(selectable || clauses.length > 0) && <Icon name="filter" />}
      {selectable && clauses.length === 0 && <span>Click or drag on a chart to filter the others</span>}
      <ul>
        {clauses.map(({ card, chart, clause }) => {
          const { label, text } = describe(model, board, chart, clause);
          return (
            <li key={`${card.name}.${chart}`} data-clause={chart}>
              <span>
                {label} <b>{text}</b>
              </span>
              <IconButton
                icon="close"
                label={`Clear ${label}`}
                onClick={() => model.select(card.name, chart, null)}
              />
            </li>
          );
        })}
      </ul>
      {errors.length > 0 && <span class="dl-error">{errors.join(" ")}</span>}
      {clauses.length > 0 && (
        <button type="button" class="dl-text-button" onClick={clearAll}>
          Clear all
        </button>
      )}
    </section>
  );
}

function describe(model: BoardModel, board: Board, chart: string, clause: Clause) {
  const card = board.charts.find(({ name }) => sameName(name, chart));
  const slot = card && model.slot(card.name);
  const names = slot?.drawing.value?.select?.columns ?? [];
  const formats = names.map((name) => {
    const column = slot?.columns.value.find((column) => column.name === name);
    return column && valueFormatter(board, column);
  });
  const one = (value: Json, at = 0) =>
    value === null ? "NULL" : (formats[at] ?? String)(value) || "(empty)";
  const tuple = (value: Json) => (Array.isArray(value) ? value.map(one).join(" / ") : one(value));
  const isChannel = names.every((name) => ["x", "y", "color"].includes(name));
  const label = isChannel ? (card?.title ?? chart) : names.join(" / ").replaceAll("_", " ");
  if ("range" in clause) return { label, text: clause.range.map((end) => one(end)).join(" – ") };
  const more = clause.values.length - VALUES_NAMED;
  const text = clause.values.slice(0, VALUES_NAMED).map(tuple).join(", ") || "nothing";
  return { label, text: more > 0 ? `${text} and ${more} more` : text };
}
