"""`dashlake demo`."""

import sys
import tempfile
from pathlib import Path

from dashlake.demo.data import write_project
from dashlake.pipeline.build import build
from dashlake.pipeline.report import Report

FOLDER = Path(".dashlake", "demo")


def build_demo(out: Path | None) -> Report:
    """Without `out`, the script and its data stay beside the site, to be read and copied."""
    if out is not None:
        with tempfile.TemporaryDirectory(prefix="dashlake-demo-") as scratch:
            return build(write_project(Path(scratch)), out)
    script = write_project(FOLDER)
    print(f"The demo's script is {script}", file=sys.stderr)
    return build(script, FOLDER / "site")
