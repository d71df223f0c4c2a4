import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from knnx.core import dispatch
from knnx.search.backends import batches, tree_building

# Seeded and quick by default; KNNX_EXAMPLES=n draws n fresh examples for each property.
EXAMPLES = os.environ.get("KNNX_EXAMPLES")
settings.register_profile(
    "knnx",
    max_examples=int(EXAMPLES or 40),
    derandomize=EXAMPLES is None,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("knnx")

os.environ["MPLBACKEND"] = "agg"  # On a desktop, a plot would open a window and wait.

# Dask's profiler samples every 10 ms, and each spawned worker imports pandas and Dask anew.
os.environ["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
if sys.platform == "linux":
    os.environ["DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD"] = "forkserver"


def pytest_configure(config):
    # Small random tables give this warning by chance. The tests that are about it catch it.
    config.addinivalue_line("filterwarnings", "ignore:.*beyond those of the training rows")


def forget_choice():
    dispatch.chosen_target.cache_clear()
    dispatch.kernels.cache_clear()


@pytest.fixture
def use_target(monkeypatch):
    def use(name):
        monkeypatch.setenv("KNNX_SIMD", name)
        forget_choice()

    yield use
    forget_choice()


@pytest.fixture(params=dispatch.available_targets())
def target(request, use_target, monkeypatch):
    """Each instruction set that runs here, with threads even for the smallest job."""
    use_target(request.param)
    monkeypatch.setattr(tree_building, "MIN_THREADED_CELLS", 0)
    monkeypatch.setattr(tree_building, "ROWS_PER_BIN", 64)
    monkeypatch.setattr(tree_building, "LAST_CACHE_BYTES", 0)
    monkeypatch.setattr(batches, "MIN_THREADED_NANOSECONDS", 0)
    return request.param
