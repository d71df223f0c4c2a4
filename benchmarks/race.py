"""Race knnx against the fastest peer in each cell: one table and one metric.

    python benchmarks/race.py [FOLDER] [--only TEXT] [--cap TARGET] [--chart OUT.png]

FOLDER holds `.npz` files with an array X; without it, tables are generated. The job is fit plus
a 5-neighbour query on two threads. Answers are checked against the oracle in the same run.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import inf, nan
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from heats import METRICS, Cell, K, check_answers, heat, in_own_process, peer_times
from peers import KNNX, PEERS, SCIKIT_LEARN, Query
from timing import THREADS, best_time, blas_kernels, machine, set_up_peers

import data
from knnx.search import StaticIndex, resolve_metric

ROUNDS = 6
MIN_SCALING_SECONDS = 0.02


class Inside(NamedTuple):
    """What only knnx's own process can tell."""

    scaling: float  # one thread's time over two threads'
    choice: float  # the automatic path's time over the best forced path's
    size: float  # the index over the float64 rows


class Result(NamedTuple):
    name: str
    ours: float
    peer: str
    theirs: float
    scikit_learn: float
    capped: float  # our time on the --cap instruction set, or NaN
    inside: Inside

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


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


def fit_capped(cap: str, rows: np.ndarray, metric: str, threads: int) -> Query:
    os.environ["KNNX_SIMD"] = cap
    return KNNX.fit(rows, metric, threads)


def capped_heat(cap: str, cell: Cell) -> float:
    contestant = replace(KNNX, name=cap, fit=partial(fit_capped, cap))
    return in_own_process(contestant, heat, contestant, cell)


def run_cell(name: str, cell: Cell, n_columns: int, cap: str | None) -> Result:
    in_own_process(KNNX, check_answers, cell)
    times = peer_times(cell, n_columns)
    winner = min(times, key=times.__getitem__)
    ours = in_own_process(KNNX, heat, KNNX, cell)
    inside = in_own_process(KNNX, look_inside, cell)
    capped = nan if cap is None else capped_heat(cap, cell)
    return Result(name, ours, winner, times[winner], times[SCIKIT_LEARN.name], capped, inside)


def run_race(folder: Path | None, only: str, cap: str | None) -> Iterator[Result]:
    with TemporaryDirectory() as scratch:
        arrays = Path(scratch) / "cell.npz"
        for table, load in data.tables(folder).items():
            rows, queries, _ = data.split(*load())
            for metric in METRICS:
                if only in (name := f"{table}, {metric}"):
                    cell = Cell(arrays, metric)
                    cell.save(rows, queries)
                    yield run_cell(name, cell, rows.shape[1], cap)


def print_summary(results: list[Result], cap: str | None) -> None:
    ratios = [result.ratio for result in results]
    plain = geometric_mean(result.scikit_learn / result.ours for result in results)
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}x the fastest peer, ", end="")
    print(f"{plain:.0f}x scikit-learn. Worst cell: {min(ratios):.1f}x.")
    if cap:
        ratios = [result.theirs / result.capped for result in results]
        print(f"On {cap}: mean {geometric_mean(ratios):.1f}x, worst cell {min(ratios):.1f}x.")
    long = [result.inside.scaling for result in results if result.ours > MIN_SCALING_SECONDS]
    if long:
        print(f"Two threads against one, on cells over 20 ms: at least {min(long):.2f}x.")
    print(f"Automatic path over the best: at most {max(r.inside.choice for r in results):.2f}.")
    print(f"StaticIndex over the rows: at most {max(r.inside.size for r in results):.2f}.")
    installed = [peer for peer in PEERS if peer.enters("euclidean", 1)]
    kernels = set().union(*(in_own_process(peer, blas_kernels) for peer in installed))
    print(f"Peers: {', '.join(peer.name for peer in installed)}.")
    print(f"OpenBLAS kernels: {', '.join(sorted(kernels))}.")


def draw_chart(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    results = sorted(results, key=lambda result: result.ratio)
    figure = Figure(figsize=(8, 1.2 + 0.24 * len(results)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([result.name for result in results], [result.ratio for result in results])
    axes.bar_label(bars, [f" {result.ratio:.1f}x {result.peer}" for result in results], size=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.22, y=0.01)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("The fastest peer's time over knnx's, fit plus query")
    axes.set_title(machine(), size=9)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", default="", help="the cells whose name has this text")
    parser.add_argument("--cap", help="also time knnx on this instruction set, such as avx2")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    set_up_peers()
    print(machine(), end="\n\n")
    print(
        "| Cell | knnx, ms | Fastest peer | Its ms | Ratio | Capped | scikit-learn, ms "
        "| Two threads | Path | Size |\n|---|--:|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    results = []
    for result in run_race(options.folder, options.only, options.cap):
        results.append(result)
        name, ours, peer, theirs, plain, capped, (scaling, choice, size) = result
        print(
            f"| {name} | {ours * 1e3:.2f} | {peer} | {theirs * 1e3:.1f} | {result.ratio:.1f} "
            f"| {f'{theirs / capped:.1f}' if options.cap else ''} "
            f"| {plain * 1e3:.0f} | {scaling:.2f} | {choice:.2f} | {size:.2f} |",
            flush=True,
        )
    if not results:
        parser.error(f"no cell has {options.only!r} in its name")
    print_summary(results, options.cap)
    if options.chart:
        draw_chart(results, options.chart)


if __name__ == "__main__":
    main()
