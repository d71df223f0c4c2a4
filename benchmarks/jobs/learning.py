"""Classifying, regressing and the steps around them, beside scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics, neighbors, preprocessing
from sklearn.pipeline import make_pipeline
from timing import THREADS

import knnx
from data import Split, generate
from jobs.contest import Entry, Job, Outcome, contest, duel

MILLION = 1_000_000
PEER = "scikit-learn"
INTERFACES = {"arrays": (100, 20), "DataFrames": (20, 10), "Model": (20, 10)}  # and their targets


def on_table(name: str, data: Split) -> Iterator[Job]:
    measurements = np.random.default_rng(0).random(len(data.rows))
    run = partial(fit_and_predict, "KNeighborsRegressor", data.rows, measurements, data.queries)
    yield Job(f"regression, {name}", 2, run)
    frames = _frame(data.rows), pd.Series(data.labels), _frame(data.queries)
    run = partial(fit_and_predict, "KNeighborsClassifier", *frames)
    yield Job(f"classification, DataFrames, {name}", 2, run)
    arrays = data.rows, data.labels, data.queries
    run = partial(fit_and_predict, "KNeighborsClassifier", *arrays, include_ties=True)
    yield Job(f"classification, include_ties, {name}", 2, run)


def on_wine() -> Iterator[Job]:
    for interface, (one_row_target, table_target) in INTERFACES.items():
        run = partial(one_row, interface)
        yield Job(f"predict one row, 1,500 rows, {interface}", one_row_target, run)
        run = partial(small_table, interface)
        yield Job(f"fit and predict, wine, {interface}", table_target, run)


def on_a_million_rows() -> Iterator[Job]:
    for form in ("float64", "float32", "DataFrame"):
        yield Job(f"scaler fit_transform, a million rows, {form}", 2, partial(scale, form))
    for form in ("integers", "text", "text Series"):
        yield Job(f"accuracy, a million rows, {form}", 2, partial(accuracy, form))


def _frame(table: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(table).add_prefix("x")


def fit_and_predict(estimator: str, X: Any, y: Any, queries: Any, **our_settings: Any) -> Outcome:
    def enter(name: str, module: str, dtype: type = np.float64, **settings: Any) -> Entry:
        model = getattr(import_module(module), estimator)(n_jobs=THREADS, **settings)
        rows = X.astype(dtype)
        return Entry(name, lambda part: model.fit(rows, y).predict(part), queries.astype(dtype))

    peers = [enter(PEER, "sklearn.neighbors")]
    if find_spec("sklearnex"):
        peers += [
            enter("intelex", "sklearnex.neighbors", np.float32, algorithm=algorithm)
            for algorithm in ("brute", "kd_tree")
        ]
    return contest(enter("knnx", "knnx", **our_settings), peers)


def _rivals(interface: str, X: pd.DataFrame, y: pd.Series) -> tuple[Any, Any, Any, Any]:
    """Our model, scikit-learn's, and the table in the form that both take."""
    theirs = neighbors.KNeighborsClassifier()
    if interface == "Model":
        return knnx.Model(5), make_pipeline(preprocessing.MinMaxScaler(), theirs), X, y
    if interface == "arrays":
        return knnx.KNeighborsClassifier(), theirs, np.ascontiguousarray(X), y.to_numpy()
    return knnx.KNeighborsClassifier(), theirs, X, y


def one_row(interface: str) -> Outcome:
    X, y = knnx.load_red_wine_quality()
    ours, theirs, X, y = _rivals(interface, (X - X.min()) / (X.max() - X.min()), y)
    rows = [X[row : row + 1] for row in range(1_500, len(X))]

    def enter(name: str, model: Any) -> Entry:
        predict = model.fit(X[:1_500], y[:1_500]).predict
        return Entry(name, lambda rows: list(map(predict, rows)), rows)

    return contest(enter("knnx", ours), [enter(PEER, theirs)], len(rows))


def small_table(interface: str) -> Outcome:
    ours, theirs, X, y = _rivals(interface, *knnx.load_wine())
    X, queries, y, _ = knnx.train_test_split(X, y, random_state=0)
    return duel(
        lambda: ours.fit(X, y).predict(queries), PEER, lambda: theirs.fit(X, y).predict(queries)
    )


def _million(form: str) -> tuple[Any, Any]:
    X, y = generate(MILLION, 10)
    if not form.endswith("DataFrame"):
        return X.astype(form), y
    if form == "DataFrame":
        return _frame(X), pd.Series(y)
    text = pd.Series(_as_text(y))
    return _frame(X).astype({"x0": int, "x1": int}).assign(x2=text, x3=y > 4), text


def _as_text(labels: np.ndarray) -> np.ndarray:
    return np.array([f"class {label}" for label in range(labels.max() + 1)])[labels]


def scale(form: str) -> Outcome:
    X, _ = _million(form)
    ours, theirs = knnx.MinMaxScaler().fit_transform, preprocessing.MinMaxScaler().fit_transform
    return duel(partial(ours, X), PEER, partial(theirs, X))


def accuracy(form: str) -> Outcome:
    truth, predicted = np.random.default_rng(0).integers(10, size=(2, MILLION))
    if form != "integers":
        truth, predicted = _as_text(truth), _as_text(predicted)
    if form == "text Series":
        truth, predicted = pd.Series(truth), predicted.astype(object)
    return _same_call(knnx.accuracy, metrics.accuracy_score, truth, predicted)


def _same_call(ours: Callable, theirs: Callable, *arguments: Any, **options: Any) -> Outcome:
    return duel(partial(ours, *arguments, **options), PEER, partial(theirs, *arguments, **options))
