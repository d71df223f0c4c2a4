"""Why one row got its answer."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.estimators.voting import neighbor_weights
from knnx.search import Metric
from knnx.tables import Note, Rows
from knnx.tables.notes import quoted
from knnx.workflow.display import Block, Displayed, json_records, json_values, note_lines, percent
from knnx.workflow.encoder import power_of
from knnx.workflow.pipeline import Pipeline, require_features
from knnx.workflow.settings import Settings

MAX_COLUMNS_SHOWN = 20
MAX_NEIGHBORS_SHOWN = 5  # side by side


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """The three tables have one row a neighbour, nearest first, under its row or line number.

    Attributes
    ----------
    prediction : the class that won.
    votes : each class's share of the vote, for the classes that got any.
    row : the row, as it was read.
    neighbors : each neighbour's `label`, `distance` and share of the `vote`.
    features : the neighbours in the table's own units.
    shares : each column's share of the distance; all 0 at distance 0.
    """

    prediction: Any
    votes: pd.Series
    row: pd.Series
    neighbors: pd.DataFrame
    features: pd.DataFrame
    shares: pd.DataFrame
    settings: Settings
    source: str
    notes: list[Note]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        tables = (self.neighbors.reset_index(), self.features, self.shares)
        return {
            "prediction": json_values([self.prediction])[0],
            **asdict(self.settings),
            "votes": json_records(self.votes.reset_index()),
            "row": json_records(self.row.to_frame().T)[0],
            "neighbors": [
                neighbor | {"features": features, "shares": shares}
                for neighbor, features, shares in zip(*map(json_records, tables), strict=True)
            ],
            "notes": [note.message for note in self.notes],
        }

    def blocks(self) -> list[Block]:
        votes = ", ".join(f"{percent(share)} for {quoted(to)}" for to, share in self.votes.items())
        verdict = f"Prediction: {quoted(self.prediction)} ({self.settings})"
        distances, shares = self.neighbors["distance"], self.neighbors["vote"]
        return [
            [verdict, f"Votes: {votes}", *note_lines(self.notes)],
            [f"Nearest rows of {self.source}:"],
            self.neighbors.assign(
                distance=distances.map("{:.4g}".format), vote=shares.map(percent)
            ),
            *self._comparison(),
        ]

    def _comparison(self) -> list[Block]:
        """The row beside its nearest neighbours, with the columns that part them most on top."""
        totals = self.shares.sum().to_numpy()
        shown = self.features.head(MAX_NEIGHBORS_SHOWN).astype(object)
        table = shown.rename(index=lambda number: f"{shown.index.name} {number}").T
        table.insert(0, "this row", self.row)
        table.insert(0, "share", [percent(each / (totals.sum() or 1)) for each in totals])
        top = np.argsort(-totals, kind="stable")[:MAX_COLUMNS_SHOWN]
        part = f" (the top {len(top)} of {len(totals):,})" if len(top) < len(totals) else ""
        return [
            [f"Columns, by their mean share of the distance{part}:"],
            table.iloc[top].rename_axis("column"),
        ]


def explain_row(pipeline: Pipeline, rows: Rows, row: int) -> Explanation:
    require_features(rows, row)
    table, settings, encoder = pipeline.table, pipeline.settings, pipeline.space.encoder
    chosen = np.array([row])
    values, votes = rows.values[chosen], np.empty((1, len(pipeline.classes)))
    ((_, distances, indices),) = pipeline.space.nearest(values, settings.n_neighbors)
    (won,) = pipeline.vote(distances, indices, votes)
    weights = neighbor_weights(distances, settings.weights)
    weights = np.ones_like(distances) if weights is None else weights

    nearest = indices[0]
    numbers = pd.Index(table.places.numbers[nearest], name=table.places.unit)
    neighbors = {
        "label": pipeline.classes[pipeline.codes[nearest]],
        "distance": distances[0],
        "vote": weights[0] / weights.sum(),
    }
    encoded = encoder.encode(np.vstack([values, table.values[nearest]]))
    shares = _column_shares(encoded, encoder.sources, settings.search_metric())
    by_class = pd.Series(votes[0], pd.Index(pipeline.classes, name="label"), name="vote")
    notes = encoder.unseen(rows, chosen)
    as_read = table.schema.frame(values).to_dict("records")[0]
    for name in (note.column for note in notes if note.column is not None):
        as_read[name] = rows.texts(name, chosen)[0]
    return Explanation(
        prediction=pipeline.classes.tolist()[won],
        votes=by_class[by_class > 0].sort_values(ascending=False, kind="stable"),
        row=pd.Series(as_read, dtype=object),
        neighbors=pd.DataFrame(neighbors, numbers),
        features=table.schema.frame(table.values[nearest], numbers),
        shares=pd.DataFrame(shares, numbers, table.schema.names),
        settings=settings,
        source=table.places.source,
        notes=notes,
    )


def _column_shares(encoded: np.ndarray, sources: np.ndarray, metric: Metric) -> np.ndarray:
    """Each table column's part of the sum behind the distance from row 0 to each later row."""
    if metric.name == "cosine":
        encoded = _divided(encoded, np.hypot.reduce(encoded, axis=1, initial=0))
    gaps = np.abs(encoded[1:] - encoded[0])
    power = power_of(metric)
    terms = np.sign(gaps) if metric.name == "hamming" else _divided(gaps, gaps.max(axis=1)) ** power
    combine = np.maximum if metric.name == "chebyshev" else np.add
    by_column = combine.reduceat(terms, np.unique(sources, return_index=True)[1], axis=1)
    return _divided(by_column, by_column.sum(axis=1))


def _divided(rows: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    return rows / np.where(divisors > 0, divisors, 1)[:, None]
