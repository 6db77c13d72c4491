"""Text to tokens, by DuckDB's rules for strings, names, operators and comments."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

from dashlake_core.errors import Span

Kind = Literal["word", "quoted", "string", "number", "parameter", "symbol", "comment", "unclosed", "end"]

CURLY_QUOTES = "\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u201f"
INVISIBLE = "\u200b\u2060\ufeff"
_SPACE = r"[\s]*"
# DuckDB takes every character beyond ASCII for a letter. Quotes and spaces among them get their own errors.
_LETTER = rf"[^\x00-\x40\x5b-\x5e\x60\x7b-\x7f\s{CURLY_QUOTES}{INVISIBLE}]"
_WORD = rf"{_LETTER}(?:{_LETTER}|[0-9$])*+"
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_STRING = r"[eE]'(?:[^'\\]++|\\.|'')*+'|'(?:[^']++|'')*+'"
_QUOTED = r'"(?:[^"]++|"")*+"'
_TOKEN = re.compile(
    rf"""{_SPACE}(?:
        (?P<string>[xXbBnN](?=')(?:{_STRING})|{_STRING})
      | (?P<word>{_WORD})
      | (?P<number>(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?)
      | (?P<quoted>{_QUOTED})
      | (?P<comment>--[^\r\n]*+)
      | (?P<block>/\*)
      | (?P<dollar>\$(?:{_LETTER}(?:{_LETTER}|[0-9])*+)?\$)
      | (?P<parameter>\$(?:{_WORD}|[0-9]++))
      | (?P<unclosed>['"].*)
      | (?P<operator>(?:(?!--|/\*)[-+*/<>=~!@%^&|`]){{1,8}})
      | (?P<symbol>::|:=|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
# Runs of text in which no string, name or comment can begin, and whole ones that need no counting.
_INERT = re.compile(rf"""(?:[^;'"$/\-]++(?![$'])|{_QUOTED}|--[^\r\n]*+)*+""")
_BLOCK_EDGE = re.compile(r"/\*|\*/")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)|''", re.DOTALL)


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def keyword(self) -> str:
        """A word in upper case, or a symbol; empty for anything that is the author's own text."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def value(self) -> str:
        """The text without its quotes and escapes."""
        text = self.text
        if self.kind == "quoted":
            return text[1:-1].replace('""', '"')
        if self.kind != "string":
            return text
        if text[0] == "$":
            fence = text.index("$", 1) + 1
            return text[fence:-fence]
        if text[0] in "eE":
            return _ESCAPE.sub(_unescape, text[2:-1])
        return text[text.index("'") + 1 : -1].replace("''", "'")


def _unescape(match: re.Match[str]) -> str:
    escape = match[1] or "'"
    if escape[0] == "x" and len(escape) > 1:
        return chr(int(escape[1:], 16))
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}.get(escape, escape)


def tokenize(text: str, position: int = 0) -> Iterator[Token]:
    """Every token, comments included. It never fails: what is left open is one `unclosed` token."""
    while match := _TOKEN.match(text, position):
        kind = cast(str, match.lastgroup)
        start, position = match.span(kind)
        if kind == "block":
            kind, position = _block_comment(text, start)
        elif kind == "dollar":
            fence = text.find(match["dollar"], position)
            kind, position = ("unclosed", len(text)) if fence < 0 else ("string", fence + position - start)
        elif kind == "operator":
            kind, position = "symbol", start + _operator_length(match["operator"])
        yield Token(cast(Kind, kind), text[start:position], start, position)


def _block_comment(text: str, start: int) -> tuple[str, int]:
    depth = 0
    for edge in _BLOCK_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return "comment", edge.end()
    return "unclosed", len(text)


def _operator_length(run: str) -> int:
    """A sign at the end of an ordinary operator belongs to what follows: `a=-1` is `a = -1`."""
    return len(run) if set(run) & set("~!@%^&|`") else len(run.rstrip("+-")) or 1


def split_statements(text: str) -> Iterator[Span]:
    """The stretches between semicolons, with their comments and white space.

    Every edit passes the whole script through here, so it makes tokens only where it has to.
    """
    start = position = 0
    while True:
        inert = _INERT.match(text, position)
        position = inert.end() if inert else position
        token = None
        for token in tokenize(text, position):
            if token.kind != "word" and token.kind != "number" and token.text not in ",.()=":
                break
        if token is None:
            yield Span(start, len(text))
            return
        position = token.end
        if token.text == ";":
            yield Span(start, token.start)
            start = position
