"""One small table, and the ways that people and programs save it. Each must load as the same table."""

import csv
import datetime
import gzip
import io
import json
import re
import unicodedata
import zipfile

import openpyxl

NAMES = ["id", "name", "zip", "amount", "units", "day", "placed", "paid"]
TYPES = ["BIGINT", "VARCHAR", "VARCHAR", "DOUBLE", "BIGINT", "DATE", "TIMESTAMP", "BOOLEAN"]
ROWS = [
    [1, "Zoë Müller", "01234", 1234.5, 1200, "2024-03-01", "2024-03-01T09:30:00", True],
    [2, "O'Brien, Pat", "90210", -17.25, 3, "2024-03-15", "2024-03-15T17:05:10", False],
    [3, 'a 5" pipe', "00501", None, 45000, "2023-12-31", "2023-12-31T00:10:00", True],
    [4, None, "10001", 1000000.75, 7, None, "2024-07-04T12:00:00", False],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
TOTAL = ["Total", None, None, 1001218.0, 46210]


def delimited(rows=(NAMES, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def respelt(number=str, day="%Y-%m-%d", time=" %H:%M:%S", **dialect):
    def spell(value, kind):
        if value is not None and kind in ("DATE", "TIMESTAMP"):
            return datetime.datetime.fromisoformat(value).strftime(day + time * (kind != "DATE"))
        return number(value) if value is not None and kind in ("BIGINT", "DOUBLE") else value

    return delimited([NAMES, *(list(map(spell, row, TYPES)) for row in ROWS)], **dialect)


def european(thousands):
    return lambda number: f"{number:,}".translate({ord(","): thousands, ord("."): ","})


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def _cells(row):
    day, placed = row[5] and datetime.date.fromisoformat(row[5]), datetime.datetime.fromisoformat(row[6])
    return [*row[:5], day, placed, row[7]]


def saved_files():
    """By file name, its content."""
    clean, sheet = delimited(), [NAMES, *map(_cells, ROWS)]
    header, *lines = clean.splitlines(keepends=True)
    document = json.dumps(RECORDS, indent=1, ensure_ascii=False)
    json_lines = "".join(json.dumps(record) + "\n" for record in RECORDS)
    files = {
        "clean.csv": clean,
        "tabs.tsv": delimited(delimiter="\t"),
        "pipes.txt": delimited(delimiter="|"),
        "no-extension": clean,
        "CAPITALS.CSV": clean,
        "crlf.csv": delimited(lineterminator="\r\n"),
        "cr.csv": delimited(lineterminator="\r"),
        "mixed-line-ends.csv": clean.replace("\n", "\r\n", 2),
        "no-last-line-end.csv": clean.rstrip(),
        "all-quoted.csv": delimited(quoting=csv.QUOTE_ALL),
        "single-quotes.csv": delimited(quoting=csv.QUOTE_ALL, quotechar="'"),
        "backslashes.csv": delimited(quoting=csv.QUOTE_NONNUMERIC, doublequote=False, escapechar="\\"),
        "spaces.csv": delimited(delimiter="|", quoting=csv.QUOTE_ALL).replace("|", " ,  "),
        "bom.csv": clean.encode("utf-8-sig"),
        "windows-1252.csv": clean.encode("cp1252"),
        "utf-16.csv": delimited(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
        "utf-16-without-bom.csv": clean.encode("utf-16-be"),
        "decomposed.csv": unicodedata.normalize("NFD", clean),
        "sep-line.csv": "sep=;\r\n" + delimited(delimiter=";", lineterminator="\r\n"),
        "title.csv": "Orders, 2024\n\n" + clean,
        "padded-title.csv": "Orders,,,,,,,\nExported:,2024-08-01,,,,,,\n,,,,,,,\n" + clean,
        "comments.csv": "# Exported: 2024-08-01\n# Source: till\n" + clean,
        "groups.csv": "Customer,,,Order,,,,\n" + clean,
        "units.csv": header + ",,,EUR,pcs,,,\n" + "".join(lines),
        "empty-rows.csv": "\n"
        + header
        + "\n".join(lines[:2])
        + ",,,,,,,\n   \n"
        + "".join(lines[2:])
        + "\n\n",
        "header-again.csv": header + "".join(lines[:2]) + header + "".join(lines[2:]),
        "last-separator.csv": clean.replace("\n", ",\n"),
        "last-separator-in-rows.csv": header + "".join(lines).replace("\n", ",\n"),
        "total-and-notes.csv": delimited([NAMES, *ROWS, TOTAL, [], ["Prices without tax"]]),
        "fence.csv": f"```csv\n{clean}```\n",
        "decimal-commas.csv": respelt(european(""), delimiter=";"),
        "thousands-points.csv": respelt(european("."), delimiter=";"),
        "thousands-spaces.csv": respelt(european("\u202f"), delimiter=";"),
        "thousands-commas.csv": respelt("{:,}".format),
        "accounting.csv": respelt(lambda n: f"(${-n:,})" if n < 0 else f"${n:,}"),
        "floats.csv": respelt(float),
        "minus-sign.csv": respelt(lambda n: str(n).replace("-", "\u2212")),
        "day-first.csv": respelt(day="%d/%m/%Y"),
        "month-first.csv": respelt(day="%m/%d/%y", time=" %I:%M:%S %p"),
        "dotted-dates.csv": respelt(day="%d.%m.%Y"),
        "month-names.csv": respelt(day="%a, %d %b %Y"),
        "long-dates.csv": respelt(day="%B %d, %Y"),
        "clean.csv.gz": gzip.compress(clean.encode()),
        "one-member.zip": zipped({"x/orders.csv": clean, "__MACOSX/x/._orders.csv": "-", "README.md": "-"}),
        "records.json": document,
        "columns.json": json.dumps({name: [record[name] for record in RECORDS] for name in NAMES}),
        "wrapped.json": json.dumps({"count": 4, "items": RECORDS}),
        "split.json": json.dumps({"columns": NAMES, "index": [0, 1, 2, 3], "data": ROWS}),
        "arrays.json": json.dumps([NAMES, *ROWS]),
        "by-hand.json": "// orders\n" + re.sub(r"\n ?([}\]])", r",\n\1", document),
        "quoted-numbers.json": re.sub(r": (-?[\d.]+)", r': "\1"', document),
        "utf-16.json": document.encode("utf-16"),
        "json-without-extension": document,
        "lines.jsonl": json_lines,
        "lines.json.gz": gzip.compress(json_lines.encode()),
        "clean.xlsx": workbook(orders=sheet),
        "offset.xlsx": workbook(orders=[[], [None, "Orders"], [], *([None, *row] for row in sheet)]),
        "notes-first.xlsx": workbook(notes=[["Read me"], ["Prices without tax"]], orders=[*sheet, TOTAL]),
        "all-text.xlsx": workbook(orders=list(csv.reader(io.StringIO(respelt(european(".")))))),
        "workbook.zip": zipped({"orders.xlsx": workbook(orders=sheet)}),
    }
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
