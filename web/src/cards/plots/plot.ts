/** A Vega view in a card. It is built once; rows, domains, size and selection then flow in as data and signals. */

import type { View } from "vega";
import type { CardHost, CardUpdate, Content, Json, Result } from "../card";
import { element, noData } from "../dom";
import { Locale } from "../values/locale";
import { Frame } from "./frame";
import { Interaction } from "./interaction";
import { fitCompound, hasLegendBeside, heightForNames, layoutSignals, sized } from "./layout";
import { DATA, RowFeed } from "./row-feed";
import { createView } from "./runtime";
import { Shapes } from "./shapes";
import type { Datum, PlotSpec } from "./spec";
import { configOf, type Palette, paletteOf, SeriesColours } from "./theme";
import { TickLabels } from "./ticks";

// Past this many marks SVG is slow to change, and a canvas takes over.
const MOST_SVG_MARKS = 1500;

export class Plot implements Content {
  private readonly stage = element("div", "dl-stage");
  private readonly empty = noData();
  private readonly palette: Palette;
  private readonly colours: SeriesColours;
  private readonly interaction: Interaction;
  private readonly observer = new ResizeObserver(() => this.onResize());
  private readonly sent = new Map<string, string>();
  private view?: View;
  private frame!: Frame;
  private shapes?: Shapes;
  private labels!: TickLabels;
  private unsent?: Datum[];
  private size = { width: 0, height: 0 };
  /** The plot's own. Where it is more than the card's, the card scrolls. */
  private height = 0;
  private mayBeResized = true;
  private feed?: RowFeed;
  private renderer = "";
  private failure?: Error;
  private running: Promise<unknown> = Promise.resolve();
  private destroyed = false;

  constructor(
    private readonly root: HTMLElement,
    private readonly host: CardHost,
    first: CardUpdate,
  ) {
    root.append(this.stage, this.empty);
    this.palette = paletteOf(root, host.board);
    this.colours = new SeriesColours(this.palette.series);
    this.interaction = new Interaction(root, host, first, () => void this.redraw().catch(reportError));
    this.observer.observe(root);
  }

  async update({ drawing, result, shapes, clause }: CardUpdate): Promise<void> {
    const spec = drawing.spec as PlotSpec;
    const reshaped = spec.map && shapes && !sameRows(shapes, this.shapes?.source);
    if (reshaped) {
      await this.running;
      this.shapes = new Shapes(shapes, spec.map!.shapeKey);
      this.view?.finalize();
      this.view = undefined;
    }
    if (reshaped || result !== this.frame?.result || spec.domains !== this.frame.spec.domains) {
      if (spec.map && !this.shapes) throw new Error("The map's shapes are not loaded.");
      this.frame = new Frame(result, spec, this.host.board.time_zone);
      const joined = spec.map && this.shapes?.join(this.frame, spec.map.key);
      this.unsent = joined?.data ?? this.frame.data;
      this.interaction.setFrame(this.frame, joined?.unmatched ?? this.frame.unplaced);
      const isEmpty = result.columns.length > 0 && result.rows.length === 0;
      this.empty.hidden = !isEmpty;
      this.root.classList.toggle("dl-plot-empty", isEmpty);
    }
    this.interaction.setClause(clause ?? null);
    await this.redraw();
  }

  async idle(): Promise<void> {
    await this.running;
  }

  plotWidth(): number {
    return Math.round((this.view?.width() || this.root.clientWidth) * devicePixelRatio);
  }

  async image(format: "png" | "svg"): Promise<Blob> {
    await this.running;
    // Against a viewer's own background, the theme's text might not be legible.
    const view = this.view!.background(this.palette.surface);
    try {
      if (format === "svg") return new Blob([await view.toSVG()], { type: "image/svg+xml" });
      const canvas = await view.toCanvas(2);
      return await new Promise((resolve, reject) =>
        canvas.toBlob((blob) =>
          blob ? resolve(blob) : reject(new Error("The image is too large to save.")),
        ),
      );
    } finally {
      await view.background(null as never).runAsync();
    }
  }

  destroy(): void {
    this.destroyed = true;
    this.observer.disconnect();
    // The next plot starts unzoomed, and must not be given this one's stretch of rows.
    if (this.interaction.zoom) this.host.zoom(null);
    this.view?.finalize();
  }

  /** Vega must finish one run before it is given the changes for the next. */
  private redraw(): Promise<void> {
    const run = this.running.then(() => (this.destroyed ? undefined : this.run()));
    this.running = run.catch(() => undefined);
    return run;
  }

  private async run(): Promise<void> {
    const { frame, interaction } = this;
    const unsent = frame.spec.vegaLite.data ? undefined : this.unsent;
    // Reading a size makes the browser lay the page out, so it is read only when it may have changed.
    const size = this.mayBeResized
      ? { width: this.root.clientWidth || 600, height: this.root.clientHeight || 300 }
      : this.size;
    this.mayBeResized = false;
    const height = Math.max(size.height, heightForNames(frame));
    const resized = size.width !== this.size.width || height !== this.height;
    this.size = size;
    this.height = height;
    this.root.classList.toggle("dl-scrolls", height > size.height);
    this.labels = new TickLabels(this.host.board, frame, interaction.zoom);
    const signals: Record<string, Json> = {
      ...layoutSignals(frame, this.labels, size),
      dl_picked: interaction.picked(),
      dl_colours: this.colours.of(frame.spec.scales.color?.authored ? undefined : frame.domains.color),
      dl_zoomed: Boolean(interaction.zoom),
    };
    for (const [channel, domain] of Object.entries(frame.domains)) signals[`dl_domain_${channel}`] = domain;
    if (interaction.zoom) signals.dl_domain_x = interaction.zoom;
    const isNew = !this.view;
    const view = this.view ?? this.build(signals);
    let changed = isNew || resized;
    for (const [name, value] of Object.entries(signals)) {
      if (this.sent.get(name) === JSON.stringify(value)) continue;
      this.sent.set(name, JSON.stringify(value));
      view.signal(name, value);
      changed = true;
    }
    if (unsent) {
      this.unsent = undefined;
      this.chooseRenderer(view, unsent.length);
      this.feed?.send(unsent);
    }
    if (resized && !isNew && !frame.spec.compound) {
      if (frame.spec.vegaLite.width === undefined) view.width(size.width);
      if (frame.spec.vegaLite.height === undefined) view.height(height);
      view.resize();
    }
    if (changed || unsent) await view.runAsync();
    if (frame.spec.compound && (resized || unsent)) await fitCompound(view, frame.spec, size);
    const failure = this.failure;
    this.failure = undefined;
    if (failure) throw new Error(`This chart cannot be drawn: ${failure.message}`, { cause: failure });
    // The card has the label, and the keyboard reads the values.
    this.stage.querySelector("svg, canvas")?.setAttribute("aria-hidden", "true");
    interaction.attach(view);
  }

  private build(signals: Record<string, Json>): View {
    const { spec } = this.frame;
    const written = this.shapes?.specify(spec.vegaLite, this.palette.blank) ?? spec.vegaLite;
    const params = Object.entries(signals).map(([name, value]) => ({ name, value }));
    const vegaLite = {
      ...sized(written, spec.compound, { width: this.size.width, height: this.height }),
      data: written.data ?? { name: DATA },
      params: [...params, ...(written.params ?? [])],
    };
    this.root.classList.toggle("dl-fitted", vegaLite.autosize?.type === "fit");
    const config = configOf(this.palette, hasLegendBeside(spec, this.size.width));
    if (this.interaction.zoomable) config.mark.clip = { expr: "dl_zoomed" };
    // At the foot of a card that scrolls, the scale would be out of sight.
    if (this.height > this.size.height) config.axisXQuantitative.orient = "top";
    this.view = createView(vegaLite, {
      config,
      locale: Locale.of(this.host.board.locale),
      urls: spec.urls,
      labeller: (...tick) => this.labels.label(...tick),
      onError: (error) => {
        this.failure ??= error;
      },
    });
    this.sent.clear();
    this.feed = new RowFeed(this.view, spec);
    this.renderer = "";
    if (written.data) this.chooseRenderer(this.view, 0);
    return this.view;
  }

  private chooseRenderer(view: View, rows: number): void {
    const { mark, layer } = this.frame.spec.vegaLite;
    const paths = (layer ?? [{ mark }]).every(
      (each: Json) => /^(line|area)$/.test(each.mark?.type) && !each.mark.point,
    );
    // Once on a canvas a plot stays there, so that a filter does not switch it back and forth.
    const renderer = this.renderer === "canvas" || rows > MOST_SVG_MARKS * (paths ? 3 : 1) ? "canvas" : "svg";
    if (renderer === this.renderer) return;
    view.renderer(renderer);
    if (!this.renderer) view.initialize(this.stage);
    this.renderer = renderer;
  }

  private onResize(): void {
    const { clientWidth, clientHeight } = this.root;
    if (!this.view || !clientWidth || (clientWidth === this.size.width && clientHeight === this.size.height))
      return;
    this.mayBeResized = true;
    this.redraw().then(() => this.destroyed || this.host.resized(), reportError);
  }
}

function sameRows(a: Result, b: Result | undefined): boolean {
  const sameRow = (row: Json[], index: number) =>
    row.every((value, column) => value === b?.rows[index][column]);
  return a === b || (a.rows.length === b?.rows.length && a.rows.every(sameRow));
}
