"""Columns of text as numbers, for the formats that tell them apart, if no cell would change."""

import pickle
from collections.abc import Collection, Iterable, Iterator
from math import nan
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from knnx.cli.writers.base import MAX_EXACT_INTEGER, Column


def with_numbers(
    batches: Iterable[list[Column]], positions: Collection[int]
) -> Iterator[list[Column]]:
    """Any cell may rule its column out, so the batches wait in a nameless file for the last one."""
    numeric, n_batches = set(positions), 0
    with TemporaryFile() as waiting:
        for columns in batches:
            numbers = {at: it for at in numeric if (it := _as_numbers(columns[at])) is not None}
            pickle.dump((columns, numbers), waiting, pickle.HIGHEST_PROTOCOL)
            numeric, n_batches = set(numbers), n_batches + 1
        waiting.seek(0)
        for _ in range(n_batches):
            columns, numbers = pickle.load(waiting)
            yield [numbers[at] if at in numeric else column for at, column in enumerate(columns)]


def _as_numbers(column: Column) -> np.ndarray | None:
    """For 7, 7.0, 0.25 and empty cells; None if there is a 07, a 1.10, a 1,5 or an NA."""
    codes, distinct = pd.factorize(column)
    numbers = []
    for text in map(str, distinct.tolist()):
        try:
            number = float(text) if text else nan
        except ValueError:
            return None
        if text and not (abs(number) < MAX_EXACT_INTEGER and repr(number) in (text, f"{text}.0")):
            return None
        numbers.append(number)
    return np.array([*numbers, nan]).take(codes)
