"""What the hybrid server says when it does not answer: never a stack trace, a path or a value from a row."""

import logging

from starlette.responses import JSONResponse

from dashlake.spark.failures import SparkFailed
from dashlake_core.errors import DashlakeError, Denied, EngineError, ServerUnavailable

log = logging.getLogger("dashlake")

# Kinds of error that come from the query's text and the schema alone, so they can quote no row.
_BEFORE_ANY_ROW = ("Binder", "Parser")


class Rejected(DashlakeError):
    def __init__(self, status: int, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.status = status


class Expired(Rejected):
    """The token names no user any more, but it is no other user's either."""

    def __init__(self) -> None:
        super().__init__(401, "Your sign-in has expired")


def refusal(error: Exception) -> JSONResponse:
    status, message, hint = _explained(error)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
    body: dict[str, object] = {"message": message}
    if hint:
        body["hint"] = hint
    if isinstance(error, Expired):
        body["expired"] = True
    return JSONResponse(body, status, {"Cache-Control": "no-store", **headers.get(status, {})})


def _explained(error: Exception) -> tuple[int, str, str | None]:
    in_log = "the server's log has the cause"
    match error:
        case Rejected():
            return error.status, error.message, error.hint
        case Denied():
            return 403, error.message, error.hint
        case ServerUnavailable():
            return 503, "Spark is not running, and is being started", None
        case SparkFailed():
            log.warning("%s", error.message)
            return 422, f"The query failed on Spark ({error.condition or 'no code'})", in_log
        case EngineError() if error.kind not in _BEFORE_ANY_ROW:
            log.warning("%s", error.message)
            return 422, f"The query failed on the server ({error.kind or 'no code'})", in_log
        case DashlakeError() if "file:" not in error.message:
            return 400, error.message, error.hint
    log.error("A query failed", exc_info=error)
    return 500, "The server could not answer", in_log
