"""Ports that show a session the staged site, and nothing else."""

from collections.abc import Sequence
from urllib.parse import unquote

from dashlake.native.engine import NativeEngine
from dashlake.native.files import NativeFiles
from dashlake.site.stage import Stage
from dashlake_core.errors import DashlakeError, ServerUnavailable
from dashlake_core.ports import Footer, PageStatistics, Piece, ServerRequest, Source
from dashlake_core.protocol import Column, Json

BASE_URL = "file:///site/"
VIEW_TIME = "is only reached at view time"


class StagedFiles(NativeFiles):
    def __init__(self, engine: NativeEngine, stage: Stage) -> None:
        super().__init__(engine)
        self._stage = stage
        self._urls: dict[str, str] = {}  # a signed URL differs each time, and readers cache by URL

    async def read(self, source: Source, start: int = 0, end: int | None = None) -> bytes:
        return await super().read(self._located(source), start, end)

    async def footer(self, source: Source) -> Footer:
        return await super().footer(self._located(source))

    async def page_index(self, source: Source, row_group: int, column: str) -> list[PageStatistics]:
        return await super().page_index(self._located(source), row_group, column)

    async def insert(self, table: str, pieces: Sequence[Piece], columns: Sequence[Column]) -> int:
        return await super().insert(table, self._staged(pieces), columns)

    async def fold(self, table: str, pieces: Sequence[Piece], columns: Sequence[Column], query: str) -> None:
        await super().fold(table, self._staged(pieces), columns, query)

    def _staged(self, pieces: Sequence[Piece]) -> list[Piece]:
        return [{**piece, "source": self._located(piece["source"])} for piece in pieces]

    def _located(self, source: Source) -> Source:
        path = unquote(source["url"].removeprefix(BASE_URL))
        if not source["url"].startswith(BASE_URL) or not (
            path in self._stage.new or path in self._stage.kept
        ):
            raise DashlakeError(f"This URL {VIEW_TIME}")
        if path not in self._urls:
            self._urls[path] = self._stage.store.url(self._stage.place_of(path))
        return {**source, "url": self._urls[path]}


class NoServer:
    """What a server answers is private, so it never enters a first paint."""

    async def health(self) -> dict[str, Json]:
        raise ServerUnavailable(f"The server {VIEW_TIME}")

    async def fetch(self, request: ServerRequest, table: str, columns: Sequence[Column]) -> int:
        raise ServerUnavailable(f"The server {VIEW_TIME}")
