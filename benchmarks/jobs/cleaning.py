"""Finding outliers and filling gaps, beside scikit-learn."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import impute, neighbors
from timing import THREADS

import knnx
from data import Table, generate
from jobs.contest import Job, Outcome, same_program

MAX_ROWS = 20_000
MAX_IMPUTED_COLUMNS = 32  # scikit-learn takes minutes on wider tables.
N_CALLS = 20
PEER = "scikit-learn"

Load = Callable[[], Table]


def on_table(name: str, load: Load, n_columns: int) -> Iterator[Job]:
    """On the table's first rows, in their own units."""
    yield Job(f"LocalOutlierFactor, {name}", 5, partial(outliers, load))
    yield Job(f"LocalOutlierFactor, novelty, {name}", 5, partial(novelties, load))
    if n_columns <= MAX_IMPUTED_COLUMNS:
        yield Job(f"KNNImputer, a tenth missing, {name}", 20, partial(fill_gaps, load))


def jobs() -> Iterator[Job]:
    small, middling = partial(generate, 500, 10), partial(generate, 4_000, 12)
    for form in np.asarray, pd.DataFrame:
        name = "500 rows" + (", DataFrame" if form is pd.DataFrame else "")
        yield Job(f"LocalOutlierFactor, {name}", 2, partial(outliers, small, form))
        yield Job(f"KNNImputer, {name}", 2, partial(fill_gaps, small, form=form))
    yield Job("KNNImputer, half missing", 2, partial(fill_gaps, middling, 0.5))
    yield Job("KNNImputer, missing in blocks", 2, partial(fill_gaps, middling, 0.02, True))
    yield Job("KNNImputer, 300 columns", 2, partial(fill_gaps, partial(generate, 1_500, 300)))
    yield Job("LocalOutlierFactor, one row a call", 1, partial(judge_one_row, middling))
    yield Job("KNNImputer, one row a call", 1, partial(fill_one_row, middling))


def _rows(load: Load) -> np.ndarray:
    return load()[0][:MAX_ROWS].astype(np.float64)


def _with_gaps(rows: np.ndarray, share: float) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(rows.shape) < share, np.nan, rows)


def outliers(load: Load, form: Callable = np.asarray) -> Outcome:
    rows = form(_rows(load))
    n_jobs = THREADS if len(rows) > 1_000 else None

    def program(library: Any) -> object:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Duplicate values")
            return library.LocalOutlierFactor(n_jobs=n_jobs).fit_predict(rows)

    return same_program(program, knnx, PEER, neighbors)


def novelties(load: Load) -> Outcome:
    rows, queries = np.array_split(_rows(load), 2)

    def program(library: Any) -> object:
        return library.LocalOutlierFactor(novelty=True, n_jobs=THREADS).fit(rows).predict(queries)

    return same_program(program, knnx, PEER, neighbors)


def judge_one_row(load: Load) -> Outcome:
    rows = _rows(load)
    each = np.split(rows[:N_CALLS] + 0.1, N_CALLS)
    ours, theirs = (side.LocalOutlierFactor(novelty=True).fit(rows) for side in (knnx, neighbors))
    return same_program(lambda model: [*map(model.predict, each)], ours, PEER, theirs, N_CALLS)


def fill_gaps(
    load: Load, share: float = 0.1, in_blocks: bool = False, form: Callable = np.asarray
) -> Outcome:
    rows = _with_gaps(_rows(load), share)
    if in_blocks:  # as when two sources with different columns are joined
        third = rows.shape[1] // 3
        rows[::2, :third] = rows[1::2, -third:] = np.nan
    table = form(rows)
    return same_program(lambda side: side.KNNImputer().fit_transform(table), knnx, PEER, impute)


def fill_one_row(load: Load) -> Outcome:
    rows = _with_gaps(_rows(load), 0.1)
    each = np.split(rows[np.isnan(rows).any(axis=1)][:N_CALLS], N_CALLS)
    ours, theirs = (side.KNNImputer().fit(rows) for side in (knnx, impute))
    return same_program(lambda model: [*map(model.transform, each)], ours, PEER, theirs, N_CALLS)
