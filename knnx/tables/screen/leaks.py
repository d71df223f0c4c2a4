"""Features that give the label away: wholly, under other names, or nearly."""

import numpy as np
import pandas as pd

from knnx.tables.infer.kinds import FEW_ROWS
from knnx.tables.notes import Note, advised, listed
from knnx.tables.table import Table

# How often labels may change between like rows, as a share of how often they do by chance.
MAX_CHANGES = 0.05  # about one odd label in a hundred
SAMPLE_ROWS = 2000


def disguised_labels(values: np.ndarray, targets: np.ndarray) -> list[int]:
    """The columns that are the label under other names: 7, 2, 4 for a, b, c, but not 7, 7, 4."""
    if len(values) < FEW_ROWS:
        return []
    # A few rows clear nearly every column: in a disguise, rows of one class have one value.
    step = len(values) // 64 + 1
    some, their_targets = values[::step], targets[::step]
    if targets.dtype.kind == "f":
        return np.flatnonzero((their_targets == some.T).all(axis=1)).tolist()
    row_of_class = np.zeros(targets.max() + 1, np.intp)
    row_of_class[their_targets] = np.arange(len(some))
    peers = some[row_of_class[their_targets]]
    suspects = np.flatnonzero(~((some < peers) | (some > peers)).any(axis=0)).tolist()
    return [at for at in suspects if _maps_one_to_one(values[:, at], targets, len(row_of_class))]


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
    rows = np.random.default_rng(0).choice(len(table), min(len(table), SAMPLE_ROWS), replace=False)
    # A repeated row agrees with itself in every column. Of a few categories, all rows repeat.
    is_repeat = pd.Series([row.tobytes() for row in table.values[rows]]).duplicated().to_numpy()
    if np.count_nonzero(~is_repeat) >= 5 * FEW_ROWS:
        rows = rows[~is_repeat]
    labels, values = table.labels.iloc[rows], np.fmin(table.values[rows], np.inf)  # gaps go last
    is_regression = table.task == "regression"
    targets = labels.rank().to_numpy() if is_regression else pd.factorize(labels)[0]
    # Measurements change by their distance in rank. Classes change by 1, and some must change.
    cap, n_needed = (np.inf, 0) if is_regression else (1, targets.max())
    by_chance = np.minimum(np.abs(np.diff(targets)), cap)
    if len(rows) < FEW_ROWS or np.count_nonzero(by_chance) < FEW_ROWS / 2:
        return []
    order = np.argsort(values, axis=0, kind="stable")
    changes = np.minimum(np.abs(np.diff(targets[order], axis=0)), cap)
    values = np.take_along_axis(values, order, axis=0)
    ties, allowed = values[1:] == values[:-1], MAX_CHANGES * by_chance.mean()
    by_order = changes.sum(axis=0) - n_needed <= allowed * len(rows)
    # A column of few values tells by its ties alone: equal values have equal labels.
    n_ties = ties.sum(axis=0)
    by_value = (2 * n_ties > len(ties)) & ((changes * ties).sum(axis=0) <= allowed * n_ties)
    names = [table.schema.names[at] for at in np.flatnonzero(by_order | by_value)]
    fact = f"The label follows from {'each of ' * (len(names) > 1)}{listed(names)} alone."
    advice = "If that is not known before the label is, leave it out with {drop}."
    return [Note("leak", advised(fact, advice), names[0])] if names else []
