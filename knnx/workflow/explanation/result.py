"""What `Model.explain` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from knnx.settings import Settings
from knnx.storage import FilePath
from knnx.tables import Name, Note
from knnx.workflow.display import Block, Displayed, Spell, json_records, json_values, messages
from knnx.workflow.explanation.effects import Effects
from knnx.workflow.explanation.layout import explanation_blocks
from knnx.workflow.plots.comparables import explanation_panels
from knnx.workflow.plots.figure import draw

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Displayed):
    """Each DataFrame has one row a neighbour, nearest first, under its row or line number.

    Attributes
    ----------
    prediction : the class that won, or the estimate.
    votes : each class's share of the vote, for the classes that got any.
    interval : in regression, the ends of the 90% prediction interval.
    row : the row, as it was read.
    neighbors : each neighbour's `label`, `distance`, share of the `vote`, and whether it is an
        `exact` match. Also its `id` if the model has IDs, and in a learned regression its label
        as `adjusted` for its differences from the row.
    features : the neighbours in the table's own units.
    shares : each column's share of the distance; all 0 at distance 0.
    n_voters : how many rows voted. At most k + 1,000 are listed.
    scale : the model's own, on which the figures below add up: "label" for the label's units,
        "log", or for the predicted class its "share", "log-odds" or "score".
    shift : is added to a label before its log is taken.
    grid : each neighbour's `label`, its `adjustment`, their sum `adjusted`, its `weight`, which
        may be negative, and the product of the last two, its `amount`.
    adjustments : each neighbour's adjustment, column by column.
    rest : the amount of all the other training rows.
    words : for each column of text, what each of the row's words adds to the trend.
    """

    prediction: Any
    votes: pd.Series
    interval: tuple[float, float] | None
    row: pd.Series
    neighbors: pd.DataFrame
    features: pd.DataFrame
    shares: pd.DataFrame
    n_voters: int
    scale: str
    shift: float
    grid: pd.DataFrame
    adjustments: pd.DataFrame
    rest: float
    words: dict[Name, pd.Series]
    settings: Settings
    source: str
    notes: list[Note]
    _find_effects: Callable[[], Effects]

    @property
    def total(self) -> float:
        """The amounts and the rest. It is the answer, on the model's own scale."""
        return float(self.grid["amount"].sum() + self.rest)

    @property
    def average(self) -> float:
        """The mean total of some training rows, spread over the labels."""
        return self._effects.average

    @property
    def effects(self) -> pd.Series:
        """How far each column moves the total from the average, the largest first."""
        return self._effects.by_column

    @cached_property
    def _effects(self) -> Effects:
        """On first use, since it takes many predictions."""
        return self._find_effects()

    def to_dict(self, spell: Spell = str) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        parts = {
            "features": self.features,
            "shares": self.shares,
            "grid": self.grid,
            "adjustments": self.adjustments,
        }
        neighbors = json_records(self.neighbors.reset_index())
        for name, table in parts.items():
            for neighbor, record in zip(neighbors, json_records(table), strict=True):
                neighbor[name] = record
        return {
            "prediction": json_values([self.prediction])[0],
            **self.settings.as_dict(),
            "votes": json_records(self.votes.reset_index()),
            "interval": self.interval and list(self.interval),
            "row": _json_record(self.row),
            "n_voters": self.n_voters,
            "neighbors": neighbors,
            **{
                name: getattr(self, name) for name in ("scale", "shift", "rest", "total", "average")
            },
            "effects": _json_record(self.effects),
            "words": {str(name): words.to_dict() for name, words in self.words.items()},
            "notes": messages(self.notes, spell),
        }

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the answer among its comparable rows, and the columns and words that moved it."""
        return draw(path, explanation_panels(self))

    def blocks(self, spell: Spell = str) -> list[Block]:
        return explanation_blocks(self, spell)


class Explanations(Displayed, list[Explanation]):
    """A list with one for each row, which prints them all."""

    def blocks(self, spell: Spell = str) -> list[Block]:
        return [block for at, it in enumerate(self) for block in [[f"Row {at}"], *it.blocks(spell)]]


def _json_record(cells: pd.Series) -> dict[str, Any]:
    return json_records(cells.to_frame().T)[0]
