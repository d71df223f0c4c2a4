"""SciPy's `KDTree` and `cKDTree`. Only a result that is a sparse matrix needs SciPy."""

from knnx.spatial.kdtree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
