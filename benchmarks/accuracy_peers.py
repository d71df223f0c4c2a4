"""The contestants of the accuracy races. Each takes a problem, and gives the fit to be timed."""

from collections.abc import Callable
from typing import Any

import catboost
import pandas as pd
import skrub
from accuracy_tables import Problem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from knnx import tune

Fit = Callable[[pd.DataFrame, pd.Series], Any]
MAX_WORDS = 300  # CatBoost's default bag of words takes minutes a table.
# A column is text for CatBoost if it has this many values, and words in a cell. Else a category.
MIN_TEXTS, MIN_WORDS = 100, 2


def knnx_fit(problem: Problem) -> Fit:
    task = "classification" if problem.has_classes else "regression"
    return lambda X, y: tune(X, y, test_size=0, task=task, n_jobs=1).model


def skrub_fit(problem: Problem) -> Fit:
    return skrub.tabular_pipeline("classification" if problem.has_classes else "regression").fit


def catboost_fit(problem: Problem) -> Fit:
    strings = problem.X.select_dtypes(exclude=["number", "bool", "datetime"])
    texts = [name for name, cells in strings.items() if problem.is_raw and is_text(cells)]
    categories = [name for name, cells in strings.items() if name not in texts or repeats(cells)]
    options: dict[str, Any] = {"cat_features": categories}
    if texts:
        options |= {
            "text_features": [f"{name} words" for name in texts],
            "dictionaries": [{"dictionary_id": "Word", "max_dictionary_size": str(MAX_WORDS)}],
            "feature_calcers": ["BoW", "NaiveBayes"] if problem.has_classes else ["BoW"],
        }

    def with_filled_strings(X: pd.DataFrame) -> pd.DataFrame:
        filled = X[strings.columns].fillna("").astype(str)
        words = filled[texts].add_suffix(" words")
        return pd.concat([X.drop(columns=strings.columns), filled[categories], words], axis=1)

    kind = catboost.CatBoostClassifier if problem.has_classes else catboost.CatBoostRegressor
    return make_pipeline(
        skrub.ApplyToCols(skrub.DatetimeEncoder(add_weekday=True), cols=skrub.selectors.any_date()),
        FunctionTransformer(with_filled_strings),
        kind(thread_count=1, verbose=False, allow_writing_files=False, **options),
    ).fit


def is_text(cells: pd.Series) -> bool:
    return cells.nunique() > MIN_TEXTS and cells.str.split().str.len().mean() >= MIN_WORDS


def repeats(cells: pd.Series) -> bool:
    """Such a text, as a car's name, is given as a category too."""
    return cells.nunique() < 0.8 * cells.count()


CONTESTANTS = {"knnx": knnx_fit, "CatBoost": catboost_fit, "skrub": skrub_fit}
