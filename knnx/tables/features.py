"""All that a model may know of some rows: their values, and their texts and embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knnx.tables.infer.columns import Column, read_values
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.read.source import Cells, Source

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
        return Features(read_values(columns, cells, source))
    values, contents = np.empty((len(cells[0]), len(columns)), order="F"), {}
    for at, column in enumerate(columns):
        if at in with_contents:
            contents[at] = with_contents[at].read_contents(cells[at])
            values[:, at] = with_contents[at].values_of(contents[at])
        else:
            values[:, [at]] = read_values([column], [cells[at]], source)
    return Features(values, contents)


def contents_of_row(columns: Sequence[Column], row: Mapping[Any, Any]) -> Contents:
    """To go with the values that each column's `read_one` gives. `row` has the columns' names."""
    return {at: it.contents_of_one(row[it.name]) for at, it in content_columns(columns).items()}
