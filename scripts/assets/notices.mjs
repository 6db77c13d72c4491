// NOTICES.txt: the licence of each package whose code a site ships.

import { readdirSync, readFileSync } from "node:fs";

const read = (path) => readFileSync(path, "utf8").trim();
const section = (title, texts) => [`${"=".repeat(100)}\n${title}`, ...texts].join("\n\n");

function npmSection(folder) {
  const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return section(
    `${name} ${version} (${license})`,
    files.map((file) => read(`${folder}/${file}`)),
  );
}

export function notices(parts, pythonPackages) {
  const inputs = parts.flatMap((part) => part.inputs ?? []);
  const folders = new Set(inputs.map((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]));
  return [
    "This site was built with dashlake. Its code, and the software below, is under these licences.",
    "Pyodide's and DuckDB's WebAssembly files were rewritten by scripts/assets/ in dashlake's source.",
    section("dashlake (Apache-2.0)", [read("LICENSE")]),
    ...readdirSync("wasm/licences").map((name) =>
      section(name.replace(".txt", ""), [read(`wasm/licences/${name}`)]),
    ),
    ...pythonPackages.map(({ name, version, licences }) => section(`${name} ${version}`, licences.map(read))),
    ...[...folders].filter(Boolean).sort().map(npmSection),
  ].join("\n\n");
}
