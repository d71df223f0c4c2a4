"""What the races share: their options, one cell's result, and the summary of all cells."""

import argparse
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from chart import draw_chart
from heats import Cell, capped_heat, checked_heat, in_process, peer_times
from peers import Contestant
from timing import blas_kernels, machine

COLUMNS = "Cell", "knnx, ms", "Fastest peer", "Its ms", "Ratio", "Capped"


class Result(NamedTuple):
    name: str
    ours: float
    peer: str
    theirs: float
    capped: float | None  # our time on the --cap instruction set

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def columns(self) -> list[str]:
        ours, theirs = f"{self.ours * 1e3:.2f}", f"{self.theirs * 1e3:.1f}"
        capped = f"{self.theirs / self.capped:.1f}" if self.capped else ""
        return [self.name, ours, self.peer, theirs, f"{self.ratio:.1f}", capped]


def race_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the cells' names")
    parser.add_argument("--cap", help="also time knnx on this instruction set, such as avx2")
    parser.add_argument("--results", type=Path, help="a JSON file to write, for chart.py")
    parser.add_argument("--chart", type=Path, help="an image to write")
    return parser


def race_cell(name: str, cell: Cell, peers: Sequence[Contestant], cap: str | None) -> Result:
    if not peers:
        raise SystemExit(f'No peer for {name!r} is installed: pip install ".[benchmark]".')
    ours = in_process("knnx", checked_heat, cell)
    times = peer_times(cell, peers)
    winner = min(times, key=times.__getitem__)
    capped = in_process(cap, capped_heat, cell, cap) if cap else None
    return Result(name, ours, winner, times[winner], capped)


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*more_columns: str) -> None:
    print(machine(), end="\n\n")
    print_row([*COLUMNS, *more_columns])
    print("|---|--:|---|--:|--:|--:|" + "--:|" * len(more_columns))


def conclude(results: list[Result], peers: list[Contestant], options: argparse.Namespace) -> None:
    """Print the summary, and write the files that were asked for."""
    if not results:
        raise SystemExit(f"No cell's name matches {options.only!r}.")
    print(f"\n{machine()}")
    print(_summary("Against the fastest peer", {r.name: r.ratio for r in results}))
    if options.cap:
        print(_summary(f"On {options.cap}", {r.name: r.theirs / r.capped for r in results}))
    kernels = set().union(*(in_process(name, blas_kernels) for name in {p.module for p in peers}))
    print(f"Peers: {', '.join(dict.fromkeys(peer.name for peer in peers))}.")
    print(f"OpenBLAS kernels: {', '.join(sorted(kernels))}.")
    record = {"machine": machine(), "cap": options.cap, "cells": [r._asdict() for r in results]}
    if options.results:
        options.results.write_text(json.dumps(record, indent=1))
    if options.chart:
        draw_chart(record, options.chart)


def _summary(title: str, ratios: dict[str, float]) -> str:
    mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    return f"{title}: geometric mean {mean:.1f}x, worst cell {ratios[worst]:.1f}x ({worst})."
