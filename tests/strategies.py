"""Tables made to sit on the search's bounds.

Hypothesis picks a kind, a size and a seed; NumPy fills the cells, since tables must be large
enough to prune.
"""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st


def uniform(rng, shape):
    return rng.random(shape)


def lattice(rng, shape):
    """Exact ties everywhere."""
    return rng.integers(0, rng.integers(2, 6), shape).astype(float)


def one_ulp_apart(rng, shape):
    points = lattice(rng, shape) / 3 + 1
    return points + rng.integers(-1, 2, shape) * np.spacing(points)


def on_the_grid(rng, shape):
    """Codes without error, so that only the slack separates a bound from a distance."""
    top = rng.choice([127, 255])
    points = np.clip(rng.integers(-2, 3, shape) + rng.integers(0, 2, (shape[0], 1)) * top, 0, top)
    return points * 0.1


def between_codes(rng, shape):
    """Along one line, half a step off the grid: the triangle inequality is all but an equality."""
    top = rng.choice([127, 255])
    along = rng.integers(0, top, shape[0]) + 0.5 + rng.uniform(-0.3, 0.3, shape[0]) ** 3
    along[rng.random(shape[0]) < 0.1] = 0
    along[rng.random(shape[0]) < 0.1] = top
    return np.outer(along, np.ones(shape[1]))


def duplicates(rng, shape):
    distinct = rng.random((rng.integers(1, 12), shape[1]))
    points = distinct[rng.integers(len(distinct), size=shape[0])]
    strays = rng.random(shape[0]) < rng.choice([0, 0.05])
    points[strays] = rng.random((strays.sum(), shape[1]))
    return points


def large_offset(rng, shape):
    return 1.7e9 + rng.integers(0, 1000, shape) / 8


def mixed_scales(rng, shape):
    return rng.random(shape) * 10.0 ** rng.integers(-8, 9, shape[1])


def extreme_scale(rng, shape):
    return rng.normal(size=shape) * rng.choice([1e-135, 1e-40, 1e40, 1e140])


def heavy_tails(rng, shape):
    return rng.standard_cauchy(shape)


def many_magnitudes(rng, shape):
    return 2.0 ** rng.uniform(-300, 300, (shape[0], 1)) * rng.uniform(1, 2, shape)


def wild_values(rng, shape):
    points = rng.random(shape)
    for _ in range(3):
        cell = rng.integers(shape[0]), rng.integers(shape[1])
        points[cell] = rng.choice([-1e30, -1e9, 30, 1e3, 1e9, 1e13])
    return points


def clusters(rng, shape):
    """Few dimensions inside many columns, so that boxes and stages rule most rows out."""
    latent = rng.normal(size=(shape[0], 2)) + 5 * rng.integers(0, 3, (shape[0], 1))
    return latent @ rng.normal(size=(2, shape[1])) + rng.normal(size=shape) * 0.01


def sparse(rng, shape):
    return rng.random(shape) * (rng.random(shape) < 0.1)


KINDS = [
    uniform,
    lattice,
    one_ulp_apart,
    on_the_grid,
    between_codes,
    duplicates,
    large_offset,
    mixed_scales,
    extreme_scale,
    heavy_tails,
    many_magnitudes,
    wild_values,
    clusters,
    sparse,
]

# Around the widths of vectors, words, blocks, stages, leaves and nodes.
ROW_COUNTS = st.sampled_from([700, 1, 2, 7, 9, 17, 31, 33, 64, 65, 72, 129, 300, 513, 1500])
COLUMN_COUNTS = st.sampled_from([9, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 33, 40, 64, 65, 100, 260])
QUERY_COUNTS = st.sampled_from([20, 1, 2, 3, 65, 131])
NEIGHBOR_COUNTS = st.sampled_from([5, 1, 2, 15, 16, 24, 25, 64, 65, 200, 10**6])


class Problem(NamedTuple):
    rows: np.ndarray
    queries: np.ndarray
    k: int
    weights: np.ndarray | None


@st.composite
def problems(draw, kinds=KINDS, columns=COLUMN_COUNTS, row_counts=ROW_COUNTS):
    kind, n_rows, n_queries = draw(st.sampled_from(kinds)), draw(row_counts), draw(QUERY_COUNTS)
    n_columns = draw(columns)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, queries = np.split(kind(rng, (n_rows + n_queries, n_columns)), [n_rows])
    placement = draw(st.sampled_from(["alike", "alike", "copies", "drifted", "far"]))
    if placement == "copies":
        queries = rows[rng.integers(n_rows, size=n_queries)]
    elif placement != "alike":
        queries = queries + np.ptp(rows, axis=0) * (0.5 if placement == "drifted" else -300)
    weights = None
    if draw(st.integers(0, 3)) == 3:
        weights = rng.choice([0, 0.1, 0.5, 1, 3, 100], n_columns)
        weights[rng.integers(n_columns)] = 2
    return Problem(rows, queries, min(draw(NEIGHBOR_COUNTS), n_rows), weights)
