"""What a model loses on held-out rows without each column.

The model is not fitted again, which would take a fit for each column. It gets the column blank, and
then guessed from the other columns, and the better score counts. A blank alone would make a column
look vital although another says the same.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from knnx.predict import Scoring
from knnx.tables import Features
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.validation.dataset import Dataset, enough_folds
from knnx.workflow.validation.scorecard import Scorecard
from knnx.workflow.validation.stand_ins import blanked, guessed

N_PREDICTIONS = 8000  # of each kind, for all the columns together: a fraction of a fit's time
MIN_ROWS = 200
MAX_QUICK_COLUMNS = 80


def is_quick(pipeline: Pipeline) -> bool:
    """Whether there are few enough columns to measure them all unasked."""
    return len(pipeline.table.schema.columns) <= MAX_QUICK_COLUMNS


def importance_on(pipeline: Pipeline, features: Features, card: Scorecard) -> pd.DataFrame:
    """The `loss` of score for each column, largest first, and its standard `error`.

    `card` has the pipeline's answers for `features`.
    """
    names = pipeline.table.schema.names
    rows, factors = _sample(card, max(MIN_ROWS, N_PREDICTIONS // len(names)))
    features, card = features[rows], card.take(rows)
    if factors is not None:
        card = replace(card, weights=factors if card.weights is None else factors * card.weights)
    losses, sign = [], 1 if card.scoring.greater_is_better else -1
    for at in range(len(names)):
        stand_ins = blanked(features, at), guessed(pipeline, features, at)
        cards = [replace(card, answers=_answers(pipeline, it, card.scoring)) for it in stand_ins]
        without = max(cards, key=lambda it: sign * it.score)
        loss = sign * (card.score - without.score)
        losses.append((loss, card.error_of_lead(without)))
    table = pd.DataFrame(losses, pd.Index(names, name="column"), ["loss", "error"])
    return table.sort_values("loss", ascending=False, kind="stable")


def importance_on_a_fold(fitted: Pipeline, scoring: Scoring) -> pd.DataFrame:
    """For a model that has trained on every row: its settings, fitted without the last fold."""
    data = Dataset.of(fitted)
    fold = enough_folds(data.folds(None), N_PREDICTIONS, data)[-1]
    pipeline = data.fit(fitted.settings, fitted.n_jobs, fold, quick=True)
    features, tested = data.table.features[fold.test], data.targets.take(fold.test)
    answers, clusters = _answers(pipeline, features, scoring), data.clusters(fold.test)
    card = Scorecard(scoring, pipeline.targets, tested.values, answers, clusters, tested.weights)
    return importance_on(pipeline, features, card)


def _answers(pipeline: Pipeline, features: Features, scoring: Scoring) -> np.ndarray:
    predicted, shares = pipeline.predict(features, with_shares=scoring.needs_shares)
    return predicted if shares is None else shares


def _sample(card: Scorecard, n_wanted: int) -> tuple[np.ndarray, np.ndarray | None]:
    """About that many of the card's rows, and for classes how many rows each stands for.

    A class gets rows by the root of its size, so that a rare one is measured too.
    """
    n_rows = len(card.truth)
    if n_rows <= n_wanted:
        return np.arange(n_rows), None
    order = np.random.default_rng(0).permutation(n_rows)
    if card.targets.n_classes is None:
        return order[:n_wanted], None
    classes, sizes = card.truth[order], np.bincount(card.truth)
    quotas = np.minimum(sizes, np.ceil(n_wanted * np.sqrt(sizes) / np.sqrt(sizes).sum()))
    is_chosen = pd.Series(classes).groupby(classes).cumcount().to_numpy() < quotas[classes]
    return order[is_chosen], sizes[classes[is_chosen]] / quotas[classes[is_chosen]]
