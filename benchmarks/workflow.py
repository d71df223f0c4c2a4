"""Time the workflow beside the scikit-learn and pandas code that it replaces.

    python benchmarks/workflow.py [--only JOB] [--rows N] [DATA ...]

DATA are `.npz` files with arrays X and y, to tune on, and tables with the label last, to predict
on. Whichever kind is not given is generated. Each ratio is the peer's time over ours.
"""

import argparse
import compileall
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from timing import best_time

import knnx
from knnx.tables import WINE

TURNS = 4
SLOW = 5  # seconds; a run this long evens out the noise by itself
GRID = {"n_neighbors": range(1, 31), "weights": ["uniform", "distance"]}
EVALUATE_SCRIPT = """
import sys
import pandas as pd
from sklearn.metrics import classification_report, confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

table = pd.read_csv(sys.argv[1])
X, X_test, y, y_test = train_test_split(
    table.iloc[:, :-1], table.iloc[:, -1], test_size=0.2, random_state=0
)
predicted = make_pipeline(MinMaxScaler(), KNeighborsClassifier(3)).fit(X, y).predict(X_test)
print(classification_report(y_test, predicted), confusion_matrix(y_test, predicted))
"""
PREDICT_SCRIPT = """
import sys
import pandas as pd

pipeline, table = pd.read_pickle(sys.argv[1]), pd.read_csv(sys.argv[2])
pd.Series(pipeline.predict(table), name="prediction").to_csv(sys.stdout, index=False)
"""
NEIGHBORS_SCRIPT = """
import sys
import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler

table = pd.read_csv(sys.argv[1])
ids = table.pop("id").to_numpy()
search = NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(MinMaxScaler().fit_transform(table))
distances, rows = search.kneighbors()
columns = {"row": ids.repeat(5), "rank": np.tile(np.arange(1, 6), len(ids))}
columns |= {"neighbor": ids[rows.ravel()], "distance": distances.ravel()}
pd.DataFrame(columns).to_csv(sys.stdout, index=False)
"""


class Timing(NamedTuple):
    job: str
    peer: str
    ours: float
    theirs: float


def best_times(*works: Callable[[], object]) -> list[float]:
    """In turns, so that a slow spell of the machine falls on all alike."""
    best = [inf] * len(works)
    for _ in range(TURNS):
        for at, work in enumerate(works):
            if not SLOW < best[at] < inf:
                best[at] = min(best[at], best_time(work, at_least=1))
    return best


def process(*arguments: Any) -> Callable[[], object]:
    # pip compiled the peers to bytecode as it installed them. A checkout may have none.
    compileall.compile_dir(Path(knnx.__file__).parent, quiet=2)
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)


def generated(n_rows: int, mixed: bool, seed: int = 0) -> pd.DataFrame:
    """Eight measurements and a label; if `mixed`, also gaps and three columns of categories."""
    random = np.random.default_rng(seed)
    classes = random.integers(5, size=n_rows)
    centres = np.random.default_rng(0).normal(size=(5, 8))
    table = pd.DataFrame((centres[classes] + random.normal(size=(n_rows, 8))).round(3))
    table = table.add_prefix("x")
    if mixed:
        table["x0"] = table["x0"].mask(random.random(n_rows) < 0.05)
        for n_levels in (2, 5, 12):
            levels = np.array([f"level {level}" for level in range(n_levels)])
            table[f"c{n_levels}"] = levels[(classes + random.poisson(2, n_rows)) % n_levels]
    return table.assign(label=np.array(list("abcde"))[classes])


def peer_pipeline(X: pd.DataFrame, n_jobs: int | None = None) -> Pipeline:
    numbers = list(X.select_dtypes("number"))
    preparation = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(preparation, KNeighborsClassifier(3, n_jobs=n_jobs))


def time_tune(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    """Both sides search the same folds on every core, then refit the winner."""
    sets = {path.stem: np.load(path) for path in paths if path.suffix == ".npz"}
    table = generated(20_000, mixed=False)
    for name, data in (sets or {"generated": {"X": table.iloc[:, :8], "y": table.label}}).items():
        X, y = np.asarray(data["X"], float), np.asarray(data["y"])
        ours = partial(knnx.tune, X, y, metric="euclidean", cv=5, test_size=0, **GRID)
        pipeline = Pipeline([("scale", MinMaxScaler()), ("knn", KNeighborsClassifier())])
        grid = {f"knn__{key}": values for key, values in GRID.items()}
        search = GridSearchCV(pipeline, grid, cv=list(ours().folds()), n_jobs=-1)
        times = best_times(ours, partial(search.fit, X, y))
        # They break ties between equally near rows differently, so the scores are only close.
        assert abs(search.best_score_ - ours().table["accuracy"].max()) < 0.01
        yield Timing(f"`tune`, 60 settings, 5 folds, {name}", "GridSearchCV", *times)


def time_predict_one(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    """The peer is handed each row as a DataFrame that has already been built."""
    sources = {path.stem: path for path in paths if path.suffix != ".npz"}
    for name, source in (sources or {"generated": generated(2_000, mixed=True)}).items():
        X, y = knnx.load_table(source)
        X, queries, y, _ = knnx.train_test_split(
            X.rename(columns=str), y, test_size=100, random_state=0
        )
        model, pipeline = knnx.Model().fit(X, y), peer_pipeline(X).fit(X, y)
        rows = [queries.iloc[[row]] for row in range(len(queries))]
        ours = time_each(model.predict_one, queries.to_dict("records"))
        job = f"`predict_one`, {name}, {len(X):,} rows"
        yield Timing(job, "scikit-learn pipeline", ours, time_each(pipeline.predict, rows))


def time_each(work: Callable[[Any], Any], items: list) -> float:
    return best_time(lambda: list(map(work, items))) / len(items)


def time_load(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    for kind in ("numeric", "mixed"):
        path = folder / f"{kind}.csv"
        generated(n_rows, mixed=kind == "mixed").to_csv(path, index=False)
        times = best_times(partial(knnx.load_table, path), partial(pd.read_csv, path))
        yield Timing(f"`load_table`, {n_rows:,} {kind} rows", "pandas.read_csv", *times)


def time_evaluate(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    times = best_times(
        process("-m", "knnx", "evaluate", WINE), process("-c", EVALUATE_SCRIPT, WINE)
    )
    yield Timing("`knnx evaluate`, wine, whole process", "scikit-learn script", *times)


def time_model(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    X, queries = generated(n_rows, mixed=True), generated(n_rows // 500, mixed=True, seed=1)
    y = X.pop("label")
    model, pipeline = knnx.Model(), peer_pipeline(X, n_jobs=-1)
    times = best_times(partial(model.fit, X, y), partial(pipeline.fit, X, y))
    yield Timing(f"`Model.fit`, {n_rows:,} mixed rows", "scikit-learn pipeline", *times)
    times = best_times(partial(model.predict, queries), partial(pipeline.predict, queries))
    yield Timing(f"`Model.predict`, {len(queries):,} rows on that", "scikit-learn pipeline", *times)


def time_predict(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    X, path = generated(2_000, mixed=True), folder / "queries.csv"
    y = X.pop("label")
    generated(n_rows, mixed=True, seed=1).to_csv(path, index=False)
    knnx.Model().fit(X, y).save(folder / "model.knnx")
    pd.to_pickle(peer_pipeline(X, n_jobs=-1).fit(X, y), folder / "pipeline.pickle")
    times = best_times(
        process("-m", "knnx", "predict", folder / "model.knnx", path),
        process("-c", PREDICT_SCRIPT, folder / "pipeline.pickle", path),
    )
    yield Timing(f"`knnx predict`, {n_rows:,} rows, whole process", "scikit-learn script", *times)


def time_neighbors(paths: list[Path], n_rows: int, folder: Path) -> Iterator[Timing]:
    path = folder / "products.csv"
    table = generated(n_rows, mixed=False).iloc[:, :4].rename(index="P{}".format)
    table.to_csv(path, index_label="id")
    times = best_times(
        process("-m", "knnx", "neighbors", path, "--id", "id"),
        process("-c", NEIGHBORS_SCRIPT, path),
    )
    job = f"`knnx neighbors`, {n_rows:,} rows of 4 columns, whole process"
    yield Timing(job, "scikit-learn script", *times)


JOBS = {
    "tune": time_tune,
    "predict_one": time_predict_one,
    "load": time_load,
    "evaluate": time_evaluate,
    "model": time_model,
    "predict": time_predict,
    "neighbors": time_neighbors,
}


def shown(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--only", action="append", choices=JOBS)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the large tables")
    arguments = parser.parse_args()
    print("| Job | Peer | knnx | Peer's time | Ratio |\n|---|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        for name in arguments.only or JOBS:
            for job, peer, ours, theirs in JOBS[name](arguments.data, arguments.rows, Path(folder)):
                times = f"{shown(ours)} | {shown(theirs)} | {theirs / ours:.3g}x"
                print(f"| {job} | {peer} | {times} |", flush=True)


if __name__ == "__main__":
    main()
