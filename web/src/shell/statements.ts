import { isComment, TOKEN } from "../sharing/tokens";

/** The statements in typed text, without their semicolons. A dot command ends with its line. */
export function splitStatements(text: string): { statements: string[]; finished: boolean } {
  const statements = [];
  const tokens = new RegExp(TOKEN);
  let open: { start: number; end: number } | undefined;
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    if (isComment(token[0])) continue;
    if (!open && token[0] === ".") {
      const [line] = text.slice(token.index).split("\n", 1);
      statements.push(line.replace(/[;\s]+$/, ""));
      tokens.lastIndex = token.index + line.length;
    } else if (token[0] !== ";") {
      open = { start: open?.start ?? token.index, end: tokens.lastIndex };
    } else if (open) {
      statements.push(text.slice(open.start, open.end));
      open = undefined;
    }
  }
  if (open) statements.push(text.slice(open.start, open.end));
  return { statements, finished: !open };
}

export function isCommand(statement: string): boolean {
  return statement.startsWith(".");
}
