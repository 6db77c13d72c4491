import { signal } from "@preact/signals";
import { type ComponentChildren, createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Json } from "../../../wasm/src/generated/protocol";
import { BLACK, hex, isDark, mix, parseColor, readableOn, WHITE } from "./colors";
import { IconButton } from "./icon";
import { stored } from "./storage";
import "./ui.css";

type Scheme = "light" | "dark";
type Options = Record<string, Json>;

const isScheme = (value: unknown): value is Scheme => value === "light" || value === "dark";
const savedScheme = stored("scheme", 1, isScheme);
const darkQuery = matchMedia("(prefers-color-scheme: dark)");
const systemScheme = signal<Scheme>(darkQuery.matches ? "dark" : "light");
darkQuery.addEventListener("change", () => {
  systemScheme.value = darkQuery.matches ? "dark" : "light";
});

/** The viewer's own choice, which overrules the script's `mode` and the system's. */
export const chosenScheme = signal(savedScheme.read());

/** `key` changes whenever a colour or the font does, so that what is drawn on a canvas can be drawn again. */
const Look = createContext({ scheme: "light" as Scheme, fixed: false, key: "" });
export const useLook = () => useContext(Look);

/** The root of a page: it gives the `--dl-*` properties their values. */
export function Theme(props: { theme?: Options; mode?: string | null; children: ComponentChildren }) {
  const { theme = {}, mode, children } = props;
  const themeText = JSON.stringify(theme);
  const preferred = [mode, chosenScheme.value, theme.mode].find(isScheme) ?? systemScheme.value;
  const look = useMemo(() => {
    // A script that paints its own ground has chosen between light and dark.
    const ground = parseColor(theme.surface) ?? parseColor(theme.background);
    const ink = parseColor(theme.text);
    const dark = ground ? isDark(ground) : ink ? !isDark(ink) : preferred === "dark";
    const scheme: Scheme = dark ? "dark" : "light";
    const fixed = Boolean(ground ?? ink);
    return { scheme, fixed, key: scheme + themeText, style: properties(theme, scheme) };
  }, [themeText, preferred]);
  return (
    <div class="dl-root" data-scheme={look.scheme} style={look.style}>
      <Look.Provider value={look}>{children}</Look.Provider>
    </div>
  );
}

export function SchemeButton() {
  const { scheme, fixed } = useLook();
  if (fixed) return null;
  const other = scheme === "dark" ? "light" : "dark";
  const choose = () => {
    chosenScheme.value = other;
    savedScheme.write(other);
  };
  return (
    <IconButton icon={other === "dark" ? "moon" : "sun"} label={`Use ${other} colours`} onClick={choose} />
  );
}

function properties(theme: Options, scheme: Scheme): Record<string, string> {
  const dark = scheme === "dark";
  const style: Record<string, string> = {};
  const page = parseColor(theme.background);
  const ownSurface = parseColor(theme.surface) ?? (page && mix(page, WHITE, dark ? 0.05 : 0.8));
  const surface = ownSurface ?? (dark ? ([24, 28, 37] as const) : WHITE);
  const text = parseColor(theme.text);
  const accent = parseColor(theme.accent);
  const far = dark ? WHITE : BLACK;
  const raised = mix(surface, far, 0.07);
  if (page) style["--dl-page"] = hex(page);
  if (text) style["--dl-text"] = hex(text);
  if (ownSurface) {
    style["--dl-surface"] = hex(surface);
    style["--dl-raised"] = hex(mix(surface, far, 0.05));
    style["--dl-border"] = hex(mix(surface, far, 0.12));
    style["--dl-muted"] = hex(
      readableOn(page && !dark ? mix(page, far, 0.05) : raised, mix(surface, far, 0.55)),
    );
  }
  if (accent) {
    style["--dl-accent"] = hex(accent);
    style["--dl-accent-text"] = hex(readableOn(mix(raised, accent, 0.12), accent));
    style["--dl-on-accent"] = hex(isDark(accent) ? WHITE : BLACK);
  }
  if (typeof theme.font === "string") style["--dl-font"] = `${theme.font}, system-ui, sans-serif`;
  return style;
}
