"""SciPy's `KDTree` and `cKDTree`."""

from knnx.spatial.kdtree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
