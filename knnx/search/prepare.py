"""Bring a caller's array into the form that the core reads."""

from collections.abc import Callable

import numpy as np

from knnx.core.dispatch import kernels
from knnx.search.finite import require_finite
from knnx.search.metrics import Metric
from knnx.search.threads import for_each_range

CHUNK_CELLS = 1 << 17  # Worth a thread, and small enough for the second-level cache.
# Past these, rounding an angle outgrows the slack of haversine's bound.
MAX_ANGLES = {"latitude": 100, "longitude": 1e6}
DOUBLE, SINGLE = np.dtype(np.float64), np.dtype(np.float32)


Convert = Callable[[np.ndarray], np.ndarray]


def batch_converter(metric: Metric) -> Convert:
    """What turns a batch of queries into the float64 rows that the core reads."""
    if metric.weights is None and metric.name not in ("cosine", "haversine"):
        return as_doubles
    return lambda batch: as_doubles(prepare(batch, metric, 1))


def as_doubles(batch: np.ndarray) -> np.ndarray:
    return row_major(batch, DOUBLE, 1)


def prepare(rows: np.ndarray, metric: Metric, n_jobs: int | None) -> np.ndarray:
    """The columns that the metric sums: `rows` themselves, or a new array."""
    if metric.weights is not None and not metric.weights.all():
        require_finite(rows)
        rows = rows[:, metric.weights > 0]
    if metric.name == "cosine":
        return _unit_rows(rows, metric.weights, n_jobs)
    if metric.name == "haversine":
        return _on_sphere(rows)
    return rows


def narrowest_float(dtype: np.dtype) -> np.dtype:
    """float32 where it holds every value exactly."""
    return SINGLE if dtype is not DOUBLE and np.can_cast(dtype, SINGLE) else DOUBLE


def row_major(rows: np.ndarray, dtype: np.dtype, n_jobs: int | None) -> np.ndarray:
    """`rows`, or a converted copy."""
    flags = rows.flags
    if rows.dtype == dtype and flags.c_contiguous and flags.aligned:
        return rows
    converted = np.empty(rows.shape, dtype)

    def convert(start: int, stop: int) -> None:
        converted[start:stop] = rows[start:stop]

    for_each_range(convert, len(rows), _chunk_rows(rows), n_jobs)
    return converted


def _chunk_rows(rows: np.ndarray) -> int:
    return CHUNK_CELLS // rows.shape[1] + 1


def _unit_rows(rows: np.ndarray, weights: np.ndarray | None, n_jobs: int | None) -> np.ndarray:
    units = np.empty(rows.shape)
    roots = None if weights is None else np.sqrt(weights[weights > 0] / weights.max())

    def convert(start: int, stop: int) -> None:
        chunk = rows[start:stop] if roots is None else rows[start:stop] * roots
        kernels().normalize(row_major(chunk, narrowest_float(chunk.dtype), 1), units[start:stop])

    for_each_range(convert, len(rows), _chunk_rows(rows), n_jobs)
    return units


def _on_sphere(rows: np.ndarray) -> np.ndarray:
    """The angles, then the point on the unit sphere, whose chords order rows as arcs do."""
    require_finite(rows)
    latitude, longitude = np.array(rows.T, DOUBLE, order="C")
    for (name, limit), angles in zip(MAX_ANGLES.items(), (latitude, longitude), strict=True):
        if (size := np.abs(angles).max(initial=0)) > limit:
            raise ValueError(f"haversine takes radians, and got a {name} of magnitude {size:.3g}.")
    ring = np.cos(latitude)
    return np.column_stack(
        [latitude, longitude, ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    )
