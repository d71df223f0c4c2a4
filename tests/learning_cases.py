"""Inputs and assertions that the estimator tests share."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import oracle
import oracle_learning

seeds = st.integers(0, 2**32 - 1)
exact_metrics = st.sampled_from(["euclidean", "manhattan", "chebyshev"])


def fading(distances):
    return 1 / (1 + distances)


weightings = st.sampled_from(["uniform", "distance", fading])


class Problem(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    targets: np.ndarray
    queries: np.ndarray
    k: int
    metric: str

    def nearest(self):
        """(distances, indices) for each query."""
        return zip(*oracle.nearest(self.queries, self.rows, self.k, self.metric), strict=True)

    def runs(self, weighting):
        """For each query, the rows and the weights of each key, as `include_ties` has them."""
        measured = self.queries, self.rows, self.metric
        pairs = zip(oracle.keys(*measured), oracle.distances(*measured), strict=True)
        return [oracle_learning.runs(*pair, self.k, weighting) for pair in pairs]

    def within(self, radius):
        everyone = self._replace(k=len(self.rows)).nearest()
        return [(far[far <= radius], rows[far <= radius]) for far, rows in everyone]


@st.composite
def problems(draw):
    """Mostly on a small grid, where ties and exact matches are the rule."""
    random = np.random.default_rng(draw(seeds))
    n_rows, n_queries = draw(st.integers(2, 40)), draw(st.integers(1, 12))
    points = random.integers(0, 5, (n_rows + n_queries, draw(st.integers(1, 3))))
    points = points + draw(st.sampled_from([0, 0, 1])) * random.random(points.shape)
    labels = 7 * random.integers(-1, draw(st.integers(0, 6)), n_rows)
    targets = random.normal(size=n_rows) * 10.0 ** random.integers(-3, 9, n_rows)
    k = draw(st.integers(1, n_rows))
    return Problem(points[:n_rows], labels, targets, points[n_rows:], k, draw(exact_metrics))


def _read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


def _unaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape)


LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "read-only": _read_only,
    "strided": lambda rows: rows.repeat(2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1].copy()[::-1],
    "big-endian": lambda rows: rows.astype(rows.dtype.newbyteorder(">")),
    "unaligned": _unaligned,
}


def assert_same_bits(actual, expected):
    expected = np.asarray(expected)
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert actual.tobytes() == expected.tobytes()
