"""From a table's features to the matrix that is searched.

All that an encoder knows comes from the training rows that it is made from, in whatever order.
"""

from abc import ABC, abstractmethod

import numpy as np

from knnx.search import Metric, StaticIndex
from knnx.tables import (
    Category,
    Features,
    Name,
    Note,
    Rows,
    Schema,
    counted,
    listed,
    quoted,
)

GAP = -2  # in a category column, a gap counts as one more level


class Encoder(ABC):
    metric: Metric  # with which to search the matrix
    column_weights: list[float]  # one for each column of the table
    unseen_treatment: str  # what becomes of a category that training lacked

    def __init__(self, schema: Schema, values: np.ndarray) -> None:
        self.schema = schema
        # The levels that the training rows hold, by the position of each column of categories.
        self.seen_levels: dict[int, list[int]] = {
            at: (np.flatnonzero(np.bincount(level_codes(values[:, at]) - GAP)) + GAP).tolist()
            for at, column in enumerate(schema.columns)
            if isinstance(column, Category)
        }

    @abstractmethod
    def encode(self, features: Features) -> np.ndarray: ...

    def index(self, features: Features, n_jobs: int | None) -> StaticIndex:
        return StaticIndex(self.encode(features), self.metric, n_jobs, may_keep=True)

    @abstractmethod
    def column_shares(self, row: Features, others: Features) -> np.ndarray:
        """Each table column's share of the distance from the one `row` to each of the others."""

    def unseen(self, rows: Rows, subset: np.ndarray | None = None) -> list[Note]:
        """Notes on the categories that training lacked, in `rows` or in that subset of them."""
        notes = []
        for at, seen in self.seen_levels.items():
            chosen = np.arange(len(rows)) if subset is None else subset
            if len(found := chosen[~np.isin(level_codes(rows.values[chosen, at]), [GAP, *seen])]):
                name = self.schema.names[at]
                notes.append(self.unseen_note(name, rows.texts(name, found), len(found)))
        return notes

    def unseen_note(self, name: Name, texts: list[str], count: int) -> Note:
        message = (
            f"Column {quoted(name)} has {listed(texts, 3)}, which training lacked "
            f"({counted(count, 'row')}); {self.unseen_treatment}."
        )
        return Note("unseen", message, name, count)


def level_codes(values: np.ndarray) -> np.ndarray:
    """A column of categories as integers, with `GAP` in place of NaN."""
    return np.fmax(values, GAP).astype(np.intp)
