/** JSON and HEX: a result, or a file, shown as it is. */

import type { CardHost, CardUpdate, Content, Json, Result } from "../card";
import { noData } from "../dom";
import { plainText } from "../values/format";
import { Sheet, type SheetModel } from "./sheet";

const CHARACTER_WIDTH = 7.6;
const BYTES_A_LINE = 16;

abstract class Dump implements Content {
  private readonly sheet: Sheet;
  private readonly empty = noData();

  constructor(root: HTMLElement, host: CardHost) {
    this.sheet = new Sheet(host.label, 20);
    root.append(this.sheet.element, this.empty);
  }

  update({ result }: CardUpdate): void {
    this.empty.hidden = result.rows.length > 0;
    this.sheet.show(this.model(result));
  }

  destroy(): void {
    this.sheet.destroy();
  }

  protected abstract model(result: Result): SheetModel;
}

export class JsonLines extends Dump {
  protected model(result: Result): SheetModel {
    const lines = result.rows.length ? jsonText(result).split("\n") : [];
    const longest = lines.reduce((most, line) => Math.max(most, line.length), 0);
    const widths = [Math.min(500, longest) * CHARACTER_WIDTH + 24];
    return { rows: lines.length, headRows: 0, widths, cell: (row) => ({ text: lines[row] }) };
  }
}

export class HexDump extends Dump {
  protected model({ columns, rows }: Result): SheetModel {
    const cells = rows.flatMap((row) => row.map((value, at) => bytesOf(value, columns[at].type)));
    const bytes = new Uint8Array(cells.reduce((sum, cell) => sum + cell.length, 0));
    let end = 0;
    for (const cell of cells) {
      bytes.set(cell, end);
      end += cell.length;
    }
    const hex = (number: number, digits: number) => number.toString(16).padStart(digits, "0");
    return {
      rows: Math.ceil(bytes.length / BYTES_A_LINE),
      headRows: 0,
      widths: [8, BYTES_A_LINE * 3, BYTES_A_LINE].map((length) => length * CHARACTER_WIDTH + 24),
      cell(row, column) {
        if (column === 0) return { text: hex(row * BYTES_A_LINE, 8), className: "dl-offset" };
        const line = [...bytes.subarray(row * BYTES_A_LINE, (row + 1) * BYTES_A_LINE)];
        if (column === 1) return { text: line.map((byte) => hex(byte, 2)).join(" ") };
        return {
          text: line.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : ".")).join(""),
        };
      },
    };
  }
}

function bytesOf(value: Json, type: string): Uint8Array {
  if (value === null) return new Uint8Array();
  if (type !== "BLOB") return new TextEncoder().encode(plainText(value));
  return Uint8Array.from(atob(value), (char) => char.charCodeAt(0));
}

/** One cell that holds a JSON document is shown as that document; any other result as a list of objects. */
function jsonText({ columns, rows }: Result): string {
  if (rows.length === 1 && columns.length === 1 && typeof rows[0][0] === "string") {
    const text = new TextDecoder().decode(bytesOf(rows[0][0], columns[0].type));
    if (/^\s*[[{]/.test(text)) return indented(text);
  }
  const names = columns.map((column) => JSON.stringify(column.name));
  return indented(
    `[${rows.map((row) => `{${row.map((value, at) => `${names[at]}:${JSON.stringify(value)}`)}}`)}]`,
  );
}

/** Lays JSON out without parsing it, which would round wide numbers and drop repeated keys. */
function indented(json: string): string {
  let depth = 0;
  const lineBreak = () => `\n${"  ".repeat(Math.max(0, Math.min(depth, 100)))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "{" || token === "[" || token === ",") return token + lineBreak();
    if (token === "}" || token === "]") {
      depth--;
      return lineBreak() + token;
    }
    return token === ":" ? ": " : token.trim();
  });
}
