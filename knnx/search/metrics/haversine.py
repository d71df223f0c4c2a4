"""The angle between two points on a sphere."""

from copy import copy

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import InputError
from knnx.search.metrics.base import Formula, Metric
from knnx.search.sparse import Rows

# Larger angles are degrees, or in the wrong order. A pole in float32 is a little past pi / 2, and a
# track that crosses the date line may count on for a second turn.
MAX_ANGLES = np.pi / 2 * (1 + 1e-6), 4 * np.pi


class Haversine(Metric):
    names = ("haversine",)
    options = ()
    _max_angles = MAX_ANGLES

    def fit(self, rows: Rows) -> Metric:
        if rows.shape[1] != 2:
            raise InputError(
                f"haversine needs 2 columns (latitude, longitude in radians), not {rows.shape[1]}."
            )
        return self

    def for_saved(self, rows: Rows) -> Metric:
        """A file of format 2 may hold larger angles."""
        lenient, largest = copy(self), np.abs(self.dense(rows), dtype=float).max(0, initial=0)
        lenient._max_angles = tuple(np.fmax(largest, MAX_ANGLES))
        return lenient

    def transform(self, rows: Rows) -> np.ndarray:
        """The point on the unit sphere, whose chords order rows as arcs do, then the angles."""
        self.check_cells(self.dense(rows))
        points, sizes = kernels().on_sphere(np.require(rows, np.float64, ["C", "A"]))
        angles = zip(("latitude", "longitude"), sizes, self._max_angles, strict=True)
        for name, size, limit in angles:
            if size > limit:
                raise InputError(
                    f"haversine takes radians, and got a {name} of magnitude {size:.3g}. "
                    "Put the latitude first, and convert degrees with numpy.radians."
                )
        return points

    def formula(self, n_columns: int) -> Formula:
        return Formula(self.term, key="haversine")

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        terms = np.sin((rows - query) / 2) ** 2
        terms[:, 1] *= np.cos(query[0]) * np.cos(rows[:, 0])
        return terms
