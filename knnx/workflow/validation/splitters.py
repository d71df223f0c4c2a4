"""The folds of a scikit-learn splitter, which may know of neither groups nor dates."""

import warnings
from typing import Any

import numpy as np

from knnx.errors import InputError, Option
from knnx.tables import Table
from knnx.workflow.validation.folds import Fold, run_forward


def own_folds(splitter: Any, table: Table, targets: np.ndarray) -> list[Fold]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        extra = () if table.groups is None else (table.groups,)
        splits = list(splitter.split(table.values, targets, *extra))
    if any(np.concatenate(split).max() >= len(table) for split in splits):
        raise InputError(
            Option("cv"),
            f" names rows beyond the {len(table):,} that have a label and a feature. Remove "
            "the others from the table before you number its rows.",
        )
    return [Fold(test, training) for training, test in splits if len(training) and len(test)]


def walk_forward(folds: list[Fold], n_rows: int) -> bool:
    """Whether they take the table's order for time. One fold alone may just name some rows."""
    return len(folds) > 1 and run_forward(folds, np.arange(n_rows))


def obedient_folds(folds: list[Fold], table: Table, rows: np.ndarray) -> list[Fold]:
    """Without the training rows that would leak. `rows` are those that the folds' numbers mean."""
    groups, times, kept = table.groups, table.times, []
    for fold in folds:
        training, test = rows[fold.training_rows(len(rows))], rows[fold.test]
        if groups is not None:
            training = training[~np.isin(groups[training], groups[test])]
        if times is not None:
            training = training[times[training] < times[test].min()]
        kept += [Fold(test, training)] if len(training) else []
    if not kept:
        raise InputError(Option("cv"), " leaves no fold with both training and test rows.")
    return kept
