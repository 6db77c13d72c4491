"""The segments in the engine: who reads them, which are kept, and which go when memory runs short."""

import asyncio
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dashlake_core.ports import Ports
from dashlake_core.scan.loading import drop, load
from dashlake_core.scan.segments import Segment, cover, packed, select
from dashlake_core.scan.table import Slice, Table, merged
from dashlake_core.scan.tasks import stop

PARALLEL_LOADS = 3
LARGEST_BATCH_BYTES = 32_000_000


@dataclass(frozen=True)
class Budget:
    total: int

    @property
    def kept(self) -> int:
        """The rest is for batches under way and for the queries themselves."""
        return self.total * 3 // 4

    @property
    def batch(self) -> int:
        return max(1, min(self.total // 16, LARGEST_BATCH_BYTES))


@dataclass(frozen=True)
class Lease:
    """Segments that stay until `Store.release`. Some may still be loading."""

    segments: Sequence[Segment]
    fetched: Sequence[tuple[Sequence[Slice], frozenset[str]]] = ()  # the rest was there already

    async def loaded(self) -> None:
        tasks = [segment.loading for segment in self.segments if segment.loading]
        if tasks:  # `wait`, unlike `gather`, leaves them running for others when this caller is cancelled
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
            for task in done:
                task.result()

    def select(self, slices: Iterable[Slice], columns: Sequence[str]) -> str:
        return select(cover(self.segments, slices)[0], columns)


class Store:
    def __init__(self, ports: Ports, budget: Budget) -> None:
        self.budget = budget
        self._ports = ports
        self._usable: list[Segment] = []  # the newest first
        self._withdrawn: list[Segment] = []  # still read by someone, but offered to no one else
        self._dropping: set[asyncio.Task[None]] = set()
        self._clock = itertools.count(1)

    @property
    def bytes(self) -> int:
        return sum(segment.bytes for segment in (*self._usable, *self._withdrawn))

    def has_room(self, table: Table, slices: Sequence[Slice], columns: Sequence[str]) -> bool:
        """Whether these rows fit, both alone and beside what other scans are reading."""
        in_use = sum(segment.bytes for segment in (*self._usable, *self._withdrawn) if segment.pins)
        needed = table.memory_bytes(self.missing(table, slices, columns), columns)
        alone = table.memory_bytes(slices, columns) <= self.budget.kept
        return alone and (not needed or in_use + needed <= self.budget.total)

    def missing(self, table: Table, slices: Iterable[Slice], columns: Sequence[str]) -> list[Slice]:
        return cover(self._having(table, columns), slices)[1]

    def has_all(self, table: Table, columns: Sequence[str]) -> bool:
        kept = [segment for segment in self._having(table, columns) if segment.keep]
        if sum(segment.rows for segment in kept) < table.rows:
            return False
        return not cover(kept, table.in_row_groups(table.slices()))[1]

    def lease(self, table: Table, slices: Sequence[Slice], columns: Sequence[str], keep: bool) -> Lease:
        """Pin what is there or on its way, and start loading the rest. No other scan runs in between."""
        wanted = merged(piece._replace(certain=False) for piece in slices) if columns else []
        found, gaps = cover(self._having(table, columns), wanted)
        segments = list(dict.fromkeys(stretch.segment for stretch in found))
        started = self._start(table, gaps, columns, keep) if gaps else []
        segments += started
        for segment in segments:
            segment.pins += 1
            segment.keep |= keep
            segment.last_used = next(self._clock)
        self._sweep()
        return Lease(segments, [(segment.slices, segment.columns - segment.copied) for segment in started])

    async def release(self, *leases: Lease) -> None:
        for segment in (segment for lease in leases for segment in lease.segments):
            segment.pins -= 1
        await self.tidy()

    def withdraw(self, table: Table) -> None:
        table.removed = True  # for the scans of it that are still under way
        for segment in [segment for segment in self._usable if segment.table is table]:
            self._withdraw(segment)

    def forget(self) -> None:
        """The engine has lost its tables."""
        self._withdrawn = [s for s in (*self._usable, *self._withdrawn) if s.pins or s.loading]
        self._usable = []

    async def tidy(self) -> None:
        """Returns once all that is no longer needed has left the engine."""
        self._sweep()
        while unfinished := [task for task in self._dropping if not task.done()]:
            await asyncio.wait(unfinished)

    def _having(self, table: Table, columns: Sequence[str]) -> list[Segment]:
        return [s for s in self._usable if s.table is table and s.columns.issuperset(columns)]

    def _start(self, table: Table, gaps: list[Slice], columns: Sequence[str], keep: bool) -> list[Segment]:
        """New segments for the gaps. Columns that another segment has of those rows are copied from it."""
        related = [s for s in self._usable if s.table is table and s.columns.intersection(columns)]
        related.sort(key=lambda segment: -len(segment.columns.intersection(columns)))
        partly, unknown = cover(related, gaps)
        by_base: dict[Segment | None, list[Slice]] = {None: unknown}
        for stretch in partly:
            by_base.setdefault(stretch.segment, []).append(stretch.piece)
        turns = asyncio.Semaphore(PARALLEL_LOADS)
        started = []
        for base, slices in by_base.items():
            held = frozenset(columns)
            if (
                base
                and base.keep
                and keep
                and table.memory_bytes(gaps, held | base.columns) < self.budget.kept / 2
            ):
                held |= base.columns  # so that it takes the place of the base
            for batch in packed(table, slices, columns, self.budget.batch):
                started.append(
                    self._begin(
                        Segment(table, held, held & base.columns if base else frozenset(), batch, keep),
                        base,
                        turns,
                    )
                )
        return started

    def _begin(self, segment: Segment, base: Segment | None, turns: asyncio.Semaphore) -> Segment:
        def finished(task: "asyncio.Task[None]") -> None:
            if base:
                base.pins -= 1
            if task.cancelled() or task.exception():
                self._withdraw(segment)
                return
            segment.loading = None
            if base and segment.keep:
                wider = [s for s in self._having(base.table, tuple(base.columns)) if s.keep and not s.loading]
                if not cover([s for s in wider if s is not base], base.slices)[1]:
                    self._withdraw(base)

        if base:
            base.pins += 1
        segment.loading = asyncio.ensure_future(self._load(segment, base, turns))
        segment.loading.add_done_callback(finished)
        self._usable.insert(0, segment)
        return segment

    async def _load(self, segment: Segment, base: Segment | None, turns: asyncio.Semaphore) -> None:
        table = segment.table
        copied = table.in_order(segment.copied)
        beside = None
        if base:
            await Lease([base]).loaded()
            beside = select(cover([base], segment.slices)[0], copied, as_held=True)
        async with turns:
            if self._dropping:  # make room first
                await asyncio.wait(self._dropping)
            fetched = table.in_order(segment.columns - segment.copied)
            await load(self._ports, segment.name, table, segment.slices, fetched, beside)

    def _withdraw(self, segment: Segment) -> None:
        if segment in self._usable:
            self._usable.remove(segment)
            self._withdrawn.append(segment)

    def _sweep(self) -> None:
        """Drop what no one reads or keeps, then the least recently used until the rest fits."""
        for segment in [s for s in self._usable if not s.pins and not _worth_keeping(s)]:
            self._withdraw(segment)
        excess = sum(segment.bytes for segment in self._usable) - self.budget.kept
        idle = [segment for segment in self._usable if not segment.pins] if excess > 0 else []
        for segment in sorted(idle, key=lambda s: (s.table.materialize == "always", s.last_used)):
            if excess > 0:
                excess -= segment.bytes
                self._withdraw(segment)
        unused = [segment for segment in self._withdrawn if not segment.pins]
        if not unused:
            return
        self._withdrawn = [segment for segment in self._withdrawn if segment.pins]
        task = asyncio.ensure_future(self._drop(unused))
        self._dropping.add(task)
        task.add_done_callback(self._dropping.discard)

    async def _drop(self, segments: Sequence[Segment]) -> None:
        stopping = [segment.loading for segment in segments if segment.loading]
        await stop(stopping)
        await drop(self._ports, [segment.name for segment in segments])
        if stopping:
            self._sweep()  # they may have been the last to need their bases


def _worth_keeping(segment: Segment) -> bool:
    # A small rollup goes on loading for the next input value, or a moving brush would start it over for ever.
    ready = segment.loading is None or segment.table.is_small_summary
    return segment.keep and ready and not segment.table.removed
