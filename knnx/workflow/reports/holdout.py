"""Test a fitted model on rows that it did not train on, and make the report."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from knnx.hashing import row_hashes
from knnx.predict import Classify, Regress, Scoring
from knnx.tables import Note, Table, counted, leak_notes, read_test_table
from knnx.workflow.fitting.matching import is_among, is_repeated
from knnx.workflow.fitting.pipeline import Pipeline, describe_table
from knnx.workflow.fitting.targets import Targets
from knnx.workflow.model import Model
from knnx.workflow.progress import Progress
from knnx.workflow.reports.classification import ClassificationReport
from knnx.workflow.reports.overlap import without_related_rows
from knnx.workflow.reports.question import GIVEN_ROWS, Question, question_of, question_of_test_table
from knnx.workflow.reports.regression import RegressionReport
from knnx.workflow.reports.report import Outcome, Report
from knnx.workflow.validation.dataset import Dataset
from knnx.workflow.validation.folds import Fold
from knnx.workflow.validation.left_out import LeftOut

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
    question: Question

    @classmethod
    def by_fold(cls, data: Dataset, fold: Fold, by_splitter: bool = False) -> "Split":
        training = data.take(fold.training_rows(len(data.table)))
        seed = None if by_splitter else data.seed
        if by_splitter:
            origin = "from the splitter's own folds"
        elif not data.in_time:
            origin = "" if seed is None else f"seed {seed}"
        else:
            origin = "the last of the table" if data.table.time_name is None else "the latest"
        question = question_of(data.table, data.in_time)
        return cls(data, training, data.table.take(fold.test), seed, origin, [], question)

    @classmethod
    def with_test_table(
        cls, data: Dataset, test: Any, options: dict[str, Any], n_jobs: int | None
    ) -> "Split":
        source, labels = test if isinstance(test, tuple) else (test, None)
        options = {name: value for name, value in options.items() if name != "groups"}
        if is_list_like(options.get("sample_weight")):  # Those are the training rows'.
            del options["sample_weight"]
        table = read_test_table(source, data.table, labels, **options)
        question = GIVEN_ROWS
        if data.table.choices.get("groups") is not False:
            table = without_related_rows(table, data, n_jobs)
            question = question_of_test_table(data.table, table)
        notes = [note.prefixed(f"Test rows, from {table.places.source}:") for note in table.notes]
        return cls(data, data, table, None, "", notes, question)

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
            asks=self.question,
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


def predict_test_rows(
    pipeline: Pipeline,
    test: Table,
    scoring: Scoring,
    leave_one_out: bool,
    progress: Progress | None,
) -> Outcome:
    with_shares = keeps_shares(pipeline.targets, len(test), scoring)
    predictor = LeftOut.for_a_score(pipeline, test) if leave_one_out else pipeline
    answers = predictor.predict(test.features, with_shares=with_shares, progress=progress)
    hashes = row_hashes(test.values)
    index = pd.Index(test.places.numbers, name=test.places.unit)
    if leave_one_out:
        is_duplicate, features = is_repeated(hashes), None
    else:
        is_duplicate, features = is_among(hashes, row_hashes(pipeline.table.values)), test.features
    at = pipeline.table.time_column  # A separate test table has times only among its features.
    times = test.times if at is None else test.values[:, at]
    return Outcome(
        index, test.labels, answers, is_duplicate, features, test.groups, test.weights, times
    )


def keeps_shares(targets: Targets, n_rows: int, scoring: Scoring) -> bool:
    return scoring.needs_shares or 0 < n_rows * (targets.n_classes or 0) <= MAX_SHARES
