"""Search in a box whose opposite faces touch, on ordinary indexes.

box      the box, and SciPy's gap between two points in it
base     what both searches share. They only propose rows; that gap decides
images   for a few periodic axes: search again from beyond the faces that are near
rings    for many, where a query would have too many images: bend each axis into a circle
"""

import numpy as np

from knnx.errors import InputError, Option
from knnx.search import Metric
from knnx.spatial.periodic.base import PeriodicIndex
from knnx.spatial.periodic.box import Box
from knnx.spatial.periodic.images import ImageIndex
from knnx.spatial.periodic.rings import RingIndex

__all__ = ["Box", "PeriodicIndex", "periodic_index"]

MAX_IMAGE_AXES = 5  # A query has up to 2 ** axes images. Among 10,000 points, rings win from 6 on.


def periodic_index(points: np.ndarray, metric: Metric, box: Box) -> PeriodicIndex:
    """An index of a copy of one or more points, which must be inside the box."""
    if metric.p < 1:
        raise InputError("With ", Option("boxsize"), ", p must be at least 1.")
    kind = ImageIndex if len(box.axes) <= MAX_IMAGE_AXES else RingIndex
    box.require_inside(points)
    return kind(points.astype(np.float64, order="C"), metric, box)
