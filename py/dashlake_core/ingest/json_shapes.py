"""Finds the table in a JSON document: its column names, each with its values."""

from collections.abc import Sequence

from dashlake_core import limits
from dashlake_core.errors import DashlakeError
from dashlake_core.ingest.layout import check_width
from dashlake_core.ingest.options import LoadOptions, Notify
from dashlake_core.protocol import Json

Columns = list[tuple[str, list[Json]]]


def reshape(document: Json, expression: str, name: str) -> Json:
    import jmespath

    try:
        found = jmespath.search(expression, document)
    except (jmespath.exceptions.JMESPathError, TypeError, RecursionError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise DashlakeError(f'The option "jmespath" fails on {name}: {reason[:200]}') from None
    if found is None:
        hint = f"its keys are {', '.join(list(document)[:10])}" if isinstance(document, dict) else None
        raise DashlakeError(f'The option "jmespath" finds nothing in {name}', hint=hint)
    return found


def columns_of(document: Json, name: str, options: LoadOptions, notify: Notify) -> Columns:
    if isinstance(document, list):
        return _from_array(document, name, options)
    if not isinstance(document, dict):
        return [("value", [document])]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and _all(document.get("data"), list):
        return _from_rows(document["columns"], document["data"], name)  # pandas' "split"
    tables = [key for key, value in document.items() if value and _all(value, dict)]
    is_columns = _all(values, list) and len(set(map(len, values))) == 1
    if is_columns and len(tables) < len(values):
        return list(document.items())
    if len(tables) == 1:
        notify(f'read the array "{tables[0]}"; the option `jmespath` picks another part')
        return from_records(document[tables[0]], name)
    if tables or (values and _all(values, list)):
        arrays = tables or list(document)
        sizes = ", ".join(f'"{key}" ({len(document[key]):,})' for key in arrays[:8])
        problem = "several tables" if tables else "arrays of different lengths"
        raise DashlakeError(
            f"{name} holds {problem}: {sizes}", hint=f"pick one with jmespath = '{arrays[0]}'"
        )
    rows = values[0] if values and _all(values, dict) else {}
    if rows and all(map(str.isdigit, rows)) and all(column.keys() == rows.keys() for column in values):
        return [(key, [column[row] for row in rows]) for key, column in document.items()]  # pandas' default
    return from_records([document], name)


def from_records(records: Sequence[dict[str, Json]], name: str) -> Columns:
    keys: dict[str, Json] = {}
    for record in records:
        keys.update(record)
    _check_size(len(records), len(keys), name)
    return [(key, [record.get(key) for record in records]) for key in keys]


def _all(values: Json, kind: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _from_array(items: list[Json], name: str, options: LoadOptions) -> Columns:
    present = [item for item in items if item is not None]
    if present and _all(present, dict):
        return from_records([item or {} for item in items], name)
    if items and _all(items, list):
        has_header = options.header
        if has_header is None:
            has_header = len(items) > 1 and _all(items[0], str) and len(set(items[0])) == len(items[0])
        return _from_rows(items[0], items[1:], name) if has_header else _from_rows([], items, name)
    return [("value", items)]


def _from_rows(header: list[Json], rows: list[list[Json]], name: str) -> Columns:
    width = max(map(len, [header, *rows]))
    _check_size(len(rows), width, name)
    names = [*map(str, header), *[""] * width][:width]
    return [(key, [row[at] if at < len(row) else None for row in rows]) for at, key in enumerate(names)]


def _check_size(rows: int, width: int, name: str) -> None:
    check_width(width, name)
    if rows * width > limits.CELLS:
        raise DashlakeError(f"{name} has {rows * width:,} cells, over the limit of {limits.CELLS:,}")
