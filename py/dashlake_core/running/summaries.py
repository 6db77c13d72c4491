"""Summaries of large tables, computed on the client: kept for reuse, fused, streamed, or handed to Spark."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

from dashlake_core.cache.slices import create_table
from dashlake_core.errors import NotPublished, ServerUnavailable
from dashlake_core.planner.pieces import Piece, Split
from dashlake_core.planner.plan import Plan
from dashlake_core.planner.pushdown import Read
from dashlake_core.ports import Clock
from dashlake_core.running.fusion import Fusion
from dashlake_core.running.pieces import adopt, kept_slice, new_slice, scope_of
from dashlake_core.running.prepared import Prepared
from dashlake_core.running.question import Question, Trace
from dashlake_core.running.reads import Reads
from dashlake_core.running.server import Server
from dashlake_core.running.streaming import Relief, stream, streamed_read
from dashlake_core.scan.request import Estimate

LARGE_ROWS = 50_000  # below this a query costs less than keeping its summary does
HANDOVER_GAIN = 2


class StartAgain(Exception):
    """The client gave up a query whose partial results Spark cannot continue."""


class Summaries:
    def __init__(self, reads: Reads, server: Server, clock: Clock) -> None:
        self.reads = reads
        self.server = server
        self.clock = clock
        self._fusion = Fusion()

    async def worth_using(self, question: Question, prepared: Prepared, local: Plan) -> Split | None:
        """The statement cut into summaries, where that beats running it as one query."""
        if len(local.reads) == 1 and _needs_no_scan(local.reads[0]):
            return None
        settings, slices = self.reads.settings, self.reads.slices
        # A chart is asked again and again, so its summary is worth keeping. Any query may use a kept one.
        keeps = not question.ad_hoc and settings.enabled("derive")
        pieces = prepared.coarse.pieces if keeps or slices.has_summaries else ()
        usable = keeps or all(kept_slice(piece, question, slices, settings) for piece in pieces)
        if pieces and usable and self._plannable(prepared.coarse, prepared):
            return prepared.coarse
        if any(map(partial(self._streams, question), await self.reads.estimates(local, question))):
            return (
                prepared.streamed
                if prepared.streamed.pieces and self._plannable(prepared.streamed, prepared)
                else None
            )
        return None

    def _plannable(self, split: Split, prepared: Prepared) -> bool:
        try:
            return all(map(prepared.piece, split.pieces)) and bool(prepared.rest(split))
        except NotPublished:
            return False

    def _streams(self, question: Question, estimate: Estimate) -> bool:
        watched = (
            self._may_hand_over(question)
            and estimate.fetch_bytes > 1_000_000
            and len(estimate.row_groups) > 1
        )
        return watched or (not estimate.fits and self.reads.settings.enabled("stream"))

    def _may_hand_over(self, question: Question) -> bool:
        on_spark = any(each.kind == "spark" for each in question.bound.relations.values())
        return (
            bool(self.server.ports.remote)
            and on_spark
            and question.on == "auto"
            and self.reads.settings.enabled("handover")
        )

    @contextlib.asynccontextmanager
    async def fused(
        self, piece: Piece, question: Question, prepared: Prepared, trace: Trace
    ) -> AsyncIterator[None]:
        """In this context a summary that covers the piece is kept, if others want the same rows now."""
        settings, slices = self.reads.settings, self.reads.slices
        wider = None
        if piece.summary and not kept_slice(piece, question, slices, settings):
            if on := settings.enabled("fusion") and settings.enabled("derive"):
                wider = await self._fusion.widest(
                    piece.summary, question.arguments.literals, scope_of(piece, question)
                )
            wider = (
                wider
                if wider
                and self._plannable(Split(prepared.coarse.rest, (wider, *prepared.coarse.pieces)), prepared)
                else None
            )
            trace.note(
                "fusion",
                bool(wider),
                "shares one scan with other charts"
                if wider
                else "no other query wants these rows"
                if on
                else "switched off",
            )
        if wider is None:
            yield
            return
        async with slices.read(
            new_slice(wider, question, trace, settings, partial(self.compute, question, prepared))
        ) as kept:
            adopt(trace, kept.trace)
            yield

    async def compute(
        self, question: Question, prepared: Prepared, piece: Piece, table: str, trace: Trace
    ) -> int:
        assert piece.summary is not None
        plan = prepared.piece(piece)
        trace.source = plan.source
        read = streamed_read(plan, piece.summary, self.reads, question)
        estimate = await self.reads.scanner.estimate(self.reads.request(read, question)) if read else None
        start, waited = (
            self.clock.elapsed(),
            (await self.server.ports.files.traffic())["milliseconds"] if self.server.ports.remote else 0,
        )
        if read and estimate and self._streams(question, estimate):
            trace.add(*estimate.rewrites)
            continues = plan.source == "rows" and len(plan.reads) == 1 and not question.ad_hoc
            relief = (
                self._relief(question, piece, estimate, continues, trace)
                if self._may_hand_over(question)
                else None
            )
            rows = await stream(piece.summary, plan, read, table, self.reads, question, trace, relief)
        else:
            async with self.reads.open(plan, question, trace) as sql:
                rows = await create_table(self.reads.engine, table, sql)
        if self.server.ports.remote and estimate and estimate.fetch_bytes and trace.placement == "client":
            waited = (await self.server.ports.files.traffic())["milliseconds"] - waited
            self.server.speeds.observe(
                estimate.rows,
                max((self.clock.elapsed() - start) * 1000 - waited, (self.clock.elapsed() - start) * 250),
            )
        return rows

    def _relief(
        self, question: Question, piece: Piece, estimate: Estimate, continues: bool, trace: Trace
    ) -> Relief:
        start = self.clock.elapsed()
        trace.note("handover", False, "the browser kept ahead of Spark")

        async def relieve(done: float, groups: set[tuple[int, int]], table: str) -> bool:
            ahead = (self.clock.elapsed() - start) * 1000 * (1 - done) / max(done, 1e-6)
            try:
                server = await self.server.speeds.server()
                spark = server.cost(int(estimate.rows * (1 - done if continues else 1)))
                crowded = (
                    await self.reads.engine.memory_bytes()
                    > 4 * self.reads.settings.memory_budget + 256_000_000
                )
                if (ahead < HANDOVER_GAIN * spark and not crowded) or (question.ad_hoc and not server.adhoc):
                    return False
                why = (
                    "memory was running out"
                    if crowded
                    else f"{ahead:,.0f} ms were left in the browser, against {spark:,.0f} ms on the server"
                )
                if not continues:
                    raise StartAgain(f"At {done:.0%}, {why}")
                await self.server.fetch(
                    piece, table, question, [each for each in estimate.row_groups if each not in groups]
                )
            except ServerUnavailable:
                return False
            trace.placement, trace.reason = "split", f"the server took over at {done:.0%}: {why}"
            trace.note("handover", True, f"kept the partial results of {len(groups)} row groups")
            return True

        return relieve


def _needs_no_scan(read: Read) -> bool:
    """Statistics or a domain table may answer it."""
    if read.need == "distinct":
        return len(read.columns) == 1
    return read.need == "extremes" or (read.need == "count" and not read.predicate)
