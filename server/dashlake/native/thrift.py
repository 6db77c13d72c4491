"""Thrift's compact protocol, for the page index: pyarrow writes it but does not show it."""

import struct
from typing import Any

Struct = dict[int, Any]  # by field id, as in parquet.thrift

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)


def read_struct(data: bytes) -> Struct:
    """Raises ValueError for bytes that are not a struct."""
    try:
        return _Reader(data).struct()
    except (IndexError, RecursionError, struct.error) as error:
        raise ValueError("its metadata is cut short") from error


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def struct(self) -> Struct:
        fields: Struct = {}
        field = 0
        while header := self._byte():
            field = field + (header >> 4) if header >> 4 else self._signed()
            kind = header & 15
            fields[field] = kind == TRUE if kind in (TRUE, FALSE) else self._value(kind)
        return fields

    def _value(self, kind: int) -> Any:
        if kind in (I16, I32, I64):
            return self._signed()
        if kind == STRUCT:
            return self.struct()
        if kind in (BINARY, DOUBLE):
            length = 8 if kind == DOUBLE else self._unsigned()
            self._at += length
            data = self._data[self._at - length : self._at]
            return struct.unpack("<d", data)[0] if kind == DOUBLE else data
        if kind in (LIST, SET):
            header = self._byte()
            length = self._unsigned() if header >> 4 == 15 else header >> 4
            return [self._value(header & 15) for _ in range(length)]
        if kind in (TRUE, FALSE):
            return self._byte() == TRUE
        if kind == BYTE:
            return self._byte()
        raise ValueError(f"its metadata has a field of unknown type {kind}")

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _unsigned(self) -> int:
        value = shift = 0
        while (byte := self._byte()) & 128:
            value |= (byte & 127) << shift
            shift += 7
        return value | byte << shift

    def _signed(self) -> int:
        value = self._unsigned()
        return (value >> 1) ^ -(value & 1)
