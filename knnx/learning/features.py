"""From a table's columns to features: each column's own codes, and then the linear scores."""

from collections.abc import Sequence

import numpy as np

from knnx.learning.columns import CategoryColumn, Column, NumberColumn
from knnx.learning.curves import Curves
from knnx.learning.ridge import ridge_slopes
from knnx.learning.sampling import Fold

# Bends take five times the terms. A table with too few rows for them gets straight lines.
MAX_BENT_COLUMNS, ROWS_PER_BENT_COLUMN = 64, 40


def fit_features(
    values: np.ndarray, is_category: np.ndarray, outcomes: np.ndarray, folds: Sequence[Fold]
) -> list[Curves]:
    """The features learned from each fold's training rows, and last those from all rows.

    They all have the same outputs, which end with one linear score for each outcome.
    """
    n_rows, n_columns = values.shape
    may_bend = n_columns <= min(MAX_BENT_COLUMNS, n_rows / ROWS_PER_BENT_COLUMN)
    columns: list[Column] = [
        CategoryColumn(cells) if flag else NumberColumn(cells, may_bend)
        for cells, flag in zip(values.T, is_category, strict=True)
    ]
    knots = [column.knots for column in columns]
    basis = Curves.of(knots, _one_output_each([column.basis for column in columns]))
    all_slopes = ridge_slopes(basis(values), outcomes, folds)
    all_rows = [*(fold.training for fold in folds), np.arange(n_rows)]
    return [
        Curves.of(knots, _codes_and_scores(columns, outcomes, rows, slopes))
        for rows, slopes in zip(all_rows, all_slopes, strict=True)
    ]


def _one_output_each(codes: Sequence[np.ndarray]) -> list[tuple[int, int, np.ndarray]]:
    sourced = [(source, code) for source, own in enumerate(codes) for code in own]
    return [(source, output, code) for output, (source, code) in enumerate(sourced)]


def _codes_and_scores(
    columns: Sequence[Column], outcomes: np.ndarray, rows: np.ndarray, slopes: np.ndarray
) -> list[tuple[int, int, np.ndarray]]:
    curves = _one_output_each([column.codes(outcomes, rows) for column in columns])
    first_score, start = len(curves), 0
    for source, column in enumerate(columns):
        stop = start + len(column.basis)
        parts = np.einsum("ts,tk->sk", slopes[start:stop], column.basis)
        curves += [(source, first_score + score, part) for score, part in enumerate(parts)]
        start = stop
    return curves
