"""scikit-learn's trees, with knnx's search. Either library's tree is built when it is needed."""

from abc import ABCMeta
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn import neighbors
from sklearn.utils import check_array

from knnx import estimators
from knnx.patch.names import stand_in
from knnx.patch.served import REFUSALS, served_options

Mixin: Any = object  # The attributes that it lacks come from scikit-learn's class.


class Insides:
    """An attribute that only scikit-learn's own tree has."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, tree: "Tree | None", owner: type) -> Any:
        return self if tree is None else getattr(tree._theirs, self.name)


class Tree(Mixin, metaclass=ABCMeta):
    _original: ClassVar[type]

    idx_array, node_data, node_bounds, get_arrays = (Insides() for _ in range(4))
    get_tree_stats, get_n_calls, reset_n_calls = (Insides() for _ in range(3))

    def __init__(
        self,
        data: Any,
        leaf_size: int = 40,
        metric: Any = "minkowski",
        sample_weight: Any = None,
        **options: Any,
    ) -> None:
        rows = check_array(data, dtype=np.float64, order="C")
        super().__init__(rows[:1], leaf_size, metric, **options)  # It checks the settings.
        weights = None if sample_weight is None else np.ascontiguousarray(sample_weight, float)
        self.sum_weight = len(rows) if weights is None else weights.sum()
        self._arguments, self._options = (rows, leaf_size, metric, weights), options

    @property
    def data(self) -> np.ndarray:
        return self._arguments[0]

    @property
    def sample_weight(self) -> np.ndarray | None:
        return self._arguments[3]

    def query(self, *arguments: Any, **keywords: Any) -> Any:
        return self._answer("query", *arguments, **keywords)

    def query_radius(self, *arguments: Any, **keywords: Any) -> Any:
        return self._answer("query_radius", *arguments, **keywords)

    def two_point_correlation(self, X: Any, r: Any, dualtree: bool = False) -> np.ndarray:
        # scikit-learn's counts come in rising order of radius.
        return self._answer("two_point_correlation", X, np.sort(np.atleast_1d(r)), dualtree)

    def kernel_density(
        self, X: Any, h: float, kernel: str = "gaussian", *arguments: Any, **keywords: Any
    ) -> np.ndarray:
        if kernel == "cosine":  # The two libraries scale it differently.
            return self._theirs.kernel_density(X, h, kernel, *arguments, **keywords)
        return self._answer("kernel_density", X, h, kernel, *arguments, **keywords)

    def _answer(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        if self._ours is not None:
            with suppress(*REFUSALS):
                return getattr(self._ours, method)(*arguments, **keywords)
        return getattr(self._theirs, method)(*arguments, **keywords)

    @cached_property
    def _ours(self) -> estimators.KDTree | None:
        options = served_options(self._arguments[2], self._options)
        try:
            return None if options is None else estimators.KDTree(*self._arguments, **options)
        except REFUSALS:
            return None

    @cached_property
    def _theirs(self) -> Any:
        return self._original(*self._arguments, **self._options)

    def __getstate__(self) -> tuple[Any, ...]:
        return *super().__getstate__(), self._arguments, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        *_, arguments, options = state
        Tree.__init__(self, *arguments, **options)


@stand_in
class KDTree(Tree, neighbors.KDTree):
    _original = neighbors.KDTree


@stand_in
class BallTree(Tree, neighbors.BallTree):
    _original = neighbors.BallTree
