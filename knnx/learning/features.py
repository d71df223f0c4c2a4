"""From a table's columns to features: each input's own codes, and last the trends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knnx.learning.contents import Projection
from knnx.learning.curves import Curves
from knnx.learning.derived import Derived, with_derived
from knnx.learning.examples import Contents


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A feature is a sum of pieces, each of one table column. Rows are as in `Examples`."""

    derived: Sequence[Derived]
    curves: Curves
    projections: Sequence[Projection]

    def __call__(self, values: np.ndarray, contents: Contents) -> np.ndarray:
        """A row gets the same bits alone or in a batch."""
        features = self.curves(with_derived(values, self.derived))
        for projection in self.projections:
            features[:, projection.outputs] += projection(contents[projection.column])
        return features

    @property
    def n_columns(self) -> int:
        return self.curves.n_inputs - len(self.derived)

    def pieces(self, values: np.ndarray, contents: Contents) -> np.ndarray:
        curves = self.curves.separated()(with_derived(values, self.derived))
        return np.hstack([curves, *(each(contents[each.column]) for each in self.projections)])

    def by_column(self, values: np.ndarray, contents: Contents, feature: int) -> np.ndarray:
        """Each column's part of one feature."""
        is_wanted = self._piece_features == feature
        pieces = self.pieces(values, contents)[:, is_wanted]
        return _sums_by(pieces, self._piece_columns[is_wanted], self.n_columns)

    def distance_terms(
        self, scales: Curves, pieces: np.ndarray, other_pieces: np.ndarray
    ) -> np.ndarray:
        """Each column's part of the Manhattan distance between rows, under these `scales`."""
        rows, others = (
            _sums_by(each, self._piece_features, scales.n_inputs) for each in (pieces, other_pieces)
        )
        each_curve = scales.separated()
        axis_terms, moves = scales(rows) - scales(others), each_curve(rows) - each_curve(others)
        shared = _shared_out(np.abs(axis_terms), moves, scales.outputs)
        feature_terms = _sums_by(shared, scales.inputs, scales.n_inputs)
        shared = _shared_out(feature_terms, pieces - other_pieces, self._piece_features)
        return _sums_by(shared, self._piece_columns, self.n_columns)

    @cached_property
    def _piece_columns(self) -> np.ndarray:
        """The table column that each piece comes from."""
        columns = list(range(self.n_columns))
        for each in self.derived:
            columns.append(columns[each.reads[0]])
        projected = [np.full(len(each.outputs), each.column) for each in self.projections]
        return np.concatenate([np.take(columns, self.curves.inputs), *projected])

    @cached_property
    def _piece_features(self) -> np.ndarray:
        """The feature that each piece adds to."""
        return np.concatenate([self.curves.outputs, *(each.outputs for each in self.projections)])


def _shared_out(amounts: np.ndarray, moves: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Share each output's amount among the parts that add to it, by how far each moves it."""
    moves = np.abs(moves)
    totals = _sums_by(moves, outputs, amounts.shape[1])[:, outputs]
    shares = np.divide(moves, totals, out=np.zeros_like(moves), where=totals > 0)
    return shares * amounts[:, outputs]


def _sums_by(columns: np.ndarray, labels: np.ndarray, n_labels: int) -> np.ndarray:
    sums = np.zeros((n_labels, len(columns)))
    np.add.at(sums, labels, columns.T)
    return sums.T
