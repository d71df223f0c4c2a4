"""After any history, a search gives the bits of a fresh fit on the rows that remain."""

import pickle
from itertools import count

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
from knnx.search import StaticIndex, pairwise, resolve_metric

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
FILE_NUMBERS = count()  # Windows cannot replace a file that is mapped.

seeds = st.integers(0, 2**16).map(np.random.default_rng)
dtypes = st.sampled_from([np.float64, np.float64, np.float32, np.int8, bool])
shares = st.sampled_from([0.02, 0.3, 0.6, 0.95, 1.0])


class History(RuleBasedStateMachine):
    def __init__(self, folder, metric, options, n_columns):
        super().__init__()
        self.folder = folder
        self.metric, self.options, self.n_columns = metric, options, n_columns
        self.index = Index(metric, metric_params=options)
        self.rows, self.ids, self.next_id = np.empty((0, n_columns)), np.empty(0, np.int64), 0

    def draw(self, rng, n_rows, dtype=np.float64):
        """Cells on a small grid, for ties and zero rows. Half of the float tables leave it."""
        cells = rng.integers(-1, 3, (n_rows, self.n_columns)) * 1.0
        if self.metric == "haversine":
            cells[:, 0] = cells[:, 0].clip(max=1)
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
        with pytest.raises(ValueError, match="twice"):
            self.index.add(rows[:2], self.ids[[0, 0]], replace=True)
        rows[-1, 0] = np.inf
        with pytest.raises(ValueError, match="infinity at row 0"):
            self.index.add(rows[-1:], self.ids[0], replace=True)
        with pytest.raises(ValueError, match=f"infinity at row {n_rows - 1}, column 0"):
            self.index.add(rows)

    @rule(rng=seeds, share=shares, n_new=st.sampled_from([0, 3]), dtype=dtypes)
    def replace(self, rng, share, n_new, dtype):
        gone = rng.random(len(self.ids)) < share
        ids = rng.permutation(np.append(self.ids[gone], self.next_id + np.arange(n_new)))
        rows = self.draw(rng, len(ids), dtype)
        self.index.add(rows, ids, replace=True)
        self.rows, self.ids = np.vstack([self.rows[~gone], rows]), np.append(self.ids[~gone], ids)
        self.next_id += n_new

    @precondition(lambda self: len(self.ids))
    @rule(rng=seeds)
    def get(self, rng):
        places = rng.integers(len(self.ids), size=40)
        np.testing.assert_array_equal(self.index.get(self.ids[places]), self.rows[places])

    @rule(way=st.sampled_from(["pickle", "read", "map"]))
    def save_and_load(self, way):
        if way == "pickle":
            self.index = pickle.loads(pickle.dumps(self.index))
            return
        path = self.folder / f"{next(FILE_NUMBERS)}.knnx"
        self.index.save(path)
        self.index = load_index(path, mmap=way == "map")

    @rule(rng=seeds, k=st.sampled_from([1, 4, 30]), share=shares, n=st.sampled_from([1, 150]))
    def search_some_rows(self, rng, k, share, n):
        chosen, queries = rng.random(len(self.ids)) < share, self.draw(rng, n)
        allowed = rng.permutation(
            np.concatenate([self.ids[chosen], self.ids[chosen][:2], [self.next_id]])
        )
        self.check(queries, k, chosen, allowed=allowed)
        self.check(queries, k, ~chosen, excluded=allowed)
        odd = self.ids % 2 == 1
        self.check(queries, k, chosen & ~odd, allowed=allowed, excluded=self.ids[odd])

    @precondition(lambda self: 1 < len(self.ids) < 500)
    @rule(rank=st.sampled_from([0, 5, 200]))
    def pair(self, rank):
        metric = resolve_metric(self.metric, params=self.options)
        first, second = np.triu_indices(len(self.ids), 1)
        distances = pairwise(self.rows, self.rows, metric)[first, second]
        radius = np.nan_to_num(np.sort(distances)[: rank + 1][-1])
        near = np.flatnonzero(distances <= radius)
        wanted = dict(
            zip(
                zip(self.ids[first[near]], self.ids[second[near]], strict=True),
                distances[near],
                strict=True,
            )
        )
        found, pairs = self.index.pairs(radius)
        assert len(pairs) == len(wanted) and (np.diff(found) >= 0).all()
        assert dict(zip(map(tuple, pairs), found, strict=True)) == wanted

    @rule(rng=seeds, k=st.sampled_from([2, 30]))
    def search_until_segments_merge(self, rng, k):
        self.index.search(self.draw(rng, 600), 1)
        self.check(self.draw(rng, 3), k)

    @invariant()
    def holds_the_rows_that_remain(self):
        assert len(self.index) == len(self.ids)
        np.testing.assert_array_equal(self.index.ids, self.ids)
        queries = np.vstack([self.rows[-2:], np.zeros(self.n_columns)])
        self.check(queries, 5)

    def check(self, queries, k, chosen=slice(None), **filters):
        rows, ids = self.rows[chosen], np.append(self.ids[chosen], -1)
        distances, found = self.index.search(queries, k, **filters)
        assert distances.shape == found.shape == (len(queries), k)
        if not len(rows):
            assert (found == -1).all() and (distances == np.inf).all()
            assert not any(map(len, self.index.within(queries, 9, **filters)[1]))
            return
        metric = resolve_metric(self.metric, params=self.options)
        # A filter does not change the metric, and nor does a shard.
        fresh = StaticIndex(rows, metric.fit(self.rows), is_shard=True)
        wanted_distances, numbers = fresh.nearest(queries, k)
        np.testing.assert_equal((distances, found), (wanted_distances, ids[numbers]))
        if self.metric in SAME_BITS_AS_ORACLE:
            plain, numbers = oracle.nearest(queries[:3], rows, k, self.metric, **self.options)
            filled = np.s_[:3, : len(rows)]
            np.testing.assert_equal((distances[filled], found[filled]), (plain, ids[numbers]))
        radii = np.nan_to_num(distances[:3, min(k, len(rows)) - 1])
        near = fresh.within(queries[:3], radii)
        distances, found = self.index.within(queries[:3], radii, **filters)
        np.testing.assert_array_equal(list(map(len, found)), np.diff(near.offsets))
        np.testing.assert_array_equal(np.concatenate(found), ids[near.indices])
        np.testing.assert_array_equal(np.concatenate(distances), near.distances)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_any_history(case, tmp_path):
    budget = settings(max_examples=-(-settings().max_examples // 8), stateful_step_count=15)
    run_state_machine_as_test(lambda: History(tmp_path, *case), settings=budget)
