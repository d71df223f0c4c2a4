"""Time each feature beside the fastest peer that offers it, and list the weakest first.

    python benchmarks/width.py [FOLDER] [--only PATTERN] [--tables NAME ...] [--list]

FOLDER holds `.npz` files with arrays X and y; without it, tables are generated. Each ratio is the
peer's time over ours. For growth, it is the limit over the growth measured.
"""

import argparse
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from timing import blas_kernels, machine, set_up_peers

if TYPE_CHECKING:
    from jobs.contest import Job, Outcome

# By default the search jobs run on the tables nearest to these (rows, columns).
SHAPES = (20_000, 8), (10_000, 128)
MAX_QUERIES = 4_000  # More would only keep the slower peers running for minutes.


def all_jobs(folder: Path | None, names: list[str] | None) -> Iterator["Job"]:
    # Not at the top: NumPy and the peers read `set_up_peers`' variables as they load.
    import numpy as np
    from jobs import (
        beneath,
        cleaning,
        growth,
        learning,
        metrics,
        search,
        sparse_rows,
        tables,
        trees,
        workers,
    )

    import data

    loaders = data.tables(folder)
    if names is None:
        sizes = {name: np.log(load()[0].shape) for name, load in loaders.items()}
        names = [min(sizes, key=lambda n: abs(sizes[n] - np.log(s)).sum()) for s in SHAPES]
    for name in dict.fromkeys(names):
        if name not in loaders:
            raise SystemExit(f"There is no table {name!r}. Choose from {', '.join(loaders)}.")
        split = data.split(*loaders[name]())
        split = split._replace(queries=split.queries[:MAX_QUERIES])
        yield from search.on_table(name, split)
        yield from learning.on_table(name, split)
        yield from cleaning.on_table(name, loaders[name], split.rows.shape[1])
    yield from search.on_embeddings()
    yield from learning.on_wine()
    yield from learning.on_a_million_rows()
    for module in metrics, sparse_rows, trees, beneath, cleaning, tables, growth, workers:
        yield from module.jobs()


def table_row(job: "Job", outcome: "Outcome") -> str:
    from workflow import shown

    rival, ours, theirs, unit = outcome
    figures = [shown(x) if unit == "s" else f"{x:.2f}{unit}" for x in (ours, theirs)]
    verdict = "yes" if theirs / ours >= job.target else "NO"
    cells = job.name, rival, *figures, f"{theirs / ours:.2f}x", f"{job.target}x", verdict
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    parser.add_argument("--tables", nargs="+", help="default: a narrow and a wide one")
    parser.add_argument("--list", action="store_true", help="name the jobs without timing them")
    arguments = parser.parse_args()
    set_up_peers()
    jobs = all_jobs(arguments.folder, arguments.tables)
    jobs = (job for job in jobs if re.search(arguments.only, job.name))
    if arguments.list:
        print(*(job.name for job in jobs), sep="\n")
        return
    rows, began = [], time.perf_counter()
    for job in jobs:
        start, outcome = time.perf_counter(), job.run()
        rows.append((outcome.theirs / outcome.ours, job.target, table_row(job, outcome)))
        print(
            f"{rows[-1][2]} timed in {time.perf_counter() - start:.1f} s",
            file=sys.stderr,
            flush=True,
        )
    print("| Job | Fastest peer | knnx | Peer | Ratio | Target | Holds |")
    print("|---|---|--:|--:|--:|--:|---|")
    print(*(row for _, _, row in sorted(rows)), sep="\n")
    n_held = sum(ratio >= target for ratio, target, _ in rows)
    print(f"\n{n_held} of {len(rows)} hold on {machine()}.")
    print(f"OpenBLAS kernels: {', '.join(sorted(blas_kernels()))}.")
    print(f"The run took {time.perf_counter() - began:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main()
