"""The quickest way to the distances from each query to the rows within its radius.

A radius search pays much for each row that it finds. A pairwise block pays little for each row, but
measures the same rows for all its queries. So near queries are grouped round a centre, and where
that is cheaper they share one search from there, for the rows of a block.
"""

import math
from typing import NamedTuple

import numpy as np

from knnx.search import StaticIndex
from knnx.search.pair_counts import batches_of_pairs

GROUP_QUERIES = 32  # on average; enough to repay laying the rows out by column
TASK_PAIRS = 1 << 16  # Their distances stay in the cache.
# In pairs of a block, as measured on two columns:
FOUND_ROW_COST = 10
CALL_COST = 30_000

# By the triangle inequality, a centre's radius plus its way to a query covers the query's radius.
TRUE_METRICS = "euclidean", "manhattan", "chebyshev", "haversine", "seuclidean", "mahalanobis"
ROUNDING = 1e-7  # Haversine keeps only half its digits near the antipode.


class Search(NamedTuple):
    """Queries that each search for their own rows."""

    queries: np.ndarray


class Block(NamedTuple):
    """Queries whose rows are all within `radius` of the query `centre`."""

    queries: np.ndarray
    centre: int = 0
    radius: float = math.inf


def plan(
    index: StaticIndex, queries: np.ndarray, radii: np.ndarray, n_jobs: int | None
) -> list[Search | Block]:
    n_queries, n_rows = len(queries), index.n_rows
    if n_queries * n_rows <= 2 * TASK_PAIRS:
        return [Block(np.arange(n_queries))]
    n_groups = n_queries // GROUP_QUERIES + 1
    centres = np.random.default_rng(0).choice(n_queries, n_groups, replace=False)
    ways, groups = StaticIndex(queries[centres], index.metric).nearest(queries, 1, n_jobs)
    ways, groups = ways.ravel(), groups.ravel()
    sizes = np.bincount(groups, minlength=n_groups)
    covers = np.full(n_groups, 0 if index.metric.name in TRUE_METRICS else math.inf, float)
    np.maximum.at(covers, groups, (ways + radii) * (1 + ROUNDING))

    n_own = index.count_within(queries[centres], radii[centres], n_jobs)
    n_covered = index.count_within(queries[centres], covers, n_jobs)
    all_rows_cost = sizes * n_rows
    covered_cost = n_covered * (sizes + FOUND_ROW_COST) + CALL_COST
    covers[all_rows_cost <= covered_cost] = math.inf
    block_cost = np.minimum(all_rows_cost, covered_cost) + CALL_COST
    is_block = block_cost < sizes * n_own * FOUND_ROW_COST

    order = groups.argsort(kind="stable")
    ends = sizes.cumsum()
    tasks: list[Search | Block] = []
    for group in np.flatnonzero(is_block):
        members = order[ends[group] - sizes[group] : ends[group]]
        # Copies of one query would otherwise make one huge block.
        parts = np.array_split(members, len(members) // (4 * GROUP_QUERIES) + 1)
        tasks += [Block(part, centres[group], covers[group]) for part in parts]
    others = order[~is_block[groups[order]]]
    # A centre may have far fewer rows than its queries, and they must still fit in memory.
    n_expected = (n_own + n_covered // GROUP_QUERIES + 1)[groups[others]]
    return tasks + [Search(others[batch]) for batch in batches_of_pairs(n_expected, TASK_PAIRS)]
