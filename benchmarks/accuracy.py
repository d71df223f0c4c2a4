"""Race `knnx.tune` against a random forest and gradient boosting, all with default settings.

    python benchmarks/accuracy.py [FOLDER]   # classify_*.csv[.gz] and regress_*, the label last
    python benchmarks/accuracy.py --growth   # time and memory, up to a million rows

Without a folder, the tables are generated. Each is split 75/25 with each seed. "Plain" is `tune`
on the Euclidean and Manhattan grid, which learns no distance. Scores are in percent. The exit
status is 1 if the race misses a target.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from timing import machine, wait_for_spinning_workers

import knnx

TASKS = {"classify": "classification", "regress": "regression"}
TUNINGS = {"knnx": {}, "Plain": {"metric": ["euclidean", "manhattan"]}}
PEERS = {
    "Forest": {
        "classification": ensemble.RandomForestClassifier,
        "regression": ensemble.RandomForestRegressor,
    },
    "Boosting": {
        "classification": ensemble.HistGradientBoostingClassifier,
        "regression": ensemble.HistGradientBoostingRegressor,
    },
}
CONTESTANTS = [*TUNINGS, *PEERS]
MEASURES = ["Accuracy", "AUC", "R²"]
MAX_POINTS_BELOW_PLAIN, MAX_FOREST_FITS = 1.5, 5
GROWTH_ROWS, GROWTH_COLUMNS = (62_500, 250_000, 1_000_000), 20


class Problem(NamedTuple):
    name: str
    task: str
    X: pd.DataFrame
    y: pd.Series


def read_problems(folder: Path) -> Iterator[Problem]:
    for prefix, task in TASKS.items():
        for path in sorted(folder.glob(f"{prefix}_*.csv*")):
            table, name = pd.read_csv(path), path.name.partition("_")[2].partition(".")[0]
            yield Problem(name, task, table.iloc[:, :-1], table.iloc[:, -1])


def generate_problems(n_rows: int = 2000) -> Iterator[Problem]:
    random = np.random.default_rng(0)
    numbers, noise = random.normal(size=(n_rows, 12)), random.logistic(size=n_rows)
    levels, has_gap = random.integers([3, 8, 60], size=(n_rows, 3)), random.random(n_rows) < 0.2
    mixed = pd.DataFrame(np.exp(numbers[:, :5]))
    mixed[1] = mixed[1].mask(has_gap)
    mixed[["few", "some", "many"]] = np.char.add("level ", levels.astype(str))
    effect = numbers[:, 0] + 2 * has_gap + 2 * ((levels[:, 0] + levels[:, 1]) % 2)
    rare = datasets.make_classification(n_rows, 30, n_informative=5, weights=[0.9], random_state=0)
    for name, task, X, y in [
        ("interaction", "classification", numbers, 8 * numbers[:, 0] * numbers[:, 1] > noise),
        ("gaps and categories", "classification", mixed, effect + noise / 2 > 1.5),
        ("rare class", "classification", *rare),
        ("digits", "classification", *datasets.load_digits(return_X_y=True)),
        ("friedman", "regression", *datasets.make_friedman1(n_rows, 20, noise=1, random_state=0)),
        ("prices", "regression", mixed, np.exp(effect / 3 + noise / 10)),
    ]:
        yield Problem(name, task, pd.DataFrame(X).add_prefix("x"), pd.Series(y))


def run(contestant: str, problem: Problem, seed: int) -> dict[str, Any]:
    """One contestant's scores on one split, and the seconds that it took to fit."""
    is_classes = problem.task == "classification"
    X = pd.get_dummies(problem.X) if contestant in PEERS else problem.X
    X_train, X_test, y_train, y_test = train_test_split(
        X, problem.y, test_size=0.25, random_state=seed, stratify=problem.y if is_classes else None
    )
    wait_for_spinning_workers()
    start = time.perf_counter()
    if contestant in PEERS:
        model = PEERS[contestant][problem.task](random_state=seed).fit(X_train, y_train)
    else:
        options = TUNINGS[contestant]
        model = knnx.tune(X_train, y_train, test_size=0, task=problem.task, **options).model
    result = {"Seconds": time.perf_counter() - start}
    result["Accuracy" if is_classes else "R²"] = 100 * model.score(X_test, y_test)
    if is_classes and len(model.classes_) == 2:
        result["AUC"] = 100 * roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    return result


def race(problems: list[Problem], n_seeds: int) -> pd.DataFrame:
    """Each table's means over the seeds, under (measure, contestant). Prints them as they come."""
    print(f"| Table | Measure | {' | '.join(CONTESTANTS)} |\n|---|---|{'--:|' * len(CONTESTANTS)}")
    rows = {}
    for problem in problems:
        means = {
            contestant: pd.DataFrame(run(contestant, problem, s) for s in range(n_seeds)).mean()
            for contestant in CONTESTANTS
        }
        rows[problem.name] = pd.DataFrame(means).stack()
        print_rows(problem.name, rows[problem.name])
    return pd.DataFrame(rows).T


def print_rows(name: str, results: pd.Series) -> None:
    for measure in (each for each in [*MEASURES, "Seconds"] if each in results):
        cells = " | ".join(f"{results[measure, each]:.2f}" for each in CONTESTANTS)
        print(f"| {name} | {measure} | {cells} |", flush=True)


def check_targets(results: pd.DataFrame) -> Iterator[tuple[bool, str]]:
    """Whether each target holds, and the figures behind that."""
    measures = [each for each in MEASURES if each in results]
    for measure in measures:
        means = results[measure].mean()
        ours, best = means["knnx"], means[list(PEERS)].max()
        yield ours >= best, f"mean {measure} is {ours:.2f}, against the better peer's {best:.2f}"
    scores = pd.concat(results[each] for each in measures if each != "AUC")
    leads = (scores["knnx"] - scores["Plain"]).dropna()
    worst = f"the least lead over the plain grid is {leads.min():+.2f}, on {leads.idxmin()}"
    yield leads.min() >= -MAX_POINTS_BELOW_PLAIN, worst
    fits = np.exp(np.log(results["Seconds", "knnx"] / results["Seconds", "Forest"]).mean())
    yield fits <= MAX_FOREST_FITS, f"tune takes {fits:.2f} fits of the forest (geometric mean)"


def print_growth() -> None:
    print("| Rows | Seconds | Peak MB | Accuracy |\n|--:|--:|--:|--:|")
    for n_rows in GROWTH_ROWS:
        X, y = datasets.make_classification(n_rows, GROWTH_COLUMNS, n_informative=8, random_state=0)
        tracemalloc.start()
        start = time.perf_counter()
        score = knnx.tune(X, y).score
        seconds, (_, peak) = time.perf_counter() - start, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(f"| {n_rows:,} | {seconds:.1f} | {peak / 1e6:,.0f} | {100 * score:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=3, help="how many splits of each table")
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".* which training lacked")  # A split strands rare levels.
    print(f"{machine()}\n")
    if arguments.growth:
        print_growth()
        return
    problems = list(read_problems(arguments.folder) if arguments.folder else generate_problems())
    if not problems:
        parser.error(f"{arguments.folder} has no classify_*.csv or regress_*.csv file.")
    results = race(problems, arguments.seeds)
    print_rows("Mean", results.mean())
    print()
    verdicts = list(check_targets(results))
    for holds, figures in verdicts:
        print(f"{'Met' if holds else 'MISSED'}: {figures}.")
    raise SystemExit(not all(holds for holds, _ in verdicts))


if __name__ == "__main__":
    main()
