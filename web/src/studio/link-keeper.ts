import { signal } from "@preact/signals";
import type { Client } from "../../../wasm/src/client";
import { confirmHosts } from "../sharing/consent";
import { shareLink } from "../sharing/links";
import type { Keeper } from "./keeper";

/** A script from a link. Its edits stay in the address, so the author's own work is not touched. */
export class LinkKeeper implements Keeper {
  readonly name = "Shared script";
  readonly status = signal<Keeper["status"]["value"]>({ text: "Kept in this page’s address", tone: "saved" });
  /** The hosts that the script waits to be allowed. */
  readonly waitingFor = signal<string[]>([]);
  private readonly allowed = new Set<string>();
  private asked = false;

  constructor(
    private text: string,
    private readonly client: Client,
  ) {}

  async open(): Promise<string> {
    return this.text;
  }

  watch(): void {}

  async keep(text: string): Promise<void> {
    this.text = text;
    const link = await shareLink(location.href, text);
    if (text === this.text) history.replaceState(null, "", link);
  }

  async addFile(file: File): Promise<string> {
    this.client.addFile(file);
    return file.name;
  }

  /** Every version is checked: mending a broken statement may be what brings a host to light. */
  async mayRun(text: string): Promise<boolean> {
    this.waitingFor.value = (await this.client.hosts(text)).filter((host) => !this.allowed.has(host));
    // A dialog would interrupt typing, so after the first time the banner asks.
    if (!this.asked) await this.ask();
    return this.waitingFor.value.length === 0;
  }

  async ask(): Promise<boolean> {
    this.asked = true;
    const hosts = this.waitingFor.value;
    if (!(await confirmHosts(hosts))) return false;
    for (const host of hosts) this.allowed.add(host);
    this.waitingFor.value = [];
    return true;
  }
}
