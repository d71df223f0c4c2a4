"""scikit-learn's and imbalanced-learn's algorithms, with `patch_sklearn` and without."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from imblearn.under_sampling import EditedNearestNeighbours
from sklearn import cluster, feature_selection, semi_supervised
from timing import THREADS, best_time

import knnx
from jobs.contest import Job, Outcome

SHAPE = 30_000, 10
RADIUS = 1.6  # The median row has about ten others within it.

# Each takes the rows and their classes, and gives what must not change.
PROGRAMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "DBSCAN": lambda X, y: cluster.DBSCAN(RADIUS, n_jobs=THREADS).fit_predict(X),
    "LabelSpreading": lambda X, y: (
        semi_supervised.LabelSpreading("knn", n_jobs=THREADS)
        .fit(X, np.where(np.arange(len(y)) % 10, -1, y))
        .transduction_
    ),
    "EditedNearestNeighbours": lambda X, y: EditedNearestNeighbours(n_jobs=THREADS).fit_resample(
        X, y
    )[0],
    "mutual_info_regression": lambda X, y: feature_selection.mutual_info_regression(
        X[:, :3], X.sum(axis=1), random_state=0
    ),
}


def jobs() -> Iterator[Job]:
    for name, program in PROGRAMS.items():
        target = 2 if name == "mutual_info_regression" else 10
        yield Job(f"patch_sklearn, {name}", target, partial(with_and_without, program))


def with_and_without(program: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Outcome:
    X = np.random.default_rng(0).normal(size=SHAPE)
    y = (X[:, :3].sum(axis=1) > 1).astype(int)
    results = []

    def run() -> None:
        results.append(program(X, y))

    theirs = best_time(run, budget=0, at_least=1)  # It takes seconds.
    knnx.patch_sklearn()
    try:
        ours = best_time(run)
    finally:
        knnx.unpatch_sklearn()
    if not np.array_equal(results[0], results[-1]):
        raise AssertionError("The patch changed the result.")
    return Outcome("scikit-learn", ours, theirs)
