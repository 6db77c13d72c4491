import gc
import os
from pathlib import Path

from hypothesis import HealthCheck, settings

from tests.support.quick_jvm import SUBMIT_OPTIONS

# Storage clients must never look for credentials beyond this machine.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.setdefault("SPARK_SUBMIT_OPTS", SUBMIT_OPTIONS)
# Planning makes millions of tree nodes, and a long run has many objects for each collection to visit.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

FIXTURES = Path(__file__).parent / "support" / "fixtures"
pytest_plugins = [f"tests.support.fixtures.{path.stem}" for path in sorted(FIXTURES.glob("*.py"))]


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests themselves are never garbage
