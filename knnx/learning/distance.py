"""A learned distance: how it is applied, explained and stored."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property

import numpy as np

from knnx.learning.curves import Curves

BATCH_CELLS = 1 << 18  # Rows are encoded in parts, so that the steps between need little memory.


@dataclass(frozen=True, eq=False)
class LearnedDistance:
    """The Manhattan distance between rows that went through `features` and then `scales`.

    Rows are float64, as `learn_distance` takes them. Each gets the same bits alone or in a batch.

    Attributes
    ----------
    trend_slope : the change in the target for each unit of the last feature; 0 for classes.
    column_weights : each column's mean share of the distance between two training rows.
    """

    features: Curves
    scales: Curves
    trend_slope: float
    column_weights: np.ndarray

    def encode(self, values: np.ndarray) -> np.ndarray:
        """The points to search, with the weights folded in."""
        if len(values) <= self._batch_rows:
            return self.scales(self.features(values))
        points = np.empty((len(values), self.scales.n_outputs))
        for batch in self._batches(values):
            points[batch] = self.encode(values[batch])
        return points

    def trend(self, values: np.ndarray) -> np.ndarray:
        """One number a row. A neighbour's target is adjusted by the query's less its own."""
        trend = np.zeros(len(values))
        if self.trend_slope:
            for batch in self._batches(values):
                trend[batch] = self.trend_slope * self.features(values[batch])[:, -1]
        return trend

    def distance_terms(self, row: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Each column's part of the distance from `row` to each of `others`."""
        return distance_terms(self.features, self.scales, row[None], others)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            **{f"features_{name}": array for name, array in asdict(self.features).items()},
            **{f"scales_{name}": array for name, array in asdict(self.scales).items()},
            "trend_slope": np.array([self.trend_slope]),
            "column_weights": self.column_weights,
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], is_category: np.ndarray
    ) -> "LearnedDistance":
        """The inverse of `to_arrays`. Raises a `ValueError` if the arrays are damaged."""
        try:
            features, scales = (
                Curves(*(np.array(arrays[f"{part}_{field.name}"]) for field in fields(Curves)))
                for part in ("features", "scales")
            )
            slope, weights = np.array(arrays["trend_slope"]), np.array(arrays["column_weights"])
        except KeyError as missing:
            raise ValueError(f"The learned distance lacks its array {missing}.") from None
        if not (
            features.is_sound()
            and scales.is_sound()
            and features.n_inputs == len(is_category)
            and features.n_outputs == scales.n_inputs == scales.n_outputs
            and (slope.shape, weights.shape) == ((1,), (len(is_category),))
            and all(each.dtype == float and np.isfinite(each).all() for each in (slope, weights))
        ):
            raise ValueError("The arrays of the learned distance do not fit together.")
        return cls(features, scales, float(slope[0]), weights)

    @cached_property
    def _batch_rows(self) -> int:
        return BATCH_CELLS // self.features.n_outputs + 1

    def _batches(self, values: np.ndarray) -> list[slice]:
        step = self._batch_rows
        return [slice(start, start + step) for start in range(0, len(values), step)]


def distance_terms(
    features: Curves, scales: Curves, rows: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Each column's part of the distance between each row and its counterpart in `others`."""
    row_features, other_features = features(rows), features(others)
    axis_terms = np.abs(scales(row_features) - scales(other_features))
    feature_terms = _attribute_to_inputs(scales, row_features, other_features, axis_terms)
    return _attribute_to_inputs(features, rows, others, feature_terms)


def _attribute_to_inputs(
    curves: Curves, rows: np.ndarray, others: np.ndarray, output_terms: np.ndarray
) -> np.ndarray:
    """Share each output's amount among the inputs, by how far each of them moves that output."""
    each_curve = curves.separated()
    moves = np.abs(each_curve(rows) - each_curve(others))
    totals = _sums_by(moves, curves.outputs, curves.n_outputs)[:, curves.outputs]
    shares = np.divide(moves, totals, out=np.zeros_like(moves), where=totals > 0)
    return _sums_by(shares * output_terms[:, curves.outputs], curves.inputs, curves.n_inputs)


def _sums_by(columns: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    sums = np.zeros((n_labels, len(columns)))
    np.add.at(sums, labels, columns.T)
    return sums.T
