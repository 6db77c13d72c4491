const KINDS = [
  /--[^\n]*/,
  /\/\*[\s\S]*?(?:\*\/|$)/,
  /\b[eE]'(?:[^'\\]|\\[\s\S]|'')*(?:'|$)/,
  /'(?:[^']|'')*(?:'|$)/,
  /"(?:[^"]|"")*(?:"|$)/,
  /(\$(?:[A-Za-z_]\w*)?\$)[\s\S]*?(?:\1|$)/,
  /\w+/,
  /\S/,
];

/** Cuts SQL finely enough to tell strings and comments from code. One that is not closed runs to the end. */
export const TOKEN = new RegExp(KINDS.map((kind) => kind.source).join("|"), "g");

export function isComment(token: string): boolean {
  return token.startsWith("--") || token.startsWith("/*");
}
