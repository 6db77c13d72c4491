// The three histograms in Mosaic, set up as its own example on 10M flights is: the needed columns are loaded
// into a table, and pre-aggregation is on. One step of the brush is one bin, as on the other side.
import * as duckdb from "@duckdb/duckdb-wasm";
import { Coordinator, createAPIContext, wasmConnector } from "@uwdata/vgplot";

const PIXELS_A_BIN = 20;
const plots = {};
let onRender = () => {};

async function openDatabase() {
  const database = new duckdb.AsyncDuckDB(new duckdb.VoidLogger(), new Worker("runtime/worker.js"));
  await database.instantiate(new URL("runtime/duckdb.wasm", location.href).href);
  const url = new URL("data/flights.parquet", location.href).href;
  await database.registerFileURL("flights.parquet", url, duckdb.DuckDBDataProtocol.HTTP, false);
  return database;
}

function addHistogram(vg, selection, name, [, first, step], bins) {
  const element = vg.plot(
    vg.rectY(vg.from("flights", { filterBy: selection }), {
      x: vg.bin(name, { step }),
      y: vg.count(),
      fill: "steelblue",
    }),
    vg.intervalX({ as: selection, pixelSize: PIXELS_A_BIN }),
    vg.xDomain([first, first + bins * step]),
    vg.yTickFormat("s"),
    vg.marginLeft(40),
    vg.marginRight(20),
    vg.width(bins * PIXELS_A_BIN + 60),
    vg.height(220),
  );
  const plot = element.value;
  const render = plot.render.bind(plot);
  plot.render = async () => {
    await render();
    onRender(name);
  };
  plots[name] = { plot, step };
  document.body.append(element);
}

function rendered(names) {
  const waiting = new Set(names);
  return new Promise((resolve) => {
    onRender = (name) => {
      if (!performance.getEntriesByName("first-chart").length) performance.mark("first-chart");
      waiting.delete(name);
      if (!waiting.size) resolve();
    };
  });
}

async function start() {
  const { charts, bins } = window.histograms;
  const coordinator = new Coordinator(wasmConnector({ duckdb: await openDatabase() }), {
    cache: false,
    logger: null,
  });
  // Each value is the middle of its bin, so that no rounding at an edge can move it.
  const columns = Object.entries(charts).map(
    ([name, [sql, , step]]) => `(${sql} + ${step / 2})::DOUBLE AS ${name}`,
  );
  await coordinator.exec(`CREATE TABLE flights AS SELECT ${columns.join(", ")} FROM 'flights.parquet'`);
  const vg = createAPIContext({ coordinator });
  const selection = vg.Selection.crossfilter();
  const drawn = rendered(Object.keys(charts));
  for (const [name, chart] of Object.entries(charts)) addHistogram(vg, selection, name, chart, bins);
  await drawn;
}

window.board = {
  shown: start(),
  firstChart: () => performance.getEntriesByName("first-chart")[0].startTime,
  brush(name, low, high) {
    const { plot, step } = plots[name];
    const [interactor] = plot.interactors;
    const range = [low + step / 2, high + step / 2];
    const drawn = rendered(Object.keys(plots).filter((other) => other !== name));
    interactor.g.call(interactor.brush.moveSilent, range.map(interactor.scale.apply));
    interactor.selection.update(interactor.clause(range));
    return drawn;
  },
  marks: (name) => plots[name].plot.element,
  bars: (name) => window.board.marks(name).querySelector('[aria-label="rect"]').children,
  counts(name) {
    const { columns } = plots[name].plot.marks[0].data;
    return Array.from(columns.x1, (bin, row) => [bin, Number(columns.y[row])]);
  },
};
