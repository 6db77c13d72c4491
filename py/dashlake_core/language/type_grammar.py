"""The type of an input, under the name that DuckDB gives it."""

from dashlake_core.errors import DashlakeError
from dashlake_core.language.cursor import Cursor
from dashlake_core.language.options import Option, Options

_SPELLINGS = {
    "BOOLEAN": "BOOL LOGICAL",
    "TINYINT": "INT1",
    "SMALLINT": "INT2 INT16 SHORT",
    "INTEGER": "INT INT4 INT32 SIGNED",
    "BIGINT": "INT8 INT64 LONG",
    "HUGEINT": "INT128",
    "UTINYINT": "UINT8",
    "USMALLINT": "UINT16",
    "UINTEGER": "UINT32",
    "UBIGINT": "UINT64",
    "UHUGEINT": "UINT128",
    "FLOAT": "REAL FLOAT4",
    "DOUBLE": "FLOAT8",
    "DECIMAL": "NUMERIC DEC",
    "VARCHAR": "TEXT STRING CHAR CHARACTER BPCHAR NVARCHAR",
    "BLOB": "BYTEA BINARY VARBINARY",
    "BIT": "BITSTRING",
    "UUID": "GUID",
    "DATE": "",
    "TIME": "",
    "TIME WITH TIME ZONE": "TIMETZ",
    "TIMESTAMP": "DATETIME TIMESTAMP_US",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
    "TIMESTAMP_S": "",
    "TIMESTAMP_MS": "",
    "TIMESTAMP_NS": "",
    "INTERVAL": "",
    "ENUM": "",
    "FILE": "",
    "SELECTION": "",
}
TYPES = {
    word: name for name, words in _SPELLINGS.items() for word in [name, *words.split()] if " " not in word
}
_TIMESTAMPS = ["TIMESTAMP_S"] + ["TIMESTAMP_MS"] * 3 + ["TIMESTAMP"] * 3 + ["TIMESTAMP_NS"] * 3


def read_type(cursor: Cursor) -> tuple[str, Options]:
    """The type, and the options that it implies: an ENUM is text with `choices`."""
    start = cursor.index
    word = cursor.take_one(TYPES)
    if word is None:
        raise cursor.expected("a type such as VARCHAR, INTEGER or DATE[2]", TYPES)
    name, implied = TYPES[word], Options()
    cursor.take_one({"DOUBLE": ["PRECISION"], "VARCHAR": ["VARYING"]}.get(name, []))
    if name == "ENUM":
        name, implied = "VARCHAR", _enum_choices(cursor)
    name = _with_sizes(name, _sizes(cursor), cursor, start)
    if name.startswith("TIME") and cursor.take("WITH", "TIME", "ZONE"):
        name = "TIME WITH TIME ZONE" if name == "TIME" else "TIMESTAMP WITH TIME ZONE"
    cursor.take("WITHOUT", "TIME", "ZONE")
    if cursor.take("["):
        length = cursor.advance().text if cursor.token.kind == "number" else ""
        cursor.expect("]")
        if name in ("FILE", "SELECTION") or length not in ("", "2"):
            raise DashlakeError(
                f"An input cannot be a {name}[{length}]",
                cursor.span(start, cursor.index),
                "Write DATE[2] for a range of dates, or VARCHAR[] for a list of texts.",
            )
        name += f"[{length}]"
    return name, implied


def _sizes(cursor: Cursor) -> list[int]:
    if not cursor.at("(") or cursor.token_at(cursor.index + 1).kind != "number":
        return []
    return cursor.listed(lambda: _size(cursor))


def _size(cursor: Cursor) -> int:
    if not (cursor.token.text.isdecimal() and len(cursor.token.text) < 10):
        raise cursor.expected("a whole number")
    return int(cursor.advance().text)


def _text(cursor: Cursor) -> str:
    if cursor.token.kind != "string":
        raise cursor.expected("text in single quotes")
    return cursor.advance().value


def _with_sizes(name: str, sizes: list[int], cursor: Cursor, start: int) -> str:
    if name == "DECIMAL":
        width, scale = [*sizes, 0][:2] if sizes else (18, 3)
        if len(sizes) <= 2 and 1 <= width <= 38 and scale <= width:
            return f"DECIMAL({width},{scale})"
    elif not sizes or (len(sizes) == 1 and name in ("VARCHAR", "BLOB")):
        return name
    elif len(sizes) == 1 and name == "FLOAT":
        return "FLOAT" if sizes[0] <= 24 else "DOUBLE"
    elif len(sizes) == 1 and name == "TIMESTAMP" and sizes[0] < len(_TIMESTAMPS):
        return _TIMESTAMPS[sizes[0]]
    raise DashlakeError(f"{name} cannot have this size", cursor.span(start, cursor.index))


def _enum_choices(cursor: Cursor) -> Options:
    start = cursor.index
    choices = cursor.listed(lambda: _text(cursor))
    span = cursor.span(start, cursor.index)
    source = f"[{cursor.source(start + 1, cursor.index - 1)}]"
    return Options((Option("choices", False, choices, source, span, span),))
