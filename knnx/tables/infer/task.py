"""Whether a label's numbers are measurements or the numbers of classes.

The values alone often tell. Where whole numbers could be either, the other columns do: rows with
near measurements are alike, but rows with near class numbers are no more alike than any two.
"""

from collections.abc import Iterable
from math import sqrt
from typing import Literal

import numpy as np
import pandas as pd

from knnx.tables.infer.limits import FEW_CLASSES
from knnx.tables.read.cells import Cells

Task = Literal["classification", "regression"]

MANY_CLASSES = 100  # unless they are numbered in a row
ALWAYS_CLASSES = 3
FEW_SCATTERED = 6  # 7 prices in 10 rows are measurements,
WIDE_SPAN = 100  # provided that they span this much
NEARLY_ALL = 0.9  # of the whole numbers in a range
FIRST_CLASS_NUMBERS = (-1, 0, 1)
ROWS_FOR_A_CLASS = 4  # on average; with fewer, gaps among the values are the rule
ROWS_FOR_A_CODE = 16  # where the numbers are scattered, as prices are
MAX_SPACING = 10  # between numbers that are not scattered, on average
FEW_LONE_VALUES = 0.25  # the share of classes that may have a single row
HISTOGRAM_PARTS = 7
SMOOTH_HISTOGRAM = 0.6  # the correlation of each count with the next

SAMPLE_ROWS = 4000
MAX_CODES = 100  # Text with more values says nothing in so few rows.
TREND_DEGREE = 3
# A column that is unrelated to the label passes each of these about once in 10,000 times.
MIN_TREND_RATIO = 7.0  # of mean squares
MIN_SCATTER_DEVIATIONS = 5.0
MIN_TREND_OVER_SCATTER = 15.0
# The trend's share in what the label explains is near 1 for measurements, and near 0 for classes.
MEASUREMENTS_SHARE, CLASSES_SHARE = 0.6, 0.2
RANK_VARIANCE = 1 / 12  # of ranks from 0 to 1 without ties
MIN_SEPARATION = 0.25  # the share of that variance which classes explain in their best column


def task_by_values(numbers: np.ndarray) -> Task:
    """Regression for prices or ages; not for grades from 3 to 8, nor classes numbered 0 to 999."""
    values, counts = np.unique(numbers, return_counts=True)
    return "regression" if _are_measurements(values, counts) else "classification"


def _are_measurements(values: np.ndarray, counts: np.ndarray) -> bool:
    n_values, n_rows = len(values), int(counts.sum())
    if n_values <= ALWAYS_CLASSES:
        return False
    seldom_repeat = n_values > n_rows / 2
    if (values % 1).any():
        return seldom_repeat or n_values > FEW_CLASSES
    span = float(values[-1]) - float(values[0])  # which may overflow without a warning
    are_many = seldom_repeat or n_values > min(3 * sqrt(n_rows), MANY_CLASSES)
    if n_values <= FEW_CLASSES:
        return bool(are_many and n_values > FEW_SCATTERED and span >= WIDE_SPAN)
    if seldom_repeat or _peak_in_the_middle(counts):
        return True
    is_full = n_values > span
    is_nearly_full = n_values > NEARLY_ALL * span and n_rows >= ROWS_FOR_A_CLASS * n_values
    if is_full or is_nearly_full:
        return values[0] not in FIRST_CLASS_NUMBERS  # such as ages from 18, or years
    return are_many or np.mean(counts == 1) > FEW_LONE_VALUES


def _peak_in_the_middle(counts: np.ndarray) -> bool:
    """Measurements thin out smoothly towards both ends. The sizes of classes follow no order."""
    first, *middle, last = (np.median(part) for part in np.array_split(counts, HISTOGRAM_PARTS))
    if max(middle) <= 2 * max(first, last):
        return False
    sizes = np.log(counts)
    return bool(np.corrcoef(sizes[1:], sizes[:-1])[0, 1] > SMOOTH_HISTOGRAM)


def task_by_rows(numbers: np.ndarray, columns: Iterable[Cells]) -> Task | None:
    """What the other columns say of a label of many whole numbers, if they say anything.

    Each column's mean for each value of the label is split into a smooth trend and the scatter
    around it, as in a test for lack of fit. `numbers` is NaN for the rows to pass over.
    """
    rows = np.flatnonzero(~np.isnan(numbers))
    if len(rows) > SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))
    labels = numbers[rows]
    n_rows, n_values = len(rows), len(np.unique(labels))
    if not FEW_CLASSES < n_values <= n_rows / 2:
        return None
    ranks, is_numeric = _ranks_of([cells[rows] for cells in columns])
    if not len(is_numeric):
        return None

    total, between, trend = _sums_of_squares(ranks, labels)
    n_scatter_terms, n_noise_terms = n_values - 1 - TREND_DEGREE, n_rows - n_values
    scatter, noise = (between - trend) / n_scatter_terms, (total - between) / n_noise_terms
    deviation = sqrt(2 / n_scatter_terms + 2 / n_noise_terms)  # of their ratio, by chance
    has_trend = trend / TREND_DEGREE > MIN_TREND_RATIO * noise
    has_scatter = scatter > (1 + MIN_SCATTER_DEVIATIONS * deviation) * noise
    telling = has_trend | has_scatter

    smooth = (trend - TREND_DEGREE * scatter)[telling].sum()
    rough = (n_values - 1) * np.maximum(scatter - noise, 0)
    explained = smooth + rough[telling].sum()
    if smooth > max(MEASUREMENTS_SHARE * explained, 0):
        return "regression"
    # A category alone proves no classes: each product has its own price, too.
    separation = rough[has_scatter & is_numeric].max(initial=0) / (n_rows * RANK_VARIANCE)
    are_apart = separation > MIN_SEPARATION
    if are_apart and _have_rows_enough(labels, ranks[:, is_numeric]):
        return "classification" if smooth < CLASSES_SHARE * explained else None
    # Copies of rows add scatter, too little to part classes. A clear trend then decides alone.
    is_clear = has_trend & (trend / TREND_DEGREE > MIN_TREND_OVER_SCATTER * scatter)
    return "regression" if is_clear.any() else None


def _have_rows_enough(labels: np.ndarray, ranks: np.ndarray) -> bool:
    """Whether the values could be classes. A listing's copies, too, are alike and share a price."""
    n_values = len(np.unique(labels))
    n_different = len(np.unique(np.column_stack([labels, ranks]), axis=0))
    are_scattered = np.ptp(labels) > MAX_SPACING * n_values
    return n_different >= (ROWS_FOR_A_CODE if are_scattered else ROWS_FOR_A_CLASS) * n_values


def _ranks_of(columns: list[Cells]) -> tuple[np.ndarray, np.ndarray]:
    """Centred ranks, a column for each, and which of those came from numbers."""
    ranks: list[np.ndarray] = []
    is_numeric: list[bool] = []
    for cells in columns:
        if cells.array.dtype.kind == "M":
            ranks.append(_centred_ranks(pd.Series(cells.array)))
            is_numeric.append(False)
        elif cells.stores_numbers or np.isnan(cells.numbers).mean() < 0.5:
            own = _centred_ranks(pd.Series(cells.numbers))
            # The distance from the middle shows a label that depends on the spread alone.
            ranks += [own, abs(own) - abs(own).mean()]
            is_numeric += [True, True]
        elif cells.n_distinct <= MAX_CODES:
            ranks.append(_centred_ranks(pd.Series(cells.per_row(cells.texts))))
            is_numeric.append(False)
    return np.array(ranks).T, np.array(is_numeric, bool)


def _centred_ranks(values: pd.Series) -> np.ndarray:
    """From -0.5 to 0.5, and 0 for a gap."""
    ranks = values.rank(pct=True)
    return (ranks - ranks.mean()).fillna(0).to_numpy()


def _sums_of_squares(ranks: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each column: in all, between the label's values, and along a polynomial of the label."""
    by_label = pd.DataFrame(ranks).groupby(labels)
    between = by_label.size().to_numpy() @ by_label.mean().to_numpy() ** 2
    powers = np.vander(_centred_ranks(pd.Series(labels)), TREND_DEGREE + 1)
    along_trend = np.linalg.qr(powers)[0].T @ ranks
    return (ranks**2).sum(axis=0), between, (along_trend**2).sum(axis=0)
