"""The angle between two points on a sphere."""

from typing import Any

import numpy as np

from knnx.core.dispatch import kernels
from knnx.errors import InputError
from knnx.search.metrics.base import Formula, Metric

# Larger angles are surely not radians. A latitude of 2 pi passes, and Paris's 48.9 does not.
MAX_ANGLES = {"latitude": 10, "longitude": 1e6}


class Haversine(Metric):
    names = ("haversine",)
    options = ()

    def fit(self, rows: Any) -> Metric:
        if rows.shape[1] != 2:
            raise InputError(
                f"haversine needs 2 columns (latitude, longitude in radians), not {rows.shape[1]}."
            )
        return self

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """The point on the unit sphere, whose chords order rows as arcs do, then the angles."""
        self.check_cells(self.dense(rows))
        points, sizes = kernels().on_sphere(np.require(rows, np.float64, ["C", "A"]))
        for (name, limit), size in zip(MAX_ANGLES.items(), sizes, strict=True):
            if size > limit:
                raise InputError(
                    f"haversine takes radians, and got a {name} of magnitude {size:.3g}. "
                    "Convert degrees with numpy.radians."
                )
        return points

    def formula(self, n_columns: int) -> Formula:
        return Formula(self.term, key="haversine")

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        terms = np.sin((rows - query) / 2) ** 2
        terms[:, 1] *= np.cos(query[0]) * np.cos(rows[:, 0])
        return terms
