"""Fit the features of some examples, apart for each fold."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from knnx.learning.columns import CategoryColumn, Column, NumberColumn, RepeatedValues
from knnx.learning.contents import ContentColumn
from knnx.learning.curves import Curves
from knnx.learning.derived import choose_derived, with_derived
from knnx.learning.examples import Examples, Fold
from knnx.learning.features import FeatureMap
from knnx.learning.outcomes import Outcome
from knnx.learning.ridge import Design, Slopes, ridge_slopes

MAX_BENT_COLUMNS = 64  # Bends take five times the terms.
MAX_SHARED_WEIGHT = 8  # Up to this many rows of a group count as one row in the trend.


class Coding:
    """The examples' columns, ready to be fitted to an outcome with `n_trends` trends."""

    def __init__(self, examples: Examples, n_trends: int) -> None:
        self._examples, self._n_trends = examples, n_trends
        self._derived, kinds = choose_derived(examples)
        self._inputs = with_derived(examples.values, self._derived)
        may_bend = kinds.count("number") <= MAX_BENT_COLUMNS
        self._columns: dict[int, Column] = {}
        for at, (kind, cells) in enumerate(zip(kinds, self._inputs.T, strict=True)):
            if kind == "category":
                self._columns[at] = CategoryColumn(cells, n_trends, seed=at)
            elif kind == "values":
                self._columns[at] = RepeatedValues(cells)
            elif at not in examples.contents:
                self._columns[at] = NumberColumn(cells, may_bend)
        self._contents = [ContentColumn(*each, n_trends) for each in examples.contents.items()]
        everything: list[Column | ContentColumn] = [*self._columns.values(), *self._contents]
        self._design = Design([it for each in everything for it in each.blocks], len(examples))
        self.emphasis = np.array([it for each in everything for it in each.emphasis])

    def slopes(self, outcome: Outcome, targets: np.ndarray, folds: Sequence[Fold]) -> list[Slopes]:
        """Of the trends: from each fold's training rows, and last from all rows."""
        examples = self._examples
        weights = examples.weights / np.minimum(examples.group_sizes(), MAX_SHARED_WEIGHT)
        columns, base = outcome.columns(targets), outcome.base[outcome.trended]
        return ridge_slopes(self._design, columns, base, outcome.is_logistic, weights, folds)

    def curves(self, slopes: Slopes, outcomes: np.ndarray, rows: np.ndarray) -> Curves:
        """All of the features but what contents add. Levels' means are of these `rows` alone."""
        centred, by_block = outcomes - outcomes[rows].mean(axis=0), iter(slopes.by_block)
        # The hash of a content is no number, so its curves are level.
        knots = [np.zeros(1)] * self._inputs.shape[1]
        codes, trends = [], []
        for at, column in self._columns.items():
            knots[at] = column.knots
            codes += [(at, heights) for heights in column.codes(centred, rows)]
            trends.append((at, column.trends(list(islice(by_block, len(column.blocks))))))
        for each in self._contents:
            codes += [(each.column, np.zeros(2))] * len(each.emphasis)
        trends.append((0, slopes.intercepts[:, None].repeat(len(knots[0]) + 1, axis=1)))
        curves = [(at, output, heights) for output, (at, heights) in enumerate(codes)]
        for at, parts in trends:
            curves += [(at, output, part) for output, part in enumerate(parts, len(codes))]
        return Curves.of(knots, [(at, to, heights.astype(float)) for at, to, heights in curves])

    def features(self, curves: Curves, slopes: Slopes, rows: np.ndarray) -> np.ndarray:
        """Of every example. Time stops at the latest of `rows`, as it does for a fitted model."""
        inputs, time = self._inputs, self._examples.time_column
        if time is not None:
            inputs = inputs.copy()
            inputs[:, time] = np.minimum(inputs[:, time], np.fmax.reduce(inputs[rows, time]))
        features = curves(inputs)
        for column, own_slopes, outputs in self._content_parts(slopes):
            features[:, outputs] = codes = column.codes(own_slopes)
            features[:, -self._n_trends :] += codes[:, : self._n_trends]
        return features

    def feature_map(self, curves: Curves, slopes: Slopes) -> FeatureMap:
        trend_outputs = len(self.emphasis) + np.arange(self._n_trends, dtype=np.int64)
        projections = [
            projection
            for column, own_slopes, outputs in self._content_parts(slopes)
            for projection in column.projections(own_slopes, outputs, trend_outputs)
        ]
        return FeatureMap(self._derived, curves, projections)

    def _content_parts(
        self, slopes: Slopes
    ) -> Iterator[tuple[ContentColumn, list[np.ndarray], np.ndarray]]:
        """Each column of contents, with its blocks' slopes and its own features."""
        columns = self._columns.values()
        by_block = iter(slopes.by_block[sum(len(each.blocks) for each in columns) :])
        start = sum(len(each.emphasis) for each in columns)
        for column in self._contents:
            outputs = start + np.arange(len(column.emphasis), dtype=np.int64)
            yield column, list(islice(by_block, len(column.blocks))), outputs
            start += len(outputs)
