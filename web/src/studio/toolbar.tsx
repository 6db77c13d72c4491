import { useRef } from "preact/hooks";
import { copyText } from "../sharing/clipboard";
import { shareLink } from "../sharing/links";
import { download } from "../ui/download";
import { Icon, type IconName } from "../ui/icon";
import { Menu, type MenuItem } from "../ui/menu";
import { SchemeButton } from "../ui/theme";
import { BrowserKeeper } from "./browser-keeper";
import type { Studio } from "./studio";

export function Toolbar({ studio }: { studio: Studio }) {
  const picker = useRef<HTMLInputElement>(null);
  const keeper = studio.keeper.value;
  const status = studio.dev?.building.value
    ? { text: "Building on Spark…", tone: "busy" }
    : keeper.status.value;
  const button = (label: string, icon: IconName, run: () => unknown) => (
    <button type="button" class="dl-button" onClick={run}>
      <Icon name={icon} />
      <span>{label}</span>
    </button>
  );
  return (
    <header class="dl-toolbar">
      <img src={`${studio.model.site.siteUrl}icon.svg`} alt="dashlake" width="22" height="22" />
      <b>{keeper.name}</b>
      <p role="status" data-tone={status.tone}>
        {status.text}
      </p>
      {button("Add file", "file", () => picker.current?.click())}
      {button("Format", "code", () => studio.format())}
      {button("Share", "link", () => studio.attempt(share(studio)))}
      <SchemeButton />
      <Menu label="Studio menu" items={() => menuItems(studio)} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          studio.addFiles([...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
    </header>
  );
}

async function share({ editor, model }: Studio): Promise<void> {
  const link = await shareLink(location.href, editor.text);
  if (await copyText(link))
    model.notices.brief("Link copied. It carries the script, without header values or tokens.");
  else model.notices.add({ message: `Copy this link: ${link}` });
}

function menuItems(studio: Studio): MenuItem[] {
  const { dev, editor, model } = studio;
  const keeper = studio.keeper.value;
  const open = (page: string) => () => window.open(model.site.siteUrl + page);
  const save = () => download(dev?.name ?? "board.dashql", new Blob([editor.text], { type: "text/plain" }));
  const items: MenuItem[] = [
    { label: "Download the script", icon: "download", run: save },
    { label: "Open the dashboard", icon: "image", run: open("index.html") },
    { label: "Open the SQL shell", icon: "terminal", run: open("shell.html") },
  ];
  if (dev)
    items.push({
      label: "Read Spark sources again",
      icon: "reset",
      run: () => studio.attempt(dev.build(true)),
    });
  if (keeper instanceof BrowserKeeper) {
    const revert = () => {
      editor.replace(keeper.original);
      model.notices.brief("Undo in the editor brings your version back.");
    };
    items.push(
      { label: "Go back to the site’s script", icon: "reset", run: revert },
      {
        label: "Delete kept copies of files",
        icon: "close",
        run: () => studio.attempt(keeper.forgetFiles()),
      },
    );
  }
  return items;
}
