"""The rows most like each row, with no need for a label."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option, Part, warn
from knnx.inputs.checks import require_k
from knnx.predict import without_rows
from knnx.search import StaticIndex
from knnx.settings import DISTANCE_SETTINGS, FIXED_METRICS, Settings
from knnx.tables import Note, Rows, listed, read_features, read_rows
from knnx.workflow.fitting.encoder import Encoder
from knnx.workflow.fitting.matching import are_equal
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.scaling_encoder import ScalingEncoder
from knnx.workflow.fitting.space import BATCH_CELLS

if TYPE_CHECKING:
    from knnx.workflow.fitting.record_encoder import RecordEncoder

DEFAULT_NEIGHBORS = 5
TEXT_METRICS = ("euclidean", "cosine")
NO_SPLITS = {"groups": False, "time": False}  # Nothing is held out, so nothing need be sought.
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

    Texts are compared by their spelling, and embeddings by their direction, so this also links and
    deduplicates records.

    Parameters
    ----------
    options : `metric`, `p`, `scaling` and `column_weights` as in `Model`, and the options of
        `load_table`. Every column is a feature, except those named by `id`, `label` and `drop`.
    """
    if isinstance(X, pd.Series):  # One row would have no neighbours, so this is a column.
        X, of = X.to_frame(), of.to_frame(X.name or 0) if isinstance(of, pd.Series) else of
    indexed, notes = IndexedRows.read(X, n_jobs, options)
    for note in notes:
        if note.kind == "leftovers":
            warn(note.message)
    result = indexed.neighbors(of, n_neighbors, options)
    result.attrs["notes"] = "\n".join(note.message for note in notes)
    return result


@dataclass(frozen=True, eq=False)
class IndexedRows:
    """A table's rows, encoded and indexed for search."""

    rows: Rows
    encoder: "Encoder | RecordEncoder"
    index: StaticIndex
    row_cells: int  # that an encoded row stores, on average
    n_jobs: int | None

    @classmethod
    def of(cls, pipeline: Pipeline) -> "IndexedRows":
        encoder, index = pipeline.encoder, pipeline.space.index
        return cls(pipeline.table, encoder, index, index.n_columns, pipeline.n_jobs)

    @classmethod
    def read(
        cls, X: Any, n_jobs: int | None, options: dict[str, Any]
    ) -> tuple["IndexedRows", list[Note]]:
        """What concerns `X` alone is taken out of `options`. The rest serves to read queries."""
        given = {name: options.pop(name) for name in DISTANCE_SETTINGS if name in options}
        settings = Settings(**given).checked()
        if settings.metric not in FIXED_METRICS:
            raise InputError(
                Option("metric", settings.metric),
                " needs labels. Tune a model, and ask for its neighbors.",
            )
        with_text = settings.metric in TEXT_METRICS
        rows, notes = read_features(X, with_text=with_text, **NO_SPLITS | options)
        options.pop("id", None)  # The schema names it, and the queries may lack it.
        encoder: Encoder | RecordEncoder
        if rows.contents:
            from knnx.workflow.fitting import record_encoder  # Only this needs SciPy.

            encoder = record_encoder.RecordEncoder(rows, settings)
            names = listed([rows.schema.names[at] for at in rows.contents])
            notes = [*notes, Note("reading", f"Compared {names} by likeness.")]
        else:
            encoder = ScalingEncoder(rows.schema, rows.values, settings)
            notes = notes + _leftover_notes(notes, settings.metric)
        matrix = encoder.encode(rows.features)
        index = StaticIndex(matrix, encoder.metric, n_jobs, may_keep=True)
        return cls(rows, encoder, index, matrix.size // len(rows), n_jobs), notes

    def neighbors(self, source: Any, k: int, options: dict[str, Any]) -> pd.DataFrame:
        batches = (
            dict(zip(COLUMNS, each, strict=True)) for each in self.batches(source, k, options)
        )
        return pd.concat([pd.DataFrame(each, copy=False) for each in batches], ignore_index=True)

    def batches(
        self,
        source: Any,
        k: int,
        options: dict[str, Any],
        prepare: Callable[[Any], Any] = lambda names: names,
    ) -> Iterator[list[Any]]:
        """The `COLUMNS` for some rows of `source` at a time. None means the indexed rows.

        `prepare` converts the rows' names, once, before they are repeated.
        """
        rows = self.rows
        queries = rows if source is None else self._read(source, options)
        (usable,) = np.nonzero(~queries.empty)
        is_same_table = queries is rows or self._holds_all_rows(queries, usable)
        require_k(k, len(rows), without_self=is_same_table)
        names = prepare(_names(rows))
        query_names = names if queries is rows else prepare(_names(queries))
        step = max(1, BATCH_CELLS // (self.row_cells + 2 * k))
        for start in range(0, len(usable) or 1, step):
            batch = usable[start : start + step]
            matrix = self.encoder.encode(queries.features[batch])
            distances, found = self.index.nearest(matrix, k + 1, self.n_jobs)
            if is_same_table:
                own_rows = np.arange(start, start + len(batch))
            else:
                own_rows = self._own_rows_by_id(queries, batch, distances, found)
                require_k(k, len(rows), without_self=bool((own_rows >= 0).any()))
            distances, found = without_rows(own_rows, distances, found)
            ranks = np.tile(np.arange(1, k + 1), len(batch))
            yield [query_names[batch].repeat(k), ranks, names[found.ravel()], distances.ravel()]

    def _read(self, source: Any, options: dict[str, Any]) -> Rows:
        queries = read_rows(source, self.rows.schema, **options)
        for note in self.encoder.unseen(queries):
            warn(note.message)
        if queries.empty.any():
            first = queries.places.describe(int(queries.empty.argmax()))
            warn(
                f"No neighbours for {queries.empty.sum():,} of the rows, in which every feature is "
                f"missing (first: {first})."
            )
        return queries

    def _holds_all_rows(self, queries: Rows, usable: np.ndarray) -> bool:
        """Whether the queries are the indexed table again. Where both have IDs, those decide."""
        rows = self.rows
        if len(usable) != len(rows) or (rows.ids is not None and queries.ids is not None):
            return False
        return bool(are_equal(queries.values[usable], rows.values).all())

    def _own_rows_by_id(
        self, queries: Rows, batch: np.ndarray, distances: np.ndarray, found: np.ndarray
    ) -> np.ndarray:
        """For each query, the row among those found that has its ID and features, or -1."""
        rows, own_rows = self.rows, np.full(len(batch), -1)
        if rows.ids is None or queries.ids is None:
            return own_rows
        # No row is nearer to a query than its own.
        at, ranks = np.nonzero(distances == distances[:, :1])
        asked, nearest = batch[at], found[at, ranks]
        has_its_id = _as_text(queries.ids[asked]) == _as_text(rows.ids[nearest])
        at, asked, nearest = at[has_its_id], asked[has_its_id], nearest[has_its_id]
        is_own = are_equal(queries.values[asked], rows.values[nearest])
        own_rows[at[is_own]] = nearest[is_own]
        return own_rows


def _leftover_notes(notes: list[Note], metric: str) -> list[Note]:
    """Says so if texts, codes or embeddings were left out unasked, and only other columns remain.

    Those are the columns whose notes offer a way to use them.
    """
    offers = (note for note in notes if any(isinstance(part, Option) for part in note.parts))
    if not (names := [note.column for note in offers if note.kind == "left out"]):
        return []
    remedy: list[Part] = ["name it in ", Option("text")]
    if metric not in TEXT_METRICS:
        remedy = ["omit ", Option("metric", metric)]
    fact = f"The neighbours take no account of {listed(names)}. To match on such a column, "
    return [Note("leftovers", [fact, *remedy, "; otherwise name it in ", Option("drop"), "."])]


def _as_text(ids: Any) -> np.ndarray:
    """So that 7 in a DataFrame is the "7" of a file."""
    return pd.Series(ids).astype(str).to_numpy(object, na_value="")


def _names(rows: Rows) -> Any:
    return rows.places.numbers if rows.ids is None else rows.ids
