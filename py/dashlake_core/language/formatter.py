"""`dashlake fmt`. It moves white space and raises keywords, and changes no other token.

So a result keeps its column names, which DuckDB makes from an expression's names and literals.
"""

from itertools import pairwise

from dashlake_core.language.chart_grammar import VERBS
from dashlake_core.language.cursor import Cursor
from dashlake_core.language.keywords import TYPES_AND_UNITS
from dashlake_core.language.layout import Block, Style, Word, render
from dashlake_core.language.lexer import tokenize
from dashlake_core.language.option_grammar import QUERY_WORDS, opens_options
from dashlake_core.language.parser import parse_script, parse_statement, statement_spans, syntax_errors

_JOINS = ("JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "ASOF", "POSITIONAL", "SEMI", "ANTI")
_CLAUSES = (
    *("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "VALUES", "SET"),
    *("UNION", "EXCEPT", "INTERSECT", "RETURNING", "PARTITION", *_JOINS),
)
# A clause word after one of these continues a phrase: IS DISTINCT FROM, WITHIN GROUP, LEFT JOIN.
_PHRASE_STARTS = ("DISTINCT", "WITHIN", "DELETE", "OUTER", "DEFAULT", *_JOINS)
_CLAUSE_HEADS = ("BY", "ALL", "DISTINCT", "RECURSIVE")
_END_IN_OPTIONS = ("DECLARE", "INPUT", "IMPORT", "FETCH", "LOAD", "PAGE", "ASSERT")
_WRAPS_BEFORE = ("+", "-", "*", "/", "||", "AND", "THEN")
_NEVER_BROKEN = 8  # the width of one word in brackets, as in period[1]
_CALLED = ("CAST", "TRY_CAST", "ANY", "ARRAY", "ROW", "ENUM", "CHAR", *TYPES_AND_UNITS)


def format_script(text: str) -> str:
    """Raises the first syntax error, since text that is not understood cannot be moved safely."""
    for error in syntax_errors(parse_script(text)):
        raise error
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    output: list[str] = []
    end = None
    for start, stop, piece in _pieces(text, newline):
        gap = text[end:start] if end is not None else ""
        lines = max(gap.count("\n"), gap.count("\r"))
        if end is not None:
            trails = not lines and piece.startswith(("--", "/*")) and not output[-1].startswith("--")
            output.append(" " if trails else newline * (2 if lines > 1 else 1))
        output.append(piece)
        end = stop
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    return mark + "".join(output) + (newline if output else "")


def _pieces(text: str, newline: str) -> list[tuple[int, int, str]]:
    """Each statement, and each comment outside of one, with where it was."""
    pieces = []
    for span in statement_spans(text):
        start, end = span.start, span.end
        tokens = list(tokenize(text[start:end]))
        code = [index for index, token in enumerate(tokens) if token.kind != "comment"]
        placed = [(start + token.start, start + token.end, token.text.rstrip()) for token in tokens]
        if code:
            first, last = placed[code[0]][0], placed[code[-1]][1]
            placed[code[0] : code[-1] + 1] = [(first, last, format_statement(text[first:last], newline))]
        placed[-1] = (placed[-1][0], end if code else placed[-1][1], placed[-1][2])
        pieces += placed
    return pieces


def format_statement(text: str, newline: str = "\n") -> str:
    """One statement that parses and begins with its first word. The result ends in a semicolon."""
    return render(_Shaper(text).statement(), newline) + ";"


class _Shaper:
    """Finds the clauses, lists and brackets in the tokens of one statement."""

    def __init__(self, text: str) -> None:
        self.cursor = Cursor(text, tokenize(text))
        self.tokens = self.cursor.tokens
        keywords = parse_statement(text).keywords
        # Empty for the author's own names, so that a column called `order` starts no clause.
        self.keys = [t.keyword if t.start in keywords or t.kind == "symbol" else "" for t in self.tokens]
        self.keys.append("")  # so that a rule can look one past the end
        self.words = [self._word(index) for index in range(len(self.tokens))]
        self._attach_comments(text)
        self._pair_cases()

    def statement(self) -> Word | Block:
        end = len(self.tokens)
        verb = self.keys[0]
        divider = "AS" if verb in ("CREATE", "QUERY") else "USING" if verb in VERBS else None
        cut = next((index for index in self.cursor.outer(0, end) if self.keys[index] == divider), None)
        if cut is None or cut == 1:
            is_sql = verb in (*QUERY_WORDS, "INSERT", "UPDATE", "DELETE", "(")
            return self._query(0, end) if is_sql else self._run(0, end)
        if divider == "USING":
            if self.keys[cut + 1] == "(" and self.keys[cut - 1] != ")":
                return self._run(0, end)
            layers = self._items(cut, end)
            return _block(
                "follow", [self._run(0, cut), _block("hang", [self._run(*layer) for layer in layers])]
            )
        cut += 1 + (self.keys[cut + 1] == "TABLE")
        return _block("run" if self.keys[cut] == "(" else "hang", [self._run(0, cut), self._query(cut, end)])

    def _query(self, start: int, end: int) -> Word | Block:
        cuts = [
            index
            for index in self.cursor.outer(start, end)
            if index > start
            and self.keys[index] in _CLAUSES
            and (self.keys[index - 1] not in _PHRASE_STARTS or self.keys[index] == "SELECT")
        ]
        return _block("stack", [self._clause(*clause) for clause in pairwise([start, *cuts, end])])

    def _clause(self, start: int, end: int) -> Word | Block:
        body = start + (self.keys[start] in (*_CLAUSES, "WITH"))
        while start < body < end and self.keys[body] in _CLAUSE_HEADS:
            body += 1
        items = self._items(body, end)
        if len(items) < 2:
            return self._condition(start, end)
        if self.keys[start] == "WITH":
            return _block("stack", [self._condition(*item) for item in [(start, items[0][1]), *items[1:]]])
        listed = self._listed(items)
        return _block("hang", [self._run(start, body), *listed]) if body > start else _block("stack", listed)

    def _listed(self, items: list[tuple[int, int]]) -> list[Word | Block]:
        """A line for each item, unless they are single words."""
        parts = [self._condition(*item) for item in items]
        return [_block("fill", parts)] if all(last - first <= 2 for first, last in items) else parts

    def _condition(self, start: int, end: int) -> Word | Block:
        cuts, in_between = [], False
        for index in self.cursor.outer(start, end):
            key = self.keys[index]
            if index > start and (key == "OR" or (key == "AND" and not in_between)):
                cuts.append(index)
            in_between = key == "BETWEEN" or (in_between and key != "AND")
        return _block("hang", [self._formula(*part) for part in pairwise([start, *cuts, end])])

    def _formula(self, start: int, end: int) -> Word | Block:
        cuts = [
            index
            for index in self.cursor.outer(start, end)
            if index > start and self.keys[index] in _WRAPS_BEFORE and _ends_value(self.keys[index - 1])
        ]
        return _block("wrap", [self._run(*part) for part in pairwise([start, *cuts, end])])

    def _run(self, start: int, end: int) -> Word | Block:
        indexes = self.cursor.outer(start, end)
        return _block("run", [self._group(i) if i in self.cursor.closer else self.words[i] for i in indexes])

    def _group(self, opener: int) -> Word | Block:
        closer = self.cursor.closer[opener]
        first, last = self.words[opener], self.words[closer]
        inner = self.words[opener : closer + 1]
        if closer == opener + 1 or (closer == opener + 2 and inner[1].width <= _NEVER_BROKEN):
            return Block("run", [*inner])
        if self.keys[opener] != "CASE" and self.keys[opener + 1] not in (*QUERY_WORDS, "PARTITION", "ORDER"):
            items = self._items(opener + 1, closer)
            if len(items) > 1:
                return Block("bracket", [first, *self._listed(items), last])
        if self.keys[opener] != "CASE":
            return Block("bracket", [first, self._query(opener + 1, closer), last])
        cuts = [
            index for index in self.cursor.outer(opener + 1, closer) if self.keys[index] in ("WHEN", "ELSE")
        ]
        subject = [self._run(opener + 1, cut) for cut in cuts[:1] or [closer] if cut > opener + 1]
        branches = [self._condition(*branch) for branch in pairwise([*cuts, closer])]
        return Block("bracket", [_block("run", [first, *subject]), *branches, last])

    def _items(self, start: int, end: int) -> list[tuple[int, int]]:
        """Each with its comma."""
        cuts = [index + 1 for index in self.cursor.outer(start, end) if self.keys[index] == ","]
        return [(first, last) for first, last in pairwise([start, *cuts, end]) if first < last]

    def _pair_cases(self) -> None:
        """CASE … END breaks like a bracket."""
        opened: list[int] = []
        for index, key in enumerate(self.keys):
            if key == "CASE" or index in self.cursor.closer:
                opened.append(index)
            elif key == "END" and opened and self.keys[opened[-1]] == "CASE":
                self.cursor.closer[opened.pop()] = index
            elif key in (")", "]", "}"):
                while self.keys[opened.pop()] == "CASE":
                    pass

    def _word(self, index: int) -> Word:
        token, before = self.tokens[index], self.tokens[index - 1]
        # SQL joins two strings into one, but only across a line break.
        continued = index > 0 and token.kind == before.kind == "string"
        starts_line = continued and "\n" in self.cursor.text[before.end : token.start]
        key = self.keys[index]
        return Word(
            key.lower() if key in ("TRUE", "FALSE") else key or token.text,
            index > 0 and self._spaced(index),
            starts_line,
        )

    def _spaced(self, index: int) -> bool:
        left, right = self.tokens[index - 1 : index + 1]
        before, key = self.keys[index - 1], self.keys[index]
        as_typed = left.end < right.start
        if key in (",", ")", "]", "}") or before in ("(", "[", "{"):
            return False
        if {before, key} & {":", "#", "?", "$", "&"} or (left.kind == "number" and right.kind == "word"):
            return as_typed
        if {before, key} & {".", "::"}:
            return as_typed and "." in (before, key) and "number" in (left.kind, right.kind)
        if before in ("-", "+", "~") and not _ends_value(self.keys[index - 2]):
            return right.kind == "symbol" and key != "("
        if self.cursor.closer.get(index) == len(self.tokens) - 1 and self.keys[0] in _END_IN_OPTIONS:
            return key == "(" and (as_typed or opens_options(self.cursor, index))
        if key in ("(", "[") and (left.kind != "symbol" or before in (")", "]")):
            return as_typed if before in ("", ")", "]", *_CALLED) else True
        return True

    def _attach_comments(self, text: str) -> None:
        index, end = 0, 0
        for token in tokenize(text):
            if token.kind != "comment":
                index += 1
            elif set(text[end : token.start]) & {"\n", "\r"} or self.words[index].above:
                self.words[index].above.append(token.text.rstrip())
            else:
                self.words[index - 1].after.append(token.text.rstrip())
            end = token.end


def _ends_value(key: str) -> bool:
    """After a value a minus subtracts; anywhere else it is a sign."""
    return key in ("", ")", "]", "}", "END", "NULL", "TRUE", "FALSE") or key in TYPES_AND_UNITS


def _block(style: Style, parts: list[Word | Block]) -> Word | Block:
    return parts[0] if len(parts) == 1 else Block(style, parts)
