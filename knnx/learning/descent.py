"""Lower the error of held-out rows' votes by stochastic gradient descent."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np

from knnx.learning.loss import Batch, Loss
from knnx.learning.sampling import Fold
from knnx.learning.scales import Parameters, Scales, learning_rates, prior_gradient
from knnx.search import StaticIndex, resolve_metric

N_NEIGHBORS = 100
N_SEARCHES, STEPS_PER_SEARCH, BATCH_ROWS = 20, 3, 400


def descend(
    scales: Scales,
    loss: Loss,
    folds: Sequence[Fold],
    features_by_fold: Sequence[np.ndarray],
    n_jobs: int | None,
    progress: Callable[[int, int], object] | None,
) -> Parameters:
    """Fit `scales`. The folds take turns to give a batch of queries."""
    parameters, random = scales.start(), np.random.RandomState(0)
    if not folds:
        return parameters
    n_rows = len(features_by_fold[0])
    optimizers = [Adam(rate, N_SEARCHES * STEPS_PER_SEARCH) for rate in learning_rates(n_rows)]
    positions_by_fold = [scales.locate(features) for features in features_by_fold]
    turns = cycle(zip(folds, positions_by_fold, features_by_fold, strict=True))
    usual_error = RunningMean(0.8)
    for n_done, (fold, positions, features) in enumerate(islice(turns, N_SEARCHES), 1):
        queries = random.permutation(fold.held_out)[:BATCH_ROWS]
        neighbors = _search(scales.points(parameters, positions), queries, fold.training, n_jobs)
        batch = Batch.of(queries, neighbors, positions, features[:, -1], loss.targets)
        for _ in range(STEPS_PER_SEARCH):
            error, gradients = scales.error(parameters, loss, batch)
            # If errors are normal, this turns their gradient into that of a row's log-likelihood.
            twice_variance = 2 * usual_error.update(error) + 1e-9
            for values, optimizer, gradient, prior in zip(
                parameters, optimizers, gradients, prior_gradient(parameters), strict=True
            ):
                values -= optimizer.step(gradient / twice_variance + prior / n_rows)
        if progress:
            progress(n_done, N_SEARCHES)
    return parameters


def _search(
    points: np.ndarray, queries: np.ndarray, training: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    index = StaticIndex(points[training], resolve_metric("manhattan"), n_jobs)
    _, nearest = index.nearest(points[queries], min(N_NEIGHBORS, len(training)), n_jobs)
    return training[nearest]


class RunningMean:
    """A mean in which each earlier value counts `decay` times as much as the next."""

    def __init__(self, decay: float) -> None:
        self._decay, self._count = decay, 0.0
        self._total: np.ndarray | float = 0.0

    def update(self, value: np.ndarray | float) -> np.ndarray | float:
        self._total = self._decay * self._total + value
        self._count = self._decay * self._count + 1
        return self._total / self._count


class Adam:
    """Kingma and Ba's optimiser, with a rate that falls to 0 over the second half of the steps."""

    def __init__(self, rate: float, n_steps: int) -> None:
        self._rates = iter(rate * np.linspace(2, 0, n_steps, endpoint=False).clip(max=1))
        self._mean, self._mean_square = RunningMean(0.8), RunningMean(0.95)

    def step(self, gradient: np.ndarray) -> np.ndarray:
        size = np.sqrt(self._mean_square.update(np.square(gradient))) + 1e-4
        return next(self._rates) * self._mean.update(gradient) / size
