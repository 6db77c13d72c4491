"""Serves a built site as a good static host would: with ranges, content types and cache headers."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from dashlake.api.static_server import running, serve

__all__ = ["SiteFiles", "running", "serve", "site_app"]

HASHED_FOLDERS = ("app", "data", "runtime")
LOOPBACK_ORIGINS = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"

# The system's own table may lack these, or name the file inside a `.gz`.
CONTENT_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".wasm": "application/wasm",
    ".gz": "application/gzip",
    ".parquet": "application/vnd.apache.parquet",
    ".dashql": "text/plain; charset=utf-8",
}


class SiteFiles(StaticFiles):
    """A site's folder, without its hidden files."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__(directory=folder, html=True, check_dir=False)

    async def get_response(self, path: str, scope: Scope) -> Response:
        parts = PurePath(path).parts
        if any(part.startswith(".") for part in parts):
            raise HTTPException(404)
        response = await super().get_response(path, scope)
        hashed = len(parts) > 1 and parts[0] in HASHED_FOLDERS
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable" if hashed else "no-cache"
        response.headers["X-Content-Type-Options"] = "nosniff"
        if content_type := CONTENT_TYPES.get(os.path.splitext(path)[1]):
            response.headers["Content-Type"] = content_type
        return response


def site_app(
    folder: str | Path, *, origins: Sequence[str] = (), routes: Sequence[BaseRoute] = ()
) -> Starlette:
    """Pages on this machine may embed the site, and so may `origins`. `routes` go before the files."""
    cors = Middleware(
        CORSMiddleware,
        allow_origins=list(origins),
        allow_origin_regex=LOOPBACK_ORIGINS,
        allow_methods=["GET", "HEAD"],
        allow_headers=["*"],
        expose_headers=["Accept-Ranges", "Content-Range", "Content-Length", "ETag"],
    )
    return Starlette(routes=[*routes, Mount("/", SiteFiles(folder))], middleware=[cors])
