"""From the flat results of a search to scikit-learn's arrays of arrays and sparse graphs."""

from itertools import pairwise
from typing import Any

import numpy as np

from knnx.inputs.interop import sklearn_setting
from knnx.search import Neighborhoods


def split_by_query(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """An array of objects that holds one array a query."""
    pieces = [values[start:stop] for start, stop in pairwise(offsets.tolist())]
    return np.fromiter(pieces, object, len(pieces))


def as_graph(found: Neighborhoods, n_rows: int, mode: str) -> Any:
    """A (queries, rows) CSR matrix of distances or of ones, each row nearest first."""
    from scipy import sparse  # Only now, since it is slow to load.

    wants_array = sklearn_setting("sparse_interface", "spmatrix") == "sparray"
    values = found.distances if mode == "distance" else np.ones(len(found.indices))
    shape = (len(found.offsets) - 1, n_rows)
    graph = sparse.csr_matrix((values, found.indices, found.offsets), shape=shape)
    return sparse.csr_array(graph) if wants_array else graph
