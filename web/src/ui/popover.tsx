import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

const MARGIN = 8;

interface Props {
  /** Of the button. */
  id?: string;
  /** The accessible name of the button. */
  label: string;
  buttonClass: string;
  button: ComponentChildren;
  kind: "menu" | "dialog";
  /** Called only while the popover is open. */
  children: (close: () => void) => ComponentChildren;
}

/** A button with a panel in the top layer, which Escape or a click elsewhere closes. */
export function Popover({ id, label, buttonClass, button, kind, children }: Props) {
  const panelId = useId();
  const opener = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);

  useLayoutEffect(() => {
    const [anchor, content] = [opener.current, panel.current];
    if (!open || !anchor || !content) return;
    const place = () => placeBeside(content, anchor.getBoundingClientRect(), kind === "menu");
    // The browser shows the panel only after this effect, and it has no size until then.
    const frame = requestAnimationFrame(() => {
      place();
      content.querySelector<HTMLElement>("button, input, a")?.focus({ preventScroll: true });
    });
    addEventListener("scroll", place, true);
    return () => {
      cancelAnimationFrame(frame);
      removeEventListener("scroll", place, true);
    };
  }, [open, kind]);

  return (
    <>
      <button
        ref={opener}
        id={id}
        type="button"
        class={buttonClass}
        aria-label={label}
        aria-haspopup={kind}
        aria-expanded={open}
        popovertarget={panelId}
      >
        {button}
      </button>
      <div
        ref={panel}
        id={panelId}
        class="dl-popover"
        popover="auto"
        onBeforeToggle={(event) => setOpen(event.newState === "open")}
      >
        {open && children(() => panel.current?.hidePopover())}
      </div>
    </>
  );
}

function placeBeside(panel: HTMLElement, anchor: DOMRect, alignEnd: boolean): void {
  panel.style.minWidth = `${anchor.width}px`;
  const { width, height } = panel.getBoundingClientRect();
  const left = Math.min(alignEnd ? anchor.right - width : anchor.left, innerWidth - width - MARGIN);
  const fitsBelow = anchor.bottom + height + MARGIN < innerHeight;
  panel.style.left = `${Math.max(MARGIN, left)}px`;
  panel.style.top = `${fitsBelow ? anchor.bottom + 4 : Math.max(MARGIN, anchor.top - height - 4)}px`;
}
