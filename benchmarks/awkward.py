"""Time knnx on data that defeats pruning in other libraries, and measure its scratch memory.

    python benchmarks/awkward.py [FOLDER] [--only PATTERN]

Each awkward job's answers are checked against the oracle. `--only cliff` runs the speed cliffs, and
`--only "heavy tails"` one of them.
"""

import argparse
import re
import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cliffs import CLIFFS, Arrays, Cliff
from field_peers import FOR_PLACES
from heats import METRICS, Cell, K, checked_heat, in_process, peer_times, process_of, table_peers
from peers import KNNX, Contestant
from standings import print_row
from timing import THREADS, best_time, machine, set_up_peers

import data
import knnx

Row = tuple[str, str, float, float]  # a detail of the job, its yardstick, the ratio, its limit
Job = Callable[[], Iterator[Row]]


def our_time(cell: Cell, arrays: Arrays) -> float:
    cell.save(*arrays)
    return in_process("knnx", checked_heat, cell)


def against_peers(cell: Cell, arrays: Arrays, peers: list[Contestant]) -> tuple[str, float]:
    """The fastest peer, and our time over its time."""
    ours = our_time(cell, arrays)
    peer, theirs = min(peer_times(cell, peers, ours).items(), key=lambda item: item[1])
    return f"{peer}, {theirs * 1e3:.0f} ms", ours / theirs


def with_wild_cell(table: np.ndarray) -> np.ndarray:
    wild = table.copy()
    wild[len(wild) // 3, 0] = 1e9
    return wild


def mass_duplicates(cell: Cell) -> Iterator[Row]:
    rows, queries = np.split(np.random.default_rng(0).random((320_000, 1)), [300_000])
    ratio = our_time(cell, (rows.round(), queries.round())) / our_time(cell, (rows, queries))
    yield "", "uniform rows", ratio, 2


def disturbed(cell: Cell, load: Callable[[], data.Table]) -> Iterator[Row]:
    rows, queries, _ = data.split(*load())
    plain = our_time(cell, (rows, queries))
    wild = {"row": (with_wild_cell(rows), queries), "query": (rows, with_wild_cell(queries))}
    for place, arrays in wild.items():
        yield f", 1e9 in a {place}", "the plain table", our_time(cell, arrays) / plain, 2
    peers = table_peers(cell.metric, rows.shape[1])
    yield ", queries shifted by 0.5", *against_peers(cell, (rows, queries + 0.5), peers), 1


def speed_cliff(cliff: Cliff, scratch: Path) -> Iterator[Row]:
    rows, queries = cliff.generate(np.random.default_rng(0))
    peers = table_peers(cliff.metric, rows.shape[1])
    peers += [peer for peer in FOR_PLACES if peer.enters(cliff.metric, rows.shape[1])]
    yield "", *against_peers(Cell(scratch, cliff.metric, cliff.task), (rows, queries), peers), 1


def wide_file(scratch: Path) -> Iterator[Row]:
    path = scratch.with_suffix(".csv")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 20_000)).round(3))
    table.add_prefix("gene").assign(label=["ill", "well"] * 50).to_csv(path, index=False)
    ours, theirs = (best_time(partial(read, path)) for read in (knnx.load_table, pd.read_csv))
    yield "", f"read_csv, {theirs * 1e3:.0f} ms", ours / theirs, 1


def scratch_megabytes(n_columns: int, n_queries: int) -> float:
    """How much the peak memory of this process grows in one call, less the results."""
    rng = np.random.default_rng(0)
    queries = rng.integers(256, size=(n_queries, n_columns), dtype=np.uint8)
    search = KNNX.fit(queries[:5000], "euclidean", THREADS)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    results = sum(part.nbytes for part in search(queries, K))
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)  # Linux's unit
    return (grown - results) / 1e6 / THREADS


def scratch_memory(n_columns: int, n_queries: int) -> Iterator[Row]:
    process_of.cache_clear()
    yield "", "MB a thread", in_process("knnx", scratch_megabytes, n_columns, n_queries), 64


def all_jobs(folder: Path | None, scratch: Path) -> Iterator[tuple[str, Job]]:
    for n_columns, n_queries in (3, 5_000_000), (256, 500_000):
        name = f"Scratch, {n_queries:,} queries of {n_columns} bytes"
        yield name, partial(scratch_memory, n_columns, n_queries)
    for name, cliff in CLIFFS.items():
        yield f"Speed cliff: {name}", partial(speed_cliff, cliff, scratch)
    yield "Speed cliff: a wide file", partial(wide_file, scratch)
    for metric in METRICS:
        yield f"300,000 rows of 0 or 1, {metric}", partial(mass_duplicates, Cell(scratch, metric))
    for table, load in data.tables(folder).items():
        for metric in METRICS:
            yield f"{table}, {metric}", partial(disturbed, Cell(scratch, metric), load)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    options = parser.parse_args()
    set_up_peers()
    print(machine(), "\n\n| Job | Against | Figure | Limit | Holds |\n|---|---|--:|--:|---|")
    with TemporaryDirectory() as scratch:
        for name, job in all_jobs(options.folder, Path(scratch) / "arrays"):
            for detail, against, figure, limit in job() if re.search(options.only, name) else ():
                verdict = "yes" if figure <= limit else "NO"
                print_row([name + detail, against, f"{figure:.2f}", str(limit), verdict])


if __name__ == "__main__":
    main()
