import pytest

from knnx.core import dispatch
from knnx.search.backends import batches, tree_building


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
