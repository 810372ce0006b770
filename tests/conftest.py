import os

import pytest
from hypothesis import HealthCheck, settings

# uv installs no bytecode, so without a cache every child process would compile pandas and SciPy again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every system program is installed, a skip means that something was not tested."""
    report = yield
    if report.skipped and os.environ.get("COSMOPOLIS_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skips are failures here: {report.longrepr}"
    return report
