"""The table race: knnx against the fastest peer in each cell, which is one table and one metric.

FOLDER holds `.npz` files with an array X; without it, tables are generated. The job is fit plus
a 5-neighbour query on two threads. Answers are checked against the oracle in the same run.
"""

import re
from collections.abc import Iterator
from math import inf
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from heats import METRICS, Cell, K, full_heat, in_process, table_peers
from peers import SCIKIT_LEARN, Contestant
from standings import Result, conclude, print_header, print_row, race_cell, race_parser
from timing import THREADS, best_time, set_up_peers

import data
from knnx.search import StaticIndex, resolve_metric

ROUNDS = 6
MIN_SCALING_SECONDS = 0.02


class Inside(NamedTuple):
    """What only knnx's own process can tell."""

    scaling: float  # one thread's time over two threads'
    choice: float  # the automatic path's time over the best forced path's
    size: float  # the index over the float64 rows


def look_inside(cell: Cell) -> Inside:
    rows, queries = cell.load()
    metric = resolve_metric(cell.metric)

    def seconds(path: str | None, threads: int) -> float:
        return best_time(
            lambda: StaticIndex(rows, metric, threads, path).nearest(queries, K, threads), 0.1, 1
        )

    # In turns, so that a slow spell of the machine falls on all alike.
    times = dict.fromkeys([(None, THREADS), (None, 1), ("exact", THREADS), ("coded", THREADS)], inf)
    for _ in range(ROUNDS):
        for setting, best in times.items():
            is_hopeless = setting[0] is not None and 4 * times[None, THREADS] < best < inf
            if not is_hopeless:
                times[setting] = min(best, seconds(*setting))
    automatic, alone, *forced = times.values()
    size = StaticIndex(rows, metric).nbytes / rows.nbytes
    return Inside(alone / automatic, automatic / min(forced), size)


def print_insides(results: list[Result], insides: list[Inside]) -> None:
    pairs = zip(results, insides, strict=True)
    if long := [inside.scaling for result, inside in pairs if result.ours > MIN_SCALING_SECONDS]:
        print(f"Two threads against one, on cells over 20 ms: at least {min(long):.2f}x.")
    print(f"Automatic path over the best: at most {max(i.choice for i in insides):.2f}.")
    print(f"StaticIndex over the rows: at most {max(i.size for i in insides):.2f}.")


def cells(folder: Path | None, only: str) -> Iterator[tuple[str, Cell, list[Contestant]]]:
    with TemporaryDirectory() as scratch:
        for table, load in data.tables(folder).items():
            for metric in METRICS:
                if re.search(only, name := f"{table}, {metric}"):
                    rows, queries, _ = data.split(*load())
                    cell = Cell(Path(scratch) / "arrays", metric)
                    cell.save(rows, queries)
                    yield name, cell, table_peers(metric, rows.shape[1])


def main() -> None:
    parser = race_parser(__doc__)
    parser.add_argument("--inside", action="store_true", help="also measure threads, path and size")
    options = parser.parse_args()
    set_up_peers()
    print_header("scikit-learn, ms", *(["Two threads", "Path", "Size"] if options.inside else []))
    results, all_peers, over_scikit_learn, insides = [], [], [], []
    for name, cell, peers in cells(options.folder, options.only):
        results.append(result := race_cell(name, cell, peers, options.cap))
        all_peers += peers
        plain = in_process(SCIKIT_LEARN.module, full_heat, SCIKIT_LEARN, cell)
        over_scikit_learn.append(plain / result.ours)
        columns = [*result.columns(), f"{plain * 1e3:.0f}"]
        if options.inside:
            insides.append(in_process("knnx", look_inside, cell))
            columns += [f"{figure:.2f}" for figure in insides[-1]]
        print_row(columns)
    conclude(results, all_peers, options)
    print(f"Against scikit-learn: geometric mean {geometric_mean(over_scikit_learn):.0f}x.")
    if options.inside:
        print_insides(results, insides)


if __name__ == "__main__":
    main()
