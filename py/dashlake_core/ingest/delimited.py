"""CSV and its kin. The engine parses the file; only one that it refuses is split here, record by record."""

import re
from collections.abc import Iterator
from dataclasses import replace

from dashlake_core import limits
from dashlake_core.errors import DashlakeError, EngineError
from dashlake_core.ingest.dialect import Record
from dashlake_core.ingest.layout import count_footer, is_total, typed_columns
from dashlake_core.ingest.options import LoadOptions, Notify
from dashlake_core.ingest.readings import kind_of
from dashlake_core.ingest.sniff import LINE_END, SNIFF_BYTES, Sniffed, sniff_text
from dashlake_core.ingest.tables import create_table
from dashlake_core.ingest.text_table import SPACES, staged_rows, staged_text
from dashlake_core.ports import Engine

_TAIL_BYTES = 64 * limits.KIB


async def load_delimited(
    engine: Engine, data: bytes, name: str, options: LoadOptions, table: str, notify: Notify
) -> None:
    """`data` is UTF-8."""
    sniffed = _sniff(data, name, options)
    for note in sniffed.layout.notes:
        notify(note)
    start = len(sniffed.preamble.encode())
    end, total = (len(data), None) if options.verbatim else _find_end(data, start, sniffed, notify)
    body = data[start:end]
    if end < len(data):
        sniffed = sniffed.resampled(body[:SNIFF_BYTES].decode(errors="ignore"), len(body) <= SNIFF_BYTES)
    spans_lines = _has_odd_quotes(body, sniffed)
    if spans_lines and options.quote is None:
        _refuse_swallowed_rows(body, sniffed)

    async def create(relation: str) -> None:
        text = replace(sniffed.text_table(relation), place_of=lambda *cell: _place_of(body, sniffed, *cell))
        await create_table(engine, table, text, options, notify, total)

    # The engine can join rows in silence where line ends differ, so it only ever sees one kind.
    if not (spans_lines and b"\r" in body) and not _misleads_engine(body, sniffed):
        lines = body.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        try:
            async with staged_text(engine, lines, sniffed.width, sniffed.dialect) as relation:
                return await create(relation)
        except EngineError as error:
            if "CSV" not in error.message:
                raise
    async with staged_rows(engine, _even_rows(body, sniffed, notify), sniffed.width) as relation:
        await create(relation)


def _sniff(data: bytes, name: str, options: LoadOptions) -> Sniffed:
    """The head grows until it holds some rows, however long they are."""
    size, most, lines = SNIFF_BYTES, min(len(data), limits.CSV_ROW_BYTES), 4 + (options.skip or 0)
    while size < most and len(data[:size].splitlines()) < lines:
        size *= 2
    return sniff_text(data[:size].decode(errors="ignore"), name, options, complete=size >= len(data))


def _find_end(data: bytes, start: int, sniffed: Sniffed, notify: Notify) -> tuple[int, list[str] | None]:
    """Where the data ends, before notes and a row of totals; and that row."""
    lines = data[max(start, len(data) - _TAIL_BYTES) :].splitlines(keepends=True)
    rows: list[list[str]] = []
    for line in reversed(lines[1:] if len(data) - start > _TAIL_BYTES else lines):
        text = line.decode(errors="ignore")
        if len(rows) == 50 or text.count(sniffed.dialect.quote or '"') % 2:  # it may be within a quoted value
            break
        rows.insert(0, [cell.strip() for cell in next(sniffed.dialect.records(text)).fields])
    footer = count_footer(rows, sniffed.width, notify)
    last = rows[-footer - 1] if footer < len(rows) else []
    total = last if is_total(last) and not any(last[sniffed.width :]) else None
    return len(data) - sum(map(len, lines[len(lines) - footer - bool(total) :])), total


def _misleads_engine(body: bytes, sniffed: Sniffed) -> bool:
    """Spaces beside quotes, which the engine would keep or drop without an error."""
    quote, delimiter = sniffed.dialect.quote.encode(), re.escape(sniffed.dialect.delimiter.encode())
    if not quote or quote not in body:
        return False
    if sniffed.dialect.escape != sniffed.dialect.quote:
        return True
    mark = re.escape(quote)
    padded = b"  " + quote in body and re.search(rb"(?:^|[\r\n]|%s)  +%s" % (delimiter, mark), body)
    return bool(padded or re.search(rb"%s +%s" % (mark, mark), body))


def _line_at(text: str, position: int, sniffed: Sniffed) -> str:
    return f"line {sniffed.skip_lines + sum(1 for _ in LINE_END.finditer(text, 0, position)) + 1}"


def _place_of(body: bytes, sniffed: Sniffed, column: int, value: str) -> str | None:
    text = body.decode()
    for record in sniffed.dialect.records(text):
        if column < len(record.fields) and record.fields[column].strip(SPACES) == value:
            return _line_at(text, record.start, sniffed)
    return None


def _refuse_swallowed_rows(body: bytes, sniffed: Sniffed) -> None:
    """Two stray quotes make one well-formed value of all the rows between them."""
    dialect, text = sniffed.dialect, body.decode()
    kinds = typed_columns(sniffed.sample, sniffed.width)

    def is_row(line: str) -> bool:
        fields = next(dialect.records(line + "\n")).fields
        return len(fields) == sniffed.width and all(
            kind_of(fields[column].strip()) in (kind, "missing") for column, kind in kinds.items()
        )

    for record in dialect.records(text) if sniffed.width > 1 else ():
        lines = LINE_END.split(text[record.start : record.end].rstrip("\r\n"))
        # With only text in the file, a few lines can look like rows by chance.
        if len(lines) > (1 if kinds else 3) and all(map(is_row, lines)):
            raise DashlakeError(
                f"{sniffed.name}, {_line_at(text, record.start, sniffed)}: a quote opens here and closes "
                f"{len(lines) - 1} line(s) later, but the text between looks like rows",
                hint="""add quote = '' if quotes are plain text, or quote = '"' if it is one value""",
            )


def _has_odd_quotes(body: bytes, sniffed: Sniffed) -> bool:
    """Whether any line has an odd number of quotes, as the first of a value of several lines does."""
    quote = sniffed.dialect.quote.encode()
    if not quote or quote not in body:
        return False
    others = bytes(set(range(256)) - {*quote, *b"\r\n"})
    return quote in body.translate(None, others).replace(quote * 2, b"")


def _even_rows(body: bytes, sniffed: Sniffed, notify: Notify) -> Iterator[list[str]]:
    """Each record with as many fields as the header. Fields are added, and only empty ones are dropped."""
    text, width = body.decode(), sniffed.width
    told: set[str] = set()

    def where(record: Record) -> str:
        return _line_at(text, record.start, sniffed)

    def tell_once(record: Record, message: str) -> None:
        if message not in told:
            told.add(message)
            notify(f"{where(record)} {message}")

    for record in sniffed.dialect.records(text):
        fields = record.fields
        if len(text[record.start : record.end].encode()) > limits.CSV_ROW_BYTES:
            limit = limits.size_text(limits.CSV_ROW_BYTES)
            raise DashlakeError(f"{sniffed.name}, {where(record)}: the row is over the limit of {limit}")
        if len(fields) != width:
            if record.stray_quote:
                hint = "close it, or add quote = '' if quotes are plain text in this file"
                raise DashlakeError(f"{sniffed.name}, {where(record)}: a quote is not closed", hint=hint)
            if "".join(fields[width:]).strip():
                raise DashlakeError(
                    f"{sniffed.name}, {where(record)}: {len(fields)} fields, but the header has {width}",
                    hint=f"quote values with {sniffed.dialect.delimiter!r}, or set `delimiter` or `skip`",
                )
            if len(fields) < width and "".join(fields).strip():
                tell_once(record, "is the first with too few fields; the missing ones are NULL")
            fields = [*fields, *[""] * width][:width]
        elif record.stray_quote:
            tell_once(record, "is the first with a stray quote, which was kept as text")
        yield fields
