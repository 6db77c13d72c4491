"""Arrow rows in the public JSON form. `tests/cases/results.json` holds the browser to the same text."""

import base64
import datetime
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from dashlake_core.protocol import Column, Json, Result

LARGEST_EXACT = 2**53
DAYS_IN_400_YEARS = 146_097
TYPE_TOKEN = re.compile(r""""[^"]*"|'[^']*'|, |.""", re.DOTALL)
MEMBER_NAME = re.compile(r'^(?:(?:"[^"]*")+|\w+) ')
DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def to_result(table: pa.Table, columns: Sequence[Column]) -> Result:
    values = [
        [value for chunk in data.chunks for value in _values(chunk, column["type"])]
        for data, column in zip(table.columns, columns, strict=True)
    ]
    return {"columns": list(columns), "rows": [list(row) for row in zip(*values, strict=True)]}


def _members(sql_type: str) -> list[str]:
    """What a nested type holds: `MAP(DATE, INTEGER[])` gives `DATE` and `INTEGER[]`. Names are left out."""
    if sql_type.endswith("]"):
        return [sql_type[: sql_type.rindex("[")]]
    members, depth = [""], 0
    for token in TYPE_TOKEN.findall(sql_type[sql_type.index("(") + 1 : -1]):
        depth += (token == "(") - (token == ")")
        if token == ", " and not depth:
            members.append("")
        else:
            members[-1] += token
    return [MEMBER_NAME.sub("", member) for member in members]


def _values(array: pa.Array, sql_type: str) -> list[Json]:
    if isinstance(array, pa.ExtensionArray):
        return _values(array.storage, sql_type)
    if pa.types.is_nested(array.type):
        return _nested(array, sql_type)
    encode = _encoder(array.type, sql_type)
    if pa.types.is_temporal(array.type) and not pa.types.is_interval(array.type):
        # As plain numbers: Python's dates have neither nanoseconds nor years past 9999.
        array = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
    values: list[Json] = array.to_pylist()
    return values if encode is None else [None if value is None else encode(value) for value in values]


def _nested(array: pa.Array, sql_type: str) -> list[Json]:
    members = _members(sql_type)
    if pa.types.is_union(array.type):
        choices = [_values(array.field(place), member) for place, member in enumerate(members)]
        return [choices[code][row] for row, code in enumerate(array.type_codes.to_pylist())]
    values: list[Json]
    if pa.types.is_struct(array.type):
        fields = [_values(array.field(place), member) for place, member in enumerate(members)]
        names = [field.name for field in array.type]
        rows = zip(*fields, strict=True)
        values = [dict(zip(names, row, strict=True)) if all(names) else list(row) for row in rows]
    else:
        if pa.types.is_map(array.type):
            pairs = zip(_values(array.keys, members[0]), _values(array.items, members[1]), strict=True)
            items = [list(pair) for pair in pairs]
        else:
            items = _values(array.values, members[0])
        if pa.types.is_fixed_size_list(array.type):
            ends = [(array.offset + row) * array.type.list_size for row in range(len(array) + 1)]
        else:
            ends = array.offsets.to_pylist()
        values = [items[ends[row] : ends[row + 1]] for row in range(len(array))]
    return [
        value if valid else None for value, valid in zip(values, array.is_valid().to_pylist(), strict=True)
    ]


def _encoder(arrow: pa.DataType, sql_type: str) -> Callable[[Any], Json] | None:
    if pa.types.is_integer(arrow):
        return _integer if arrow.bit_width == 64 else None
    if pa.types.is_floating(arrow):
        return _float
    if pa.types.is_decimal(arrow):
        return (lambda value: format(value, "f")) if "HUGEINT" not in sql_type else lambda v: _integer(int(v))
    if pa.types.is_date32(arrow):
        return lambda days: _infinity(days, 2**31) or date_text(days)
    if pa.types.is_timestamp(arrow):
        digits, zone = DIGITS[arrow.unit], "Z" if arrow.tz else ""
        return lambda ticks: _infinity(ticks, 2**63) or timestamp_text(ticks, digits) + zone
    if pa.types.is_time(arrow):
        return lambda ticks: time_text(ticks, DIGITS[arrow.unit])
    if pa.types.is_interval(arrow):
        return lambda value: _interval(value.months, value.days, value.nanoseconds)
    if pa.types.is_binary(arrow) or pa.types.is_large_binary(arrow) or pa.types.is_fixed_size_binary(arrow):
        return {"BIT": _bits, "UHUGEINT": _unsigned, "BIGNUM": _bignum}.get(sql_type, _base64)
    return None


def _integer(value: int) -> int | str:
    return value if abs(value) <= LARGEST_EXACT else str(value)


def _float(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def _infinity(value: int, limit: int) -> str | None:
    return None if abs(value) < limit - 1 else "infinity" if value > 0 else "-infinity"


def date_text(days: int) -> str:
    eras, day = divmod(days, DAYS_IN_400_YEARS)
    date = datetime.date(1970, 1, 1) + datetime.timedelta(day)
    year = date.year + 400 * eras
    return (f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}") + f"-{date.month:02}-{date.day:02}"


def time_text(ticks: int, digits: int) -> str:
    seconds, fraction = divmod(ticks, 10**digits)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{_fraction(fraction, digits)}"


def timestamp_text(ticks: int, digits: int) -> str:
    days, rest = divmod(ticks, 86_400 * 10**digits)
    return f"{date_text(days)}T{time_text(rest, digits)}"


def _fraction(ticks: int, digits: int) -> str:
    return f".{ticks:0{digits}}".rstrip("0") if ticks else ""


def _interval(months: int, days: int, nanoseconds: int) -> str:
    """Each part has its own sign, because a month less a day is not a number of days."""

    def parts(total: int, *amounts: tuple[object, str]) -> str:
        return "".join(f"{'-' if total < 0 else ''}{n}{unit}" for n, unit in amounts if n not in (0, "0"))

    seconds, fraction = divmod(abs(nanoseconds), 10**9)
    date = parts(months, (abs(months) // 12, "Y"), (abs(months) % 12, "M")) + parts(days, (abs(days), "D"))
    rest = f"{seconds % 60}{_fraction(fraction, 9)}"
    time = parts(nanoseconds, (seconds // 3600, "H"), (seconds // 60 % 60, "M"), (rest, "S"))
    return f"P{date}T{time}" if time else f"P{date}" if date else "PT0S"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _bits(data: bytes) -> str:
    return "".join(f"{byte:08b}" for byte in data[1:])[data[0] :]


def _unsigned(data: bytes) -> int | str:
    return _integer(int.from_bytes(data, "little"))


def _bignum(data: bytes) -> int | str:
    """Three bytes of sign and length, then the digits; all inverted when negative."""
    if data[0] & 0x80:
        return _integer(int.from_bytes(data[3:]))
    return _integer(-int.from_bytes(bytes(255 - byte for byte in data[3:])))
