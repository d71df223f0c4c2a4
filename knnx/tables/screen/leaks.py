"""Features that give the label away: one alone, or several by a formula."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from knnx.tables.infer.limits import FEW_ROWS
from knnx.tables.notes import Note, advised, listed
from knnx.tables.table import Table

SAMPLE_ROWS = 2000
# How often labels may change between like rows, as a share of how often they do by chance.
MAX_CHANGES = 0.05  # about one odd label in a hundred
# A formula gets this share of the labels right, to within a share of their interquartile range.
FITTED_SHARE, MAX_ERROR = 0.9, 0.015  # which allows for some slips, and for rounded cells
ROWS_PER_TERM, MAX_TERMS = 8, 120
MAX_GAPS = 0.3  # as a share of a column that is tried in a formula

Terms = dict[tuple[int, ...], np.ndarray]  # by the positions of the columns in each


def leak_notes(table: Table) -> list[Note]:
    rows = np.random.default_rng(0).choice(len(table), min(len(table), SAMPLE_ROWS), replace=False)
    # A row agrees with its copies in every column. Of a few categories, all rows repeat.
    is_repeat = pd.Index([row.tobytes() for row in table.values[rows]]).duplicated()
    if table.groups is not None:
        is_repeat |= pd.Index(table.groups[rows]).duplicated()
    if np.count_nonzero(~is_repeat) >= 5 * FEW_ROWS:
        rows = rows[~is_repeat]
    sample = table.take(rows)
    if names := [table.schema.names[at] for at in _telling_columns(sample)]:
        fact = f"The label follows from {'each of ' * (len(names) > 1)}{listed(names)} alone."
        advice = "If that is not known before the label is, leave it out with {drop}."
    elif names := [table.schema.names[at] for at in _formula_columns(sample)]:
        fact = f"The label follows from {listed(names)} by a formula."
        advice = "If one of those is not known before the label is, leave it out with {drop}."
    else:
        return []
    return [Note("leak", advised(fact, advice), names[0])]


def _telling_columns(table: Table) -> list[int]:
    """Those that all but give the label away, as a leaving date does "has left".

    With the rows sorted by such a column, the label seldom changes from one row to the next.
    """
    labels, values = table.labels, np.fmin(table.values, np.inf)  # gaps go last
    is_regression = table.task == "regression"
    targets = labels.rank().to_numpy() if is_regression else pd.factorize(labels)[0]
    # Measurements change by their distance in rank. Classes change by 1, and some must change.
    cap, n_forced = (np.inf, 0) if is_regression else (1, targets.max())
    by_chance = np.minimum(np.abs(np.diff(targets)), cap)
    if len(table) < FEW_ROWS or np.count_nonzero(by_chance) < FEW_ROWS / 2:
        return []
    order = np.argsort(values, axis=0, kind="stable")
    changes = np.minimum(np.abs(np.diff(targets[order], axis=0)), cap)
    values = np.take_along_axis(values, order, axis=0)
    ties, allowed = values[1:] == values[:-1], MAX_CHANGES * by_chance.mean()
    by_order = changes.sum(axis=0) - n_forced <= allowed * len(table)
    # A column of few values tells by its ties alone: equal values have equal labels.
    n_ties = ties.sum(axis=0)
    by_value = (2 * n_ties > len(ties)) & ((changes * ties).sum(axis=0) <= allowed * n_ties)
    return np.flatnonzero(by_order | by_value).tolist()


def _formula_columns(table: Table) -> list[int]:
    """Those of which a measurement is a sum, a product, a ratio or a sum of products."""
    if table.task != "regression":
        return []
    usable = [
        at
        for at, column in enumerate(table.schema.columns)
        if column.kind in ("number", "date") and np.isnan(table.values[:, at]).mean() <= MAX_GAPS
    ]
    is_full = ~np.isnan(table.values[:, usable]).any(axis=1)
    if np.count_nonzero(is_full) < FEW_ROWS:
        return []
    columns = {at: _at_most_one(table.values[is_full, at]) for at in usable}
    labels = _at_most_one(table.labels.to_numpy(float)[is_full])
    for terms, outcomes in _forms(columns, labels):
        if needed := _needed_terms(terms, outcomes):
            return sorted({at for term in needed for at in term})
    return []


def _at_most_one(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() or 1)


def _forms(
    columns: dict[int, np.ndarray], labels: np.ndarray
) -> Iterator[tuple[Terms, np.ndarray]]:
    """Terms, and what a weighted sum of them might equal. Logs turn a product into a sum."""
    singles: Terms = {(at,): values for at, values in columns.items()}
    yield singles, labels
    if (rows := labels > 0).mean() > 0.5:
        positive = {term: each[rows] for term, each in singles.items() if (each[rows] > 0).all()}
        yield {term: np.log(each) for term, each in positive.items()}, np.log(labels[rows])
    if len(columns) * (len(columns) + 1) <= 2 * MAX_TERMS:
        pairs = combinations(columns, 2)
        yield singles | {pair: columns[pair[0]] * columns[pair[1]] for pair in pairs}, labels


def _needed_terms(terms: Terms, outcomes: np.ndarray) -> list[tuple[int, ...]]:
    """The terms that count in a least-squares fit, if it is all but exact."""
    if not 1 < len(terms) <= min(MAX_TERMS, len(outcomes) / ROWS_PER_TERM):
        return []
    matrix = np.column_stack(list(terms.values()))
    matrix = (matrix - matrix.mean(axis=0)) / np.maximum(matrix.std(axis=0), np.finfo(float).eps)
    matrix = np.column_stack([matrix, np.ones(len(matrix))])
    is_fitted = np.ones(len(matrix), bool)
    for _ in range(2):  # the second time without the slips
        rows = matrix[is_fitted]
        weights = np.linalg.lstsq(rows.T @ rows, rows.T @ outcomes[is_fitted], rcond=1e-10)[0]
        errors = np.abs(matrix @ weights - outcomes)
        is_fitted = errors <= (usual_error := np.quantile(errors, FITTED_SHARE))
    low, high = np.quantile(outcomes, [0.25, 0.75])
    if usual_error >= (tolerance := MAX_ERROR * (high - low)):
        return []
    return [term for term, weight in zip(terms, weights, strict=False) if abs(weight) > tolerance]
