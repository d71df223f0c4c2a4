"""Hold rows out, fit on the rest, and report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.estimators.checks import is_whole
from knnx.estimators.splitting import split_rows
from knnx.tables import Table, read_table, read_test_table
from knnx.workflow.model import Model
from knnx.workflow.pipeline import Pipeline, Progress, classes_of, describe, subset
from knnx.workflow.report import Report
from knnx.workflow.settings import Settings


def evaluate(
    X: Any,
    y: Any = None,
    *,
    n_neighbors: int = Model.n_neighbors,
    metric: str = Model.metric,
    p: float = Model.p,
    weights: str = Model.weights,
    ties: str = Model.ties,
    test_size: float | None = None,
    test: Any = None,
    stratify: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Fit a `Model` on part of a table, and report how it does on the rest.

    Parameters
    ----------
    X, y, options : as in `Model.fit`.
    n_neighbors, metric, p, weights, ties, n_jobs : as in `Model`.
    test_size : the fraction, or number, of rows to hold out. The default is 0.2.
    test : a separate table to test on, with its label column, or a pair `(X, y)`. All of `X` is
        then for training.
    stratify : whether the held-out rows keep the proportions of the classes.
    random_state : the seed of the split.
    progress : called now and then with the number of rows done and the number in all.
    """
    settings = Settings(n_neighbors, metric, p, weights, ties)
    table = read_table(X, y, **options)
    split = Split.of(table, test_size, test, stratify, random_state, options)
    return split.report(Pipeline(split.training, settings, n_jobs), progress)


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of `table` to train on, and the rows of `test_table` to test on."""

    table: Table
    training: Table
    test_table: Table
    test_rows: np.ndarray
    seed: int | None

    @classmethod
    def of(
        cls,
        table: Table,
        test_size: float | None,
        test: Any,
        stratify: bool,
        random_state: Any,
        options: dict[str, Any],
    ) -> "Split":
        if test is not None:
            if test_size is not None:
                raise ValueError("Give test= or test_size=, not both.")
            source, labels = test if isinstance(test, tuple) else (test, None)
            test_table = read_test_table(source, table, labels, **options)
            return cls(table, table, test_table, np.arange(len(test_table)), None)
        if not isinstance(stratify, bool | np.bool_):
            raise TypeError("stratify must be True or False; the labels are already known.")
        training_rows, test_rows = split_rows(
            len(table),
            test_size=test_size,
            random_state=random_state,
            stratify=classes_of(table)[1] if stratify else None,
        )
        seed = int(random_state) if is_whole(random_state) else None
        return cls(table, subset(table, training_rows), table, test_rows, seed)

    def report(self, pipeline: Pipeline, progress: Progress | None = None) -> Report:
        test, rows = self.test_table, self.test_rows
        values = test.values[rows]
        predictions = {
            "actual": test.labels.iloc[rows].infer_objects().to_numpy(),
            "predicted": pipeline.classes[pipeline.predict(values, progress=progress)],
        }
        notes = list(self.table.notes)
        if test is not self.table:
            prefix = f"Test rows, from {test.places.source}:"
            notes += [note.prefixed(prefix) for note in test.notes]
        return Report(
            model=Model.from_pipeline(pipeline),
            predictions=pd.DataFrame(
                predictions, pd.Index(test.places.numbers[rows], name=test.places.unit)
            ),
            n_duplicates=int(
                _fingerprints(values).isin(_fingerprints(pipeline.table.values)).sum()
            ),
            seed=self.seed,
            heading=describe(self.table),
            notes=notes + pipeline.space.encoder.unseen(test, rows),
        )


def _fingerprints(values: np.ndarray) -> pd.Series:
    """64 bits for each row, the same for rows of the same values and gaps."""
    canonical = np.fmin(values, np.inf)  # every NaN becomes infinity, which no cell holds
    canonical += 0.0  # and -0.0 becomes 0.0
    return pd.util.hash_pandas_object(pd.DataFrame(canonical, copy=False), index=False)
