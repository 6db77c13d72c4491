"""Runs the pages' modules that need no browser under Node's test runner."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ESBUILD = HERE.parents[1] / "node_modules" / ".bin" / "esbuild"


@pytest.mark.parametrize("source", sorted(HERE.glob("*.test.ts")), ids=lambda path: path.name)
def test_module(source, tmp_path):
    bundle = tmp_path / "bundle.mjs"
    subprocess.run(
        [ESBUILD, source, "--bundle", "--platform=node", "--format=esm", f"--outfile={bundle}"], check=True
    )
    subprocess.run(["node", "--test", bundle], check=True, timeout=60)
