"""How a delimited file marks its fields: finding that out, and splitting records by it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from dashlake_core.ingest.options import LoadOptions

DELIMITERS = ("\t", ";", "|", ",", "\x01", "\x1f")
_SAMPLE_RECORDS = 200
_LINE_END = re.compile(r"\r\n?|\n|\Z")


class Record(NamedTuple):
    fields: list[str]
    start: int
    end: int  # after its line end
    stray_quote: bool  # a field opens a quote and does not close it


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str = '"'

    def records(self, text: str, position: int = 0) -> Iterator[Record]:
        """The engine's grammar, but more lenient: any line ends, and a quote that is not closed is text."""
        field = self._field_pattern()
        while position < len(text):
            line_end = _LINE_END.search(text, position)
            assert line_end
            line = text[position : line_end.start()]
            if self.quote and self.quote in line:
                record = self._quoted_record(text, position, field)
            else:
                record = Record(line.split(self.delimiter), position, line_end.end(), False)
            yield record
            position = record.end

    def _field_pattern(self) -> re.Pattern[str]:
        delimiter, quote = re.escape(self.delimiter), re.escape(self.quote or '"')
        escape = re.escape(self.escape) or quote
        escaped = quote * 2 if escape == quote else f"{escape}."
        space = "" if self.delimiter == " " else " *+"
        plain = rf"[^{delimiter}\r\n]*+" if len(self.delimiter) == 1 else rf"(?:(?!{delimiter})[^\r\n])*+"
        quoted = rf"{space}{quote}((?:[^{quote}{escape}]++|{escaped})*+){quote}{space}"
        return re.compile(rf"(?:{quoted}|({plain}))(?:({delimiter})|\r\n?|\n|\Z)", re.DOTALL)

    def _quoted_record(self, text: str, start: int, field: re.Pattern[str]) -> Record:
        fields: list[str] = []
        position, stray = start, False
        while match := field.match(text, position):
            quoted, plain, more = match.groups()
            stray = stray or (quoted is None and plain.startswith(self.quote))
            fields.append(plain if quoted is None else self._unescape(quoted))
            position = match.end()
            if not more:
                break
        return Record(fields, start, position, stray)

    def _unescape(self, quoted: str) -> str:
        if self.escape in (self.quote, ""):
            return quoted.replace(self.quote * 2, self.quote)
        escape = re.escape(self.escape)
        return re.sub(f"{escape}([{escape}{re.escape(self.quote)}])", r"\1", quoted)


def find_dialect(text: str, options: LoadOptions) -> Dialect:
    """The dialect under which the sample is most like a table. Ties go to the more usual quoting."""
    if options.delimiter:
        delimiters = [options.delimiter]
    else:
        delimiters = [mark for mark in DELIMITERS if mark in text and mark != options.quote] or [","]
    candidates = [
        Dialect(delimiter, quote, escape)
        for delimiter in delimiters
        for quote in _quotes(text, delimiter, options)
        for escape in _escapes(text, quote, options)
    ]
    return max(candidates, key=lambda dialect: _fitness(dialect, text))


def _quotes(text: str, delimiter: str, options: LoadOptions) -> list[str]:
    if options.quote is not None:
        return [options.quote]
    edge = re.escape(delimiter)
    lines = text.splitlines()[:20]
    wrapped = sum(bool(re.search(rf"(^|{edge})'[^']*'({edge}|$)", line)) for line in lines)
    return ["'"] if wrapped > 0.7 * len(lines) and not re.search(rf'(?m)(^|{edge})"', text) else ['"']


def _escapes(text: str, quote: str, options: LoadOptions) -> list[str]:
    if options.escape is not None:
        return [options.escape or quote]
    return [quote, "\\"] if quote and f"\\{quote}" in text else [quote]


def _fitness(dialect: Dialect, text: str) -> tuple[float, ...]:
    records = islice(dialect.records(text), _SAMPLE_RECORDS)
    rows = [record for record in records if "".join(record.fields).strip()]
    widths = Counter(len(row.fields) for row in rows)
    width = max((width for width in widths if width > 1), key=lambda n: (widths[n], n), default=1)
    if width == 1:
        return (0,)
    # Titles come before the table, so they count little; short rows are common, so they count half.
    first = next(index for index, row in enumerate(rows) if len(row.fields) > 1)
    body = rows[first:]
    fitting = sum(1 if len(row.fields) == width else 0.5 * (1 < len(row.fields) < width) for row in body)
    share = fitting / (len(body) + first / 4)
    cells = [cell for row in body for cell in row.fields]
    tidy = sum(not re.search(r"[\t;|]|[^\d ],\S|,[^\d ]|,\d+,", cell) for cell in cells) / len(cells)
    strays = sum(row.stray_quote for row in rows) / len(rows)
    return (share - strays / 2 + tidy / 4, dialect.delimiter != ",", width)
