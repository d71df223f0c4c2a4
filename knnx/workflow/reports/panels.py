"""The pictures that reports of either task share, each only where it has something to show."""

from functools import partial

import numpy as np
import pandas as pd

from knnx.predict import Scoring
from knnx.tables import Table
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.plain import USUAL_MAX_K
from knnx.workflow.plots import scores
from knnx.workflow.plots.figure import Panel
from knnx.workflow.progress import Stages
from knnx.workflow.validation.dataset import Dataset, enough_folds
from knnx.workflow.validation.folds import largest_k
from knnx.workflow.validation.grid import Grid, score_grid
from knnx.workflow.validation.scorecard import Scorecard

ROWS_FOR_K_CURVE = 10_000
FLAT = 0.02  # A curve that spans less of the way from the baseline to its best shows nothing.
FIRST_LIKELY_DATE = 1e13  # microseconds, in April 1970. Times that are plain numbers are smaller.


def k_panels(pipeline: Pipeline, table: pd.DataFrame, card: Scorecard) -> list[Panel]:
    """`table` has the cross-validated score of each setting, and `card` is the best one's."""
    found, baseline = table[card.scoring.name], card.baseline.score
    if not _depends_on_k(pipeline) or found.max() - found.min() <= FLAT * abs(
        card.score - baseline
    ):
        return []
    k, scoring = pipeline.settings.n_neighbors, card.scoring
    return [
        partial(scores.draw_k_curves, table=table, scoring=scoring, baseline=baseline, chosen_k=k)
    ]


def cross_validated_k_panels(pipeline: Pipeline, scoring: Scoring) -> list[Panel]:
    if not _depends_on_k(pipeline):
        return []
    settings, data = pipeline.settings, Dataset.of(pipeline)
    folds = enough_folds(data.folds(None), ROWS_FOR_K_CURVE, data)
    most = min(max(USUAL_MAX_K, settings.n_neighbors), largest_k(folds, len(data.table)))
    grid = Grid(settings, [settings.weights], [settings.costs], range(1, most + 1))
    found = [
        score_grid(data, folds, part, scoring, pipeline.n_jobs, Stages(None, 0))
        for part in grid.parts(data, folds, scoring)
    ]
    table = pd.concat([each.table for each in found], ignore_index=True)
    return k_panels(pipeline, table, max((each.card for each in found), key=lambda it: it.merit))


def _depends_on_k(pipeline: Pipeline) -> bool:
    """A model for which `tune` tries only one k gives its far neighbours next to no weight."""
    return len(pipeline.usual_ks(USUAL_MAX_K)) > 1


def importance_panels(importance: pd.DataFrame | None, scoring: Scoring) -> list[Panel]:
    if importance is None or importance["loss"].isna().all():
        return []
    return [partial(scores.draw_importance, importance=importance, scoring=scoring)]


def time_panels(
    training: Table, times: np.ndarray | None, errors: pd.DataFrame, weights: np.ndarray | None
) -> list[Panel]:
    """`errors` has a column for each line, and its columns' name labels the axis."""
    if times is None or not (has_time := ~np.isnan(times)).any():
        return []
    times, errors = times[has_time], errors[has_time]
    if scores.periods_of(times).max() == 0:
        return []
    if (at := training.time_column) is None:
        are_dates = np.abs(times).max() >= FIRST_LIKELY_DATE
    else:
        are_dates = training.schema.columns[at].kind == "date"
    name = "Row" if training.time_name is None else training.time_name
    shown = pd.Series(times.astype("datetime64[us]") if are_dates else times, name=name)
    weights = None if weights is None else weights[has_time]
    return [partial(scores.draw_errors_over_time, times=shown, errors=errors, weights=weights)]
