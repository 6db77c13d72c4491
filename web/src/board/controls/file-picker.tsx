import { Icon } from "../../ui/icon";
import type { Field } from "./field";

/** The native input lies unseen over the box, so it takes clicks, keys and drops by itself. */
export function FilePicker({ id, value, set }: Field) {
  const url: unknown = value?.url ?? value;
  const name = typeof url === "string" ? url.slice(url.lastIndexOf("/") + 1) : undefined;
  const pick = (input: HTMLInputElement) => {
    const file = input.files?.[0];
    if (file) set(file);
    // So that picking the same file again, after editing it, is a change too.
    input.value = "";
  };
  return (
    <div class="dl-field dl-file" data-empty={String(name === undefined)}>
      <Icon name="file" />
      <span>{name ?? "Choose or drop a file"}</span>
      <input
        id={id}
        type="file"
        title="The file stays on this device"
        onChange={(event) => pick(event.currentTarget)}
      />
    </div>
  );
}
