import { effect } from "@preact/signals";
import { render } from "preact";
import { connect } from "../../../wasm/src/client";
import { checkManifest } from "../../../wasm/src/manifest";
import { BoardModel } from "../board/model";
import { sharedText } from "../sharing/links";
import { pageRoot, type Site } from "../site";
import { BrowserKeeper } from "./browser-keeper";
import { DevServer, devRunOf } from "./dev-server";
import { FileKeeper } from "./file-keeper";
import { LinkKeeper } from "./link-keeper";
import { Studio } from "./studio";
import { StudioPage } from "./studio-page";

export async function start(site: Site): Promise<void> {
  checkManifest(site.manifest);
  const model = new BoardModel(site);
  const client = connect(site);
  const devRun = devRunOf(site.manifest);
  const own = devRun
    ? new FileKeeper(new DevServer(site.siteUrl, devRun), client, model)
    : new BrowserKeeper(site, client, model.notices);
  const linked = await sharedText(location).catch(model.notices.fail);
  const keeper = typeof linked === "string" ? new LinkKeeper(linked, client) : own;
  const studio = new Studio(model, client, keeper, await keeper.open());

  model.attach(client);
  render(<StudioPage studio={studio} own={own} />, pageRoot());
  const started = studio.run();
  const api = model.api();
  // A shared script may wait for the viewer's consent, and that must not hold up `ready`.
  const ready = studio.shared ? api.ready : Promise.all([api.ready, started]).then(() => {});
  window.dashlake = Object.assign(api, { ready, setScript: (text: string) => studio.setScript(text) });

  addEventListener("hashchange", () => location.reload());
  effect(() => {
    document.title = [model.board.value?.title, "Studio"].filter(Boolean).join(" · ");
  });
}
