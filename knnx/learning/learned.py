"""All that was learned, and what it says of a row before any neighbour is asked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnx.learning.examples import Contents
from knnx.learning.features import FeatureMap
from knnx.learning.members import Member
from knnx.learning.outcomes import Outcome
from knnx.learning.records import Records
from knnx.learning.tails import Tails
from knnx.predict.label_scale import LabelScale
from knnx.text import Terms

BATCH_CELLS = 1 << 18  # Rows are encoded in parts, so that the steps between need little memory.


@dataclass(frozen=True, eq=False)
class Learned:
    """Rows are as in `Examples`. Each gets the same bits alone or in a batch.

    Attributes
    ----------
    members : the first is a vote. Its distance is the one by which rows are said to be near.
    scale : on which measurements are averaged.
    tails : of a measurement's trend. Classes have none.
    offset : is added to a measurement's score, so that one in logs estimates the mean.
    records : which rows are a query's copies, and how far they are trusted.
    column_weights : each column's mean share of the distance between two training rows.
    """

    features: FeatureMap
    members: Sequence[Member]
    outcome: Outcome
    scale: LabelScale
    tails: Tails
    offset: float
    records: Records
    column_weights: np.ndarray

    def encode(
        self, values: np.ndarray, contents: Contents, members: Sequence[Member]
    ) -> list[np.ndarray]:
        """The rows' trends, and then their points under each of these members."""
        n_trends = len(self.outcome.trended)
        widths = [n_trends, *(member.scales.n_outputs for member in members)]
        trends, *points = (np.empty((len(values), width)) for width in widths)
        step = BATCH_CELLS // self.features.curves.n_outputs + 1
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            features = self.features(values[rows], {at: it[rows] for at, it in contents.items()})
            trends[rows] = features[:, -n_trends:]
            for member, own in zip(members, points, strict=True):
                own[rows] = member.scales(features)
        return [trends, *points]

    def beyond_trend(self, values: np.ndarray) -> np.ndarray:
        """What is added to each row's score, whatever its neighbours."""
        return self.tails(values).sum(axis=1) + self.offset

    def trend_by_column(self, values: np.ndarray, contents: Contents, score: int) -> np.ndarray:
        """Each column's part of each row's trend, for one of the outcome's scores."""
        return self.features.by_column(values, contents, self._trend_feature(score))

    def trend_by_word(self, column: int, text: str, score: int) -> dict[str, float]:
        """Each word's part of a text's trend, as far as the members use it."""
        amounts = defaultdict[str, float](float)
        slope = sum(member.share * member.slope for member in self.members)
        for each in self.features.projections:
            if each.column == column and isinstance(each.terms, Terms):
                for slopes in each.matrix.T[each.outputs == self._trend_feature(score)]:
                    for word, amount in each.terms.word_amounts(text, slopes).items():
                        amounts[word] += slope * amount
        return dict(amounts)

    def _trend_feature(self, score: int) -> int:
        """-1 for a score that has no trend."""
        trended = self.outcome.trended.tolist()
        first = self.features.curves.n_outputs - len(trended)
        return first + trended.index(score) if score in trended else -1
