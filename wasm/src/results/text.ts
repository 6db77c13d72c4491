/** Dates, times, intervals and decimals as the public JSON form writes them. */

const DAYS_IN_400_YEARS = 146_097;

const pad = (value: number | bigint, width: number) => String(value).padStart(width, "0");
const abs = (value: bigint) => (value < 0n ? -value : value);

export function dateText(days: number): string {
  // DuckDB's dates reach further than JavaScript's, and the calendar repeats every 400 years.
  const eras = Math.floor(days / DAYS_IN_400_YEARS);
  const date = new Date((days - eras * DAYS_IN_400_YEARS) * 86_400_000);
  const year = date.getUTCFullYear() + 400 * eras;
  const yearText = year >= 0 && year <= 9999 ? pad(year, 4) : (year < 0 ? "-" : "+") + pad(Math.abs(year), 6);
  return `${yearText}-${pad(date.getUTCMonth() + 1, 2)}-${pad(date.getUTCDate(), 2)}`;
}

function fractionText(ticks: number, digits: number): string {
  return ticks ? `.${pad(ticks, digits)}`.replace(/0+$/, "") : "";
}

/** `ticks` has `digits` decimal places of a second. */
export function timeText(ticks: number, digits: number): string {
  const fraction = ticks % 10 ** digits;
  const seconds = (ticks - fraction) / 10 ** digits;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${pad(hours, 2)}:${pad(minutes, 2)}:${pad(seconds % 60, 2)}${fractionText(fraction, digits)}`;
}

export function timestampText(ticks: bigint, digits: number): string {
  const day = BigInt(86_400 * 10 ** digits);
  const rest = ((ticks % day) + day) % day;
  return `${dateText(Number((ticks - rest) / day))}T${timeText(Number(rest), digits)}`;
}

/** Each part has its own sign, because a month less a day is not a number of days. */
export function intervalText(months: number, days: number, nanoseconds: bigint): string {
  const part = (negative: boolean, amount: number | bigint | string, unit: string) =>
    String(amount) === "0" ? "" : `${negative ? "-" : ""}${amount}${unit}`;
  const [wholeMonths, seconds] = [Math.abs(months), abs(nanoseconds) / 1_000_000_000n];
  const fraction = fractionText(Number(abs(nanoseconds) % 1_000_000_000n), 9);
  const date =
    part(months < 0, Math.floor(wholeMonths / 12), "Y") +
    part(months < 0, wholeMonths % 12, "M") +
    part(days < 0, Math.abs(days), "D");
  const time =
    part(nanoseconds < 0n, seconds / 3600n, "H") +
    part(nanoseconds < 0n, (seconds / 60n) % 60n, "M") +
    part(nanoseconds < 0n, `${seconds % 60n}${fraction}`, "S");
  if (time) return `P${date}T${time}`;
  return date ? `P${date}` : "PT0S";
}

export function decimalText(unscaled: bigint, scale: number): string {
  const digits = pad(abs(unscaled), scale + 1);
  const text = scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits;
  return unscaled < 0n ? `-${text}` : text;
}
