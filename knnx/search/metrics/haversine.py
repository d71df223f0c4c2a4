"""The angle between two points on a sphere."""

from typing import Any

import numpy as np

from knnx.errors import InputError
from knnx.search.metrics.base import Formula, Metric

# Past these, rounding an angle outgrows the slack of the kernel's bound.
MAX_ANGLES = {"latitude": 100, "longitude": 1e6}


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
        """The angles, then the point on the unit sphere, whose chords order rows as arcs do."""
        self.check_cells(self.dense(rows))
        latitude, longitude = np.array(rows.T, np.float64, order="C")
        for (name, limit), angles in zip(MAX_ANGLES.items(), (latitude, longitude), strict=True):
            if (size := np.abs(angles).max(initial=0)) > limit:
                raise InputError(
                    f"haversine takes radians, and got a {name} of magnitude {size:.3g}."
                )
        ring = np.cos(latitude)
        point = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)
        return np.column_stack([latitude, longitude, *point])

    def formula(self, n_columns: int) -> Formula:
        return Formula(self.term, np.array([0.0, 0, 1, 1, 1]), "haversine")

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        terms = np.sin((rows - query) / 2) ** 2
        terms[:, 1] *= np.cos(query[0]) * np.cos(rows[:, 0])
        return terms
