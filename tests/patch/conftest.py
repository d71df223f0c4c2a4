import pytest

import knnx
from knnx.search import StaticIndex


@pytest.fixture
def patch():
    """`knnx.patch_sklearn`, undone after the test."""
    pytest.importorskip("sklearn")
    yield knnx.patch_sklearn
    knnx.unpatch_sklearn()


@pytest.fixture
def searches(monkeypatch):
    """A list that grows by one for each of knnx's searches."""
    made = []

    def counted(search):
        def method(*arguments, **keywords):
            found = search(*arguments, **keywords)
            made.append(search.__name__)
            return found

        return method

    for name in "nearest", "nearest_keys", "within_keys", "count_within":
        monkeypatch.setattr(StaticIndex, name, counted(getattr(StaticIndex, name)))
    return made
