"""The interface that classification and regression share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeAlias

import numpy as np

from knnx.predict.ties import Tallies
from knnx.predict.voters import Voters
from knnx.predict.weights import NAMED_WEIGHTINGS, Weighting, weighted_by_function
from knnx.search import for_each_range

NEIGHBORS_PER_STEP = 1 << 16  # Worth a thread, and few enough for their weights to stay cached.

# Takes a number of ks and of queries, and makes the array for their answers.
Allocate: TypeAlias = Callable[[int, int], np.ndarray]
Ks: TypeAlias = np.ndarray | None  # in rising order; None for the voters' own k


class Task(ABC):
    """The training rows' targets, and the rule that turns voters into an answer.

    A task is a frozen dataclass: `dataclasses.replace` gives one with other settings or targets.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    name: ClassVar[str]
    targets: np.ndarray
    weights: Weighting
    _work_per_neighbor = 1  # in units of one vote; it sizes the threads' steps

    def predict(self, voters: Voters, n_jobs: int | None = 1) -> np.ndarray:
        """Each query's class code or mean; -1 or NaN without neighbours."""
        return self._answer(voters, None, self._new_predictions, n_jobs)[0]

    def estimate(self, voters: Voters, n_jobs: int | None = 1) -> np.ndarray:
        """The numbers behind `predict`: each class's share of the vote, or the mean again."""
        return self._answer(voters, None, self._new_estimates, n_jobs)[0]

    def predict_each_k(
        self, voters: Voters, ks: Sequence[int], n_jobs: int | None = 1
    ) -> np.ndarray:
        """`predict` as after a search for each of `ks`, along a first axis. None exceeds k."""
        return self._answer_each_k(voters, ks, self._new_predictions, n_jobs)

    def estimate_each_k(
        self, voters: Voters, ks: Sequence[int], n_jobs: int | None = 1
    ) -> np.ndarray:
        """As `predict_each_k`, for `estimate`."""
        return self._answer_each_k(voters, ks, self._new_estimates, n_jobs)

    def explain(self, voters: Voters, query: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that vote on one query, tied ones included, their distances and their shares."""
        one = voters.part(query, query + 1)
        if callable(self.weights):
            one = weighted_by_function(one, self.weights)
        else:
            one = NAMED_WEIGHTINGS[self.weights](one)
        rows, distances = one.rows.ravel(), one.distances.ravel()
        weights = np.ones(len(rows)) if one.weights is None else one.weights.ravel()
        if one.include_ties:  # Equally near rows share the weights of their places among the k.
            _, starts, sizes = np.unique(
                one.keys[0, : one.k], return_index=True, return_counts=True
            )
            tied = rows[one.keys[0] == one.keys[0, one.k - 1]]
            tied = tied if one.ties is None else one.ties.voters_of(0)
            rows, sizes[-1] = np.append(rows[: starts[-1]], tied), len(tied)
            rows = rows[np.lexsort((rows, starts.repeat(sizes)))]
            weights = (np.add.reduceat(weights[: one.k], starts) / sizes).repeat(sizes)
            distances = distances[starts].repeat(sizes)
        weights = weights * self._row_weights(rows)
        return rows, distances, weights / weights.sum()

    @abstractmethod
    def baseline(self) -> Any:
        """The best answer that ignores the query: the commonest class's code, or the mean."""

    @abstractmethod
    def tally(self, rows: np.ndarray, offsets: np.ndarray) -> Tallies:
        """All that an answer needs of each set `rows[offsets[i]:offsets[i + 1]]` of tied rows."""

    @abstractmethod
    def _new_predictions(self, n_ks: int, n_queries: int) -> np.ndarray:
        """An array for `_fill` to write predictions into."""

    @abstractmethod
    def _new_estimates(self, n_ks: int, n_queries: int) -> np.ndarray:
        """An array for `_fill` to write estimates into."""

    @abstractmethod
    def _fill(
        self, voters: Voters, tallies: Tallies | None, ks: Ks, out: np.ndarray, first: int
    ) -> None:
        """Write weighted voters' answers into predictions or estimates, from query `first` on."""

    def _row_weights(self, rows: np.ndarray) -> Any:
        """The factor on each row's weight that does not come from its distance."""
        return 1.0

    def _answer_each_k(
        self, voters: Voters, ks: Sequence[int], allocate: Allocate, n_jobs: int | None
    ) -> np.ndarray:
        rising, places = np.unique(np.asarray(ks, np.intp), return_inverse=True)
        if not 0 < rising[0] <= rising[-1] <= voters.k:
            raise ValueError(f"Each k must be from 1 to {voters.k}, not {list(ks)}.")
        if callable(self.weights):  # Its weights may depend on k.
            each = [self._answer(voters, k, allocate, n_jobs) for k in rising[:, None]]
            return np.concatenate(each)[places]
        answers = self._answer(voters, rising, allocate, n_jobs)
        return answers if np.array_equal(rising, ks) else answers[places]

    def _answer(self, voters: Voters, ks: Ks, allocate: Allocate, n_jobs: int | None) -> np.ndarray:
        weighting, offsets = self.weights, voters.offsets
        if callable(weighting):  # It gets all the queries at once, on the caller's thread.
            voters = weighted_by_function(voters, weighting, None if ks is None else ks.item())
            weighting = None
        tallies = None if voters.ties is None else voters.ties.tallies(self)
        n_queries = len(voters.rows) if offsets is None else len(offsets) - 1
        out = allocate(1 if ks is None else len(ks), n_queries)
        work = voters.rows.size * self._work_per_neighbor
        if work <= NEIGHBORS_PER_STEP:
            self._fill(NAMED_WEIGHTINGS[weighting](voters), tallies, ks, out, 0)
        else:
            fill = partial(self._fill_part, voters, weighting, tallies, ks, out)
            for_each_range(fill, n_queries, n_queries * NEIGHBORS_PER_STEP // work + 1, n_jobs)
        return out

    def _fill_part(
        self,
        voters: Voters,
        weighting: Weighting,
        tallies: Tallies | None,
        ks: Ks,
        out: np.ndarray,
        start: int,
        stop: int,
    ) -> None:
        self._fill(NAMED_WEIGHTINGS[weighting](voters.part(start, stop)), tallies, ks, out, start)
