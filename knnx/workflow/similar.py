"""The rows most like each row, with no need for a label."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option, warn
from knnx.estimators.checks import require_k
from knnx.predict import without_rows
from knnx.search import StaticIndex
from knnx.settings import DISTANCE_SETTINGS, LEARNED, Settings
from knnx.tables import Note, Rows, read_features, read_rows
from knnx.workflow.fitting.encoder import Encoder
from knnx.workflow.fitting.matching import fingerprints
from knnx.workflow.fitting.pipeline import BATCH_CELLS, Pipeline
from knnx.workflow.fitting.scaling_encoder import ScalingEncoder

DEFAULT_NEIGHBORS = 5
COLUMNS = ["row", "rank", "neighbor", "distance"]


def neighbors(
    X: Any,
    n_neighbors: int = DEFAULT_NEIGHBORS,
    *,
    of: Any = None,
    n_jobs: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The rows of the table `X` that are most like each of its rows, or each row of `of`.

    The result has the columns `row`, `rank` (from 1), `neighbor` and `distance`. Rows go by the
    column that `id=` names, or else by their line in a file or their position in a DataFrame. No
    row is its own neighbour. `attrs["notes"]` says what was read and what was left out.

    Parameters
    ----------
    options : `metric`, `p`, `scaling` and `column_weights` as in `Model`, and the options of
        `load_table`. Every column is a feature, except those named by `id`, `label` and `drop`.
    """
    catalogue, notes = Catalogue.read(X, n_jobs, options)
    result = catalogue.neighbors(of, n_neighbors, options)
    result.attrs["notes"] = "\n".join(note.message for note in notes)
    return result


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Rows, indexed for search."""

    rows: Rows
    encoder: Encoder
    index: StaticIndex
    n_jobs: int | None

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Catalogue":
        return cls(pipeline.table, pipeline.encoder, pipeline.index, pipeline.n_jobs)

    @classmethod
    def read(
        cls, X: Any, n_jobs: int | None, options: dict[str, Any]
    ) -> tuple["Catalogue", list[Note]]:
        """The settings are taken out of `options`."""
        given = {name: options.pop(name) for name in DISTANCE_SETTINGS if name in options}
        settings = Settings(**given).checked()
        if settings.is_learned:
            raise InputError(
                Option("metric", LEARNED), " needs labels. Tune a model, and ask for its neighbors."
            )
        rows, notes = read_features(X, **options)
        encoder = ScalingEncoder(rows.schema, rows.values, settings)
        return cls(rows, encoder, encoder.index(rows.values, n_jobs), n_jobs), notes

    def neighbors(self, source: Any, k: int, options: dict[str, Any]) -> pd.DataFrame:
        batches = zip(*self.batches(source, k, options), strict=True)
        return pd.DataFrame(dict(zip(COLUMNS, map(np.concatenate, batches), strict=True)))

    def batches(
        self,
        source: Any,
        k: int,
        options: dict[str, Any],
        prepare: Callable[[Any], Any] = np.asarray,
    ) -> Iterator[list[Any]]:
        """The `COLUMNS` for some rows of `source` at a time. None means the catalogue's own.

        `prepare` converts the rows' names, once, before they are repeated.
        """
        queries = self.rows if source is None else self._read(source, options)
        own_rows = self._own_rows(queries)
        require_k(k, len(self.rows), without_self=bool((own_rows >= 0).any()))
        names = prepare(_names(self.rows))
        query_names = names if queries is self.rows else prepare(_names(queries))
        (usable,) = np.nonzero(~queries.empty)
        step = max(1, BATCH_CELLS // (self.index.n_columns + 2 * k))
        for start in range(0, len(usable) or 1, step):
            batch = usable[start : start + step]
            matrix = self.encoder.encode(queries.values[batch])
            nearest = self.index.nearest(matrix, k + 1, self.n_jobs)
            distances, found = without_rows(own_rows[batch], *nearest)
            ranks = np.tile(np.arange(1, k + 1), len(batch))
            yield [query_names[batch].repeat(k), ranks, names[found.ravel()], distances.ravel()]

    def _read(self, source: Any, options: dict[str, Any]) -> Rows:
        if self.rows.ids is not None:  # Then IDs are read if `source` has them, and need not be.
            options = options | {"id": None}
        queries = read_rows(source, self.rows.schema, **options)
        messages = [note.message for note in self.encoder.unseen(queries)]
        if queries.empty.any():
            first = queries.places.describe(int(queries.empty.argmax()))
            messages.append(
                f"No neighbours for {queries.empty.sum():,} of the rows, in which every feature is "
                f"missing (first: {first})."
            )
        for message in messages:
            warn(message)
        return queries

    def _own_rows(self, queries: Rows) -> np.ndarray:
        """For each query, the catalogue's row that it is, or -1.

        That is a row with the same ID and the same features, or any row of the same whole table.
        """
        rows, own_rows = self.rows, np.full(len(queries), -1)
        if queries is rows:
            return np.arange(len(rows))
        if rows.ids is not None and queries.ids is not None:
            known, asked = (
                pd.Index(
                    fingerprints(each.values, pd.Series(each.ids).astype(str).to_numpy(object))
                )
                for each in (rows, queries)
            )
            (firsts,) = np.nonzero(~known.duplicated())
            return np.append(firsts, -1)[known[firsts].get_indexer(asked)]
        if np.array_equal(queries.values[~queries.empty], rows.values, equal_nan=True):
            own_rows[~queries.empty] = np.arange(len(rows))
        return own_rows


def _names(rows: Rows) -> Any:
    return rows.places.numbers if rows.ids is None else rows.ids
