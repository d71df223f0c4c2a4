"""Errors with fields, so that another layer can restate them without parsing their text.

    InputError(Place(3, 0), ": the cell is empty. Name it in ", Option("missing"), ".")

The command spells each `Option` as its flag, and Dask moves each `Place` from a block's row
numbers to the whole table's.
"""

import inspect
import json
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Option:
    """A keyword argument that a message names: `sep=`, or with a value, `decimal=","`."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        if self.value is ...:
            return f"{self.name}="
        is_text = isinstance(self.value, str | list | dict)
        return (
            f"{self.name}={json.dumps(self.value, ensure_ascii=False) if is_text else self.value}"
        )


class OptionName(Option):
    """An option as the subject of a sentence, without the `=`: "n_neighbors must be"."""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Place:
    """A row or a cell of the input. `block` is set where the row counts from a block's start."""

    row: int
    column: int | str | None = None
    unit: str = "row"  # or "line" or "query"
    block: int | None = None

    def __str__(self) -> str:
        block = "" if self.block is None else f" of block {self.block}"
        name = f'"{self.column}"' if isinstance(self.column, str) else self.column
        return f"{self.unit} {self.row}{block}" + ("" if name is None else f", column {name}")


Part: TypeAlias = str | Option | Place


class KnnxError(Exception):
    """An error whose arguments are the parts of its message."""

    args: tuple[Part, ...]

    def __str__(self) -> str:
        return self.message()

    def message(self, spell: Callable[[Option], str] = str) -> str:
        return "".join(spell(part) if isinstance(part, Option) else str(part) for part in self.args)

    def move(self, moved: Callable[[Place], Place]) -> None:
        self.args = tuple(moved(part) if isinstance(part, Place) else part for part in self.args)

    @property
    def row(self) -> int | None:
        return next((part.row for part in self.args if isinstance(part, Place)), None)

    @property
    def column(self) -> int | str | None:
        return next((part.column for part in self.args if isinstance(part, Place)), None)

    @property
    def option(self) -> str | None:
        return next((part.name for part in self.args if isinstance(part, Option)), None)


class InputError(KnnxError, ValueError):
    """A value that knnx cannot use."""


class InputTypeError(KnnxError, TypeError):
    """A kind of value that knnx cannot use."""


class NotFiniteError(InputError):
    """A cell is NaN or infinite. `row` and `column` count from 0."""

    def __init__(self, row: int, column: int, value: float) -> None:
        super().__init__(
            f"The input contains {'NaN' if math.isnan(value) else 'infinity'} at ",
            Place(row, column),
            " (counted from 0). Fill or drop such values first; knnx.Model fills gaps for you.",
        )
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.row, self.column, self.value), {"args": self.args}


class MagnitudeError(InputError):
    """The cells are finite, but a distance between them overflows or underflows float64."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the line which called knnx, however deep this call is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("knnx."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
