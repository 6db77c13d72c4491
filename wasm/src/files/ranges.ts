/** From `start` up to `end`. */
export interface Range {
  start: number;
  end: number;
}

/** A gap this small costs less than a request's headers and round trip. */
const GAP_BYTES = 16 * 1024;
/** Larger requests would keep the decoder waiting, and leave connections unused. */
const REQUEST_BYTES = 2 * 1024 * 1024;

/** The parts of `wanted` that nothing in `have` covers. */
export function uncovered(wanted: Range, have: Range[]): Range[] {
  const gaps: Range[] = [];
  let start = wanted.start;
  for (const span of overlapping(wanted, have)) {
    if (span.start > start) gaps.push({ start, end: span.start });
    start = Math.max(start, span.end);
  }
  return start < wanted.end ? [...gaps, { start, end: wanted.end }] : gaps;
}

export function overlapping<Span extends Range>(wanted: Range, have: Span[]): Span[] {
  return have
    .filter(({ start, end }) => start < wanted.end && end > wanted.start)
    .sort((a, b) => a.start - b.start);
}

/** The requests for these ranges: merged when close, split when large. */
export function toRequests(ranges: Range[]): Range[] {
  const merged: Range[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    const near = last && start - last.end <= GAP_BYTES && end - last.start <= REQUEST_BYTES;
    if (last && (near || start < last.end)) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged.flatMap(({ start, end }) => {
    const count = Math.max(1, Math.floor((end - start) / REQUEST_BYTES));
    const edge = (part: number) => start + Math.round(((end - start) * part) / count);
    return Array.from({ length: count }, (_, part) => ({ start: edge(part), end: edge(part + 1) }));
  });
}
