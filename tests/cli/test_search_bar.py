import sys

import numpy as np
import pytest

from knnx.cli import main, search_bar
from knnx.search import StaticIndex, resolve_metric
from knnx.search.backends import batches, long_jobs
from knnx.search.progress import watching


@pytest.mark.parametrize(
    "search",
    [
        lambda index, rows: index.nearest(None, 3),
        lambda index, rows: index.nearest(rows[1:], 3),
        lambda index, rows: index.within(rows, 1.0),
        lambda index, rows: index.pairs_within(1.0),
    ],
    ids=["self-join", "nearest", "within", "pairs"],
)
def test_a_search_reports_shares_that_add_up_to_one(search, monkeypatch):
    monkeypatch.setattr(long_jobs, "MIN_TERMS", 0)
    rows, shares = np.random.default_rng(0).random((3000, 30)), []
    with watching(lambda: shares.append):
        search(StaticIndex(rows, resolve_metric("euclidean")), rows)
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize(
    ("is_terminal", "delay", "is_shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_only_a_terminal_sees_a_bar_and_only_for_a_long_search(
    is_terminal, delay, is_shown, tmp_path, monkeypatch, capsys
):
    rows = np.random.default_rng(0).random((600, 4))
    np.savetxt(tmp_path / "rows.csv", rows, delimiter=",", header="a,b,c,d", comments="")
    monkeypatch.setattr(batches, "MIN_THREADED_NANOSECONDS", 0)
    monkeypatch.setattr(search_bar, "DELAY", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(["neighbors", str(tmp_path / "rows.csv"), "--threads", "2"]) == 0
    assert ("searching:  50%" in capsys.readouterr().err) == is_shown
