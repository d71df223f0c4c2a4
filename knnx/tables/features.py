"""All that a model may know of some rows: their values, and their texts and embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from knnx.tables.infer.bad_cells import refuse_bad_cells
from knnx.tables.infer.category import Category
from knnx.tables.infer.columns import Column, read_values
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.infer.quantity import Quantity
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source

Contents = dict[int, np.ndarray]  # by the position of each column of texts or embeddings


@dataclass(frozen=True, eq=False)
class Features:
    """Texts are an object array of str, and embeddings a float64 matrix, with a row for each."""

    values: np.ndarray
    contents: Contents = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> "Features":
        return Features(self.values[rows], {at: each[rows] for at, each in self.contents.items()})

    def select(self, positions: Sequence[int]) -> "Features":
        """Some of the columns, in the order given."""
        moved = {new: self.contents[at] for new, at in enumerate(positions) if at in self.contents}
        return Features(self.values[:, list(positions)], moved)


def content_columns(columns: Sequence[Column]) -> dict[int, Text | Embedding]:
    return {at: each for at, each in enumerate(columns) if isinstance(each, Text | Embedding)}


def features_of_cells(columns: list[Column], cells: list[Cells], source: Source) -> Features:
    if not (with_contents := content_columns(columns)):
        return Features(read_values(cast(list[Quantity | Category], columns), cells, source))
    values, contents = np.empty((len(cells[0]), len(columns)), order="F"), {}
    plain = {at: it for at, it in enumerate(columns) if isinstance(it, Quantity | Category)}
    if plain:
        plain_cells = [cells[at] for at in plain]
        values[:, list(plain)] = read_values(list(plain.values()), plain_cells, source)
    refuse_bad_cells(source)  # those of the label
    for at, column in with_contents.items():
        contents[at] = column.read_contents(cells[at])
        values[:, at] = column.values_of(contents[at])
    return Features(values, contents)


def contents_of_row(columns: Sequence[Column], row: Mapping[Any, Any]) -> Contents:
    """To go with the values that each column's `read_one` gives. `row` has the columns' names."""
    return {at: it.contents_of_one(row[it.name]) for at, it in content_columns(columns).items()}
