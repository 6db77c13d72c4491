"""Segments: engine tables that hold some columns of some rows of a table, and SQL that reads them."""

import asyncio
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dashlake_core.language.sql import quote
from dashlake_core.scan.loading import held_name
from dashlake_core.scan.relations import union_all
from dashlake_core.scan.table import Slice, Table, rows_in

# Shared by all scanners, because several may use one engine.
_numbers = itertools.count(1)


def table_name() -> str:
    return f"__scan{next(_numbers)}"


@dataclass(eq=False)
class Segment:
    table: Table
    columns: frozenset[str]
    copied: frozenset[str]  # those that come from another segment, not from the files
    slices: Sequence[Slice]
    keep: bool
    name: str = field(default_factory=table_name)
    loading: "asyncio.Task[None] | None" = None  # None once it is loaded
    pins: int = 0  # scans that read it or wait for it
    last_used: int = 0

    def __post_init__(self) -> None:
        self.rows = rows_in(self.slices)
        self.bytes = self.table.memory_bytes(self.slices, self.columns)
        self.stretches: dict[tuple[int, int], list[Stretch]] = {}
        offset = 0
        for piece in self.slices:
            self.stretches.setdefault(piece.group, []).append(Stretch(piece, self, offset))
            offset += piece.rows


class Stretch(NamedTuple):
    piece: Slice
    segment: Segment
    offset: int  # the rowid of the slice's first row


def cover(segments: Sequence[Segment], slices: Iterable[Slice]) -> tuple[list[Stretch], list[Slice]]:
    """Where these segments have the rows, and the rows that none has. Earlier segments are preferred."""
    found, gaps = [], []
    for piece in slices:
        held = [stretch for segment in segments for stretch in segment.stretches.get(piece.group, ())]
        at = piece.start
        while at < piece.end:
            here = next((stretch for stretch in held if stretch.piece.start <= at < stretch.piece.end), None)
            if here:
                part = piece.between(at, here.piece.end)
                found.append(Stretch(part, here.segment, here.offset + at - here.piece.start))
            else:
                part = piece.between(
                    at, min((s.piece.start for s in held if s.piece.start > at), default=piece.end)
                )
                gaps.append(part)
            at = part.end
    return found, gaps


def select(stretches: Sequence[Stretch], columns: Iterable[str], *, as_held: bool = False) -> str:
    """These rows, in this order."""
    names = [(held_name(column), quote(column)) for column in columns]
    listed = ", ".join(held if as_held or held == own else f"{held} AS {own}" for held, own in names)
    selects = []
    for segment, ranges in _runs(stretches):
        rows = " OR ".join(f"rowid BETWEEN {start} AND {end - 1}" for start, end in ranges)
        some = "" if ranges == [(0, segment.rows)] else f" WHERE {rows}"
        selects.append(f"SELECT {listed} FROM {segment.name}{some}")
    return union_all(selects)


def _runs(stretches: Sequence[Stretch]) -> list[tuple[Segment, list[tuple[int, int]]]]:
    """Stretches that one pass over one segment gives in order, as ranges of its rowids."""
    runs: list[tuple[Segment, list[tuple[int, int]]]] = []
    for piece, segment, offset in stretches:
        if not runs or runs[-1][0] is not segment or offset < runs[-1][1][-1][1]:
            runs.append((segment, []))
        ranges = runs[-1][1]
        start = ranges.pop()[0] if ranges and ranges[-1][1] == offset else offset
        ranges.append((start, offset + piece.rows))
    return runs


def packed(table: Table, slices: Iterable[Slice], columns: Sequence[str], size: int) -> Iterator[list[Slice]]:
    """The same rows, in batches that take at most about `size` bytes of memory."""
    batch: list[Slice] = []
    room = size
    for piece in cut(table, slices, columns, size):
        needed = table.memory_bytes([piece], columns)
        if batch and needed > room:
            yield batch
            batch, room = [], size
        batch.append(piece)
        room -= needed
    if batch:
        yield batch


def cut(table: Table, slices: Iterable[Slice], columns: Sequence[str], size: int) -> Iterator[Slice]:
    """The same rows, in slices that take at most about `size` bytes of memory."""
    for piece in slices:
        count = max(1, -(-table.memory_bytes([piece], columns) // size))
        step = -(-piece.rows // count)
        yield from (piece.between(start, start + step) for start in range(piece.start, piece.end, step))
