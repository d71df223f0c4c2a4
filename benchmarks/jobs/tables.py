"""`Model`, `knnx.neighbors` and the command, beside the scikit-learn code that they replace."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from timing import THREADS

import knnx
from data import generate
from jobs.contest import Job, Outcome, duel, same_program
from workflow import (
    EVALUATE_SCRIPT,
    PREDICT_SCRIPT,
    WINE,
    generated,
    peer_pipeline,
    process,
)

SIZES = 300, 30_000
FILE_SIZES = 1_000, 1_000_000
N_CALLS = 20
PIPELINE, SCRIPT = "scikit-learn pipeline", "scikit-learn script"
NEIGHBORS_SCRIPT = """
import sys
import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler

rows = MinMaxScaler().fit_transform(pd.read_csv(sys.argv[1]))
distances, indices = NearestNeighbors(n_neighbors=3, n_jobs=-1).fit(rows).kneighbors()
row, place = np.indices(indices.shape).reshape(2, -1)
columns = dict(row=row, rank=place + 1, neighbor=indices.ravel(), distance=distances.ravel())
pd.DataFrame(columns).to_csv(sys.stdout, index=False)
"""


def jobs() -> Iterator[Job]:
    for size in SIZES:
        for task in "classification", "regression":
            run = partial(fit_and_predict, task, size)
            yield Job(f"Model, {task}, {size:,} mixed rows", 2, run)
        yield Job(f"knnx.neighbors, {size:,} mixed rows", 2, partial(similar_rows, size))
    for task in "classification", "regression":
        yield Job(f"Model, {task}, a mixed frame of one row", 20, partial(one_row, task))
    yield Job("command evaluate, wine", 2, evaluate_command)
    for size in FILE_SIZES:
        target = 3 if size == max(FILE_SIZES) else 2
        yield Job(f"command predict, {size:,} rows", target, partial(predict_command, size))
        yield Job(f"command neighbors, {size:,} rows", target, partial(neighbors_command, size))


def _table(task: str, n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    X = generated(n_rows, mixed=True)
    labels = X.pop("label")
    return X, labels if task == "classification" else X.pop("x7") + X["x1"]


def _rivals(task: str, X: pd.DataFrame) -> tuple[knnx.Model, str, object]:
    pipeline = peer_pipeline(X, THREADS if len(X) > 5_000 else None)
    if task == "regression":
        name, classifier = pipeline.steps[-1]
        pipeline.steps[-1] = name, KNeighborsRegressor(**classifier.get_params())
    return knnx.Model(task=task), PIPELINE, pipeline


def fit_and_predict(task: str, n_rows: int) -> Outcome:
    X, queries, y, _ = knnx.train_test_split(*_table(task, n_rows), random_state=0)
    return same_program(lambda model: model.fit(X, y).predict(queries), *_rivals(task, X))


def one_row(task: str) -> Outcome:
    X, y = _table(task, 1_500)
    ours, peer, theirs = _rivals(task, X)
    ours, theirs = ours.fit(X, y), theirs.fit(X, y)
    each = [X.iloc[[row]] for row in range(N_CALLS)]
    return same_program(lambda model: [*map(model.predict, each)], ours, peer, theirs, N_CALLS)


def similar_rows(n_rows: int) -> Outcome:
    X, _ = _table("classification", n_rows)
    prepare, search = peer_pipeline(X)[0].fit_transform, NearestNeighbors(n_jobs=THREADS)
    return duel(
        partial(knnx.neighbors, X, 5), PIPELINE, lambda: search.fit(prepare(X)).kneighbors()
    )


def evaluate_command() -> Outcome:
    ours = process("-m", "knnx", "evaluate", WINE)
    return duel(ours, SCRIPT, process("-c", EVALUATE_SCRIPT, WINE))


def predict_command(n_rows: int) -> Outcome:
    X, y = _table("classification", 2_000)
    with TemporaryDirectory() as folder:
        rows, model, pipeline = (Path(folder, name) for name in ("rows.csv", "model", "pipeline"))
        generated(n_rows, mixed=True, seed=1).to_csv(rows, index=False)
        knnx.Model().fit(X, y).save(model)
        pd.to_pickle(peer_pipeline(X, THREADS).fit(X, y), pipeline)
        ours = process("-m", "knnx", "predict", model, rows)
        return duel(ours, SCRIPT, process("-c", PREDICT_SCRIPT, pipeline, rows))


def neighbors_command(n_rows: int) -> Outcome:
    with TemporaryDirectory() as folder:
        rows = Path(folder, "rows.csv")
        table = np.round(generate(n_rows, 4)[0], 4)
        pd.DataFrame(table).add_prefix("x").to_csv(rows, index=False)
        ours = process("-m", "knnx", "neighbors", rows, "-k", 3)
        return duel(ours, SCRIPT, process("-c", NEIGHBORS_SCRIPT, rows))
