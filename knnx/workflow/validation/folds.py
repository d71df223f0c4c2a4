"""A fold is some rows to test on and the rows to train on. dataset.py makes them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Fold:
    """Without `training`, all the other rows train.

    With `is_leave_one_out`, each test row is left out alone, so the other test rows train too.
    """

    test: np.ndarray
    training: np.ndarray | None = None
    is_leave_one_out: bool = False

    def training_rows(self, n_rows: int) -> np.ndarray:
        return np.delete(np.arange(n_rows), self.test) if self.training is None else self.training

    def n_training(self, n_rows: int) -> int:
        if self.training is not None:
            return len(self.training)
        return n_rows - (1 if self.is_leave_one_out else len(self.test))

    @property
    def leave_out(self) -> np.ndarray | None:
        """For `Pipeline.predict`."""
        return self.test if self.is_leave_one_out else None


def run_forward(folds: list[Fold], times: np.ndarray) -> bool:
    """Whether no fold trains on a later row than it tests."""
    return all(
        times[fold.training_rows(len(times))].max() <= times[fold.test].min() for fold in folds
    )


def set_folds_aside(
    folds: list[Fold], n_wanted: int, n_rows: int, in_time: bool
) -> tuple[Fold, list[Fold]]:
    """A hold-out of about `n_wanted` rows from some folds, and the others within its training rows.

    Folds `in_time` give their last ones. Others give an even sample, since the table may be
    sorted by its label. The list is empty if no fold is left to choose by.
    """
    rows_in_tail = np.cumsum([len(fold.test) for fold in folds[:0:-1]] or [0])
    n_aside = int(np.abs(rows_in_tail - n_wanted).argmin()) + 1
    span = n_aside if in_time else len(folds)
    aside = set((len(folds) - 1 - np.arange(n_aside) * span // n_aside).tolist())
    tested = np.unique(np.concatenate([folds[at].test for at in aside]))
    training = np.arange(n_rows)
    for at in aside:
        training = np.intersect1d(training, folds[at].training_rows(n_rows))
    places = np.full(n_rows, -1)
    places[training] = np.arange(len(training))
    inner = []
    for fold in (fold for at, fold in enumerate(folds) if at not in aside):
        test, trained = places[fold.test], places[fold.training_rows(n_rows)]
        if (test >= 0).any() and (trained >= 0).any():
            inner.append(Fold(test[test >= 0], trained[trained >= 0]))
    return Fold(tested, training), inner


def largest_k(folds: list[Fold], n_rows: int) -> int:
    return min(fold.n_training(n_rows) for fold in folds)
