"""Test a fitted model on rows that it did not train on, and make the report."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knnx.errors import InputError, Option
from knnx.predict import Classify, Regress, Scoring
from knnx.tables import Note, Table, counted, leak_notes, read_test_table
from knnx.workflow.fitting.matching import is_among, is_repeated, row_hashes
from knnx.workflow.fitting.pipeline import Pipeline, describe_table
from knnx.workflow.fitting.targets import Targets
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress
from knnx.workflow.reports.classification import ClassificationReport
from knnx.workflow.reports.regression import RegressionReport
from knnx.workflow.reports.report import Outcome, Report
from knnx.workflow.validation.dataset import Dataset
from knnx.workflow.validation.folds import Fold

REPORTS: dict[str, type[Report]] = {
    Classify.name: ClassificationReport,
    Regress.name: RegressionReport,
}
# Beyond this many test rows times classes, AUC and log loss must be asked for.
MAX_SHARES = 1 << 25


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of `whole` to train on, and the rows to test on."""

    whole: Dataset
    training: Dataset
    test: Table
    seed: int | None
    origin: str  # of the test rows, as in "tested on 35, seed 0"
    test_notes: list[Note]

    @classmethod
    def by_fold(cls, data: Dataset, fold: Fold, by_splitter: bool = False) -> "Split":
        training = data.take(fold.training_rows(len(data.table)))
        seed = None if by_splitter else data.seed
        if by_splitter:
            origin = "from the splitter's own folds"
        elif data.shuffle:
            origin = "" if seed is None else f"seed {seed}"
        else:
            origin = "the last of the table"
        return cls(data, training, data.table.take(fold.test), seed, origin, [])

    @classmethod
    def with_test_table(cls, data: Dataset, test: Any, options: dict[str, Any]) -> "Split":
        source, labels = test if isinstance(test, tuple) else (test, None)
        options = {name: value for name, value in options.items() if name != "groups"}
        table = read_test_table(source, data.table, labels, **options)
        table = without_known_groups(table, data.table)
        notes = [note.prefixed(f"Test rows, from {table.places.source}:") for note in table.notes]
        return cls(data, data, table, None, "", notes)

    def report(
        self,
        pipeline: Pipeline,
        scoring: Scoring,
        progress: Progress | None,
        was_tuned: bool = False,
    ) -> Any:
        table, origin = self.whole.table, f", {self.origin}" if self.origin else ""
        return REPORTS[pipeline.targets.task_name](
            model=Model.from_pipeline(pipeline),
            scoring=scoring,
            outcome=predict_test_rows(pipeline, self.test, scoring, False, progress),
            seed=self.seed,
            heading=describe_table(table, self.whole.targets),
            setup=f"Trained on {counted(len(pipeline.table), 'row')}, "
            f"tested on {len(self.test):,}{origin}.",
            notes=[
                *table.notes,
                *self.test_notes,
                *pipeline.unseen(self.test),
                *leak_notes(table),
            ],
            was_tuned=was_tuned,
        )


def without_known_groups(test: Table, training: Table) -> Table:
    """A separate test table must not put a group on both sides either."""
    if test.groups is None or training.groups is None:
        return test
    is_known = np.isin(test.groups, training.groups)
    if is_known.all():
        raise InputError(
            f"Every row of {test.places.source} is of a group that the training rows have too. "
            "Test on other groups or, to predict more rows of known ones, say ",
            Option("groups", False),
            ".",
        )
    left_out = test.places[is_known].left_out("whose group the training rows have too")
    return replace(test.take(~is_known), notes=[*test.notes, *left_out])


def predict_test_rows(
    pipeline: Pipeline,
    test: Table,
    scoring: Scoring,
    leave_one_out: bool,
    progress: Progress | None,
) -> Outcome:
    with_shares = keeps_shares(pipeline.targets, len(test), scoring)
    leave_out = pipeline.own_rows(test.values, test.labels) if leave_one_out else None
    answers = pipeline.predict(
        test.features, with_shares=with_shares, leave_out=leave_out, progress=progress
    )
    hashes = row_hashes(test.values)
    index = pd.Index(test.places.numbers, name=test.places.unit)
    if leave_one_out:
        return Outcome(index, test.labels, answers, is_repeated(hashes), None, test.groups)
    is_duplicate = is_among(hashes, row_hashes(pipeline.table.values))
    return Outcome(index, test.labels, answers, is_duplicate, test.features, test.groups)


def keeps_shares(targets: Targets, n_rows: int, scoring: Scoring) -> bool:
    return scoring.needs_shares or 0 < n_rows * (targets.n_classes or 0) <= MAX_SHARES
