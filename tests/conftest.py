import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import posefold
from posefold.synthetic.objects import generated_object

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. A test that asks for it is skipped without it."""
    folder = os.environ.get("POSEFOLD_DATA")
    if not folder:
        pytest.skip("needs real data: set POSEFOLD_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def mesh_library(tmp_path_factory):
    """A library that knows `generated_object(0)` as "thing". All tests share it, so copy it before changing it."""
    library = posefold.Library(tmp_path_factory.mktemp("shared") / "things.lib")
    library.learn(generated_object(0), name="thing")
    return library
