"""The contestants, each at its fastest settings, behind one interface.

`contestant.fit(rows, metric, threads)` returns `query(queries, k)`. Each imports its library
when first used, so that a process holds one contestant's thread pools and no other's.
`contestant.fit_radius` is the same for `query(queries, radius)`, which is Euclidean and may leave
its answers unsorted and without distances. The field race's other peers are in `field_peers.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

Query = Callable[[np.ndarray, Any], Any]
MINKOWSKI_POWER = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@dataclass(frozen=True)
class Contestant:
    name: str
    module: str
    fit: Callable[[np.ndarray, str, int], Query] | None
    metrics: tuple[str, ...] = ("euclidean", "manhattan")
    dtype: type = np.float64
    max_columns: float = np.inf
    fit_radius: Callable[[np.ndarray, int], Query] | None = None
    takes_float32: bool = False  # as it is, when that is what the user has
    keeps_index: bool = True  # between queries
    self_query: Callable[[np.ndarray, str, int, int], Any] | None = None  # if it has such a call
    pairs: Callable[[np.ndarray, float, int], Any] | None = None  # of rows within a radius
    convert: Callable[[Any], Any] | None = None  # if its best input is no array of `dtype`

    def enters(self, metric: str, n_columns: int) -> bool:
        installed = find_spec(self.module) is not None
        return installed and metric in self.metrics and n_columns <= self.max_columns

    def handed(self, table: Any) -> Any:
        """The table in this contestant's best form. The conversion is not timed."""
        if self.convert:
            return self.convert(table)
        narrow = self.takes_float32 and np.can_cast(table.dtype, np.float32)
        return np.ascontiguousarray(table, np.float32 if narrow else self.dtype)


def unchanged(table: Any) -> Any:
    return table


def fit_knnx(rows: np.ndarray, metric: str, threads: int) -> Query:
    import knnx

    return knnx.NearestNeighbors(metric=metric, n_jobs=threads).fit(rows).kneighbors


def fit_scikit_learn(rows: np.ndarray, metric: str, threads: int) -> Query:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(metric=metric, n_jobs=threads).fit(rows).kneighbors


def fit_intelex(rows: np.ndarray, metric: str, threads: int) -> Query:
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(metric=metric, algorithm="brute", n_jobs=threads).fit(rows).kneighbors


def fit_faiss(rows: np.ndarray, metric: str, threads: int) -> Query:
    import faiss

    def unit(vectors: np.ndarray) -> np.ndarray:
        if metric == "cosine":
            vectors = vectors.copy()
            faiss.normalize_L2(vectors)
        return vectors

    kind = {
        "euclidean": faiss.METRIC_L2,
        "manhattan": faiss.METRIC_L1,
        "chebyshev": faiss.METRIC_Linf,
        "cosine": faiss.METRIC_INNER_PRODUCT,
    }
    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlat(rows.shape[1], kind[metric])
    index.add(unit(rows))
    return lambda queries, k: index.search(unit(queries), k)


def fit_ckdtree(rows: np.ndarray, metric: str, threads: int) -> Query:
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, balanced_tree=False)
    return lambda queries, k: tree.query(queries, k, p=MINKOWSKI_POWER[metric], workers=threads)


def fit_pykdtree(rows: np.ndarray, metric: str, threads: int) -> Query:
    from pykdtree.kdtree import KDTree

    return KDTree(rows).query


def fit_quitefastmst(rows: np.ndarray, metric: str, threads: int) -> Query:
    from quitefastmst import knn_euclid

    return lambda queries, k: knn_euclid(rows, k, queries)


def fit_flannrust(rows: np.ndarray, metric: str, threads: int) -> Query:
    from flannrust import KDTree

    tree = KDTree(rows, metric=f"l{MINKOWSKI_POWER[metric]}", threads=threads)
    return lambda queries, k: tree.query(queries, k, workers=threads)


def fit_napf(rows: np.ndarray, metric: str, threads: int) -> Query:
    from napf import KDT

    tree = KDT(rows, metric=MINKOWSKI_POWER[metric], nthread=threads)
    return lambda queries, k: tree.knn_search(queries, k, threads)


def self_query_knnx(rows: np.ndarray, metric: str, threads: int, k: int) -> Any:
    return fit_knnx(rows, metric, threads)(None, k)


def self_query_quitefastmst(rows: np.ndarray, metric: str, threads: int, k: int) -> Any:
    from quitefastmst import knn_euclid

    return knn_euclid(rows, k)


def pairs_knnx(rows: np.ndarray, radius: float, threads: int) -> np.ndarray:
    from knnx.spatial import cKDTree

    return cKDTree(rows).query_pairs(radius, output_type="ndarray")


def fit_radius_knnx(rows: np.ndarray, threads: int) -> Query:
    import knnx

    return knnx.NearestNeighbors(n_jobs=threads).fit(rows).radius_neighbors


def fit_radius_scikit_learn(rows: np.ndarray, threads: int) -> Query:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_jobs=threads).fit(rows).radius_neighbors


def fit_radius_faiss(rows: np.ndarray, threads: int) -> Query:
    import faiss

    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlatL2(rows.shape[1])
    index.add(rows)
    return lambda queries, radius: index.range_search(queries, radius**2)


def fit_radius_ckdtree(rows: np.ndarray, threads: int) -> Query:
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, balanced_tree=False)
    return partial(tree.query_ball_point, workers=threads, return_sorted=False)


def fit_radius_flannrust(rows: np.ndarray, threads: int) -> Query:
    from flannrust import KDTree

    tree = KDTree(rows, threads=threads)
    return lambda queries, radius: tree.query_radius(queries, radius**2, False, workers=threads)


def fit_radius_napf(rows: np.ndarray, threads: int) -> Query:
    from napf import KDT

    tree = KDT(rows, nthread=threads)
    return lambda queries, radius: tree.radius_search(queries, radius**2, False, threads)


EVERY_METRIC = ("euclidean", "manhattan", "chebyshev", "cosine")
# On longer rows the k-d trees are far behind brute force, and can take minutes just to build.
MAX_TREE_COLUMNS = 255

KNNX = Contestant(
    "knnx",
    "knnx",
    fit_knnx,
    EVERY_METRIC,
    fit_radius=fit_radius_knnx,
    self_query=self_query_knnx,
    pairs=pairs_knnx,
    convert=unchanged,
)
SCIKIT_LEARN = Contestant(
    "scikit-learn",
    "sklearn",
    fit_scikit_learn,
    EVERY_METRIC,
    fit_radius=fit_radius_scikit_learn,
    takes_float32=True,
)
PEERS = [
    Contestant("faiss", "faiss", fit_faiss, EVERY_METRIC, np.float32, fit_radius=fit_radius_faiss),
    Contestant("intelex", "sklearnex", fit_intelex, EVERY_METRIC, np.float32),
    Contestant(
        "flannrust",
        "flannrust",
        fit_flannrust,
        max_columns=MAX_TREE_COLUMNS,
        fit_radius=fit_radius_flannrust,
        takes_float32=True,
    ),
    Contestant(
        "pykdtree", "pykdtree", fit_pykdtree, ("euclidean",), max_columns=127, takes_float32=True
    ),
    Contestant(
        "quitefastmst",
        "quitefastmst",
        fit_quitefastmst,
        ("euclidean",),
        max_columns=20,
        keeps_index=False,
        self_query=self_query_quitefastmst,
    ),
    Contestant(
        "napf",
        "napf",
        fit_napf,
        max_columns=MAX_TREE_COLUMNS,
        fit_radius=fit_radius_napf,
        takes_float32=True,
    ),
    Contestant(
        "cKDTree",
        "scipy",
        fit_ckdtree,
        tuple(MINKOWSKI_POWER),
        max_columns=MAX_TREE_COLUMNS,
        fit_radius=fit_radius_ckdtree,
    ),
    SCIKIT_LEARN,
]
