import os
from pathlib import Path

from hypothesis import HealthCheck, settings

# Storage clients must never look for credentials beyond this machine.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

FIXTURES = Path(__file__).parent / "support" / "fixtures"
pytest_plugins = [f"tests.support.fixtures.{path.stem}" for path in sorted(FIXTURES.glob("*.py"))]
