"""The choices that decide a model's answers."""

from dataclasses import dataclass
from math import inf
from numbers import Real

from knnx.estimators.checks import require_choice
from knnx.estimators.voting import nearest_wins
from knnx.search import Metric, resolve_metric

METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming")
WEIGHTINGS = ("uniform", "distance")


@dataclass(frozen=True)
class Settings:
    """`Model` describes them. k is checked later, against the number of rows."""

    n_neighbors: int
    metric: str
    p: float
    weights: str
    ties: str

    def __post_init__(self) -> None:
        require_choice("metric", self.metric, METRICS)
        require_choice("weights", self.weights, WEIGHTINGS)
        nearest_wins(self.ties)
        if not isinstance(self.p, Real) or not 0 < self.p < inf:
            raise ValueError(f"p must be a finite number above 0, not {self.p!r}.")
        if self.p != 2 and self.metric != "minkowski":
            raise ValueError(f'p={self.p} needs metric="minkowski", not "{self.metric}".')

    def search_metric(self) -> Metric:
        return resolve_metric(self.metric, self.p)

    def __str__(self) -> str:
        power = f" (p={self.p:g})" if self.metric == "minkowski" else ""
        ties = ", ties to the nearest" if nearest_wins(self.ties) else ""
        return f"k={self.n_neighbors}, {self.metric} metric{power}, {self.weights} weights{ties}"
