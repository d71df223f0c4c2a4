"""A few of a long job's queries, searched first to show how the rest are best searched."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from knnx.search.request import Request
from knnx.search.threads import checkpoint

if TYPE_CHECKING:
    from knnx.core.tree_search import Tree

TRIAL_QUERIES = 32
RADIUS_K = 100  # A radius is tried as a limit on this many neighbours, as that counts its work.
VISIT_TERMS = 8  # The kernels count a visit to a row as its columns and this many more.


class Trial(NamedTuple):
    queries: np.ndarray
    max_keys: np.ndarray  # for each query, the key of the last neighbour that it wants
    visited_share: float  # of the rows, which boxes did not rule out
    has_radius: bool = False


def spread_over(n_items: int, count: int = TRIAL_QUERIES) -> np.ndarray:
    """The middles of `count` equal runs of items, or every item."""
    count = min(count, n_items)
    return (2 * np.arange(count) + 1) * n_items // (2 * count)


def run_trial(tree: "Tree", queries: np.ndarray, request: Request) -> Trial:
    """The request is for these queries, which are in the searcher's form."""
    shape = len(queries), request.k or RADIUS_K
    keys, indices = np.empty(shape), np.empty(shape, np.intp)
    max_keys = np.full(len(queries), np.inf if request.max_keys is None else request.max_keys)
    work = tree.nearest(queries, keys, indices, checkpoint, request.allowed, max_keys)
    if request.k > 0:
        max_keys = np.minimum(max_keys, keys[:, -1])
    all_work = len(queries) * max(tree.n_in_tree, 1) * (queries.shape[1] + VISIT_TERMS)
    return Trial(queries, max_keys, min(work / all_work, 1), request.k == 0)
