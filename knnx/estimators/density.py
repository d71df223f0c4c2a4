"""`KernelDensity`."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.estimators.base import Estimator
from knnx.estimators.splitting import as_generator
from knnx.estimators.trees import BallTree, KDTree, require_density_options
from knnx.inputs.checks import is_whole, require_choice, require_flag
from knnx.inputs.columns import Columns
from knnx.inputs.features import as_matrix, require_rows
from knnx.search import require_size

BANDWIDTH_RULES = "scott", "silverman"


@dataclass(eq=False, repr=False, kw_only=True)
class KernelDensity(Estimator):
    """The density of the training rows: the mean of a kernel around each. The sums are exact.

    Parameters
    ----------
    bandwidth : the kernel's width, or the rule "scott" or "silverman", which both suppose columns
        of variance 1. `bandwidth_` holds the number.
    kernel : "gaussian", "tophat", "epanechnikov", "exponential", "linear" or "cosine".
    metric, metric_params, n_jobs : as in `NearestNeighbors`. The density integrates to 1 only
        under the Euclidean metric.
    algorithm, atol, rtol, breadth_first, leaf_size : accepted for scikit-learn's sake; they change
        nothing.
    """

    bandwidth: float | str = 1.0
    algorithm: str = "auto"
    kernel: str = "gaussian"
    metric: Any = "euclidean"
    atol: float = 0
    rtol: float = 0
    breadth_first: bool = True
    leaf_size: int = 40
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None

    if TYPE_CHECKING:  # Set by `fit`; they are no parameters.
        bandwidth_: float = field(init=False)
        tree_: KDTree | BallTree = field(init=False)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KernelDensity":
        """Copy the rows of `X`, each of which counts by its `sample_weight`. `y` is ignored."""
        require_choice("algorithm", self.algorithm, ("auto", "ball_tree", "kd_tree"))
        require_flag("breadth_first", self.breadth_first)
        rows = as_matrix(X)
        require_rows(len(rows))
        require_size(*rows.shape)
        bandwidth = self._chosen_bandwidth(*rows.shape)
        require_density_options("bandwidth", bandwidth, self.kernel, self.atol, self.rtol)
        kind = BallTree if self.algorithm == "ball_tree" else KDTree
        options = self.metric_params or {}
        tree = kind(rows, self.leaf_size, self.metric, sample_weight, n_jobs=self.n_jobs, **options)
        tree._require_distances()
        self._set_fitted(Columns.of(X, rows), bandwidth_=bandwidth, tree_=tree)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """The log of the density at each row of `X`."""
        self._require_fitted()
        tree, queries = self.tree_, as_matrix(X)
        self._columns.check(X, queries, self)
        logs = tree.kernel_density(queries, self.bandwidth_, self.kernel, return_log=True)
        return logs - math.log(tree.sum_weight)

    def score(self, X: Any, y: Any = None) -> float:
        """The log-likelihood of `X`: the sum of `score_samples`."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Random rows from a "gaussian" or "tophat" density. A seed gives scikit-learn's rows."""
        self._require_fitted()
        if self.kernel not in ("gaussian", "tophat"):
            raise NotImplementedError(
                f"sample needs the kernel 'gaussian' or 'tophat', not {self.kernel!r}."
            )
        if not is_whole(n_samples) or n_samples < 0:
            raise InputError(
                OptionName("n_samples"), f" must be a whole number from 0, not {n_samples!r}."
            )
        random, rows, weights = (
            as_generator(random_state),
            self.tree_.data,
            self.tree_.sample_weight,
        )
        ends = np.arange(1.0, len(rows) + 1) if weights is None else weights.cumsum()
        centres = rows[ends.searchsorted(random.uniform(size=n_samples) * ends[-1], "right")]
        steps = random.normal(size=centres.shape)
        return centres + self.bandwidth_ * (steps if self.kernel == "gaussian" else _in_ball(steps))

    def set_fit_request(self, *, sample_weight: bool | str | None) -> "KernelDensity":
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `fit`."""
        self._metadata_request = self.get_metadata_routing()
        self._metadata_request.fit.add_request(param="sample_weight", alias=sample_weight)
        return self

    def _chosen_bandwidth(self, n_rows: int, n_columns: int) -> float:
        if not isinstance(self.bandwidth, str):
            return self.bandwidth
        require_choice("bandwidth", self.bandwidth, BANDWIDTH_RULES)
        size = n_rows if self.bandwidth == "scott" else n_rows * (n_columns + 2) / 4
        return size ** (-1 / (n_columns + 4))


def _in_ball(normal: np.ndarray) -> np.ndarray:
    """Standard normal rows, each moved along its ray so that they fill the unit ball evenly."""
    from scipy.special import chdtr  # Only now, since it is slow to load.

    n_columns, lengths = normal.shape[1], np.linalg.norm(normal, axis=1, keepdims=True)
    share_nearer = chdtr(n_columns, lengths**2)
    return normal / lengths * share_nearer ** (1 / n_columns)
