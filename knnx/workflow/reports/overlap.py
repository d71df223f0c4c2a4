"""A separate test table must not share rows, copies or subjects with training either."""

from dataclasses import replace

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option
from knnx.hashing import row_hashes
from knnx.tables import Table, group_codes
from knnx.tables.infer.limits import FEW_ROWS
from knnx.tables.related.subjects import CLEAR
from knnx.workflow.copies import copy_groups
from knnx.workflow.fitting.matching import OwnRowFinder, is_repeated
from knnx.workflow.validation.dataset import Dataset


def training_rows_in(test: Table, training: Dataset) -> np.ndarray:
    """Which test rows are training rows, if one table holds the other or too many match for chance.

    A new row equals a training row about as often as one training row equals an unrelated other.
    """
    table, targets = training.table, training.targets
    finder = OwnRowFinder(table.values, targets.values)
    is_paired = finder.find(test.values, targets.encode(test.labels)) >= 0
    hashes = row_hashes(table.values, targets.values)
    if table.groups is not None:
        hashes = hashes[~pd.MultiIndex.from_arrays([hashes, table.groups]).duplicated()]
    chance = (is_repeated(hashes).sum() + 1) / (len(hashes) + 1)
    by_chance = len(test) * chance + CLEAR * (len(test) * chance * (1 - chance)) ** 0.5
    is_nested = is_paired.sum() == min(len(test), len(table))
    is_plain = is_nested and (len(test) == len(table) or chance < 0.5)
    return is_paired & (is_plain or is_paired.sum() > by_chance)


def without_related_rows(test: Table, training: Dataset, n_jobs: int | None) -> Table:
    subjects = training.table.group_cells
    if test.groups is not None and subjects is not None:
        is_known = np.isin(test.groups, group_codes(subjects))
        test = _without(test, is_known, "whose group the training rows have too")
    if len(training.table) < FEW_ROWS:  # too few to tell copies from chance
        return test
    is_copy = training_rows_in(test, training) | _are_copies(test, training, n_jobs)
    return _without(test, is_copy, "that the training rows hold a copy of")


def _are_copies(test: Table, training: Dataset, n_jobs: int | None) -> np.ndarray:
    values = np.vstack([training.table.values, test.values])
    targets = np.concatenate([training.targets.values, training.targets.encode(test.labels)])
    if (groups := copy_groups(training.table, values, targets, n_jobs)) is None:
        return np.zeros(len(test), bool)
    return np.isin(groups[-len(test) :], groups[: -len(test)])


def _without(test: Table, is_known: np.ndarray, reason: str) -> Table:
    if is_known.all():
        raise InputError(
            f"{test.places.source} has only rows {reason}. Test on others or, to predict more "
            "rows like the known ones, say ",
            Option("groups", False),
            ".",
        )
    left_out = test.places[is_known].left_out(reason)
    return replace(test.take(~is_known), notes=[*test.notes, *left_out]) if left_out else test
