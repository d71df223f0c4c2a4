"""Approximate libraries, each at its fastest setting that finds enough of the true neighbours."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from heats import Cell
from peers import Contestant
from timing import THREADS

RECALL = 0.95
TIMED_QUERIES = 20_000  # faiss answers each query alone, so a sample gives the time of them all.
TRIAL_ROWS = 10_000
MAX_NEIGHBORS = 200
SHORT_ROW = 64  # columns
MANY_ROWS = 100_000


class Truth(NamedTuple):
    rows: np.ndarray  # the numbers of a sample
    neighbors: np.ndarray  # their true nearest others

    def recall(self, found: np.ndarray) -> float:
        """`found` has the sample's neighbours, each row itself among them."""
        return (self.neighbors[:, :, None] == found[:, None]).any(axis=2).mean()


class Finish(NamedTuple):
    seconds: float
    setting: str


def seconds_and_result(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def truth_of(rows: np.ndarray, metric: str, k: int, n_sampled: int = 500) -> Truth:
    import knnx

    sample = np.random.default_rng(0).choice(len(rows), n_sampled, replace=False)
    found = knnx.NearestNeighbors(metric=metric).fit(rows).kneighbors(rows[sample], k + 1)[1]
    return Truth(sample, found[:, 1:])


def faiss_heat(cell: Cell, truth: Truth, to_beat: float) -> Finish:
    import faiss

    faiss.omp_set_num_threads(THREADS)
    rows = cell.load(FAISS)[0]
    n_lists, width = 1024 if len(rows) > MANY_ROWS else 256, rows.shape[1]
    factories = [f"IVF{n_lists},PQ{width if width <= SHORT_ROW else width // 2}x4fs,RFlat"]
    factories += [f"IVF{n_lists},Flat"] * (width <= SHORT_ROW)
    return min(_faiss_finish(factory, n_lists, rows, truth) for factory in factories)


def _faiss_finish(factory: str, n_lists: int, rows: np.ndarray, truth: Truth) -> Finish:
    """Cosine's rows have length 1, so the Euclidean distance ranks them too."""
    import faiss

    index, k = faiss.index_factory(rows.shape[1], factory), truth.neighbors.shape[1] + 1
    building = seconds_and_result(index.train, rows)[0] + seconds_and_result(index.add, rows)[0]
    if factory.endswith("RFlat"):
        index.k_factor = 4
    for n_probes in _rising(1, n_lists):
        faiss.extract_index_ivf(index).nprobe = n_probes
        if truth.recall(index.search(rows[truth.rows], k)[1]) >= RECALL:
            # A search that probes many lists is slow, and a smaller sample times it as well.
            queries = rows[:: -(-len(rows) * max(n_probes // 16, 1) // TIMED_QUERIES)].copy()
            searching = seconds_and_result(index.search, queries, k)[0] * len(rows) / len(queries)
            return Finish(building + searching, f"{factory}, nprobe={n_probes}")
    return Finish(np.inf, factory)


def _rising(first: int, last: int) -> Iterator[int]:
    """Whole numbers, each about a fifth above the one before."""
    while first < last:
        yield first
        first += max(first // 5, 1)
    yield last


def descent_heat(cell: Cell, truth: Truth, to_beat: float) -> Finish:
    """Fewer rows are easier, so a trial on a part of them shows the least setting worth timing."""
    rows, k = cell.load(PYNNDESCENT)[0], truth.neighbors.shape[1]
    part = rows[:: -(-len(rows) // TRIAL_ROWS)].copy()
    _descend(part, cell.metric, k + 1)  # This compiles it. Fewer rows would miss some functions.
    seconds, n_neighbors = _least_setting(part, cell.metric, truth_of(part, cell.metric, k), k + 1)
    if seconds * len(rows) / len(part) > 2 * to_beat:
        return Finish(np.inf, "")
    seconds, n_neighbors = _least_setting(rows, cell.metric, truth, n_neighbors, to_beat)
    return Finish(seconds, f"n_neighbors={n_neighbors}")


def _least_setting(
    rows: np.ndarray, metric: str, truth: Truth, n_neighbors: int, to_beat: float = np.inf
) -> tuple[float, int]:
    while n_neighbors <= MAX_NEIGHBORS:
        seconds, graph = seconds_and_result(_descend, rows, metric, n_neighbors)
        recall = truth.recall(graph[truth.rows, : truth.neighbors.shape[1] + 1])
        if recall >= RECALL:
            return seconds, n_neighbors
        if seconds > to_beat:
            break
        # Misses fall more slowly than the cube of the setting rises, so this does not overshoot.
        n_neighbors = max(
            int(n_neighbors * ((1 - recall) / (1 - RECALL)) ** (1 / 3)), n_neighbors + 5
        )
    return np.inf, n_neighbors


def _descend(rows: np.ndarray, metric: str, n_neighbors: int) -> np.ndarray:
    """With the settings that UMAP gives it."""
    from pynndescent import NNDescent

    return NNDescent(
        rows,
        metric,
        n_neighbors=n_neighbors,
        n_trees=5 + round(len(rows) ** 0.5 / 20),
        n_iters=round(np.log2(len(rows))),
        max_candidates=60,
        n_jobs=THREADS,
        random_state=0,
    ).neighbor_graph[0]


FAISS = Contestant("faiss", "faiss", None, ("euclidean", "cosine"), np.float32)
PYNNDESCENT = Contestant("pynndescent", "pynndescent", None, ("euclidean", "cosine"), np.float32)
# faiss comes first: it is timed on a sample, and its time may spare the other a whole run.
HEATS = {FAISS: faiss_heat, PYNNDESCENT: descent_heat}
