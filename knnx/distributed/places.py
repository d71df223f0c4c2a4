"""Make an error about a row of one block say where that row is in the whole table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from knnx.search import NotFiniteError

# The one-machine checks name the place before they quote any value.
PLACE = re.compile(r"\b(row|query) (\d+)")


@dataclass(frozen=True)
class Uncounted:
    """The start of a lazy block that follows one of unknown length.

    To count it, each block would wait for all those before it, and they would pile up in memory.
    """

    block: int


Start: TypeAlias = int | Uncounted


@contextmanager
def counting_from(start: Start) -> Iterator[None]:
    """Renumber the row that an error names, for a block that begins at `start`."""

    def moved(place: re.Match) -> str:
        if isinstance(start, Uncounted):
            return f"{place[0]} of block {start.block}"
        return f"{place[1]} {start + int(place[2])}"

    try:
        yield
    except NotFiniteError as error:
        if isinstance(start, Uncounted):
            raise ValueError(PLACE.sub(moved, str(error), count=1)) from None
        raise NotFiniteError(start + error.row, error.column, error.value) from None
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):
            error.args = (PLACE.sub(moved, str(error), count=1),)
        raise
