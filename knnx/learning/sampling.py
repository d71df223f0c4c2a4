"""Which rows to learn from, in which order and in which folds, whatever order they came in."""

from typing import NamedTuple

import numpy as np

N_FOLDS = 5
MIN_ROWS, MAX_ROWS, MAX_CELLS = 2_000, 100_000, 1 << 21
GOLDEN_RATIO_BITS = np.uint64(0x9E3779B97F4A7C15)


class Fold(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray


def sample_rows(values: np.ndarray, targets: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Row numbers in a shuffled order that depends only on what the rows hold."""
    hashes = np.zeros(len(values), np.uint64)
    for column in (*values.T, targets):
        # Equal cells must have equal bits: adding 0 turns -0.0 into 0.0, and gaps become one value.
        hashes = _mixed(hashes ^ np.fmin(column + 0.0, np.inf).view(np.uint64))
    if groups is not None:
        _, members = np.unique(groups, return_inverse=True)
        group_hashes = np.zeros(len(values), np.uint64)
        np.add.at(group_hashes, members, hashes)
        # Sorting by group first keeps the rows of two identical groups from interleaving.
        order = np.lexsort((hashes, members, group_hashes[members]))
    else:
        order = hashes.argsort()
    n_rows = np.clip(MAX_CELLS // values.shape[1], MIN_ROWS, MAX_ROWS)
    return order[np.random.RandomState(0).permutation(len(order))[:n_rows]]


def _mixed(bits: np.ndarray) -> np.ndarray:
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * GOLDEN_RATIO_BITS
    return bits


def deal_folds(targets: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
    """Sort the groups by their first target, and deal them out. One group gives no folds."""
    groups = np.arange(len(targets)) if groups is None else groups
    _, first_rows, members = np.unique(groups, return_index=True, return_inverse=True)
    if len(first_rows) < 2:
        return []
    fold_of = (np.lexsort((first_rows, targets[first_rows])).argsort() % N_FOLDS)[members]
    return [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(fold_of.max() + 1)
    ]
