"""One DashQL script becomes a fast dashboard that needs no server, built on Spark."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dashlake.notebook import show
    from dashlake.pipeline.build import build
    from dashlake.querying import explain, query
    from dashlake_core.errors import DashlakeError

__all__ = ["DashlakeError", "build", "explain", "query", "show"]

# Imported on first use, so that the command line starts quickly.
_MODULES = {
    "DashlakeError": "dashlake_core.errors",
    "build": "dashlake.pipeline.build",
    "explain": "dashlake.querying",
    "query": "dashlake.querying",
    "show": "dashlake.notebook",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("dashlake")
    if name not in _MODULES:
        raise AttributeError(f"module 'dashlake' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
