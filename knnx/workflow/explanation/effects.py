"""Which columns move an answer away from the average, by Shapley's values.

Start from a training row, and give it the query's cells one column at a time. Each column is
credited with the change in the model's total. The mean over many rows and orders is its effect.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from knnx.tables import Features
from knnx.workflow.fitting.pipeline import Pipeline

N_PREDICTIONS = 2000  # for one explanation
MIN_STARTS, MAX_STARTS = 24, 200
MAX_COLUMNS = 40  # Any others change together, as one.
OTHER_COLUMNS = "(other columns)"


class Effects(NamedTuple):
    """On the model's own scale. `average` plus all of `by_column` is the row's total."""

    average: float
    by_column: pd.Series


def effects_on(pipeline: Pipeline, row: Features, code: int) -> Effects:
    names, player_of = _players(pipeline)
    n_starts = int(np.clip(N_PREDICTIONS // (2 * len(names)), MIN_STARTS, MAX_STARTS))
    # Starting rows from every part of the labels' range give a steadier average than random ones.
    by_label = pipeline.targets.values.argsort(kind="stable")
    starts = by_label[((np.arange(n_starts) + 0.5) / n_starts * len(by_label)).astype(np.intp)]
    # Each order is also walked backwards, which cancels most of the luck of the draw.
    turns = np.random.RandomState(0).rand(n_starts, len(names)).argsort(axis=1)
    turns, starts = np.concatenate([turns, len(names) - 1 - turns]), np.tile(starts, 2)

    n_steps = len(names) + 1
    is_changed = turns[:, None, player_of] < np.arange(n_steps)[:, None]
    others = pipeline.table.features[starts.repeat(n_steps)]
    mixed = _mixed(row, others, is_changed.reshape(len(others), -1))
    totals = pipeline.totals(mixed, code).reshape(len(starts), n_steps)
    changes = np.take_along_axis(np.diff(totals), turns, axis=1).mean(axis=0)
    effects = pd.Series(changes, pd.Index(names, name="column"), name="effect")
    return Effects(
        float(totals[:, 0].mean()), effects.iloc[np.argsort(-abs(changes), kind="stable")]
    )


def _players(pipeline: Pipeline) -> tuple[list[object], np.ndarray]:
    """The names of what changes in one step, and each column's place among them."""
    names = pipeline.table.schema.names
    if len(names) <= MAX_COLUMNS:
        return list(names), np.arange(len(names))
    weights = np.array(list(pipeline.column_weights.values()))
    heaviest = np.argsort(-weights, kind="stable")[: MAX_COLUMNS - 1]
    player_of = np.full(len(names), len(heaviest))
    player_of[heaviest] = np.arange(len(heaviest))
    return [*(names[at] for at in heaviest), OTHER_COLUMNS], player_of


def _mixed(row: Features, others: Features, is_from_row: np.ndarray) -> Features:
    for at, contents in others.contents.items():
        contents[is_from_row[:, at]] = row.contents[at]
    return Features(np.where(is_from_row, row.values, others.values), others.contents)
