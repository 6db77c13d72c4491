import type { Json } from "../../../../wasm/src/generated/protocol";
import { endLabel, type Field, labelWriter } from "./field";

const DAY_MS = 86_400_000;

/** One thumb, or two for a range. Dates slide by the day. */
export function Slider(field: Field) {
  const { id, card, type, value, learnt } = field;
  const isDate = type.kind === "date";
  const toNumber = (end: Json) => (isDate ? Date.parse(end) / DAY_MS : Number(end));
  const toValue = (place: number): Json => {
    if (isDate) return new Date(place * DAY_MS).toISOString().slice(0, 10);
    return type.kind === "decimal" ? String(place) : place;
  };
  const known = (learnt.choices ?? []).map(toNumber).sort((one, other) => one - other);
  const min = card.min === null ? (known[0] ?? 0) : toNumber(card.min);
  const max = card.max === null ? (known.at(-1) ?? min + 100) : toNumber(card.max);
  const fineStep = 10 ** (Math.ceil(Math.log10(max - min || 1)) - 2);
  const step = Number(card.step) || (isDate || type.kind === "integer" ? 1 : fineStep);

  const isPair = type.shape === "pair";
  const given: Json[] = isPair && Array.isArray(value) ? value : [value, value];
  const ends = [min, max].slice(0, isPair ? 2 : 1).map((limit, end) => {
    const place = given[end] === null ? limit : toNumber(given[end]);
    return Number.isFinite(place) ? place : limit;
  });
  const share = (place: number) => Math.min(1, Math.max(0, (place - min) / (max - min || 1)));
  const write = labelWriter(field);

  const slide = (thumb: HTMLInputElement, end: number) => {
    const [low, high] = isPair ? (end === 0 ? [min, ends[1]] : [ends[0], max]) : [min, max];
    const place = Math.min(high, Math.max(low, thumb.valueAsNumber));
    thumb.valueAsNumber = place;
    field.set(isPair ? ends.with(end, place).map(toValue) : toValue(place), true);
  };
  return (
    <div class="dl-slider" data-empty={String(value === null)}>
      <div
        class="dl-track"
        style={{
          "--dl-from": String(isPair ? share(ends[0]) : 0),
          "--dl-to": String(share(ends.at(-1) ?? min)),
        }}
      >
        {ends.map((place, end) => (
          <input
            key={end}
            id={end === 0 ? id : undefined}
            type="range"
            aria-label={endLabel(field, end)}
            aria-valuetext={value === null ? "Any" : write(toValue(place))}
            data-on-top={String(end === 0 && share(place) > 0.5)}
            min={min}
            max={max}
            step={step}
            value={place}
            onInput={(event) => slide(event.currentTarget, end)}
            onChange={field.endDrag}
          />
        ))}
      </div>
      <span>{value === null ? "Any" : ends.map((place) => write(toValue(place))).join(" – ")}</span>
    </div>
  );
}
