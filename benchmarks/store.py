"""Time a large store of embeddings against faiss: opening it, rows on disk, and filters.

    python benchmarks/store.py FOLDER [--rows N] [--only PATTERN]

The generated float32 rows have 256 columns. FOLDER gets three files of them, 3.5 GB for the default
million, which later runs reuse; they are read from the page cache. Each opening runs in a process
of its own. Private memory is read from Linux's /proc.
"""

import argparse
import multiprocessing
import re
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from timing import THREADS, machine, set_up_peers

set_up_peers()  # NumPy and the peers read its variables as they load.

import faiss  # noqa: E402
import numpy as np  # noqa: E402
from jobs.contest import Entry, Job, Outcome, contest, duel  # noqa: E402
from width import table_row  # noqa: E402

from knnx import Index, NearestNeighbors, load_index  # noqa: E402

K, N_COLUMNS, N_FACTORS, N_QUERIES = 10, 256, 48, 100
GIGABYTE = 1e9


class Store(NamedTuple):
    """The rows as a NumPy file, as an `Index` and as faiss's flat index."""

    array: Path
    ours: Path
    theirs: Path


class Opening(NamedTuple):
    """Of opening a store and asking one query. Memory is in bytes, beyond that at the start."""

    seconds: float
    peak: int
    private: int
    found: list[int]


def generate(n_rows: int, seed: int) -> np.ndarray:
    """Clustered unit rows, so that cosine and faiss's inner product agree."""
    shared, rng = np.random.default_rng(0), np.random.default_rng(seed)
    centres = shared.standard_normal((50, N_FACTORS), np.float32)
    axes = shared.standard_normal((N_FACTORS, N_COLUMNS), np.float32)
    noise = rng.standard_normal((n_rows, N_FACTORS), np.float32)
    rows = (centres[rng.integers(50, size=n_rows)] + noise) @ axes
    rows += 3 * rng.standard_normal(rows.shape, np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


QUERIES = generate(N_QUERIES, seed=2)


def stored(folder: Path, n_rows: int) -> Store:
    store = Store(*(folder / f"{n_rows}.{suffix}" for suffix in ("npy", "knnx", "faiss")))
    if not store.theirs.exists():
        np.save(store.array, generate(n_rows, seed=1))
        flat = faiss.IndexFlatIP(N_COLUMNS)
        flat.add(np.load(store.array))
        faiss.write_index(flat, str(store.theirs))
    if not store.ours.exists():
        index = Index("cosine", n_jobs=THREADS)
        index.add(np.load(store.array, mmap_mode="r"))
        index.save(store.ours)
    return store


def fit_on_disk(path: Path) -> NearestNeighbors:
    return NearestNeighbors(K, metric="cosine", n_jobs=THREADS).fit(np.load(path, mmap_mode="r"))


def memory(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def open_and_ask(opener: Callable[[], Any]) -> Opening:
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    resident, private, start = memory("VmRSS"), memory("RssAnon"), time.perf_counter()
    opened = opener()
    search = opened.kneighbors if isinstance(opened, NearestNeighbors) else opened.search
    found = search(QUERIES[:1], K)[1][0].tolist()
    seconds = time.perf_counter() - start
    return Opening(seconds, memory("VmHWM") - resident, memory("RssAnon") - private, found)


def read_flat(path: Path) -> Any:
    return faiss.read_index(str(path))


@cache
def opening(opener: Callable[..., Any], path: Path, **options: Any) -> Opening:
    """The quicker of two, each in a new process."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return min(pool.map(open_and_ask, 2 * [partial(opener, path, **options)], chunksize=1))


def loading(store: Store, mmap: bool) -> Outcome:
    ours = opening(load_index, store.ours, mmap=mmap, n_jobs=THREADS)
    theirs = opening(read_flat, store.theirs)
    assert ours.found == theirs.found
    return Outcome("faiss's read_index", ours.seconds, theirs.seconds)


def peak_of_loading(store: Store) -> Outcome:
    ours = opening(load_index, store.ours, mmap=False, n_jobs=THREADS)
    return Outcome("its loaded size", ours.peak / GIGABYTE, ours.private / GIGABYTE, " GB")


def private_memory(store: Store, opener: Callable[..., Any], path: Path, **options: Any) -> Outcome:
    private = opening(opener, path, **options).private
    return Outcome("the rows", private / GIGABYTE, store.array.stat().st_size / GIGABYTE, " GB")


@cache
def searchers(store: Store) -> tuple[Index, Any]:
    return load_index(store.ours, n_jobs=THREADS), read_flat(store.theirs)


@cache
def fits(store: Store) -> tuple[NearestNeighbors, NearestNeighbors]:
    in_memory = NearestNeighbors(K, metric="cosine", n_jobs=THREADS).fit(np.load(store.array))
    return fit_on_disk(store.array), in_memory


def queries_on_disk(store: Store, n_queries: int) -> Outcome:
    on_disk, in_memory = (partial(fit.kneighbors, QUERIES[:n_queries]) for fit in fits(store))
    np.testing.assert_equal(on_disk(), in_memory())
    return duel(on_disk, "a fit in memory", in_memory)


def filtered(store: Store, share: float) -> Outcome:
    """Each call has its own query and its own IDs, so neither side finds the rows in a cache."""
    (index, flat), rng = searchers(store), np.random.default_rng(0)
    n_calls = max(int(0.1 / share), 4)
    calls = [
        (
            QUERIES[at % N_QUERIES][None],
            np.sort(rng.choice(len(index), int(share * len(index)), False)),
        )
        for at in range(n_calls)
    ]

    def bitmap(ids: np.ndarray) -> Any:
        flags = np.zeros(flat.ntotal, bool)
        flags[ids] = True
        return faiss.IDSelectorBitmap(np.packbits(flags, bitorder="little"))

    def by_faiss(selector: Callable[[np.ndarray], Any], calls: Any) -> list[np.ndarray]:
        return [
            flat.search(query, K, params=faiss.SearchParameters(sel=selector(ids)))[1]
            for query, ids in calls
        ]

    def by_knnx(calls: Any) -> list[np.ndarray]:
        return [index.search(query, K, allowed=ids)[1] for query, ids in calls]

    np.testing.assert_equal(by_knnx(calls[:2]), by_faiss(bitmap, calls[:2]))
    selectors = {"array": faiss.IDSelectorArray, "batch": faiss.IDSelectorBatch, "bitmap": bitmap}
    peers = [Entry(f"faiss, {name}", partial(by_faiss, x), calls) for name, x in selectors.items()]
    return contest(Entry("knnx", by_knnx, calls), peers, n_calls)


def jobs(store: Store) -> Iterator[Job]:
    mapped = partial(private_memory, store, load_index, store.ours, mmap=True, n_jobs=THREADS)
    yield Job("load and one query", 0.67, partial(loading, store, False))
    yield Job("load, peak memory", 0.91, partial(peak_of_loading, store))
    yield Job("mapped load and one query", 4, partial(loading, store, True))
    yield Job("mapped load, private memory", 10, mapped)
    yield Job(
        "fit on disk, private memory", 2, partial(private_memory, store, fit_on_disk, store.array)
    )
    yield Job("fit on disk, one query", 0.67, partial(queries_on_disk, store, 1))
    yield Job(f"fit on disk, {N_QUERIES} queries", 0.67, partial(queries_on_disk, store, N_QUERIES))
    for share in 0.001, 0.01, 0.1:
        yield Job(f"{share:.1%} allowed, one query", 1, partial(filtered, store, share))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    store = stored(arguments.folder, arguments.rows)
    print("| Job | Against | knnx | The other | Ratio | Target | Holds |")
    print("|---|---|--:|--:|--:|--:|---|")
    for job in jobs(store):
        if re.search(arguments.only, job.name):
            print(table_row(job, job.run()), flush=True)
    print(f"\n{machine()}.")


if __name__ == "__main__":
    main()
