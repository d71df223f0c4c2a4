"""The sets of columns in which copies might agree.

A listing that was scraped twice differs in its date, and a patient's visits in their readings. The
other columns give such rows away: rows that agree in one of them tend to agree in the next.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

MAX_COLUMNS, MAX_STARTS, MAX_VIEWS = 40, 6, 2
MAX_PAIRS, MIN_PAIRS, MIN_SLIPS = 6000, 20, 5
AGREEMENT = 0.02  # Two cells agree if at most this share of their column lies between them.
CLEAR = 4.0  # standard errors; many columns are tried
# A column belongs to a view if pairs agree in it this far along the way from chance to always.
MIN_AGREEMENT = 0.4
MIN_VALUES_OF_START = 10
SAME_LABEL = 0.9  # the share of the rows with a slip that must keep their label


class View(NamedTuple):
    """Some features by position, the one with most values first."""

    columns: list[int]
    is_whole: bool = False  # whether they are all the features
    with_label: bool = False
    is_exact: bool = False  # whether only equal rows are looked for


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
        pairs = _likely_copies(np.abs(np.diff(ranks[:, order])) <= limits, by_chance, start)
        if pairs.shape[1] < MIN_PAIRS:
            continue
        is_agreed = pairs.mean(axis=1) >= by_chance + MIN_AGREEMENT * (1 - by_chance)
        view = list(compress(tried, is_agreed))
        is_key = np.mean(np.diff(ranks[start, order]) == 0) >= 0.5  # which may do alone
        if (1 if is_key else 2) <= len(view) < len(tried) and view not in views:
            views.append(view)
    return list(map(View, sorted(views, key=len, reverse=True)[:MAX_VIEWS]))


def views_without_one(values: np.ndarray, targets: np.ndarray, columns: list[int]) -> list[View]:
    """Each copy may have a slip or a gap in a column of its own. Such rows merge without it."""
    tried = columns[:MAX_COLUMNS]
    if len(tried) < 3:
        return []
    cells = np.fmin(values[:, tried].T, np.inf) + 0.0
    # Hashing again with the column's number keeps two columns of the same cells from cancelling.
    terms = [
        pd.util.hash_array(pd.util.hash_array(it) + np.uint64(at)) for at, it in enumerate(cells)
    ]
    hashes, labels = np.sum(terms, axis=0), pd.util.hash_array(targets)
    n_rows, n_labelled = len(pd.unique(hashes)), len(pd.unique(hashes + labels))
    views = []
    for slipped, term in zip(tried, terms, strict=True):
        n_merged = n_rows - len(pd.unique(hashes - term))
        n_kept = n_labelled - len(pd.unique(hashes - term + labels)) if n_merged else 0
        if n_kept >= max(MIN_SLIPS, SAME_LABEL * n_merged):
            views.append(View([at for at in tried if at != slipped], is_exact=True))
    return views


def _likely_copies(agree: np.ndarray, by_chance: np.ndarray, start: int) -> np.ndarray:
    """`agree` has a row for each column, and says which pairs of rows agree in it.

    Narrow the pairs down, each time by the column in which they agree most beyond chance.
    """
    chosen, pairs = [start], agree[:, agree[start]]
    while pairs.shape[1] >= MIN_PAIRS:
        excess = pairs.mean(axis=1) - by_chance
        leads = excess / np.sqrt(by_chance * (1 - by_chance) / pairs.shape[1])
        leads[chosen] = 0
        best = int(leads.argmax())
        is_narrow = by_chance[chosen].prod() * agree.shape[1] ** 2 < MIN_PAIRS  # for chance pairs
        if is_narrow or leads[best] < CLEAR or pairs[best].sum() < MIN_PAIRS:
            break
        chosen.append(best)
        pairs = pairs[:, pairs[best]]
    return pairs


def mid_ranks(column: np.ndarray) -> np.ndarray:
    """From 0 to 1, and the same for equal cells. Gaps go last."""
    _, places, counts = np.unique(np.fmin(column, np.inf), return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(column))[places]
