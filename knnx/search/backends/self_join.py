"""Every row's nearest rows, with each pair of rows compared once.

The tree's rows are cut into groups of whole leaves. First each row searches its own group, which
gives it a limit. Then it searches the later groups, and is offered to their rows as it goes. That
starts from the last group, so each row meets the rows near it first, and its limit is soon tight.
"""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from knnx.core.dispatch import kernels
from knnx.core.errors import KeyOverflow
from knnx.search.backends.batches import empty_neighbors
from knnx.search.backends.trial import Trial
from knnx.search.metrics import Formula
from knnx.search.progress import progress_of
from knnx.search.request import Request
from knnx.search.results import Neighbors
from knnx.search.threads import checkpoint, run_tasks, thread_count

if TYPE_CHECKING:
    from knnx.core.tree_search import Tree

# A pair must be within the larger of two limits, so boxes rule out less. Where they rule out most
# rows, comparing the rest twice is quicker.
MIN_VISITED_SHARE = 0.25
LONG_ROW = 128  # columns. Both rounds read and verify, so such rows need twice that share.
MAX_K = 128  # An offer moves up to k neighbours.
MIN_GROUP = 512  # rows; fewer queries would share too little of the walk
MAX_GROUP = 2048
GROUPS_PER_THREAD = 12  # The longest searches come last, so each must be a small part of the job.


class Batch(NamedTuple):
    """Positions in the tree: of some queries, and of the group that they are in."""

    start: int
    stop: int
    group_start: int
    group_stop: int


def can_join_once(formula: Formula, request: Request) -> bool:
    """The inner product's bounds are in each query's own units, which a row cannot share."""
    is_plain = request.allowed is None and request.max_keys is None
    return is_plain and request.k <= MAX_K and formula.term != "product"


def joining_once_pays(trial: Trial) -> bool:
    is_long = trial.queries.shape[1] >= LONG_ROW
    return trial.visited_share >= MIN_VISITED_SHARE * (2 if is_long else 1)


def join_once(
    tree: "Tree", order: np.ndarray, request: Request, without_self: bool, max_batch: int
) -> Neighbors:
    """`order` has the row number at each position. KeyOverflow may be a false alarm."""
    core, n_threads, n_in_tree = kernels(), thread_count(request.n_jobs), tree.n_in_tree
    n_rows = len(order)
    keys, indices = empty_neighbors(n_rows, request.k)
    batches = _batches(tree, n_rows, n_threads, max_batch)
    advance = progress_of(
        sum((stop - start) * (n_rows - first) for start, stop, first, _ in batches)
    )

    def search_own_group(start: int, stop: int, group_start: int, group_stop: int) -> list[Batch]:
        queries, places = core.OwnRows(start, stop, group_start, group_stop), order[start:stop]
        tree.nearest(queries, keys, indices, checkpoint, places=places, without_self=without_self)
        advance((stop - start) * (group_stop - group_start))
        return []

    def search_later_groups(start: int, stop: int, _: int, group_stop: int) -> list[Batch]:
        found = empty_neighbors(stop - start, request.k)
        tree.nearest(core.OwnRows(start, stop, group_stop, n_in_tree, graph), *found, checkpoint)
        graph.merge(start, *found)
        advance((stop - start) * (n_rows - group_stop))
        return []

    run_tasks(search_own_group, batches, n_threads)
    graph = core.SharedGraph(tree, keys, indices)
    if unfinished := [batch for batch in reversed(batches) if batch.group_stop < n_in_tree]:
        run_tasks(search_later_groups, unfinished, n_threads)
    if not np.isfinite(keys[:, -1]).all():
        raise KeyOverflow
    return keys, indices


def _batches(tree: "Tree", n_rows: int, n_threads: int, max_batch: int) -> list[Batch]:
    """A group is one batch, unless its rows are very long or it holds a long run of copies."""
    size = min(max(n_rows // (GROUPS_PER_THREAD * n_threads), MIN_GROUP), MAX_GROUP)
    starts = {tree.leaf_start(position) for position in range(0, tree.n_in_tree, size)}
    batches = []
    for first, last in pairwise([*sorted(starts), n_rows]):
        n_batches = -(-(last - first) // min(2 * size, max_batch))
        edges = [first + (last - first) * at // n_batches for at in range(n_batches + 1)]
        batches += [Batch(start, stop, first, last) for start, stop in pairwise(edges)]
    return batches
