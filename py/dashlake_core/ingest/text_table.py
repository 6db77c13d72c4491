"""A file whose values are still text. Every format comes to this, so all of them get their types alike."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from dashlake_core import limits
from dashlake_core.ingest.dialect import Dialect
from dashlake_core.language.values import text_literal
from dashlake_core.ports import Engine

SAMPLE_ROWS = 200
SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))  # what `trim` takes
_COMMAS = Dialect(",")


@dataclass(frozen=True)
class TextColumn:
    name: str
    named: bool = True  # one with neither a name nor values is left out
    type: str | None = None  # where the format has already said what it is
    decoded: Callable[[str], str] = lambda text: text  # then, from SQL for its text to SQL for its value
    # "dates" is for text that the format tells from numbers: it keeps its spaces, and may be empty.
    may_be: Literal["anything", "dates"] = "anything"
    decimal: str | None = None


@dataclass(frozen=True)
class TextTable:
    name: str  # of the file
    relation: str  # SQL for a FROM clause, with the VARCHAR columns c0, c1, …
    columns: Sequence[TextColumn]
    sample: Sequence[Sequence[str | None]]
    # By a value that fits both marks, such as 1,234: the decimal mark to take when nothing else tells.
    usual_decimal: Callable[[str], str | None] = lambda value: "."
    # Where a column first has a value: "line 7".
    place_of: Callable[[int, str], str | None] = lambda column, value: None


def csv_bytes(rows: Iterable[Iterable[str | None]]) -> bytes:
    """Rows for `staged`. The first field keeps a row of one NULL from being an empty line."""
    lines = (
        "," + ",".join(["" if cell is None else '"' + cell.replace('"', '""') + '"' for cell in row]) + "\n"
        for row in rows
    )
    return b"".join([line.encode(errors="replace") for line in lines])


@asynccontextmanager
async def staged(
    engine: Engine, data: bytes, width: int, dialect: Dialect | None = None
) -> AsyncIterator[str]:
    """SQL that reads records with no header and LF line ends. Without a dialect they are `csv_bytes`."""
    names = ([] if dialect else ["mark"]) + [f"c{index}" for index in range(width)]
    if not data:
        yield f"(SELECT {', '.join(f'CAST(NULL AS VARCHAR) AS {name}' for name in names)} WHERE false)"
        return
    marks = dialect or _COMMAS
    settings = {
        "delim": marks.delimiter,
        "quote": marks.quote,
        "escape": marks.escape if marks.quote else "",
        "new_line": "\\n",
        "compression": "none",
    }
    # The engine's buffers must hold the longest line, so a small file asks for small ones.
    longest = min(limits.CSV_ROW_BYTES, max(len(data) + 16, 4096))
    types = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    path = await engine.put_file(data)
    try:
        yield (
            f"read_csv({text_literal(path)}, auto_detect = false, header = false, strict_mode = true, "
            f"allow_quoted_nulls = false, max_line_size = {longest}, buffer_size = {2 * longest}, "
            + "".join(f"{key} = {text_literal(value)}, " for key, value in settings.items())
            + f"columns = {{{types}}})"
        )
    finally:
        await engine.drop_file(path)


def data_rows(relation: str, width: int, header: Sequence[str] | None) -> str:
    """Leave out empty rows, and the header where it comes again, as in files that were joined."""
    cells = [f"c{index}" for index in range(width)]
    # The first cell nearly always decides, and CASE then looks no further.
    condition = f"CASE WHEN trim(c0) <> '' THEN true ELSE trim(concat({', '.join(cells)})) <> '' END"
    named = [(cell, name) for cell, name in zip(cells, header or (), strict=False) if name][:8]
    if len(named) > 1:
        differs = (
            f"WHEN coalesce(trim({cell}), '') <> {text_literal(name)} THEN true" for cell, name in named
        )
        condition += f" AND CASE {' '.join(differs)} ELSE false END"
    return f"(SELECT * FROM {relation} WHERE {condition})"
