"""Tasks in which each training row has a weight of its own, above 0.

The neighbours are found, and tied rows share the places left, just as without weights. Each row's
part of the vote is then multiplied by its weight. So the answer is the mean of weight times target
over the mean of the weight, and a plain `Regress` gives both, with all its care for ties.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from knnx.errors import InputError, OptionName
from knnx.predict.classify import Classify
from knnx.predict.regress import Regress
from knnx.predict.task import Allocate, Ks
from knnx.predict.voters import Voters

MAX_VOTE_CELLS = 1 << 28  # 2 GB, for one vote of each row on each class


@dataclass(frozen=True, eq=False)
class WeightedRegress(Regress):
    """For one output."""

    row_weights: np.ndarray = field(kw_only=True)

    @cached_property
    def _means(self) -> Regress:
        weights = self.row_weights / self.row_weights.max()
        return Regress(np.column_stack([weights * self.targets, weights]), self.weights)

    def _answer(self, voters: Voters, ks: Ks, allocate: Allocate, n_jobs: int | None) -> np.ndarray:
        means = self._means._answer(voters, ks, self._means._new_estimates, n_jobs)
        return means[..., 0] / means[..., 1]

    def _row_weights(self, rows: np.ndarray) -> Any:
        return self.row_weights[rows]


@dataclass(frozen=True, eq=False)
class WeightedClassify(Classify):
    """For the k nearest rows, not for those within a radius."""

    row_weights: np.ndarray = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.targets) * self.n_classes > MAX_VOTE_CELLS:
            raise InputError(
                OptionName("sample_weight"),
                f" allows {MAX_VOTE_CELLS:,} rows times classes, and there are "
                f"{len(self.targets):,} rows of {self.n_classes:,} classes.",
            )

    @cached_property
    def _means(self) -> Regress:
        rows, votes = np.arange(len(self.targets)), np.zeros((len(self.targets), self.n_classes))
        votes[rows, self.targets] = self._row_weights(rows)
        return Regress(votes, self.weights)

    def _answer(self, voters: Voters, ks: Ks, allocate: Allocate, n_jobs: int | None) -> np.ndarray:
        each_k: list[Ks] = [None] if ks is None else list(ks[:, None])
        out = allocate(len(each_k), len(voters.rows))
        for answers, k in zip(out, each_k, strict=True):
            (votes,) = self._means._answer(voters, k, self._means._new_estimates, n_jobs)
            shares = votes / votes.sum(axis=1, keepdims=True)
            answers[:] = shares if answers.ndim == 2 else self._winners(shares, voters)
        return out

    def _winners(self, shares: np.ndarray, voters: Voters) -> np.ndarray:
        if self.ties == "first":
            return shares.argmax(axis=1)
        # A class that has votes but is not listed is in the tie at the last key.
        nearest_keys = voters.keys[:, -1:].repeat(self.n_classes, axis=1)
        queries = np.arange(len(shares))[:, None]
        np.minimum.at(nearest_keys, (queries, self.targets[voters.rows]), voters.keys)
        is_leading = shares == shares.max(axis=1, keepdims=True)
        return np.where(is_leading, nearest_keys, np.inf).argmin(axis=1)

    def _row_weights(self, rows: np.ndarray) -> Any:
        return self.row_weights[rows] * super()._row_weights(rows)
