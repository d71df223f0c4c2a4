"""A second tree for one long job, which bounds distances on the rows' principal axes.

There most of a distance lies in the first few columns, so a query can stop early. Rows are still
verified from the first tree, and the kernels measure what the rotation rounds: every choice here
costs or saves time, and changes no answer.
"""

from copy import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.backends.pairwise import compiled_measure
from knnx.search.backends.stage_plan import (
    BLOCK,
    UNIT,
    cheapest_stages,
    even_stage_width,
    shares_going_on,
)
from knnx.search.backends.tree_building import build_on_axes
from knnx.search.backends.trial import Trial, spread_over
from knnx.search.threads import for_each_range

if TYPE_CHECKING:
    from knnx.core.tree_search import Axes, Tree
    from knnx.search.backends.tree import TreeBackend

MIN_COLUMNS = 40  # Shorter rows are compared whole in the time of two stages.
MAX_COLUMNS = 2048  # Finding more axes takes seconds, during which Ctrl-C would wait.
SAMPLES_PER_COLUMN = 5
SAMPLED_BLOCKS = 16
TASK_PRODUCTS = 1 << 28  # of a rotation: some milliseconds

# Costs, in the units of `stage_plan`
PRODUCT_COST = 2.5  # of one multiplication in a rotation
BUILD_COST = 500  # of a cell, to read, split and encode it
# A plan is made on one core, leaves BLAS's threads spinning, and may come to nothing. These two
# count its time about twice.
PLAN_COST = 90_000_000  # of a column
AXES_COST = 60  # times the cube of the columns, to find the axes
CANDIDATES_COST = 200_000  # for each query, of those that bytes leave where fine codes are needed

# A pair of scaled bytes is off by about 3% of a row's length. For a length over this many times
# the distance to a neighbour, that leaves too many candidates, and codes are fine. A radius
# brings each candidate once, where a falling limit brings many more, so it allows twice the length.
MAX_LENGTH_FOR_BYTES = 1.3
COORDINATE_BYTES = 2
LONGEST_COORDINATE = 16_000  # for the sample's longest row; int16 has room for twice that
MAX_ROTATION_ERROR = 0.02  # as a share of the distance to a neighbour


class Job(NamedTuple):
    n_pairs: float  # of a query and a row
    n_turned: int  # rows and queries to rotate


class Plan(NamedTuple):
    mean: np.ndarray
    axes: np.ndarray  # a column for each
    scale: float
    stage_stops: list[int]
    n_fine: int  # columns
    max_error: float


def may_repay_rotation(backend: "TreeBackend", job: Job) -> bool:
    """Whether the job would, if it were spared half of the columns."""
    n_columns, formula = backend.shape[1], backend.formula
    is_euclidean = formula.term == "square" and formula.key in ("sum", "share")
    return (
        is_euclidean
        and backend.path in ("coded", "fine")
        and not backend.searcher.has_dense_regions  # Rounding would blur a tight cluster.
        and MIN_COLUMNS <= n_columns <= MAX_COLUMNS
        and job.n_pairs * n_columns / 2 > _planning_cost(n_columns) + _rotation_cost(job, n_columns)
    )


def rotated_if_quicker(
    backend: "TreeBackend", job: Job, trial: Trial, n_jobs: int | None
) -> "TreeBackend":
    """The backend, or a copy of it whose tree is rotated."""
    job = job._replace(n_pairs=job.n_pairs * trial.visited_share)
    if not may_repay_rotation(backend, job):
        return backend
    with np.errstate(all="ignore"):  # Wild cells may overflow, and then no plan pays.
        plan = _plan(backend, job, trial)
    if plan is None:
        return backend
    core, tree, measure = kernels(), backend.searcher, compiled_measure(backend.formula)
    axes = core.Axes(
        measure, backend.n_rows, plan.mean, plan.axes, plan.scale, plan.stage_stops, plan.n_fine
    )
    _turn_rows(axes, tree, n_jobs)
    if not axes.row_error <= plan.max_error:
        return backend  # Some rows lie far beyond the sample.
    rotated = copy(backend)
    rotated.order = backend.order.copy()
    rotated.searcher = build_on_axes(axes, rotated.order, tree.n_in_tree, n_jobs)
    return rotated if core.borrow_rows(rotated.searcher, tree) else backend


def _planning_cost(n_columns: int) -> float:
    return PLAN_COST * n_columns + AXES_COST * n_columns**3


def _rotation_cost(job: Job, n_columns: int) -> float:
    return job.n_turned * n_columns * (PRODUCT_COST * n_columns + BUILD_COST)


def _plan(backend: "TreeBackend", job: Job, trial: Trial) -> Plan | None:
    """None, unless the axes promise to save more than they cost."""
    n_in_tree, n_columns = backend.searcher.n_in_tree, backend.shape[1]
    if n_in_tree < BLOCK:
        return None
    sample = backend.own_sample(spread_over(n_in_tree, SAMPLES_PER_COLUMN * n_columns))
    blocks = backend.own_sample(spread_over(n_in_tree // BLOCK, SAMPLED_BLOCKS) * BLOCK, BLOCK)
    mean, weights = sample.mean(axis=0), backend.formula.weights
    factors = 1 if weights is None else np.sqrt(weights)
    sample = (sample - mean) * factors
    scale = LONGEST_COORDINATE / np.linalg.norm(sample, axis=1).max()
    limits = trial.max_keys * backend.formula.divisor * scale**2
    near = np.sqrt(np.median(limits))
    if not (1e-100 < scale < 1e100 and near < np.inf):
        return None
    sample = (sample * scale).astype(np.float32)
    queries, blocks = ((rows - mean) * (factors * scale) for rows in (trial.queries, blocks))
    covariance = sample.T @ sample / len(sample)
    variances, axes = np.linalg.eigh(covariance.astype(np.float64))
    # Bytes serve for as many of the last axes as are short enough together.
    longest = MAX_LENGTH_FOR_BYTES * near * (2 if trial.has_radius else 1)
    n_fine = -(-int((variances.cumsum() > longest**2).sum()) // UNIT) * UNIT
    axes = axes[:, ::-1]
    shares = shares_going_on(queries @ axes, blocks @ axes, limits)
    cost, stage_stops = cheapest_stages(shares, n_fine)
    cost += _rotation_cost(job, n_columns) / job.n_pairs
    # The second tree may at most double the index's memory.
    n_bytes = backend.n_rows * (n_columns * (COORDINATE_BYTES + 1) + min(n_fine, n_columns))
    ranked = covariance.diagonal().argsort()[::-1]
    given_cost = _given_cost(backend, queries[:, ranked], blocks[:, ranked], limits)
    if n_fine and backend.path == "coded":
        given_cost += CANDIDATES_COST * job.n_turned / job.n_pairs
    if given_cost <= cost or n_bytes > backend.nbytes:
        return None
    return Plan(mean, axes, scale, stage_stops, n_fine, MAX_ROTATION_ERROR * near)


def _given_cost(
    backend: "TreeBackend", queries: np.ndarray, blocks: np.ndarray, limits: np.ndarray
) -> float:
    """Of a pair, on the tree as it is."""
    n_columns = backend.shape[1]
    n_fine = n_columns if backend.path == "fine" else 0
    shares = shares_going_on(queries, blocks, limits)
    return cheapest_stages(shares, n_fine, even_stage_width(n_columns))[0]


def _turn_rows(axes: "Axes", tree: "Tree", n_jobs: int | None) -> None:
    errors = []

    def turn(start: int, stop: int) -> None:
        errors.append(kernels().turn_tree_rows(axes, tree, start, stop))

    for_each_range(turn, tree.n_in_tree, TASK_PRODUCTS // axes.coordinates.shape[1] ** 2, n_jobs)
    axes.row_error = max(errors)
