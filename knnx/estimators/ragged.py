"""Neighbourhoods of different sizes: rearranging them, and the forms that users get them in."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from knnx.estimators.interop import sklearn_setting
from knnx.search import Neighborhoods


def owners(offsets: np.ndarray) -> np.ndarray:
    """The query that each neighbour belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def keep(found: Neighborhoods, kept: np.ndarray) -> Neighborhoods:
    """The neighbours at which the mask `kept` is true."""
    places = np.flatnonzero(kept)
    offsets = places.searchsorted(found.offsets)
    return Neighborhoods(found.distances[places], found.indices[places], offsets)


def joined(parts: Sequence[Neighborhoods]) -> Neighborhoods:
    """The queries of each part in turn."""
    distances, indices, offsets = zip(*parts, strict=True)
    sizes = np.concatenate([[0], *map(np.diff, offsets)], dtype=np.intp)
    return Neighborhoods(np.concatenate(distances), np.concatenate(indices), sizes.cumsum())


def reordered(found: Neighborhoods, queries: np.ndarray) -> Neighborhoods:
    """The neighbourhoods of `queries`, in that order."""
    sizes = np.diff(found.offsets)[queries]
    offsets = np.append(0, sizes.cumsum())
    places = np.repeat(found.offsets[queries] - offsets[:-1], sizes) + np.arange(offsets[-1])
    return Neighborhoods(found.distances[places], found.indices[places], offsets)


def split_by_query(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """An array of objects that holds one array a query."""
    pieces = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(pieces, dtype=object, count=len(offsets) - 1)


def as_graph(found: Neighborhoods, n_rows: int, mode: str) -> Any:
    """A (queries, rows) CSR matrix of distances or of ones, each row nearest first."""
    try:
        from scipy import sparse
    except ImportError as error:
        raise ImportError("Neighbour graphs need SciPy: pip install 'knnx[graph]'.") from error
    wants_array = sklearn_setting("sparse_interface", "spmatrix") == "sparray"
    values = found.distances if mode == "distance" else np.ones(len(found.indices))
    shape = (len(found.offsets) - 1, n_rows)
    graph = sparse.csr_matrix((values, found.indices, found.offsets), shape=shape)
    return sparse.csr_array(graph) if wants_array else graph
