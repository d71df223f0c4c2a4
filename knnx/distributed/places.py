"""Make an error about a row of one block say where that row is in the whole table."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knnx.errors import KnnxError, Place


class Start(NamedTuple):
    """Where some rows begin: at a `row` of the whole table or, if one is given, of a `block`.

    A block is named where those before it have unknown lengths. To count them, each block would
    wait for all the earlier ones, and they would pile up in memory.
    """

    row: int
    block: int | None = None


def counting_from(row: int, block: int | None = None) -> AbstractContextManager[None]:
    """For rows that begin at this `Start`."""
    return _moving(lambda place: replace(place, row=row + place.row, block=block))


def numbered_by(numbers: np.ndarray) -> AbstractContextManager[None]:
    """For rows that were picked from a table, at these `numbers`."""
    return _moving(lambda place: replace(place, row=int(numbers[place.row])))


@contextmanager
def _moving(moved: Callable[[Place], Place]) -> Iterator[None]:
    try:
        yield
    except KnnxError as error:
        error.move(moved)
        raise
