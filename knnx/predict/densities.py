"""The local outlier factor of Breunig, Kriegel, Ng and Sander."""

from collections.abc import Callable

import numpy as np

from knnx.errors import InputError, OptionName, Place
from knnx.search import for_each_range

CHUNK_CELLS = 1 << 16  # Worth a thread, and small enough for the cache.
# Added to each mean, as in scikit-learn, so that duplicate rows have a finite density.
MIN_REACHABILITY = 1e-10


def local_densities(
    distances: np.ndarray, indices: np.ndarray, k_distances: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """One over the mean reachability distance, which is at least the neighbour's k-distance."""

    def reachabilities(rows: slice) -> np.ndarray:
        return np.maximum(distances[rows], k_distances.take(indices[rows]))

    means = _row_means(reachabilities, len(indices), indices.shape[1], n_jobs) + MIN_REACHABILITY
    if not (valid := means > 0).all():
        raise InputError(
            "The neighbours of ",
            Place(int(valid.argmin())),
            " are at negative or NaN distances, which give no density. Choose another ",
            OptionName("metric"),
            ".",
        )
    return 1 / means


def outlier_scores(
    densities: np.ndarray, indices: np.ndarray, training_densities: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Minus the mean ratio of the neighbours' densities to the row's own."""

    def ratios(rows: slice) -> np.ndarray:
        return training_densities.take(indices[rows]) / densities[rows, None]

    return -_row_means(ratios, len(indices), indices.shape[1], n_jobs)


def _row_means(
    cells_of: Callable[[slice], np.ndarray], n_rows: int, k: int, n_jobs: int | None
) -> np.ndarray:
    """The means of a matrix's rows, which are made a chunk at a time, on several threads."""
    means = np.empty(n_rows)

    def average(start: int, stop: int) -> None:
        means[start:stop] = cells_of(slice(start, stop)).mean(axis=1)

    for_each_range(average, n_rows, CHUNK_CELLS // k + 1, n_jobs)
    return means
