"""Ties are found in rounds: the queries whose tie has not ended ask again, for more neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from knnx.predict.voters import Voters, numbers_at
from knnx.search.request import Queries

EXTRA_NEIGHBORS = 12  # beyond k, in the second round
GROWTH = 8  # from each later round to the next
BATCH_CELLS = 1 << 20  # the neighbours that such a round finds at a time


@dataclass(eq=False, slots=True)
class Round:
    """Some queries that have yet to be answered."""

    rows: Queries
    numbers: slice | np.ndarray  # among all the queries
    leave_out: np.ndarray | None
    width: int = 0  # the neighbours to ask for; 0 in the first round, where the search chooses
    max_keys: np.ndarray | None = None  # the k-th keys, once they are known

    def numbers_at(self, places: Any) -> Any:
        return numbers_at(self.numbers, places)

    def part(self, start: int, stop: int) -> "Round":
        """The queries from `start` to `stop` of a first round."""
        leave_out = None if self.leave_out is None else self.leave_out[start:stop]
        return Round(self.rows[start:stop], slice(start, stop), leave_out)

    def widened(self, places: np.ndarray, k: int, kth_keys: np.ndarray) -> Iterator["Round"]:
        """The next round of the queries at `places`, in batches. An unknown k-th key is NaN."""
        width = self.width * GROWTH or k + EXTRA_NEIGHBORS
        step = BATCH_CELLS // width + 1
        for start in range(0, len(places), step):
            these = places[start : start + step]
            leave_out = None if self.leave_out is None else self.leave_out[these]
            max_keys = np.fmin(kth_keys[these], np.inf)
            yield Round(self.rows[these], self.numbers_at(these), leave_out, width, max_keys)


# What a round leads to: the voters of the queries whose tie has ended, and rounds for the others.
Steps: TypeAlias = list[Voters | Round]


def without_rows(
    leave_out: np.ndarray, keys: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Drop one neighbour of each query: its row in `leave_out`, or else its farthest."""
    kept = rows != leave_out[:, None]
    kept[kept.all(axis=1), -1] = False
    shape = len(rows), rows.shape[1] - 1
    return keys[kept].reshape(shape), rows[kept].reshape(shape)
