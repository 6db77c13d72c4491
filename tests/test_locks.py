import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "name", ["requirements.lock", "package-lock.json", "tests/benchmarks/package-lock.json"]
)
def test_lock_files_name_no_registry(name):
    assert not re.search(r'"resolved"|index-url|find-links| @ \w+://', (ROOT / name).read_text())


def test_the_lock_has_each_requirement_in_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    locked = dict(re.findall(r"^([\w-]+)==([^\s;]+)", (ROOT / "requirements.lock").read_text(), re.MULTILINE))
    for needed in map(Requirement, project["project"]["dependencies"] + project["dependency-groups"]["dev"]):
        assert needed.specifier.contains(locked[canonicalize_name(needed.name)]), "run `make lock`"
