"""Columns that would make a score too good: subjects with several rows, and the label itself."""

import numpy as np
import pandas as pd

from knnx.tables.infer.kinds import FEW_ROWS
from knnx.tables.notes import Note, advised, listed
from knnx.tables.read.cells import Cells
from knnx.tables.screen.identifiers import holds_ids
from knnx.tables.table import Table

MIN_GROUPS = 20
# How much labels may still differ, as a share of how much they do between any two rows.
WITHIN_A_GROUP = 0.4  # about one odd label in ten
BESIDE_A_LEAK = 0.05  # about one in a hundred
LEAK_ROWS = 2000  # are looked at


def group_codes(cells: Cells) -> np.ndarray:
    """A number for each row's group, whatever the rows' order. A gap is a group of its own."""
    ranks = np.unique(cells.texts, return_inverse=True)[1]
    return np.where(cells.rows_with({""}), len(ranks) + np.arange(len(cells)), cells.spread(ranks))


def holds_groups(cells: Cells, targets: np.ndarray) -> bool:
    """True for a patient_id whose visits share a diagnosis; not for a store_id with mixed sales.

    `targets` are integer class codes, or float measurements.
    """
    if not holds_ids(cells) or not MIN_GROUPS <= cells.n_distinct <= 0.95 * len(cells):
        return False
    groups = group_codes(cells)
    names_classes = targets.dtype.kind != "f" and cells.n_distinct <= targets.max() + 1
    if names_classes or np.count_nonzero(np.bincount(groups) > 1) < MIN_GROUPS:
        return False
    return _spread(targets, groups) < WITHIN_A_GROUP * _spread(targets, np.zeros_like(groups))


def _spread(targets: np.ndarray, groups: np.ndarray) -> float:
    """How much rows of one group differ: the chance of two classes, or the standard deviation."""
    sizes = np.bincount(groups)
    if targets.dtype.kind == "f":
        errors = targets - np.bincount(groups, targets)[groups] / sizes[groups]
        return float(np.sqrt(errors @ errors / (len(groups) - np.count_nonzero(sizes))))
    alike = np.unique(groups * (targets.max() + 1) + targets, return_counts=True)[1]
    return float(1 - alike @ (alike - 1) / (sizes @ (sizes - 1)))


def disguised_labels(values: np.ndarray, targets: np.ndarray) -> list[int]:
    """The columns that are the label under other names: 7, 2, 4 for a, b, c, but not 7, 7, 4."""
    if len(values) < FEW_ROWS:
        return []
    # A few rows clear nearly every column: in a disguise, rows of one class have one value.
    step = len(values) // 64 + 1
    some, their_targets = values[::step], targets[::step]
    if targets.dtype.kind == "f":
        return np.flatnonzero((their_targets == some.T).all(axis=1)).tolist()
    example = np.zeros(targets.max() + 1, np.intp)
    example[their_targets] = np.arange(len(some))
    peers = some[example[their_targets]]
    suspects = np.flatnonzero(~((some < peers) | (some > peers)).any(axis=0)).tolist()
    return [at for at in suspects if _maps_one_to_one(values[:, at], targets, len(example))]


def _maps_one_to_one(values: np.ndarray, classes: np.ndarray, n_classes: int) -> bool:
    present = ~np.isnan(values)
    codes, distinct = pd.factorize(values[present])
    if not 1 < n_classes == len(distinct) <= len(values) / 3 or 2 * len(codes) < len(values):
        return False
    pairs = pd.unique(codes * n_classes + classes[present])
    return len(pairs) == len(set(pairs % n_classes)) == n_classes


def leak_notes(table: Table) -> list[Note]:
    """Names each feature that all but gives the label away, as a leaving date does "has left".

    With the rows sorted by such a column, the label seldom changes from one row to the next.
    """
    rows = np.random.default_rng(0).choice(len(table), min(len(table), LEAK_ROWS), replace=False)
    labels, values = table.labels.iloc[rows], np.fmin(table.values[rows], np.inf)  # gaps go last
    is_regression = table.task == "regression"
    targets = labels.rank().to_numpy() if is_regression else pd.factorize(labels)[0]
    cap, n_needed = (np.inf, 0) if is_regression else (1, targets.max())
    by_chance = np.minimum(np.abs(np.diff(targets)), cap)
    if len(rows) < FEW_ROWS or np.count_nonzero(by_chance) < FEW_ROWS / 2:
        return []
    order = np.argsort(values, axis=0, kind="stable")
    changes = np.minimum(np.abs(np.diff(targets[order], axis=0)), cap)
    values = np.take_along_axis(values, order, axis=0)
    ties, allowed = values[1:] == values[:-1], BESIDE_A_LEAK * by_chance.mean()
    by_order = changes.sum(axis=0) - n_needed <= allowed * len(rows)
    by_value = (ties.mean(axis=0) > 0.5) & (
        (changes * ties).sum(axis=0) <= allowed * ties.sum(axis=0)
    )
    names = [table.schema.names[at] for at in np.flatnonzero(by_order | by_value)]
    fact = f"The label follows from {'each of ' * (len(names) > 1)}{listed(names)} alone."
    advice = "If that is not known before the label is, leave it out with {drop}."
    return [Note("leak", advised(fact, advice), names[0])] if names else []
