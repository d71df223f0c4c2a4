"""SciPy's k-d tree, over one `StaticIndex` for each Minkowski power that is asked for."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from knnx.core.lists import row_pairs
from knnx.errors import InputError, InputTypeError, Option, OptionName
from knnx.estimators.left_out import LeftOut
from knnx.estimators.trees import require_leaf_size
from knnx.inputs.checks import as_radius, require_choice
from knnx.inputs.interop import is_instance
from knnx.search import StaticIndex, require_size, resolve_metric
from knnx.search.pair_counts import count_pairs, weigh_pairs
from knnx.spatial.inputs import (
    as_distance,
    as_queries,
    as_radii,
    as_ranks,
    as_rows,
    as_weights,
    require_workers,
)
from knnx.spatial.outputs import MATRIX_TYPES, as_distance_matrix, as_lists
from knnx.spatial.periodic import Box, periodic_index

NO_NODES = "Its nodes are private; SciPy's class shows its own."


class cKDTree:
    """Exact search of the `n` points of `data`, which have `m` coordinates each.

    The points are always copied. `leafsize`, `compact_nodes` and `balanced_tree` change nothing,
    and neither does a method's `eps`. `workers` defaults to every core that the process may use.
    With `boxsize`, one size or one for each axis, space wraps round; a size of 0 does not.
    """

    tree, indices, size = (LeftOut(NO_NODES) for _ in range(3))
    _row_number: type = int  # the type of a single result

    def __init__(
        self,
        data: Any,
        leafsize: int = 16,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Any = None,
    ) -> None:
        require_leaf_size("leafsize", leafsize)
        rows = as_rows(data, "data")
        require_size(*rows.shape)
        self.n, self.m = rows.shape
        self.leafsize = int(leafsize)
        self._box = Box(0 if boxsize is None else boxsize, self.m)
        self.boxsize = None if boxsize is None else self._box.sizes.copy()
        self._indexes: dict[float, StaticIndex] = {2: self._build_index(rows, 2)}
        if not copy_data and rows.dtype == np.float64 and rows.flags.c_contiguous:
            self.data = rows

    @cached_property
    def data(self) -> np.ndarray:
        """The points as float64: the caller's own array where SciPy would keep it."""
        return self._points().astype(np.float64, copy=False)

    @cached_property
    def mins(self) -> np.ndarray:
        return self._points().min(axis=0).astype(np.float64) if self.n else np.zeros(self.m)

    @cached_property
    def maxes(self) -> np.ndarray:
        return self._points().max(axis=0).astype(np.float64) if self.n else np.zeros(self.m)

    def query(
        self,
        x: Any,
        k: Any = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
        workers: int | None = None,
    ) -> tuple[Any, Any]:
        """The (distances, indices) of the k nearest points to each point along `x`'s last axis.

        A list such as `k=[1, 3]` picks neighbours by rank. With `k=1` there is no axis for k.
        Only points nearer than `distance_upper_bound` count. A missing neighbour has index `n`
        and an infinite distance.
        """
        queries, shape = as_queries(x, self.m)
        ranks = None
        if type(k) is not int or k < 1:
            given = as_ranks(k)
            if given.ndim:  # Every rank past the last point gives the same missing neighbour.
                ranks = np.minimum(given, self.n + 1)
            k = int(given) if ranks is None else max(ranks.tolist())
        distances, indices = self._nearest(queries, k, p, distance_upper_bound, workers)
        if ranks is not None:
            distances, indices = distances.take(ranks - 1, 1), indices.take(ranks - 1, 1)
            shape += ranks.shape
        elif k > 1:
            shape += (k,)
        elif not shape:
            return distances.item(), self._row_number(indices.item())
        return distances.reshape(shape), indices.reshape(shape)

    def query_ball_point(
        self,
        x: Any,
        r: Any,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int | None = None,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """The list of the points at most `r` from `x`; for several points, an array of lists.

        `r` is a number, or one a point. A list is sorted by index with `return_sorted`, which is
        the default for several points. With `return_length`, counts take the place of the lists.
        """
        queries, shape = as_queries(x, self.m)
        index, radii = self._index(p), as_radii(r, shape)
        require_workers(workers)
        if return_length:
            return index.count_within(queries, radii, workers).reshape(shape)[()]
        found = index.within_keys(queries, index.metric.max_keys(radii), workers)
        if not shape:
            return (np.sort(found.indices) if return_sorted else found.indices).tolist()
        lists = as_lists(found, self.n, return_sorted is None or return_sorted)
        return np.fromiter(lists, object, len(lists)).reshape(shape)

    def query_ball_tree(
        self, other: Any, r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """For each point of this tree, the sorted list of `other`'s points at most `r` away."""
        other = self._comparable(other)
        index = other._index(p)
        found = index.within_keys(self._points(), index.metric.max_keys(as_distance(r, "r")))
        return as_lists(found, other.n, by_row_number=True)

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """The pairs (i, j) with i < j at most `r` apart, as a set or an unordered "ndarray"."""
        require_choice("output_type", output_type, ("set", "ndarray"))
        pairs = self._index(p).pairs_within(as_distance(r, "r"))
        return (
            pairs if output_type == "ndarray" else set(row_pairs(pairs[:, 0], pairs[:, 1], self.n))
        )

    def count_neighbors(
        self, other: Any, r: Any, p: float = 2.0, weights: Any = None, cumulative: bool = True
    ) -> Any:
        """The number of pairs of a point of this tree and one of `other` at most `r` apart.

        `r` is a number or a list. With `cumulative=False` it gives the upper edges of bins.
        With `weights`, a tuple of an array or None for each tree, a pair counts the product of
        its two weights. One array will do if `other` is this tree.
        """
        if not isinstance(weights, tuple) and (weights is None or other is self):
            weights = weights, weights
        if not isinstance(weights, tuple) or len(weights) != 2:
            raise InputError(
                OptionName("weights"), " needs a tuple of an array or None for each tree."
            )
        ours, theirs = weights
        other, radii = self._comparable(other), as_radius(r, name="r")
        edges, bins = np.unique(radii.ravel(), return_inverse=True)
        if not cumulative and (np.diff(bins) < 0).any():
            raise InputError("With ", Option("cumulative", False), ", r must not decrease.")

        index, points = other._index(p), self._points()
        if ours is None and theirs is None:
            counts = np.diff(count_pairs(index, points, edges), prepend=0)
        else:
            ours, theirs = as_weights(ours, self.n), as_weights(theirs, other.n)
            counts = weigh_pairs(index, points, edges, ours, theirs)
        if cumulative:
            counts = counts.cumsum()[bins]
        else:  # A repeated edge closes an empty bin.
            counts = np.where(np.diff(bins, prepend=-1), counts[bins], 0)
        if radii.ndim:
            return counts
        return counts.item() if counts.dtype == np.intp else counts[0]

    def sparse_distance_matrix(
        self, other: Any, max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """The distances of at most `max_distance` from this tree's points to `other`'s.

        `output_type` is "dok_matrix", "coo_matrix", "dok_array", "coo_array", "dict", or
        "ndarray" for records with the fields i, j and v.
        """
        require_choice("output_type", output_type, MATRIX_TYPES)
        other = self._comparable(other)
        found = other._index(p).within(self._points(), as_distance(max_distance, "max_distance"))
        return as_distance_matrix(found, (self.n, other.n), output_type)

    def _nearest(
        self, queries: np.ndarray, k: int, p: float, bound: float, workers: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        index = self._index(p)
        require_workers(workers)
        if k <= self.n and type(bound) is float and bound == math.inf:
            return index.nearest(queries, k, workers)
        bound = as_distance(bound, "distance_upper_bound")
        max_keys = index.metric.max_keys(bound)
        distances, indices = index.nearest(queries, k, workers, max_keys=max_keys)
        missing = distances >= bound  # SciPy's bound is exclusive, unlike the index's.
        distances[missing], indices[missing] = math.inf, self.n
        return distances, indices

    def _index(self, p: float) -> StaticIndex:
        p = p.item() if isinstance(p, np.ndarray) else p
        if p not in self._indexes:
            self._indexes[p] = self._build_index(self._points(), p)
        return self._indexes[p]

    def _build_index(self, rows: np.ndarray, p: float) -> StaticIndex:
        """In a periodic box, an index that answers as one."""
        metric = resolve_metric("minkowski", p)
        if self._box.axes and len(rows):
            return cast(StaticIndex, periodic_index(rows, metric, self._box))
        return StaticIndex(rows, metric)

    def _points(self) -> np.ndarray:
        """A copy from the index, since the caller may have written to `data`."""
        return np.asarray(self._indexes[2].own_rows().values)

    def _comparable(self, other: Any) -> "cKDTree":
        """A tree of `other`'s points in this tree's box, which in SciPy is the one that counts."""
        is_scipys = is_instance(other, "scipy.spatial", "cKDTree")
        if not is_scipys and not isinstance(other, cKDTree):
            raise InputTypeError(f"other must be a KDTree, not a {type(other).__name__}.")
        if other.m != self.m:
            raise InputError(f"The trees' points have {self.m} and {other.m} coordinates.")
        if not is_scipys and np.array_equal(other._box.sizes, self._box.sizes):
            return other
        points = other.data if is_scipys else other._points()
        return cKDTree(self._box.wrap(points), boxsize=self._box.sizes)

    def __getstate__(self) -> dict[str, Any]:
        # One index holds all the points, so they need not be stored again.
        state = vars(self) | {"_indexes": {2: self._indexes[2]}}
        state.pop("data", None)
        return state


class KDTree(cKDTree):
    """As `cKDTree`. Like SciPy's, it has another `leafsize`, and a single index is NumPy's."""

    node, leafnode, innernode = (LeftOut(NO_NODES) for _ in range(3))
    _row_number = np.intp

    def __init__(
        self,
        data: Any,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Any = None,
    ) -> None:
        super().__init__(data, leafsize, compact_nodes, copy_data, balanced_tree, boxsize)
