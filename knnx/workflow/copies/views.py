"""The sets of columns in which copies might agree.

A listing that was scraped twice differs in its date, and a patient's visits in their readings. The
other columns give such rows away: rows that agree in one of them tend to agree in the next.
"""

from typing import NamedTuple

import numpy as np

MAX_COLUMNS, MAX_STARTS, MAX_VIEWS = 40, 6, 2
MAX_PAIRS, MIN_PAIRS = 6000, 20
AGREEMENT = 0.02  # Two cells agree if at most this share of their column lies between them.
CLEAR = 4.0  # standard errors; many columns are tried
# A column belongs to a view if pairs agree in it this far along the way from chance to always.
MIN_AGREEMENT = 0.4
MIN_VALUES_OF_START = 10


class View(NamedTuple):
    """Some features by position, the one with most values first."""

    columns: list[int]
    is_whole: bool = False  # whether they are all the features
    with_label: bool = False


def partial_views(values: np.ndarray, is_category: np.ndarray, columns: list[int]) -> list[View]:
    """Some, but not all, of `columns`, which has the one with most values first.

    The rows must be in a shuffled order.
    """
    tried = columns[:MAX_COLUMNS]
    if len(tried) < 2 or len(values) < 2 * MIN_PAIRS:
        return []
    ranks = np.array([mid_ranks(values[:, at]) for at in tried], np.float32)
    limits = np.where(is_category[tried], 0, AGREEMENT)[:, None]
    by_chance = (np.abs(np.diff(ranks)) <= limits).mean(axis=1).clip(1e-3, 1 - 1e-3)
    starts = [at for at, each in enumerate(by_chance) if each < 1 / MIN_VALUES_OF_START]
    views = []
    for start in starts[:: len(starts) // MAX_STARTS + 1]:
        order = ranks[start].argsort(kind="stable")[:MAX_PAIRS]
        agree = np.abs(np.diff(ranks[:, order])) <= limits
        view = [tried[at] for at in _agreeing_columns(agree, by_chance, start)]
        is_key = np.mean(np.diff(ranks[start, order]) == 0) >= 0.5  # which may do alone
        if (0 if is_key else 1) < len(view) < len(tried) and view not in views:
            views.append(view)
    return list(map(View, sorted(views, key=len, reverse=True)[:MAX_VIEWS]))


def _agreeing_columns(agree: np.ndarray, by_chance: np.ndarray, start: int) -> list[int]:
    """`agree` has a row for each column, and says which pairs of rows agree in it.

    Narrow the pairs down, each time by the column in which they agree most beyond chance.
    """
    chosen, pairs = [start], agree[:, agree[start]]
    if pairs.shape[1] < MIN_PAIRS:
        return []
    while True:
        excess = pairs.mean(axis=1) - by_chance
        leads = excess / np.sqrt(by_chance * (1 - by_chance) / pairs.shape[1])
        leads[chosen] = 0
        best = int(leads.argmax())
        is_narrow = by_chance[chosen].prod() * agree.shape[1] ** 2 < MIN_PAIRS  # for chance pairs
        if is_narrow or leads[best] < CLEAR or pairs[best].sum() < MIN_PAIRS:
            return np.flatnonzero(excess >= MIN_AGREEMENT * (1 - by_chance)).tolist()
        chosen.append(best)
        pairs = pairs[:, pairs[best]]


def mid_ranks(column: np.ndarray) -> np.ndarray:
    """From 0 to 1, and the same for equal cells. Gaps go last."""
    _, places, counts = np.unique(np.fmin(column, np.inf), return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(column))[places]
