"""Each query's sum of kernels over the training rows."""

import math
from dataclasses import dataclass

import numpy as np

from knnx.core.dispatch import kernels
from knnx.predict.density.kernels import Kernel
from knnx.predict.density.plan import TASK_PAIRS, Block, Search, plan
from knnx.search import StaticIndex, for_each_range, pairwise

# All the rows beyond a query's radius add less than this share of its sum, so no bit of it.
LOG_NEGLIGIBLE = math.log(2**-54)


@dataclass(frozen=True, eq=False)
class KernelSums:
    index: StaticIndex
    rows: np.ndarray  # those of the index
    weights: np.ndarray | None
    kernel: Kernel
    bandwidth: float
    n_jobs: int | None

    def log_densities(self, queries: np.ndarray) -> np.ndarray:
        """The log of each query's sum, where a row's kernel integrates to its weight."""
        self.index.metric.check_cells(queries)  # A part would number a bad row differently.
        # A query may have no row within reach, or be too many bandwidths away for a float.
        with np.errstate(divide="ignore", over="ignore"):
            nearest, log_peaks, radii = self._reach(queries)
            logs = np.log(self._sums(queries, nearest, radii)) + log_peaks
        return logs - self.kernel.log_volume(self.rows.shape[1], self.bandwidth)

    def _reach(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each query: a distance that no row is within, the log of the kernel's height there,
        and the radius beyond which no row counts."""
        tail, weights = self.kernel.tail, self.weights
        if tail is None:
            zeros = np.zeros(len(queries))
            return zeros, zeros, zeros + math.nextafter(self.bandwidth, 0)
        allowed = None if weights is None or weights.all() else weights > 0
        found = self.index.nearest(queries, 1, self.n_jobs, allowed=allowed)
        nearest, rows = (part.ravel() for part in found)
        log_peaks = -((nearest / self.bandwidth) ** tail) / tail
        shares = 1 / len(self.rows) if weights is None else weights[rows] / weights.sum()
        # The sum is at least the nearest row's term, and at most all the weight lies beyond.
        log_heights = log_peaks + np.log(shares) + LOG_NEGLIGIBLE
        radii = (-tail * log_heights) ** (1 / tail) * self.bandwidth
        return nearest, log_peaks, np.maximum(radii, nearest)

    def _sums(self, queries: np.ndarray, nearest: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """As multiples of the kernel's height at `nearest`."""
        if self.kernel.name == "tophat" and self.weights is None:
            return self.index.count_within(queries, radii, self.n_jobs)
        sums, tasks = np.empty(len(queries)), plan(self.index, queries, radii, self.n_jobs)

        def add_up(number: int, _: int) -> None:
            task = tasks[number]
            own = task.queries
            if isinstance(task, Search):
                sums[own] = self._searched(queries[own], nearest[own], radii[own])
            else:
                sums[own] = self._measured(queries[own], nearest[own], self._covered(queries, task))

        # A Python function is only ever called on the caller's thread.
        n_jobs = 1 if self.index.metric.term == "function" else self.n_jobs
        for_each_range(add_up, len(tasks), 1, n_jobs)
        return sums

    def _searched(self, queries: np.ndarray, nearest: np.ndarray, radii: np.ndarray) -> np.ndarray:
        distances, rows, offsets = self.index.within(queries, radii, 1)
        sums, weights = np.zeros(len(queries)), self._weights_of(rows)
        kernels("density").neighborhood_sums(
            self._shape(), self.bandwidth, nearest, distances, weights, offsets, sums
        )
        return sums

    def _covered(self, queries: np.ndarray, block: Block) -> np.ndarray:
        if block.radius == math.inf:
            return np.arange(len(self.rows))
        return self.index.within(queries[[block.centre]], block.radius, 1).indices

    def _measured(self, queries: np.ndarray, nearest: np.ndarray, rows: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(queries))
        width = 2 * TASK_PAIRS // (len(queries) + 1) + 1
        for start in range(0, len(rows), width):
            part = rows[start : start + width]
            distances = pairwise(queries, self.rows.take(part, axis=0), self.index.metric, 1)
            kernels("density").block_sums(
                self._shape(), self.bandwidth, nearest, distances, self._weights_of(part), sums
            )
            del distances  # The next block then gets this memory, and not fresh pages.
        return sums

    def _weights_of(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def _shape(self) -> int:
        return kernels("density").Shape[self.kernel.name.upper()]
