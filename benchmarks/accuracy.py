"""Race `knnx.tune` against CatBoost, and on raw tables against skrub too, all with defaults.

    python benchmarks/accuracy.py [--clean FOLDER] [--raw FOLDER]

A folder holds classify_*.csv[.gz] and regress_*.csv[.gz], with the label last. A quarter of each
table is the test: at random, or the last one if its name ends in _time. Without a folder, some
clean tables are generated. Every fit runs on one thread, and its time is processor time. The exit
status is 1 if a race misses a target.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_peers import CONTESTANTS
from accuracy_tables import Problem, generate_problems, read_problems
from sklearn.metrics import r2_score, roc_auc_score
from threadpoolctl import threadpool_limits
from timing import machine

CLEAN_LEADS, RAW_LEADS = (
    {"Accuracy": 0.5, "AUC": 0.5, "R²": 0.8},
    {"Accuracy": 1, "MAE saved": 4, "R²": 0},
)
MAX_LOSS_RATIO, MIN_SHARE_WON = 0.96, 0.75
MAX_CLEAN_TIME, MAX_RAW_TIME = 1.0, 0.5  # of CatBoost's
CLEAN_LEAST_SHARE, RAW_LEAST_SHARE = 1e-4, 1e-3  # Log loss clips probabilities here.

Verdict = tuple[bool, str]


def run(contestant: str, problem: Problem, seed: int) -> dict[str, float]:
    """One contestant's scores on one split, and the seconds that it took to fit."""
    warnings.simplefilter("ignore")  # A split strands rare levels, and later rows are out of range.
    X_train, X_test, y_train, y_test = problem.split(seed)
    fit = CONTESTANTS[contestant](problem)
    with threadpool_limits(1):
        start = time.process_time()
        model = fit(X_train, y_train)
        result = {"Seconds": time.process_time() - start}
        if not problem.has_classes:
            return result | regression_scores(y_test, model.predict(X_test), y_train.median())
        truth = pd.Index(model.classes_).get_indexer(y_test)
        least = RAW_LEAST_SHARE if problem.is_raw else CLEAN_LEAST_SHARE
        return result | class_scores(truth, model.predict_proba(X_test), least)


def regression_scores(truth: pd.Series, estimates: np.ndarray, median: float) -> dict[str, float]:
    errors = estimates - truth
    return {
        "R²": 100 * r2_score(truth, estimates),
        "MAE saved": 100 * (1 - errors.abs().mean() / (truth - median).abs().mean()),
        "Loss": np.sqrt((errors**2).mean()),
    }


def class_scores(truth: np.ndarray, shares: np.ndarray, least_share: float) -> dict[str, float]:
    loss = -np.log(shares[np.arange(len(truth)), truth].clip(least_share)).mean()
    scores = {
        "Accuracy": 100 * np.mean(shares.argmax(axis=1) == truth),
        "Log loss": loss,
        "Loss": loss,
    }
    return scores | (
        {"AUC": 100 * roc_auc_score(truth, shares[:, 1])} if shares.shape[1] == 2 else {}
    )


def race(
    problems: list[Problem], contestants: list[str], n_seeds: int, n_workers: int
) -> pd.DataFrame:
    """Each table's means over the seeds, under (measure, contestant)."""
    entries = list(product(contestants, problems, range(n_seeds)))
    with ProcessPoolExecutor(n_workers) as workers:
        results = pd.DataFrame(workers.map(run, *zip(*entries, strict=True)))
    names = (
        [problem.name for _, problem, _ in entries],
        [contestant for contestant, _, _ in entries],
    )
    return results.groupby(list(map(np.array, names)), sort=False).mean().unstack()


def print_results(results: pd.DataFrame, contestants: list[str], measures: list[str]) -> None:
    print(f"| Table | Measure | {' | '.join(contestants)} |\n|---|---|{'--:|' * len(contestants)}")
    for name, row in [*results.iterrows(), ("Mean", results.mean().drop("Loss"))]:
        for measure in (each for each in measures if each in row and row[each].notna().all()):
            cells = " | ".join(f"{row[measure, each]:.4g}" for each in contestants)
            print(f"| {name} | {measure} | {cells} |")
    print(flush=True)


def leads(results: pd.DataFrame, wanted: dict[str, float]) -> Iterator[Verdict]:
    for measure in (each for each in wanted if each in results):
        means = results[measure].mean()
        lead = means["knnx"] - means.drop("knnx").max()
        yield (
            lead >= wanted[measure],
            f"mean {measure} leads by {lead:.2f} ({wanted[measure]} wanted)",
        )


def time_verdict(results: pd.DataFrame, most: float) -> Verdict:
    ratio = results["Seconds", "knnx"].sum() / results["Seconds", "CatBoost"].sum()
    return ratio <= most, f"tune takes {ratio:.2f} of CatBoost's time ({most} allowed)"


def clean_verdicts(results: pd.DataFrame) -> Iterator[Verdict]:
    yield from leads(results, CLEAN_LEADS)
    ratios = results["Loss", "knnx"] / results["Loss", "CatBoost"]
    ratio, n_won = np.exp(np.log(ratios).mean()), (ratios < 1).sum()
    yield ratio <= MAX_LOSS_RATIO, f"loss is {ratio:.3f} of CatBoost's (geometric mean)"
    yield n_won >= MIN_SHARE_WON * len(ratios), f"loss is lower on {n_won} of {len(ratios)} tables"
    yield time_verdict(results, MAX_CLEAN_TIME)


def raw_verdicts(results: pd.DataFrame) -> Iterator[Verdict]:
    yield from leads(results, RAW_LEADS)
    if "Log loss" in results:
        means = results["Log loss"].mean()
        ours, best = means["knnx"], means.drop("knnx").min()
        yield ours <= best, f"mean log loss is {ours:.3f}, against the better peer's {best:.3f}"
    yield time_verdict(results, MAX_RAW_TIME)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--clean", type=Path, help="tables of numbers and categories")
    parser.add_argument("--raw", type=Path, help="tables with names, text and dates")
    parser.add_argument("--seeds", type=int, default=3, help="how many splits of each clean table")
    parser.add_argument("--workers", type=int, default=1, help="how many fits run at once")
    arguments = parser.parse_args()
    print(f"{machine()}\n")
    verdicts = []
    if arguments.clean or not arguments.raw:
        problems = read_problems(arguments.clean, False) if arguments.clean else generate_problems()
        contestants = ["knnx", "CatBoost"]
        results = race(problems, contestants, arguments.seeds, arguments.workers)
        print_results(results, contestants, [*CLEAN_LEADS, "Loss", "Seconds"])
        verdicts += [(holds, f"clean: {text}") for holds, text in clean_verdicts(results)]
    if arguments.raw:
        contestants = list(CONTESTANTS)
        results = race(read_problems(arguments.raw, True), contestants, 1, arguments.workers)
        print_results(results, contestants, [*RAW_LEADS, "Log loss", "Seconds"])
        verdicts += [(holds, f"raw: {text}") for holds, text in raw_verdicts(results)]
    for holds, figures in verdicts:
        print(f"{'Met' if holds else 'MISSED'}: {figures}.")
    raise SystemExit(not all(holds for holds, _ in verdicts))


if __name__ == "__main__":
    main()
