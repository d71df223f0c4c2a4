"""After any history, a search gives the bits of a fresh fit on the rows that remain."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import oracle
from knnx import Index, load_index
from knnx.search import StaticIndex, resolve_metric

COVARIANCE = np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 1]])
# (metric, its options, columns)
CASES = [
    ("euclidean", {}, 2),
    ("euclidean", {}, 40),
    ("manhattan", {"w": [1, 0, 2.5]}, 3),
    ("chebyshev", {}, 5),
    ("minkowski", {"p": 3}, 3),
    ("cosine", {}, 2),
    ("cosine", {}, 40),
    ("correlation", {}, 4),
    ("inner_product", {}, 3),
    ("inner_product", {}, 20),
    ("haversine", {}, 2),
    ("seuclidean", {"V": [1, 2, 3]}, 3),
    ("mahalanobis", {"VI": COVARIANCE}, 3),
    ("canberra", {}, 3),
    ("nan_euclidean", {"missing_values": 2}, 3),
    ("hamming", {}, 6),
    ("jaccard", {}, 70),
]
SAME_BITS_AS_ORACLE = "euclidean", "manhattan", "chebyshev", "inner_product", "hamming", "jaccard"

seeds = st.integers(0, 2**16).map(np.random.default_rng)
dtypes = st.sampled_from([np.float64, np.float64, np.float32, np.int8, bool])
shares = st.sampled_from([0.02, 0.3, 0.6, 0.95, 1.0])


class History(RuleBasedStateMachine):
    def __init__(self, metric, options, n_columns):
        super().__init__()
        self.metric, self.options, self.n_columns = metric, options, n_columns
        self.index = Index(metric, metric_params=options)
        self.rows, self.ids, self.next_id = np.empty((0, n_columns)), np.empty(0, np.int64), 0

    def draw(self, rng, n_rows, dtype=np.float64):
        """Cells on a small grid, for ties and zero rows. Half of the float tables leave it."""
        cells = rng.integers(-1, 3, (n_rows, self.n_columns)) * 1.0
        if rng.random() < 0.5:
            cells *= rng.random(cells.shape)
        return cells.astype(dtype)

    @rule(
        rng=seeds,
        sizes=st.lists(st.sampled_from([1, 1, 2, 31, 65, 300]), min_size=1, max_size=4),
        dtype=dtypes,
        own_ids=st.booleans(),
    )
    def add(self, rng, sizes, dtype, own_ids):
        for n_rows in sizes:
            rows = self.draw(rng, n_rows, dtype)
            if own_ids:  # Some of them were removed before.
                free = np.setdiff1d(np.arange(self.next_id + n_rows + 5), self.ids)
                ids = rng.permutation(free)[:n_rows]
            else:
                ids = self.next_id + np.arange(n_rows)
            np.testing.assert_array_equal(self.index.add(rows, ids if own_ids else None), ids)
            self.rows, self.ids = np.vstack([self.rows, rows]), np.append(self.ids, ids)
            self.next_id = max(self.next_id, ids.max() + 1)
            rows[:] = 1  # The index has its own copy.

    @rule(rng=seeds, share=shares, order=st.sampled_from(["oldest", "newest", "any"]))
    def remove(self, rng, share, order):
        ranks = np.linspace(0, 1, len(self.ids), endpoint=False)
        gone = {"oldest": ranks, "newest": ranks[::-1], "any": rng.permutation(ranks)}[
            order
        ] < share
        self.index.remove(self.ids[gone])
        self.rows, self.ids = self.rows[~gone], self.ids[~gone]

    @precondition(lambda self: len(self.ids))
    @rule(rng=seeds, n_rows=st.sampled_from([2, 300]))
    def fail_to_change(self, rng, n_rows):
        rows = self.draw(rng, n_rows)
        with pytest.raises(ValueError, match="is in the index"):
            self.index.add(rows[:2], [self.next_id, rng.choice(self.ids)])
        with pytest.raises(ValueError, match="No row has"):
            self.index.remove([*self.ids[:3], self.next_id])
        rows[-1, 0] = np.inf
        with pytest.raises(ValueError, match=f"infinity at row {n_rows - 1}, column 0"):
            self.index.add(rows)

    @rule(by_pickle=st.booleans())
    def save_and_load(self, by_pickle):
        if by_pickle:
            self.index = pickle.loads(pickle.dumps(self.index))
            return
        with TemporaryDirectory() as folder:
            self.index.save(Path(folder, "rows.knnx"))
            self.index = load_index(Path(folder, "rows.knnx"))

    @rule(rng=seeds, k=st.sampled_from([1, 4, 30]), share=shares, n=st.sampled_from([1, 150]))
    def search_some_rows(self, rng, k, share, n):
        chosen = rng.random(len(self.ids)) < share
        allowed = rng.permutation(np.append(self.ids[chosen], self.next_id))
        self.check(self.draw(rng, n), k, chosen, allowed)

    @rule(rng=seeds, k=st.sampled_from([2, 30]))
    def search_until_segments_merge(self, rng, k):
        self.index.search(self.draw(rng, 600), 1)
        self.check(self.draw(rng, 3), k, slice(None), None)

    @invariant()
    def holds_the_rows_that_remain(self):
        assert len(self.index) == len(self.ids)
        np.testing.assert_array_equal(self.index.ids, self.ids)
        queries = np.vstack([self.rows[-2:], np.zeros(self.n_columns)])
        self.check(queries, 5, slice(None), None)

    def check(self, queries, k, chosen, allowed):
        rows, ids = self.rows[chosen], np.append(self.ids[chosen], -1)
        distances, found = self.index.search(queries, k, allowed=allowed)
        assert distances.shape == found.shape == (len(queries), k)
        if not len(rows):
            assert (found == -1).all() and (distances == np.inf).all()
            assert not any(map(len, self.index.within(queries, 9, allowed=allowed)[1]))
            return
        metric = resolve_metric(self.metric, params=self.options)
        # A fresh Mahalanobis fit on a few close rows would move their origin.
        fresh = StaticIndex(rows, metric.fit(np.zeros((1, self.n_columns))))
        wanted_distances, numbers = fresh.nearest(queries, k)
        np.testing.assert_equal((distances, found), (wanted_distances, ids[numbers]))
        if self.metric in SAME_BITS_AS_ORACLE:
            plain, numbers = oracle.nearest(queries[:3], rows, k, self.metric, **self.options)
            filled = np.s_[:3, : len(rows)]
            np.testing.assert_equal((distances[filled], found[filled]), (plain, ids[numbers]))
        radii = np.nan_to_num(distances[:3, min(k, len(rows)) - 1])
        near = fresh.within(queries[:3], radii)
        distances, found = self.index.within(queries[:3], radii, allowed=allowed)
        np.testing.assert_array_equal(list(map(len, found)), np.diff(near.offsets))
        np.testing.assert_array_equal(np.concatenate(found), ids[near.indices])
        np.testing.assert_array_equal(np.concatenate(distances), near.distances)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_any_history(case):
    budget = settings(max_examples=-(-settings().max_examples // 8), stateful_step_count=15)
    run_state_machine_as_test(lambda: History(*case), settings=budget)
