"""Set the scores and intervals that knnx reports beside those that fresh rows get.

    python benchmarks/honesty.py [--seeds N] [TABLE ...]
    python benchmarks/honesty.py --cost   # the time to look for copies, up to a million rows

The tables are generated, with copies, subjects or drift, or clean. Scores are accuracy or R², as
means over the seeds. An R² below 0 counts as 0, since it claims nothing. "Unguarded" is the report
with groups=False and time=False. The exit status is 1 if a target is missed.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from timing import machine

import knnx
from knnx.tables import read_table
from knnx.workflow.validation.dataset import Dataset

MAX_FLATTERY, MIN_COVERAGE, MAX_FALL, MAX_COST = 0.05, 0.85, 0.005, 0.2
N_FRESH = 2000
COST_ROWS, COST_COLUMNS = (1000, 6000, 60_000, 1_000_000), 20
START = pd.Timestamp("2019-01-01")

Tables = tuple[pd.DataFrame, pd.DataFrame]  # to learn from, and fresh; the label is "y"


def frame(cells: np.ndarray, y: np.ndarray, **more: object) -> pd.DataFrame:
    return pd.DataFrame(cells).add_prefix("x").assign(**more, y=y)


def listings(random: Generator, n_rows: int) -> pd.DataFrame:
    cells = random.random((n_rows, 4))
    return frame(cells, 10 + 3 * cells[:, 0] + random.normal(size=n_rows))


def clean(random: Generator) -> Tables:
    return listings(random, 1500), listings(random, N_FRESH)


def copies(random: Generator, n_times: int = 2, jitter: float = 0) -> Tables:
    table = pd.concat([listings(random, 600)] * n_times, ignore_index=True)
    table.iloc[:, :4] += jitter * random.normal(size=(len(table), 4))
    return table, listings(random, N_FRESH)


def scraped_twice(random: Generator) -> Tables:
    table, fresh = copies(random)
    days = START + pd.to_timedelta(np.arange(len(table)) // 600 * 30, "D")
    return table.assign(scraped=days), fresh.assign(scraped=days[-1])


def visits(random: Generator, name: str | None = None, noise: float = 0.05) -> Tables:
    """Five alike rows of each person, whose label is random."""

    def people() -> pd.DataFrame:
        who = np.arange(2000) // 5
        cells = random.normal(size=(400, 5))[who] + noise * random.normal(size=(2000, 5))
        names = {name: random.integers(10**9, size=400).astype(str)[who]} if name else {}
        names = {key: np.char.add("p", values) for key, values in names.items()}
        return frame(cells, random.choice(["ill", "well"], 400)[who], **names)

    return people(), people()


def spending(random: Generator, is_dated: bool = False) -> Tables:
    """Each customer has a level. With dates, the fresh rows are their next months."""

    def months(first: int, n_months: int, levels: np.ndarray) -> pd.DataFrame:
        month, who = np.divmod(np.arange(400 * n_months), 400)
        cells = np.column_stack([ages[who], random.random(len(who))])
        dates = {"month": START + pd.to_timedelta((first + month) * 30, "D")} if is_dated else {}
        return frame(cells, levels[who] + random.normal(0, 0.6, len(who)), customer_id=who, **dates)

    ages, levels = random.integers(18, 80, 400), random.normal(size=400)
    return months(0, 8, levels), months(8, 2, levels if is_dated else random.normal(size=400))


def in_time(random: Generator, table: pd.DataFrame, n_days: int) -> Tables:
    """The last fifth is fresh. The others come in no order."""
    n_rows = len(table)
    table = table.assign(day=START + pd.to_timedelta(np.arange(n_rows) * n_days // n_rows, "D"))
    return table.iloc[random.permutation(n_rows * 4 // 5)], table[n_rows * 4 // 5 :]


def walk(random: Generator) -> Tables:
    steps = random.normal(size=1500)
    return in_time(random, frame(random.random((1500, 2)), 100 + steps.cumsum()), 1500)


def inflation(random: Generator) -> Tables:
    cells, years = random.uniform(50, 150, (2500, 2)), np.arange(2500) / 500
    prices = 3000 * cells[:, 0] * 1.1**years * random.lognormal(0, 0.04, 2500)
    return in_time(random, frame(cells, prices), 5 * 365)


def steady(random: Generator) -> Tables:
    return in_time(random, listings(random, 2500), 1000)


def truth_table(random: Generator) -> Tables:
    flags = random.integers(2, size=(1000 + N_FRESH, 6))
    table = frame(flags, np.where(flags[:, :3].sum(axis=1) % 2, "odd", "even"))
    return table[:1000], table[1000:]


def towns(random: Generator) -> Tables:
    town, area = random.integers(80, size=2000 + N_FRESH), random.random(2000 + N_FRESH)
    places = random.random((80, 3))[town]
    prices = 3 * places[:, 2] + area + random.normal(0, 0.2, len(town))
    table = frame(np.column_stack([places[:, :2], area]), prices, town=[f"t{it}" for it in town])
    return table[:2000], table[2000:]


LEAKY: dict[str, Callable[[Generator], Tables]] = {
    "copies": copies,
    "three-copies": partial(copies, n_times=3),
    "near-copies": partial(copies, jitter=0.003),
    "scraped-twice": scraped_twice,
    "named-subjects": partial(visits, name="who", noise=1),
    "unnamed-subjects": visits,
    "loose-subjects": partial(visits, noise=0.15),
    "customers": spending,
    "dated-customers": partial(spending, is_dated=True),
    "walk": walk,
    "inflation": inflation,
    "steady": steady,
}
CLEAN = {"clean": clean, "truth-table": truth_table, "towns": towns}


def measure(name: str, is_tuned: bool, seed: int) -> list[float]:
    """The reported score, the fresh rows', their coverage, and the unguarded score."""
    table, fresh = (LEAKY | CLEAN)[name](np.random.default_rng(seed))
    warnings.filterwarnings("ignore", "Column")  # Fresh rows are meant to have new values.
    options = {"label": "y", "random_state": seed, "n_jobs": 1}
    run = partial(knnx.tune if is_tuned else knnx.evaluate, table, **options)
    result = run()
    model = result.model if is_tuned else knnx.Model().fit(table, label="y")
    coverage = np.nan
    if model.task_ == "regression":
        low, high = model.predict_interval(fresh).T
        coverage = np.mean((low <= fresh["y"]) & (fresh["y"] <= high))
    is_compared = name in CLEAN or seed == 0  # One seed is enough to show a leak.
    unguarded = run(groups=False, time=False).score if is_compared else np.nan
    reported, delivered, unguarded = np.maximum([result.score, model.score(fresh), unguarded], 0)
    return [reported, delivered, coverage, unguarded]


def race(names: list[str], n_seeds: int) -> bool:
    print(f"{'':26} Reported  Fresh  Coverage  Unguarded")
    misses = []
    for name, is_tuned in ((name, is_tuned) for name in names for is_tuned in (False, True)):
        with ProcessPoolExecutor() as workers:
            runs = list(workers.map(partial(measure, name, is_tuned), range(n_seeds)))
        reported, fresh, coverage, unguarded = pd.DataFrame(runs).mean()
        faults = {
            "flatters": reported - fresh > MAX_FLATTERY,
            "covers too little": coverage < MIN_COVERAGE,
            "has fallen": name in CLEAN and unguarded - reported > MAX_FALL,
        }
        misses += (found := [fault for fault, is_so in faults.items() if is_so])
        covered = "" if np.isnan(coverage) else f"{coverage:.0%}"
        figures = f"{reported:8.2f} {fresh:6.2f} {covered:>9} {unguarded:10.2f}"
        call = "tune" if is_tuned else "evaluate"
        print(f"{name:17} {call:8} {figures}  {', '.join(found)}".rstrip(), flush=True)
    return not misses


def cost(sizes: list[int]) -> bool:
    print(f"{machine()}\n     Rows  Looking (s)  Tune (s)  Added")
    shares = []
    for n_rows in sizes:
        random = np.random.default_rng(0)
        cells = random.normal(size=(n_rows, COST_COLUMNS))
        table = frame(cells, cells[:, 0] * cells[:, 1] + random.normal(size=n_rows) > 0)
        data = Dataset.of_table(read_table(table, label="y"))
        looking = min(seconds(partial(data.with_copies, None)) for _ in range(2))
        tuning = seconds(partial(knnx.tune, table, label="y", groups=False))
        shares.append(looking / tuning)
        print(f"{n_rows:9,} {looking:12.3f} {tuning:9.2f} {shares[-1]:6.1%}", flush=True)
    return max(shares) <= MAX_COST


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(LEAKY | CLEAN))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cost", nargs="*", type=int, metavar="ROWS")
    arguments = parser.parse_args()
    if arguments.cost is not None:
        return 0 if cost(arguments.cost or list(COST_ROWS)) else 1
    return 0 if race(arguments.tables or [*LEAKY, *CLEAN], arguments.seeds) else 1


if __name__ == "__main__":
    raise SystemExit(main())
