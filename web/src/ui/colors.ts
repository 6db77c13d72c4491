export type Rgb = readonly [number, number, number];

export const WHITE: Rgb = [255, 255, 255];
export const BLACK: Rgb = [0, 0, 0];
const READABLE_CONTRAST = 4.6;

/** Any CSS colour, or undefined for what is not one. */
export function parseColor(value: unknown): Rgb | undefined {
  if (typeof value !== "string" || !CSS.supports("color", value)) return undefined;
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!context) return undefined;
  context.fillStyle = value;
  context.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0] = context.getImageData(0, 0, 1, 1).data;
  return [red, green, blue];
}

export function hex(color: Rgb): string {
  return `#${color.map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}`;
}

export function mix(from: Rgb, to: Rgb, share: number): Rgb {
  const channel = (index: 0 | 1 | 2) => from[index] + (to[index] - from[index]) * share;
  return [channel(0), channel(1), channel(2)];
}

export function isDark(color: Rgb): boolean {
  return contrast(color, WHITE) > contrast(color, BLACK);
}

/** `color`, moved towards black or white just far enough to be read on `ground`. */
export function readableOn(ground: Rgb, color: Rgb): Rgb {
  const limit = isDark(ground) ? WHITE : BLACK;
  for (let share = 0; share < 1; share += 0.05) {
    const moved = mix(color, limit, share);
    if (contrast(moved, ground) >= READABLE_CONTRAST) return moved;
  }
  return limit;
}

// Contrast and luminance are WCAG 2's.
function contrast(one: Rgb, other: Rgb): number {
  const [a, b] = [luminance(one) + 0.05, luminance(other) + 0.05];
  return Math.max(a / b, b / a);
}

function luminance(color: Rgb): number {
  const linear = (channel: number) =>
    channel <= 10 ? channel / 255 / 12.92 : ((channel / 255 + 0.055) / 1.055) ** 2.4;
  return 0.2126 * linear(color[0]) + 0.7152 * linear(color[1]) + 0.0722 * linear(color[2]);
}
