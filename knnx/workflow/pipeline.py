"""Encode, search, vote: the one path from a table's values to an answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from math import log10
from typing import Any, TypeAlias

import numpy as np

from knnx.estimators.checks import require_k
from knnx.estimators.targets import encode_labels, require_discrete
from knnx.estimators.voting import class_shares, nearest_wins, neighbor_weights, winners
from knnx.search import StaticIndex, thread_count
from knnx.tables import Note, Rows, Schema, Table, TableError
from knnx.tables.notes import counted, quoted
from knnx.workflow.encoder import Encoder
from knnx.workflow.settings import Settings

BATCH_CELLS = 1 << 22  # 32 MB of encoded queries and their neighbours at a time
# A category takes a column for each level, so a small table or model file could ask for any
# amount of memory. Categories that the reader accepts unasked never grow this much.
MAX_GROWTH, ALWAYS_ALLOWED_CELLS = 128, 1 << 29
MAX_FRACTIONAL_CLASSES = 20  # half-star ratings are classes; prices are not

Progress: TypeAlias = Callable[[int, int], object]  # takes the rows done and the rows in all


class Space:
    """Rows, encoded and indexed. The encoder learns from `values`, or from `learn_from`."""

    def __init__(
        self,
        schema: Schema,
        values: np.ndarray,
        settings: Settings,
        n_jobs: int | None,
        learn_from: np.ndarray | None = None,
    ) -> None:
        thread_count(n_jobs)  # a small table would never ask, and so never refuse a bad value
        metric = settings.search_metric()
        self.encoder = Encoder(schema, values if learn_from is None else learn_from, metric)
        _require_room(self.encoder, values)
        # Scaled rows are at most n_columns ** (1 / p) apart.
        if metric.name == "minkowski" and log10(len(self.encoder.sources)) > 300 * metric.p:
            raise ValueError(f"At p={metric.p:g}, distances overflow float64. Use a larger p.")
        self.index = StaticIndex(self.encoder.encode(values), metric, n_jobs)
        self.n_jobs = n_jobs

    def nearest(self, values: np.ndarray, k: int) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Each batch of `values`, with its neighbours' distances and row numbers."""
        step = max(1, BATCH_CELLS // (self.index.n_columns + 2 * k))
        for start in range(0, len(values), step):
            batch = slice(start, min(start + step, len(values)))
            yield batch, *self.index.nearest(self.encoder.encode(values[batch]), k, self.n_jobs)


def _require_room(encoder: Encoder, values: np.ndarray) -> None:
    n_cells = len(values) * len(encoder.sources)
    if n_cells > max(ALWAYS_ALLOWED_CELLS, MAX_GROWTH * values.size):
        widest = encoder.schema.names[np.bincount(encoder.sources).argmax()]
        raise TableError(
            f"Encoded, the categories of these {len(values):,} rows would take "
            f"{8 * n_cells / 1e9:,.0f} GB. Leave out {quoted(widest)} with drop=, or merge its "
            "rare values."
        )


class Pipeline:
    """All that a fitted model knows. It never changes, so threads may share it."""

    def __init__(self, table: Table, settings: Settings, n_jobs: int | None) -> None:
        require_k(settings.n_neighbors, len(table))
        self.table = replace(table, cells={})  # which would keep the caller's DataFrame alive
        self.settings = replace(
            settings, n_neighbors=int(settings.n_neighbors), p=float(settings.p)
        )
        self.classes, self.codes = classes_of(table)
        self.space = Space(table.schema, table.values, settings, n_jobs)
        self._nearest_wins = nearest_wins(settings.ties)

    def predict(
        self, values: np.ndarray, shares: np.ndarray | None = None, progress: Progress | None = None
    ) -> np.ndarray:
        """Each row's class, as its place in `classes`. Fills `shares` with the vote, if given."""
        won = np.empty(len(values), np.intp)
        for batch, distances, indices in self.space.nearest(values, self.settings.n_neighbors):
            won[batch] = self.vote(distances, indices, None if shares is None else shares[batch])
            if progress:
                progress(batch.stop, len(values))
        return won

    def predict_one(self, row: Mapping[Any, Any], notes: list[Note]) -> int:
        space = self.space
        query = space.encoder.encode_one(row, notes)
        distances, indices = space.index.nearest(query, self.settings.n_neighbors, 1)
        return self.vote(distances, indices).item()

    def vote(
        self, distances: np.ndarray, indices: np.ndarray, shares: np.ndarray | None = None
    ) -> np.ndarray:
        codes, n_classes = self.codes.take(indices), len(self.classes)
        weights = neighbor_weights(distances, self.settings.weights)
        if shares is not None:
            shares[:] = class_shares(codes, n_classes, weights)
        return winners(codes, n_classes, weights, None, self._nearest_wins)


def classes_of(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them."""
    classes, codes = encode_labels(table.labels.infer_objects().to_numpy(), "The label column")
    if len(classes) > MAX_FRACTIONAL_CLASSES:
        require_discrete(classes, "The label column")
    return classes, codes


def subset(table: Table, rows: np.ndarray) -> Table:
    """Some rows to train on."""
    values, labels = table.values[rows], table.labels.iloc[rows]
    return replace(table, values=values, places=table.places[rows], labels=labels, cells={})


def require_features(rows: Rows, row: int) -> None:
    if rows.empty[row]:
        raise TableError(
            f"{rows.places.describe(row)}: every feature is missing, so there is nothing to go "
            "on. Fill the row or leave it out."
        )


def describe(table: Table) -> str:
    """One line on what was read."""
    n_classes, label = table.labels.nunique(), table.schema.label
    named = "" if label is None else f" in column {quoted(label)}"
    too_many = n_classes > max(20, min(len(table) / 2, 4 * len(table) ** 0.5))
    doubt = ". So many classes suggest measurements, or a wrong label column" * too_many
    return (
        f"{table.places.source}: {counted(len(table), 'row')}, "
        f"{counted(len(table.schema.columns), 'feature')}, "
        f"{n_classes:,} class{'es' * (n_classes != 1)}{named}{doubt}."
    )
