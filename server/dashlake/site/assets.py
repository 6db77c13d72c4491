"""The pages, code and engines that this package ships for every site."""

import json
from dataclasses import dataclass
from pathlib import Path

from dashlake_core.errors import DashlakeError

FOLDER = Path(__file__).parent.parent / "assets"


@dataclass(frozen=True)
class Assets:
    folder: Path
    root: tuple[str, ...]  # pages and loaders, with fixed names
    roles: dict[str, str]  # the manifest's `assets`
    files: tuple[str, ...]  # every file with a hashed name


def load_assets() -> Assets:
    try:
        listing = json.loads((FOLDER / "assets.json").read_bytes())
    except FileNotFoundError:
        raise DashlakeError(
            "This copy of dashlake has no web assets", hint="In a clone, run `make setup` to build them."
        ) from None
    return Assets(FOLDER, tuple(listing["root"]), listing["assets"], tuple(listing["files"]))
