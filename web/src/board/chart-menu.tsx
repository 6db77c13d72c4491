import { useState } from "preact/hooks";
import { takeRows } from "../../../wasm/src/api";
import type { Board, Window } from "../../../wasm/src/generated/protocol";
import { exportFile } from "../exports/export-file";
import { Dialog } from "../ui/dialog";
import { download } from "../ui/download";
import { Menu, type MenuItem } from "../ui/menu";
import { Plan } from "../ui/plan";
import { ResultGrid } from "../ui/result-grid";
import { usePromise } from "../ui/use-promise";
import type { BoardModel } from "./model";

interface Props {
  model: BoardModel;
  board: Board;
  name: string;
  label: string;
}

export function ChartMenu(props: Props) {
  const { model, name, label } = props;
  const [open, setOpen] = useState<"data" | "plan">();
  const save = (extension: string, make: () => Promise<Blob>) => () =>
    model.track(make()).then((content) => download(`${name}.${extension}`, content), model.notices.fail);
  const items = (): MenuItem[] => {
    const { card, columns, state } = model.slot(name);
    const images = card?.canImage() && state.value !== "error" ? (["png", "svg"] as const) : [];
    const ofRows: MenuItem[] = [
      { label: "View data", icon: "table", run: () => setOpen("data") },
      { label: "View SQL and plan", icon: "code", run: () => setOpen("plan") },
      { label: "Download CSV", icon: "download", run: save("csv", () => allRowsAsCsv(model, name)) },
    ];
    const isPlainText = state.value === "ready" && columns.value.length === 0;
    return [
      ...(isPlainText ? ofRows.slice(1, 2) : ofRows),
      ...images.map((format): MenuItem => {
        const run = save(format, () => card!.image(format));
        return { label: `Download ${format.toUpperCase()}`, icon: "image", run };
      }),
    ];
  };
  return (
    <>
      <Menu label={`Menu of ${label}`} items={items} />
      {open && (
        <Dialog title={label} wide onClose={() => setOpen(undefined)}>
          {open === "data" ? <ChartData {...props} /> : <ChartPlan {...props} />}
        </Dialog>
      )}
    </>
  );
}

/** Pages through the full result of a chart's query. */
export function chartWindow(model: BoardModel, name: string) {
  return async (window: Window) => {
    const client = await model.session;
    const answer = await client.window(name, window);
    return { result: await takeRows(client, answer.result), totalRows: answer.total_rows };
  };
}

async function allRowsAsCsv(model: BoardModel, name: string): Promise<Blob> {
  const client = await model.session;
  const ref = await client.data(name);
  return exportFile(client, ref, "csv").finally(() => client.release(ref.id));
}

function ChartData({ model, board, name, label }: Props) {
  return (
    <div class="dl-data-view">
      <ResultGrid board={board} label={`Data of ${label}`} window={chartWindow(model, name)} />
    </div>
  );
}

function ChartPlan({ model, board, name }: Props) {
  const source = usePromise(async () => {
    const card = board.charts.find((card) => card.name === name);
    // Places in a script count code points.
    return [...(await (await model.session).script())].slice(card?.start, card?.end).join("");
  });
  const plan = usePromise(async () => (await model.session).explain(name));
  return (
    <>
      <h3>As written</h3>
      <pre class="dl-code">{source.value ?? source.error ?? "Loading…"}</pre>
      <h3>As run</h3>
      {plan.value ? (
        <Plan steps={plan.value} />
      ) : (
        <p class={plan.error && "dl-error"}>{plan.error ?? "Loading…"}</p>
      )}
    </>
  );
}
