"""The peers for embeddings, text, bits, point clouds and maps, behind the interface of `peers`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from peers import PEERS, Contestant, Query, unchanged

TILE_ROWS, TILE_QUERIES = 4096, 128  # NumKong's distances for one tile stay in cache


def _faiss(threads: int, n_columns: int) -> Any:
    import faiss

    faiss.omp_set_num_threads(threads)
    # By default faiss skips BLAS on small batches, and runs several times too slowly.
    faiss.cvar.distance_compute_blas_threshold = 4 * n_columns
    return faiss


def fit_faiss_knn(rows: np.ndarray, metric: str, threads: int) -> Query:
    """The rows have length 1 already, and are not even copied."""
    faiss = _faiss(threads, rows.shape[1])
    return lambda queries, k: faiss.knn(queries, rows, k, faiss.METRIC_INNER_PRODUCT)


def fit_panorama(rows: np.ndarray, metric: str, threads: int) -> Query:
    width = rows.shape[1]
    index = _faiss(threads, width).index_factory(width, f"PCA{width},FlatL2Panorama8_512")
    index.train(rows)
    index.add(rows)
    return index.search


def fit_numpy(rows: np.ndarray, metric: str, threads: int) -> Query:
    return lambda queries, k: np.argpartition(queries @ rows.T, -k)[:, -k:]


def fit_sp_matmul(rows: Any, metric: str, threads: int) -> Query:
    from sp_matmul_rs import sp_matmul_topn

    columns = rows.T.tocsr()
    return lambda queries, k: sp_matmul_topn(queries, columns, k, sort=True, n_threads=threads)


def fit_similaripy(rows: Any, metric: str, threads: int) -> Query:
    from similaripy import dot_product

    columns = rows.T.tocsr()
    return lambda queries, k: dot_product(queries, columns, k, verbose=False, num_threads=threads)


def fit_faiss_binary(rows: np.ndarray, metric: str, threads: int, use_heap: bool = True) -> Query:
    index = _faiss(threads, rows.shape[1]).IndexBinaryFlat(8 * rows.shape[1])
    index.use_heap = use_heap
    index.add(rows)
    return index.search


def fit_numkong(rows: np.ndarray, metric: str, threads: int) -> Query:
    """NumKong gives distances only, so each tile's are compared with the k-th best so far."""
    import numkong

    measure = {"hamming": numkong.hammings_packed, "jaccard": numkong.jaccards_packed}[metric]
    starts = range(0, len(rows), TILE_ROWS)
    tiles = [numkong.hammings_pack(rows[start : start + TILE_ROWS]) for start in starts]

    def nearest(queries: np.ndarray, k: int) -> np.ndarray:
        best = np.empty((3, 0))  # the query, distance and row of each neighbour so far
        for start, tile in zip(starts, tiles, strict=True):
            distances = np.asarray(measure(queries, tile))
            if start == 0:
                cells = np.flatnonzero(distances <= np.partition(distances, k - 1)[:, [k - 1]])
            else:
                limits = best[1, k - 1 :: k, None].astype(distances.dtype)
                cells = np.flatnonzero(distances < limits)
            query, row = np.divmod(cells, distances.shape[1])
            best = np.hstack([best, [query, distances.ravel()[cells], start + row]])
            best = best[:, np.lexsort((best[1], best[0]))]
            firsts = np.searchsorted(best[0], np.arange(len(queries)))
            best = best[:, (firsts[:, None] + np.arange(k)).ravel()]
        return best[1:].reshape(2, len(queries), k)

    def search(queries: np.ndarray, k: int) -> np.ndarray:
        batches = np.split(queries, range(TILE_QUERIES, len(queries), TILE_QUERIES))
        with ThreadPoolExecutor(threads) as pool:
            return np.hstack(list(pool.map(partial(nearest, k=k), batches)))

    return search


def pairs_vesin(rows: np.ndarray, radius: float, threads: int) -> int:
    """The pairs are left in vesin's own buffer, which spares it a copy."""
    from vesin import NeighborList

    search = NeighborList(cutoff=radius, full_list=False, n_threads=threads)
    return len(search.compute(rows, np.zeros((3, 3)), False, "P", copy=False)[0])


def pairs_ckdtree(rows: np.ndarray, radius: float, threads: int) -> np.ndarray:
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, balanced_tree=False, compact_nodes=False)
    return tree.query_pairs(radius, output_type="ndarray")


def unit_vectors(places: np.ndarray) -> np.ndarray:
    latitude, longitude = places.T
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def fit_on_sphere(peer: Contestant, rows: np.ndarray, metric: str, threads: int) -> Query:
    """The chords are left as they are, since they order the rows as the arcs do."""
    search = peer.fit(unit_vectors(rows), "euclidean", threads)
    return lambda queries, k: search(unit_vectors(queries), k)


def self_query_on_sphere(rows: np.ndarray, metric: str, threads: int, k: int) -> Any:
    return QUITEFASTMST.self_query(unit_vectors(rows), "euclidean", threads, k)


QUITEFASTMST, PYKDTREE = (
    next(peer for peer in PEERS if peer.name == name) for name in ("quitefastmst", "pykdtree")
)
_for_embeddings = partial(Contestant, metrics=("cosine",), dtype=np.float32)
_for_text = partial(Contestant, metrics=("cosine",), convert=unchanged)
_for_bits = partial(Contestant, metrics=("hamming",), convert=partial(np.packbits, axis=1))

FOR_EMBEDDINGS = (_for_embeddings("faiss.knn", "faiss", fit_faiss_knn),)
FOR_BUILT_EMBEDDINGS = (
    *FOR_EMBEDDINGS,
    _for_embeddings("NumPy", "numpy", fit_numpy),
    _for_embeddings("faiss Panorama", "faiss", fit_panorama),
)
FOR_TEXT = (
    _for_text("sp_matmul_rs", "sp_matmul_rs", fit_sp_matmul),
    _for_text("similaripy", "similaripy", fit_similaripy),
)
FOR_BITS = (
    _for_bits("faiss binary", "faiss", fit_faiss_binary),
    _for_bits("faiss binary, counting", "faiss", partial(fit_faiss_binary, use_heap=False)),
    _for_bits("NumKong", "numkong", fit_numkong, metrics=("hamming", "jaccard")),
)
FOR_POINTS = QUITEFASTMST, PYKDTREE
FOR_PAIRS = (
    Contestant("vesin", "vesin", None, pairs=pairs_vesin),
    Contestant("cKDTree", "scipy", None, pairs=pairs_ckdtree),
)
FOR_PLACES = (
    Contestant(
        "quitefastmst",
        "quitefastmst",
        partial(fit_on_sphere, QUITEFASTMST),
        ("haversine",),
        self_query=self_query_on_sphere,
    ),
    Contestant("pykdtree", "pykdtree", partial(fit_on_sphere, PYKDTREE), ("haversine",)),
)
