import { signal } from "@preact/signals";
import type { Client } from "../../../wasm/src/client";
import type { Diagnostic } from "../../../wasm/src/generated/protocol";
import type { BoardModel } from "../board/model";
import { messageOf } from "../ui/errors";
import { storedDraft } from "./browser-keeper";
import type { DevServer, DevState } from "./dev-server";
import type { Keeper } from "./keeper";
import { merge } from "./merge";

const POLL_MS = 500;
const BUILD_POLL_MS = 150;

/** Under `dashlake dev`: keeps the editor and the file alike, and the session on the newest data. */
export class FileKeeper implements Keeper {
  readonly name: string;
  readonly status = signal<Keeper["status"]["value"]>({ text: "Saved", tone: "saved" });
  readonly building = signal(false);
  /** What the last build said of `text`. */
  readonly buildErrors = signal<{ text: string; diagnostics: Diagnostic[] }>({ text: "", diagnostics: [] });

  /** The last version that the editor and the file had in common. */
  private base = { revision: "", text: "" };
  private text = "";
  private replace: (text: string) => void = () => {};
  private queue: Promise<void> = Promise.resolve();
  private readonly draft;

  constructor(
    private readonly server: DevServer,
    private readonly client: Client,
    private readonly model: BoardModel,
  ) {
    this.name = server.path.split(/[\\/]/).at(-1) ?? server.path;
    this.draft = storedDraft(server.path);
  }

  /** Edits that never reached the file, because `dev` had stopped, are merged in now. */
  async open(): Promise<string> {
    const state = await this.server.state();
    const draft = this.draft.read();
    this.base.text = draft?.base ?? "";
    this.text = draft?.text ?? "";
    this.takeFile(state);
    return this.text;
  }

  watch(replace: (text: string) => void): void {
    this.replace = replace;
    const poll = () => this.sync().then(() => setTimeout(poll, POLL_MS));
    void poll();
  }

  keep(text: string): Promise<void> {
    this.text = text;
    this.draft.write({ base: this.base.text, text });
    return this.sync();
  }

  async addFile(file: File): Promise<string> {
    const { path } = await this.server.upload(file);
    this.model.notices.brief(`${file.name} is beside the script, as ${path}.`);
    return path;
  }

  /** With `fresh`, Spark reads the sources again. */
  build(fresh = false): Promise<void> {
    return this.sync(() => this.server.build(fresh));
  }

  /** One exchange at a time, so that each answer is about the text that was sent. */
  private sync(then?: () => Promise<DevState>): Promise<void> {
    this.queue = this.queue.then(async () => {
      try {
        await this.takeBuild(await this.exchange());
        if (then) await this.takeBuild(await then());
        this.status.value = { text: "Saved", tone: "saved" };
      } catch (error) {
        const unsaved = this.text !== this.base.text;
        this.status.value = { text: `${unsaved ? "Not saved: " : ""}${messageOf(error)}`, tone: "error" };
        this.building.value = false;
      }
    });
    return this.queue;
  }

  private async exchange(): Promise<DevState> {
    let state: DevState;
    do {
      const { text, base } = this;
      if (text === base.text) state = await this.server.state(base.revision);
      else {
        const answer = await this.server.save(base.revision, text);
        if (answer.saved) this.agreeOn(answer.saved, text);
        state = answer;
      }
      if (state.fault) throw new Error(state.fault);
      this.takeFile(state);
    } while (this.text !== this.base.text);
    return state;
  }

  private takeFile({ revision, text: file }: DevState): void {
    if (file === undefined || revision === this.base.revision) return;
    const { text, conflicts } = merge(this.base.text, this.text, file);
    const changed = text !== this.text;
    this.text = text;
    this.agreeOn(revision, file);
    if (changed) this.replace(text);
    if (conflicts) {
      const message = `${this.name} changed on disk in lines that you were editing. Both versions are in the script: look for CONFLICT.`;
      this.model.notices.add({ message });
    }
  }

  private agreeOn(revision: string, text: string): void {
    this.base = { revision, text };
    this.draft.write({ base: text, text: this.text });
  }

  private async takeBuild(state: DevState): Promise<void> {
    const { site } = this.model;
    if (state.manifest !== site.manifest.version) {
      site.manifest = await this.server.manifest();
      // The session may still be starting, and saving must not wait for that.
      this.model.track(this.client.setManifest(site.manifest)).catch(this.model.notices.fail);
    }
    if (JSON.stringify(state.errors) !== JSON.stringify(this.buildErrors.value.diagnostics)) {
      this.buildErrors.value = { text: this.base.text, diagnostics: state.errors };
    }
    if (state.building && !this.building.value) void this.model.track(this.untilBuilt());
    this.building.value = state.building;
  }

  private async untilBuilt(): Promise<void> {
    do {
      await new Promise((resolve) => setTimeout(resolve, BUILD_POLL_MS));
      await this.sync();
    } while (this.building.value);
  }
}
