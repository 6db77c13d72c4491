"""The grammar of option lists and their values."""

import math

from sqlglot import exp

from dashlake_core.errors import DashlakeError
from dashlake_core.language.cursor import Cursor, too_deep
from dashlake_core.language.lexer import Token
from dashlake_core.language.options import Expression, Identifier, Option, Options, Value, join_options
from dashlake_core.language.suggest import fold
from dashlake_core.limits import SCRIPT_NESTING

_KEY_KINDS = ("word", "quoted", "string")
_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
_CLOCK_WORDS = ("CURRENT_DATE", "CURRENT_TIMESTAMP", "CURRENT_TIME", "LOCALTIME", "LOCALTIMESTAMP")
QUERY_WORDS = ("SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE")
# After these keys `(a = 1)` is a comparison.
_PREDICATE_KEYS = ("showif", "rowfilter")


def opens_options(cursor: Cursor, index: int) -> bool:
    """Whether an option list begins at this token: `()` or `(key = `."""
    if cursor.keywords[index] != "(":
        return False
    if cursor.keywords[index + 1] == ")":
        return True
    index += 1
    while cursor.token_at(index).kind in _KEY_KINDS and cursor.keywords[index + 1] == ".":
        index += 2
    return cursor.token_at(index).kind in _KEY_KINDS and cursor.keywords[index + 1] == "="


def read_options(cursor: Cursor) -> Options:
    """The option list that comes next, if one does."""
    if not cursor.at("("):
        return Options()
    end = cursor.closer[cursor.index]
    options = read_pairs(cursor, cursor.index + 1, end)
    cursor.index = end + 1
    return options


def read_pairs(cursor: Cursor, start: int, end: int, depth: int = 0) -> Options:
    pairs = [_pair(cursor, first, last, depth) for first, last in cursor.items(start, end)]
    return join_options(pairs, cursor.warnings)


def _pair(cursor: Cursor, start: int, end: int, depth: int) -> Option:
    cursor.index = start
    keys: list[Token] = []
    while not keys or cursor.take("."):
        if cursor.token.kind not in _KEY_KINDS:
            raise cursor.expected("the key of an option")
        keys.append(cursor.advance())
        if depth + len(keys) > SCRIPT_NESTING:
            raise too_deep(keys[-1].span)
    if not cursor.take("="):
        error = cursor.expected('"="')
        error.hint = 'Put a key such as "Content-Type" in double quotes.' if cursor.at("-") else None
        raise error
    first = cursor.index
    if first >= end:
        raise DashlakeError(f'The option "{keys[-1].value}" has no value', cursor.span(start, end))
    is_predicate = depth == 0 and fold(keys[-1].value) in _PREDICATE_KEYS
    if is_predicate and cursor.keywords[first] == "(":
        value: Value = _expression(cursor, first, end)
    else:
        value = read_value(cursor, first, end, depth + len(keys))
    source, span = cursor.source(first, end), cursor.span(first, end)
    for key in reversed(keys):
        option = Option(key.value, key.kind != "word", value, source, key.span, span)
        value, source = Options((option,)), ""
    return option


def read_value(cursor: Cursor, start: int, end: int, depth: int = 0) -> Value:
    tokens, keyword = cursor.tokens[start : min(end, start + 16)], cursor.keywords[start]
    if end - start == 1 and keyword in _CONSTANTS:
        cursor.grammar_words.add(start)
        return _CONSTANTS[keyword]
    if end - start == 1 and (keyword == "*" or (tokens[0].kind == "string" and tokens[0].text[0] in "'$eE")):
        return tokens[0].value
    if end - start == 1 + (keyword in ("-", "+")) and tokens[-1].kind == "number":
        number = _number("".join(token.text for token in tokens))
        return _expression(cursor, start, end) if number is None else number
    if (
        len(tokens) == end - start
        and len(tokens) % 2
        and keyword not in _CLOCK_WORDS
        and all(token.kind in ("word", "quoted") for token in tokens[::2])
        and all(token.keyword == "." for token in tokens[1::2])
    ):
        return Identifier(tuple(token.value for token in tokens[::2]))
    if cursor.closer.get(start) == end - 1:
        if opens_options(cursor, start):
            return read_pairs(cursor, start + 1, end - 1, depth)
        if _is_array(cursor, start, end):
            return [read_value(cursor, *item, depth + 1) for item in cursor.items(start + 1, end - 1)]
    return _expression(cursor, start, end)


def _is_array(cursor: Cursor, start: int, end: int) -> bool:
    """`[1, 2]`, and `(0, 0, 6, 4)` as positions are written; not a list comprehension or a subquery."""
    inner = {cursor.keywords[index] for index in cursor.outer(start + 1, end - 1)}
    if cursor.keywords[start] == "[":
        return "FOR" not in inner
    return cursor.keywords[start] == "(" and "," in inner and cursor.keywords[start + 1] not in QUERY_WORDS


def _number(text: str) -> int | float | None:
    if len(text) > 60:
        return None
    if not set(text) & set(".eE"):
        return int(text)
    return float(text) if math.isfinite(float(text)) else None


def _expression(cursor: Cursor, start: int, end: int) -> Expression:
    _refuse_missing_comma(cursor, start, end)
    sql = cursor.sql(start, end)
    if isinstance(sql.tree, exp.Alias):
        raise DashlakeError("Expected one value", sql.span, "Put text in single quotes, as in 'two words'.")
    return Expression(sql)


def _refuse_missing_comma(cursor: Cursor, start: int, end: int) -> None:
    """`(a = 'x' b = 2)`: a finished value, then what can only be the next key."""
    for index in cursor.outer(start, end - 2):
        last = cursor.closer.get(index, index)
        finished = last != index or cursor.tokens[last].kind in ("string", "number")
        if finished and cursor.token_at(last + 1).kind == "word" and cursor.keywords[last + 2] == "=":
            key = cursor.tokens[last + 1]
            if key.keyword != "END" and last + 2 < end:
                raise DashlakeError(f'Expected "," before "{key.text}"', key.span)
