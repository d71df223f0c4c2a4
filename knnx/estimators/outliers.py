"""`LocalOutlierFactor`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.errors import InputError, OptionName, warn
from knnx.estimators.neighbors import FittedState, KSearch
from knnx.inputs.checks import require_flag, require_k
from knnx.predict.densities import local_densities, outlier_scores
from knnx.search import Metric

# Both values are scikit-learn's.
AUTO_OFFSET = -1.5


@dataclass(frozen=True, eq=False)
class TrainingDensities:
    """What new rows are compared with. It holds the index too, so a call never mixes two fits."""

    state: FittedState
    k: int
    k_distances: np.ndarray  # from each training row to its k-th neighbour
    densities: np.ndarray


class _OnlyWithNovelty:
    """A method that exists for one value of `novelty`. scikit-learn asks with `hasattr`."""

    def __init__(self, novelty: bool, method: Callable) -> None:
        self.novelty, self.method = novelty, method

    def __get__(self, estimator: "LocalOutlierFactor | None", owner: type) -> Callable:
        if estimator is not None and bool(estimator.novelty) != self.novelty:
            raise AttributeError(
                f"{self.method.__name__} needs novelty={self.novelty}. With novelty=False, "
                "fit_predict judges the training rows. With novelty=True, predict, "
                "decision_function and score_samples judge new rows."
            )
        return self.method.__get__(estimator, owner)


def _needs_novelty(novelty: bool) -> Callable[[Callable], _OnlyWithNovelty]:
    return lambda method: _OnlyWithNovelty(novelty, method)


@dataclass(eq=False, repr=False)
class LocalOutlierFactor(KSearch):
    """Finds the rows that lie in a sparser region than their neighbours do.

    A row's score is minus the mean ratio of its neighbours' density to its own: about -1 for an
    ordinary row, and lower for an outlier. `negative_outlier_factor_` holds the training rows'.

    Parameters
    ----------
    n_neighbors : k. `n_neighbors_` is the same, or all the other rows if those are fewer.
    contamination : the share of the training rows that are outliers, above 0 and at most 0.5.
        It sets `offset_`, the lowest score of an inlier, which is -1.5 for "auto".
    novelty : False to judge the training rows with `fit_predict`; True to judge new rows with
        `predict`, `decision_function` and `score_samples`.
    metric, p, metric_params, n_jobs, algorithm, leaf_size : as in `NearestNeighbors`.
    """

    n_neighbors: int = 20
    _: KW_ONLY
    contamination: float | str = "auto"
    novelty: bool = False

    if TYPE_CHECKING:  # Set by `fit`; they are no parameters.
        negative_outlier_factor_: np.ndarray = field(init=False)
        offset_: float = field(init=False)
        _training: TrainingDensities = field(init=False)

    def fit(self, X: Any, y: Any = None) -> "LocalOutlierFactor":
        """Score the rows of `X`, each without itself as a neighbour. `y` is ignored."""
        state = self._learn(X, y)
        k = min(int(self.n_neighbors), state.n_rows - 1)
        distances, indices = self._nearest(state, None, k, True)
        k_distances = distances[:, -1].copy()
        densities = local_densities(distances, indices, k_distances, self.n_jobs)
        scores = outlier_scores(densities, indices, densities, self.n_jobs)
        self._warn(indices, k_distances, scores)
        share = self.contamination
        return self._set_state(
            state,
            _training=TrainingDensities(state, k, k_distances, densities),
            n_neighbors_=k,
            negative_outlier_factor_=scores,
            offset_=AUTO_OFFSET if isinstance(share, str) else np.percentile(scores, 100 * share),
        )

    @_needs_novelty(False)
    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit on `X`, and give -1 for each of its outliers and 1 for each other row."""
        return self.fit(X)._predict()

    @_needs_novelty(True)
    def predict(self, X: Any = None) -> np.ndarray:
        """-1 for each outlier among new rows, and 1 for each other row."""
        return self._predict(X)

    @_needs_novelty(True)
    def decision_function(self, X: Any) -> np.ndarray:
        """`score_samples(X) - offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    @_needs_novelty(True)
    def score_samples(self, X: Any) -> np.ndarray:
        """The scores of new rows."""
        self._require_fitted()
        training = self._training
        distances, indices = self._nearest(training.state, X, training.k, True)
        densities = local_densities(distances, indices, training.k_distances, self.n_jobs)
        return outlier_scores(densities, indices, training.densities, self.n_jobs)

    def _predict(self, X: Any = None) -> np.ndarray:
        self._require_fitted()
        scores = self.negative_outlier_factor_ if X is None else self.score_samples(X)
        return np.where(scores < self.offset_, -1, 1)

    def _check_settings(self, n_rows: int, metric: Metric) -> None:
        super()._check_settings(n_rows, metric)
        if n_rows == 1:
            raise InputError("X has 1 sample, and an outlier needs another row to differ from.")
        if self.n_neighbors is None:
            require_k(self.n_neighbors, n_rows, without_self=True)
        require_flag("novelty", self.novelty)
        share = self.contamination
        is_auto = isinstance(share, str) and share == "auto"
        if not is_auto and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise InputError(
                OptionName("contamination"),
                f' must be "auto", or above 0 and at most 0.5, not {share!r}.',
            )

    def _warn(self, indices: np.ndarray, k_distances: np.ndarray, scores: np.ndarray) -> None:
        n_rows = len(scores)
        # Programs filter these warnings by their first words, so those are scikit-learn's.
        if self.n_neighbors > n_rows:
            warn(
                f"n_neighbors ({self.n_neighbors}) is greater than the {n_rows} training rows, so "
                f"each row gets {n_rows - 1} neighbours."
            )
        has_k_copies = k_distances == 0  # Its density is then as good as infinite.
        if self.novelty or not has_k_copies.any():
            return
        outliers = np.flatnonzero(scores < AUTO_OFFSET)
        beside_copies = outliers[has_k_copies[indices[outliers]].any(axis=1)]
        if len(beside_copies):
            worst = beside_copies[scores[beside_copies].argmin()]
            warn(
                f"Duplicate values make the rows beside them, such as row {worst}, look "
                "like extreme outliers. Drop the duplicate rows, or raise n_neighbors."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags
