import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { endLabel, type Field } from "./field";

interface Props {
  field: Field;
  texts: string[];
  /** What sets one box apart: its type, its limits and its handlers. */
  box: (end: number) => InputHTMLAttributes<HTMLInputElement>;
  children?: ComponentChildren;
}

/** A box for each text: one, or two for a range. */
export function Boxes({ field, texts, box, children }: Props) {
  return (
    <div class="dl-boxes">
      {texts.map((text, end) => (
        <input
          key={end}
          id={end === 0 ? field.id : undefined}
          class="dl-field"
          aria-label={endLabel(field, end)}
          {...box(end)}
          value={text}
        />
      ))}
      {children}
    </div>
  );
}
