"""Answers for a model's own training rows that owe nothing to those rows' labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from knnx.errors import Option
from knnx.tables import Features, Table
from knnx.workflow.fitting.matching import OwnRowFinder
from knnx.workflow.fitting.pipeline import Answers, Pipeline
from knnx.workflow.progress import Progress
from knnx.workflow.validation.dataset import Dataset


class LeftOut:
    """Keeping a row out of its own vote is not enough if the distance was learned from it, or if
    its copies still vote. It is then answered by a fit on the other folds of `data`.
    """

    def __init__(
        self, pipeline: Pipeline, find: Callable[[np.ndarray], np.ndarray], data: Dataset | None
    ) -> None:
        self._pipeline, self._find, self._data = pipeline, find, data

    @classmethod
    def for_predictions(cls, pipeline: Pipeline) -> "LeftOut":
        """A table may come in several calls. Like any query, a row may use its copies."""
        data = Dataset.of(pipeline) if pipeline.work_per_row else None
        return cls(pipeline, OwnRowFinder(pipeline.table.values).find, data)

    @classmethod
    def for_a_score(cls, pipeline: Pipeline, test: Table) -> "LeftOut":
        data = Dataset.of(pipeline)
        data.require_no_times(Option("leave_one_out", True))
        own_rows = pipeline.own_rows(test.values, test.labels)
        needs_folds = pipeline.work_per_row or data.table.groups is not None
        return cls(pipeline, lambda values: own_rows, data if needs_folds else None)

    def predict(
        self, features: Features, *, with_shares: bool = False, progress: Progress | None = None
    ) -> Answers:
        own_rows = self._find(features.values)
        answers = self._pipeline.predict(
            features,
            with_shares=with_shares,
            leave_out=None if self._data else own_rows,
            progress=progress,
        )
        for tested, fitted in self._folds if self._data and own_rows.max(initial=-1) >= 0 else ():
            rows = np.flatnonzero(np.isin(own_rows, tested))
            in_fold = fitted.predict(features[rows], with_shares=with_shares)
            for whole, part in zip(answers, in_fold, strict=True):
                if whole is not None:
                    whole[rows] = part
        return answers

    @cached_property
    def _folds(self) -> list[tuple[np.ndarray, Pipeline]]:
        """The rows that each leaves out, and its fit. Forward folds would never test the first."""
        assert self._data
        data, settings, n_jobs = self._data, self._pipeline.settings, self._pipeline.n_jobs
        folds = replace(data, table=replace(data.table, times=None)).folds(None)
        return [(fold.test, data.fit(settings, n_jobs, fold)) for fold in folds]
