"""Make an error about a row of one block say where that row is in the whole table."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from knnx.errors import KnnxError, Place


@dataclass(frozen=True)
class Uncounted:
    """The start of a lazy block that follows one of unknown length.

    To count it, each block would wait for all those before it, and they would pile up in memory.
    """

    block: int


Start: TypeAlias = int | Uncounted


def counting_from(start: Start) -> AbstractContextManager[None]:
    """For a block that begins at `start`."""
    if isinstance(start, Uncounted):
        return _moving(lambda place: replace(place, block=start.block))
    return _moving(lambda place: replace(place, row=start + place.row))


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
