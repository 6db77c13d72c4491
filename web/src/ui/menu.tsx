import { Icon, type IconName } from "./icon";
import { Popover } from "./popover";

export interface MenuItem {
  label: string;
  icon?: IconName;
  run: () => void;
}

/** A button with a list of actions. `items` is asked each time that the menu opens. */
export function Menu(props: { label: string; icon?: IconName; items: () => MenuItem[] }) {
  const { label, icon = "more", items } = props;
  return (
    <Popover label={label} buttonClass="dl-icon-button" button={<Icon name={icon} />} kind="menu">
      {(close) => (
        <div class="dl-menu" role="menu" aria-label={label} onKeyDown={(event) => moveFocus(event, close)}>
          {items().map((item) => (
            <button
              key={item.label}
              type="button"
              role="menuitem"
              onClick={() => {
                close();
                item.run();
              }}
            >
              {item.icon && <Icon name={item.icon} />}
              {item.label}
            </button>
          ))}
        </div>
      )}
    </Popover>
  );
}

function moveFocus(event: KeyboardEvent, close: () => void): void {
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  const at = items.indexOf(event.target as HTMLButtonElement);
  const next = { ArrowDown: (at + 1) % items.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
  if (event.key === "Tab") close();
  if (next === undefined) return;
  event.preventDefault();
  items.at(next)?.focus();
}
