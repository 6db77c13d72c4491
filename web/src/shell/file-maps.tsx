import type { FileUse } from "../../../wasm/src/generated/protocol";

const USES = ["read", "cached", "skipped"] as const;

export function sizeText(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** For each file, a strip for each column with its row groups from left to right. */
export function FileMaps({ uses }: { uses: FileUse[] }) {
  return (
    <>
      {uses.map((file) => (
        <figure key={file.url} class="dl-file-map">
          <figcaption>
            <b title={file.url}>{file.url.split("?")[0].split("/").at(-1)}</b>
            <span>
              {sizeText(file.bytes)}, {file.row_groups.length} row groups. Column chunks:
            </span>
            {USES.map((use) => (
              <span key={use} data-use={use}>
                {file.row_groups.flat().filter((chunk) => chunk === use).length} {use}
              </span>
            ))}
          </figcaption>
          {file.columns.map((column, at) => (
            <Strip key={column} column={column} chunks={file.row_groups.map((group) => group[at])} />
          ))}
        </figure>
      ))}
    </>
  );
}

function Strip({ column, chunks }: { column: string; chunks: FileUse["row_groups"][number] }) {
  const width = chunks.length > 150 ? 1 : 1 - chunks.length / 300;
  const boxes = (use: string) =>
    chunks.map((chunk, at) => (chunk === use ? `M${at} 0h${width}v1H${at}z` : "")).join("");
  const read = chunks.filter((chunk) => chunk === "read").length;
  return (
    <>
      <span>{column}</span>
      <svg
        viewBox={`0 0 ${chunks.length} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${read} of ${chunks.length} read`}
      >
        {USES.map((use) => (
          <path key={use} data-use={use} d={boxes(use)} />
        ))}
      </svg>
    </>
  );
}
