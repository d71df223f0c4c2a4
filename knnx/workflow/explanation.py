"""Why one row got its answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.predict import Regress
from knnx.settings import Settings
from knnx.tables import Note, Rows, quoted
from knnx.workflow.display import (
    Block,
    Displayed,
    Spell,
    amount,
    cell_text,
    json_records,
    json_values,
    messages,
    note_lines,
    percent,
)
from knnx.workflow.fitting.matching import are_equal
from knnx.workflow.fitting.pipeline import Pipeline, require_features
from knnx.workflow.intervals import DEFAULT_COVERAGE, calibration_of, predict_intervals

MAX_TIED_ROWS_LISTED = 1000
MAX_NEIGHBORS_SHOWN, MAX_NEIGHBORS_COMPARED = 10, 5
MAX_COLUMNS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """The three tables have one row a neighbour, nearest first, under its row or line number.

    Attributes
    ----------
    prediction : the class that won, or the estimate.
    votes : each class's share of the vote, for the classes that got any.
    interval : in regression, the ends of the 90% prediction interval.
    row : the row, as it was read.
    neighbors : each neighbour's `label`, `distance`, share of the `vote`, and whether it is an
        `exact` match. Also its `id` if the model has IDs, and under a learned distance its label
        as `adjusted` for its differences from the row.
    features : the neighbours in the table's own units.
    shares : each column's share of the distance; all 0 at distance 0.
    n_voters : how many rows voted. Of those that tie at the k-th place, 1,000 are listed.
    """

    prediction: Any
    votes: pd.Series
    interval: tuple[float, float] | None
    row: pd.Series
    neighbors: pd.DataFrame
    features: pd.DataFrame
    shares: pd.DataFrame
    n_voters: int
    settings: Settings
    source: str
    notes: list[Note]

    def to_dict(self, spell: Spell = str) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        tables = (self.neighbors.reset_index(), self.features, self.shares)
        return {
            "prediction": json_values([self.prediction])[0],
            **self.settings.as_dict(),
            "votes": json_records(self.votes.reset_index()),
            "interval": self.interval and list(self.interval),
            "row": json_records(self.row.to_frame().T)[0],
            "n_voters": self.n_voters,
            "neighbors": [
                neighbor | {"features": features, "shares": shares}
                for neighbor, features, shares in zip(*map(json_records, tables), strict=True)
            ],
            "notes": messages(self.notes, spell),
        }

    def blocks(self, spell: Spell = str) -> list[Block]:
        return [
            self._verdict() + note_lines(self.notes, spell),
            *self._nearest(),
            *self._comparison(),
        ]

    def _verdict(self) -> list[str]:
        answer = amount(self.prediction) if self.votes.empty else quoted(self.prediction)
        lines = [f"Prediction: {answer} ({self.settings.describe()})"]
        if not self.votes.empty:
            top = self.votes.head(MAX_NEIGHBORS_SHOWN).items()
            lines.append(
                "Votes: " + ", ".join(f"{percent(vote)} for {quoted(to)}" for to, vote in top)
            )
        if self.interval:
            low, high = map(amount, self.interval)
            lines.append(f"{DEFAULT_COVERAGE:.0%} prediction interval: {low} to {high}")
        return lines

    def _nearest(self) -> list[Block]:
        shown = self.neighbors.head(MAX_NEIGHBORS_SHOWN)
        table = shown.drop(columns="exact").assign(
            distance=shown["distance"].map("{:.4g}".format), vote=shown["vote"].map(percent)
        )
        for name in table.columns.intersection(["label", "adjusted"]) if self.votes.empty else ():
            table[name] = shown[name].map(amount)
        if shown["exact"].any():
            table["match"] = np.where(shown["exact"], "exact", "")
        is_cut = len(shown) < self.n_voters
        part = f" ({len(shown)} of the {self.n_voters:,} that vote)" if is_cut else ""
        return [[f"Nearest rows of {self.source}{part}:"], table]

    def _comparison(self) -> list[Block]:
        """The row beside its nearest neighbours, with the columns that differ most on top."""
        totals = self.neighbors["vote"].to_numpy() @ self.shares.to_numpy()
        shown = self.features.head(MAX_NEIGHBORS_COMPARED).astype(object)
        names = [f"{shown.index.name} {number}" for number in shown.index]
        if "id" in self.neighbors:
            names = list(map(cell_text, self.neighbors["id"].head(len(shown))))
        table = shown.set_axis(names).T
        table.insert(0, "this row", self.row, allow_duplicates=True)
        shares = [percent(each / (totals.sum() or 1)) for each in totals]
        table.insert(0, "share", shares, allow_duplicates=True)
        top = np.argsort(-totals, kind="stable")[:MAX_COLUMNS_SHOWN]
        part = f" (the top {len(top)} of {len(totals):,})" if len(top) < len(totals) else ""
        return [
            [f"Columns, by their share of the voters' distances{part}:"],
            table.iloc[top].rename_axis("column"),
        ]


def explain_row(pipeline: Pipeline, rows: Rows, row: int) -> Explanation:
    require_features(rows, row)
    table, targets, encoder = pipeline.table, pipeline.targets, pipeline.space.encoder
    settings, chosen = pipeline.settings, np.array([row])
    features, is_regression = rows.features[chosen], pipeline.targets.task_name == Regress.name
    predicted, class_shares = pipeline.predict(features, with_shares=not is_regression)
    voting = pipeline.voting(features)
    listed = slice(settings.n_neighbors + MAX_TIED_ROWS_LISTED)
    nearest, distances, votes = (each[listed] for each in voting[:3])

    others = table.features[nearest]
    neighbors = {} if table.ids is None else {"id": table.ids[nearest]}
    neighbors["label"] = targets.decode(targets.values[nearest])
    if voting.adjusted is not None:
        neighbors["adjusted"] = voting.adjusted[listed]
    is_exact = are_equal(others.values, features.values)
    neighbors |= {"distance": distances, "vote": votes, "exact": is_exact}

    by_class, interval = pd.Series(dtype=np.float64), None
    if class_shares is not None:
        (codes,) = np.nonzero(class_shares[0])
        by_class = pd.Series(class_shares[0, codes], targets.decode(codes))
    elif calibration_of(pipeline).allows(DEFAULT_COVERAGE):
        interval = tuple(
            predict_intervals(pipeline, features, predicted, DEFAULT_COVERAGE)[0].tolist()
        )

    notes = pipeline.cautions(rows, chosen)
    frame = table.schema.frame(features.values, None, features.contents)
    as_read = dict(zip(table.schema.names, frame.to_numpy(object)[0], strict=True))
    for name in (
        note.column for note in notes if note.kind == "unseen" and note.column is not None
    ):
        as_read[name] = rows.texts(name, chosen)[0]
    numbers = pd.Index(table.places.numbers[nearest], name=table.places.unit)
    return Explanation(
        prediction=targets.decode_one(predicted),
        votes=by_class.rename("vote")
        .rename_axis("label")
        .sort_values(ascending=False, kind="stable"),
        interval=interval,
        row=pd.Series(as_read, dtype=object),
        neighbors=pd.DataFrame(neighbors, numbers),
        features=table.schema.frame(others.values, numbers, others.contents),
        shares=pd.DataFrame(encoder.column_shares(features, others), numbers, table.schema.names),
        n_voters=len(voting[0]),
        settings=settings,
        source=table.places.source,
        notes=notes,
    )
