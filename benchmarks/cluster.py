"""What Dask costs, and how much the client holds.

    python benchmarks/cluster.py speed [FILE.npz ...]
    python benchmarks/cluster.py memory [--gigabytes 4.2] [--folder DIR]

`speed` times fit plus a 5-neighbour query on two one-thread workers and on two local threads.
Each side starts with the rows in its own memory, and the queries in the client's. `memory` writes a
table to Parquet, fits on it, and reports the client's peak memory. Both check their answers.
"""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client
from timing import THREADS, best_time, machine

import knnx
from data import Split, Table, generate, read, split

K = 5
N_BLOCKS = 8
COLUMNS = [f"x{column}" for column in range(128)]
PARTITION_ROWS = 65_536  # 67 MB of float64


@contextmanager
def workers() -> Iterator[Client]:
    """One-thread worker processes. The scheduler runs in this process, and counts as the client."""
    with Client(
        n_workers=THREADS, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        yield client


def scattered(rows: np.ndarray, client: Client) -> da.Array:
    """The rows in the workers' memory, shared out evenly."""
    blocks = np.array_split(rows, N_BLOCKS)
    owners = sorted(client.nthreads()) * (N_BLOCKS // THREADS)
    return da.concatenate(
        [
            da.from_delayed(
                client.scatter(block, workers=owner, hash=False), block.shape, block.dtype
            )
            for block, owner in zip(blocks, owners, strict=True)
        ]
    )


def race(name: str, table: Split, client: Client) -> None:
    spread_rows = scattered(table.rows, client)
    for metric in "euclidean", "manhattan":

        def locally(metric: str = metric) -> tuple[np.ndarray, np.ndarray]:
            search = knnx.NearestNeighbors(K, metric=metric, n_jobs=THREADS)
            return search.fit(table.rows).kneighbors(table.queries)

        def on_workers(metric: str = metric) -> tuple[np.ndarray, np.ndarray]:
            search = knnx.distributed.NearestNeighbors(K, metric=metric)
            return search.fit(spread_rows).kneighbors(table.queries)

        np.testing.assert_array_equal(on_workers(), locally())
        local, spread = best_time(locally), best_time(on_workers)
        shape = "{:,} x {}".format(*table.rows.shape)
        print(
            f"| {name} | {shape} | {len(table.queries):,} | {metric} "
            f"| {local:.2f} s | {spread:.2f} s | {spread / local:.2f} |",
            flush=True,
        )


def uniform(n_rows: int, n_columns: int) -> Table:
    return np.random.default_rng(0).random((n_rows, n_columns)), np.zeros(n_rows, int)


def speed(files: list[Path]) -> None:
    print("| Table | Rows | Queries | Metric | Two threads | Two workers | Ratio |")
    print("|---" * 7 + "|")
    with workers() as client:
        for path in files:
            race(path.stem, split(*read(path)), client)
        if not files:
            # An index rules most clustered rows out unseen, and no uniform ones.
            race("clustered", split(*generate(250_000, 512)), client)
            race("uniform", split(*uniform(250_000, 512)), client)


def partition(number: int) -> pd.DataFrame:
    rng = np.random.default_rng(number)
    frame = pd.DataFrame(rng.random((PARTITION_ROWS, len(COLUMNS))), columns=COLUMNS)
    return frame.assign(label=rng.integers(10, size=PARTITION_ROWS))


def memory(gigabytes: float, folder: Path | None) -> None:
    partition_bytes = PARTITION_ROWS * len(COLUMNS) * 8
    n_partitions = int(np.ceil(gigabytes * 1e9 / partition_bytes))
    with TemporaryDirectory(dir=folder) as parquet, workers() as client:
        meta = pd.DataFrame(columns=COLUMNS, dtype=float).assign(label=np.empty(0, int))
        dd.from_map(partition, range(n_partitions), meta=meta).to_parquet(
            parquet, compression=None, use_dictionary=False
        )
        # Rows from across the table: each must find itself, under its global number.
        numbers = range(0, n_partitions, 4)
        picks = dd.from_map(lambda number: partition(number)[:10].copy(), numbers, meta=meta)
        queries = picks.compute()[COLUMNS]
        expected = np.add.outer(np.array(numbers) * PARTITION_ROWS, np.arange(10)).ravel()

        started = time.perf_counter()
        table = dd.read_parquet(parquet)
        model = knnx.distributed.KNeighborsClassifier(K).fit(table[COLUMNS], table["label"])
        fitted = time.perf_counter()
        distances, indices = model.kneighbors(queries)
        answered = time.perf_counter()
        np.testing.assert_array_equal(indices[:, 0], expected)
        np.testing.assert_array_equal(distances[:, 0], 0)

        on_disk = sum(path.stat().st_size for path in Path(parquet).iterdir())
        print(f"{model.n_samples_fit_:,} x {len(COLUMNS)} rows, {on_disk / 1e9:.2f} GB of Parquet")
        print(f"fit {fitted - started:.1f} s; {len(queries)} queries {answered - fitted:.1f} s")
        peaks = ", ".join(f"{peak:,.0f} MB" for peak in client.run(peak_megabytes).values())
        print(f"peak memory: client with scheduler {peak_megabytes():.0f} MB; workers {peaks}")


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("speed").add_argument("files", nargs="*", type=Path)
    large = jobs.add_parser("memory")
    large.add_argument("--gigabytes", type=float, default=4.2)
    large.add_argument("--folder", type=Path, help="where to put the temporary Parquet files")
    options = parser.parse_args()
    print(f"{machine()}, Dask {dask.__version__}")
    if options.job == "speed":
        speed(options.files)
    else:
        memory(options.gigabytes, options.folder)


if __name__ == "__main__":
    main()
