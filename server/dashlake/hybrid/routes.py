"""The hybrid server's HTTP interface: `api/health`, `api/query` and `api/openapi.json`."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Coroutine, Iterator

import pyarrow as pa
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from dashlake.hybrid.adhoc import checked_sql
from dashlake.hybrid.auth import Authenticator, Viewer
from dashlake.hybrid.backend import Backend, Loaded
from dashlake.hybrid.openapi import ARROW, DESCRIPTION, USER_HEADER
from dashlake.hybrid.options import ServerOptions
from dashlake.hybrid.refusals import Expired, Rejected, refusal
from dashlake.hybrid.requests import read_query
from dashlake.hybrid.scheduling import FairQueue, RateLimit
from dashlake.spark.failures import SparkLost
from dashlake_core import limits
from dashlake_core.ports import ServerRequest
from dashlake_core.protocol import Json

_BATCH_ROWS = 65_536
_CHUNK_BYTES = 256 * limits.KIB


class Routes:
    def __init__(self, backend: Backend, authenticator: Authenticator, options: ServerOptions) -> None:
        self._backend, self._authenticator, self._options = backend, authenticator, options
        self._rate = RateLimit(options.requests_a_second)
        self._queue = FairQueue(options.concurrency)

    def table(self) -> list[Route]:
        return [
            Route("/health", _guarded(self._health)),
            Route("/query", _guarded(self._query), methods=["POST"]),
            Route("/openapi.json", lambda request: JSONResponse(DESCRIPTION)),
        ]

    async def _health(self, request: Request) -> Response:
        """Needs no token, so that a load balancer can ask."""
        loaded, user = self._backend.loaded, ""
        try:
            user = request.state.user = (await self._authenticator.viewer(request)).key
        except Expired:
            request.state.user = None  # "" would tell the page that its user has signed out
        except Rejected:
            pass
        body = {
            "status": "ok",
            "version": loaded.served.manifest["version"],
            "adhoc": self._options.allow_adhoc,
        }
        return JSONResponse(body | {"user": user, "stale": loaded.stale, "spark": loaded.speed})

    async def _query(self, request: Request) -> Response:
        viewer = await self._authenticator.viewer(request)
        request.state.user = viewer.key
        self._rate.admit(viewer.account)
        try:
            async with asyncio.timeout(self._options.seconds):
                query = await read_query(request)
                answer = await _while_connected(request, self._answer(query, viewer))
        except TimeoutError:
            raise Rejected(
                408, f"The query was stopped at the server's limit of {self._options.seconds:g} s"
            ) from None
        if len(answer) <= _CHUNK_BYTES:
            return Response(answer, media_type=ARROW)
        return StreamingResponse(_chunks(answer), media_type=ARROW)

    async def _answer(self, query: ServerRequest, viewer: Viewer) -> bytes:
        loaded = self._backend.loaded
        served = loaded.served
        if query["version"] != served.manifest["version"]:
            raise Rejected(
                409, "The server has another version of the data than this page", "reload the page"
            )
        if "sql" in query:
            if not self._options.allow_adhoc:
                raise Rejected(
                    403, "The server answers only the script's own statements", "see --allow-adhoc"
                )
            query["sql"] = await asyncio.to_thread(checked_sql, query["sql"], served.tables, served.macros)
        # The answer can depend on no other claim, so viewers who agree on these share it.
        claims = {name: value for name, value in viewer.claims.items() if name in served.claims}
        key = hashlib.sha256(json.dumps([query, claims], sort_keys=True).encode()).hexdigest()
        return await loaded.answers.get(key, lambda: self._compute(loaded, query, claims, viewer.account))

    async def _compute(
        self, loaded: Loaded, query: ServerRequest, claims: dict[str, Json], account: str
    ) -> bytes:
        async with self._queue.turn(account):
            try:
                result = await loaded.responder.answer(query, claims)
            except SparkLost:
                self._backend.restart(loaded)
                raise
            except Exception:
                if self._backend.loaded is not loaded:  # it was closed under the query
                    raise Rejected(503, "The server has just loaded a new version of the site") from None
                raise
        rows = loaded.engine.arrow(result)
        loaded.engine.release(result["id"])
        if rows.num_rows > self._options.result_rows or rows.nbytes > limits.SERVER_RESULT_BYTES:
            most = f"{self._options.result_rows:,} rows or {limits.size_text(limits.SERVER_RESULT_BYTES)}"
            raise Rejected(
                422, f"The result is over the server's limit of {most}", "filter or aggregate more"
            )
        return _stream(rows)


def _guarded(endpoint: Callable[[Request], Awaitable[Response]]) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        request.state.user = ""
        try:
            response = await endpoint(request)
        except ClientDisconnect:
            return Response(status_code=499)
        except Exception as error:
            response = refusal(error)
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        if request.state.user is not None:
            response.headers[USER_HEADER] = request.state.user
        return response

    return respond


async def _while_connected(request: Request, work: Coroutine[None, None, bytes]) -> bytes:
    """Runs the work, and cancels it if the viewer disconnects. The request's body must have been read."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def _stream(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows, _BATCH_ROWS)
    return bytes(sink.getvalue())


def _chunks(answer: bytes) -> Iterator[bytes]:
    return (answer[start : start + _CHUNK_BYTES] for start in range(0, len(answer), _CHUNK_BYTES))
