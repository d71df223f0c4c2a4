"""Time knnx on data that defeats pruning in other libraries, and measure its scratch memory.

    python benchmarks/awkward.py [FOLDER] [--only TEXT]

Each awkward job's answers are checked against the oracle.
"""

import argparse
import resource
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from heats import METRICS, Cell, K, check_answers, heat, in_own_process, peer_times, process_of
from peers import KNNX
from timing import THREADS, machine, set_up_peers

import data

Row = tuple[str, str, float, float]  # the job, what it is held against, the ratio, its limit
Arrays = tuple[np.ndarray, np.ndarray]


def our_time(cell: Cell, arrays: Arrays) -> float:
    cell.save(*arrays)
    check_answers(cell)
    return heat(KNNX, cell)


def with_wild_cell(table: np.ndarray) -> np.ndarray:
    wild = table.copy()
    wild[len(wild) // 3, 0] = 1e9
    return wild


def mass_duplicates(cell: Cell) -> Row:
    rows, queries = np.split(np.random.default_rng(0).random((320_000, 1)), [300_000])
    ratio = our_time(cell, (rows.round(), queries.round())) / our_time(cell, (rows, queries))
    return f"300,000 rows of 0 or 1, {cell.metric}", "uniform rows", ratio, 2


def disturbed(name: str, cell: Cell, rows: np.ndarray, queries: np.ndarray) -> Iterator[Row]:
    plain = our_time(cell, (rows, queries))
    wild = {"row": (with_wild_cell(rows), queries), "query": (rows, with_wild_cell(queries))}
    for place, arrays in wild.items():
        yield f"{name}, 1e9 in a {place}", "the plain table", our_time(cell, arrays) / plain, 2
    drifted = our_time(cell, (rows, queries + 0.5))
    peer, seconds = min(peer_times(cell, rows.shape[1], drifted).items(), key=lambda item: item[1])
    yield f"{name}, queries shifted by 0.5", peer, drifted / seconds, 1


def scratch_megabytes(n_columns: int, n_queries: int) -> float:
    """How much the peak memory of this process grows in one call, less the results."""
    rng = np.random.default_rng(0)
    queries = rng.integers(256, size=(n_queries, n_columns), dtype=np.uint8)
    search = KNNX.fit(queries[:5000], "euclidean", THREADS)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    results = sum(part.nbytes for part in search(queries, K))
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)  # Linux's unit
    return (grown - results) / 1e6 / THREADS


def all_rows(folder: Path | None, only: str, scratch: Path) -> Iterator[Row]:
    for n_columns, n_queries in (3, 5_000_000), (256, 500_000):
        process_of.cache_clear()
        megabytes = in_own_process(KNNX, scratch_megabytes, n_columns, n_queries)
        yield f"Scratch, {n_queries:,} queries of {n_columns} bytes", "MB a thread", megabytes, 64
    yield from (mass_duplicates(Cell(scratch, metric)) for metric in METRICS)
    for table, load in data.tables(folder).items():
        for metric in METRICS:
            if only in (name := f"{table}, {metric}"):
                yield from disturbed(name, Cell(scratch, metric), *data.split(*load())[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", default="", help="the tables whose name has this text")
    options = parser.parse_args()
    set_up_peers()
    print(machine(), "\n\n| Job | Against | Figure | Limit | Holds |\n|---|---|--:|--:|---|")
    with TemporaryDirectory() as scratch:
        for job, against, figure, limit in all_rows(
            options.folder, options.only, Path(scratch) / "cell.npz"
        ):
            verdict = "yes" if figure <= limit else "NO"
            print(f"| {job} | {against} | {figure:.2f} | {limit} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
