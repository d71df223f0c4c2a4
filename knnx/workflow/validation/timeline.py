"""Splits that test on later rows than they train on."""

from functools import cached_property

import numpy as np
import pandas as pd

from knnx.workflow.validation.folds import Fold

# Parting the rows of one moment is a small leak. It is allowed only where a clean cut would leave
# less than this share of each side.
MIN_KEPT = 0.5


class Timeline:
    """Rows in time order, and their groups in the order of their first rows.

    `tie_breaks` orders the rows of one moment. Without `groups`, each row is its own.
    """

    def __init__(
        self, times: np.ndarray, tie_breaks: np.ndarray, groups: np.ndarray | None
    ) -> None:
        self.rows = np.lexsort((tie_breaks, times))
        self._times = times[self.rows]
        self._groups = (
            np.arange(len(times)) if groups is None else pd.factorize(groups[self.rows])[0]
        )
        self._sizes = np.bincount(self._groups)

    def hold_out(self, n_wanted: int) -> Fold:
        """The groups that appear last."""
        n_groups = len(self._sizes)
        n_tested = int(np.abs(self._sizes[:0:-1].cumsum() - n_wanted).argmin()) + 1
        return self._fold(self._clean_cut(n_groups - n_tested, n_tested), n_groups)

    def folds(self, n_folds: int) -> list[Fold]:
        """About equal blocks, each tested by all that comes before it."""
        n_groups = len(self._sizes)
        size = n_groups // (n_folds + 1)
        even = range(n_groups - n_folds * size, n_groups, size)
        cuts = [self._clean_cut(start, n_groups - start) for start in even]
        starts = sorted({start for start in cuts if start in self._moments} or set(even))
        return list(map(self._fold, starts, [*starts[1:], n_groups]))

    @cached_property
    def _moments(self) -> np.ndarray:
        """The groups that appear later than the one before them does."""
        first_times = self._times[np.unique(self._groups, return_index=True)[1]]
        return np.flatnonzero(np.diff(first_times)) + 1

    def _clean_cut(self, n_before: int, n_after: int) -> int:
        """The nearest place between two moments, if it leaves enough groups on both sides."""
        moments = self._moments
        is_fair = (moments >= MIN_KEPT * n_before) & (
            len(self._sizes) - moments >= MIN_KEPT * n_after
        )
        fair = moments[is_fair]
        return int(fair[np.abs(fair - n_before).argmin()]) if len(fair) else n_before

    def _fold(self, start: int, stop: int) -> Fold:
        """Test the groups from `start` to `stop`, from the moment that keeps most of both sides."""
        training = np.flatnonzero(self._groups < start)
        test = np.flatnonzero((self._groups >= start) & (self._groups < stop))
        n_earlier = self._times[training].searchsorted(self._times[test])
        n_no_later, n_left = training.searchsorted(test), np.arange(len(test), 0, -1)
        if (n_earlier * n_left).max() < MIN_KEPT**2 * (n_no_later * n_left).max():
            n_earlier = n_no_later
        first = int((n_earlier * n_left).argmax())
        return Fold(self.rows[test[first:]], np.sort(self.rows[training[: n_earlier[first]]]))
