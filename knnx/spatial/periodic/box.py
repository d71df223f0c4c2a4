"""A box whose opposite faces touch."""

import reprlib
from typing import Any

import numpy as np

from knnx.errors import InputError, OptionName, Place
from knnx.inputs.features import as_floats
from knnx.search import require_finite


class Box:
    """Each axis runs from 0 up to its size. One of size 0 is not periodic, as in SciPy."""

    def __init__(self, boxsize: Any, n_columns: int) -> None:
        sizes = as_floats(np.asarray(boxsize), "boxsize")
        if (
            sizes.shape not in ((), (1,), (n_columns,))
            or not (np.isfinite(sizes) & (sizes >= 0)).all()
        ):
            raise InputError(
                OptionName("boxsize"),
                f" must be a finite number of at least 0, or {n_columns} of them, "
                f"not {reprlib.repr(boxsize)}.",
            )
        self.sizes = np.full(n_columns, sizes, np.float64)
        self.axes: list[int] = np.flatnonzero(self.sizes).tolist()  # the periodic ones
        # Up to this distance, no point can be reached in two ways.
        self.half_width = float(self.sizes[self.axes].min(initial=np.inf)) / 2

    def require_inside(self, points: np.ndarray) -> None:
        for axis in self.axes:
            if len(outside := self._outside(points, axis)):
                row = int(outside[0])
                raise InputError(
                    f"data holds {points[row, axis]} at ",
                    Place(row, axis),
                    f", outside the box: it must be at least 0 and below {self.sizes[axis]}. "
                    "Wrap the points with data % boxsize.",
                )

    def wrap(self, points: np.ndarray) -> np.ndarray:
        """The points as float64, each moved into the box by whole sizes."""
        wrapped = points = points.astype(np.float64, copy=False)
        for axis in self.axes:
            if len(outside := self._outside(points, axis)):
                if wrapped is points:
                    require_finite(points)
                    wrapped = points.copy()
                size = self.sizes[axis]
                # The first remainder of a tiny negative number rounds to the size itself.
                wrapped[outside, axis] = points[outside, axis] % size % size
        return wrapped

    def shorten(self, gaps: np.ndarray) -> np.ndarray:
        """Take each gap the shorter way round, in place. Returns which gaps now cross a face."""
        crosses = np.zeros(gaps.shape, bool)
        for axis in self.axes:
            size, lengths = self.sizes[axis], np.abs(gaps[:, axis])
            crosses[:, axis] = lengths > size / 2
            gaps[:, axis] = np.minimum(lengths, size - lengths)
        return crosses

    def _outside(self, points: np.ndarray, axis: int) -> np.ndarray:
        column = points[:, axis]
        return np.flatnonzero((column < 0) | (column >= self.sizes[axis]))
