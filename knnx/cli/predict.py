"""`knnx predict`: one output row for each input row, a few megabytes at a time."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from knnx.cli.outputs import check_other_output, check_outputs
from knnx.cli.terminal import progress_bar, tell
from knnx.cli.writers import choose_writer, table_writer
from knnx.cli.writers.base import Column
from knnx.cli.writers.numbers import with_numbers
from knnx.tables import Features, Name, Note, Rows, counted, quoted, read_chunks
from knnx.workflow import load_model
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.intervals import DEFAULT_COVERAGE, predict_intervals, require_intervals
from knnx.workflow.validation.left_out import LeftOut

OUTPUT_CELLS = 1 << 18  # predicted at a time


def predict(
    model: str,
    file: str,
    output: str | None = None,
    keep: list[str] | bool | None = None,
    proba: bool = False,
    interval: bool = False,
    coverage: float | None = None,
    leave_one_out: bool = False,
    as_json: bool = False,
    verbatim: bool = False,
    n_jobs: int | None = None,
    **options: Any,
) -> None:
    output = None if output == "-" else output
    check_outputs([output], [model, file])
    check_other_output(output)
    choose_writer(output, as_json)
    pipeline = load_model(model, n_jobs=n_jobs).pipeline
    if interval and coverage is None:
        coverage = DEFAULT_COVERAGE
    predictor = FilePredictor(pipeline, proba, coverage, leave_one_out)
    chunks: Any = read_chunks(file, pipeline.table.schema, keep or (), **options)
    with closing(chunks):
        first = next(chunks)
        header = [*map(str, first.kept), *predictor.header]
        if repeated := set(header[: len(first.kept)]) & set(predictor.header):
            raise ValueError(
                f"The output would have two columns {quoted(min(repeated))}. Keep fewer."
            )
        with (
            table_writer(output, header, as_json, verbatim) as writer,
            progress_bar(wanted=output is not None or not sys.stdout.isatty()) as progress,
        ):
            batches = predictor.batches(chain([first], chunks), progress)
            if writer.keeps_types and (positions := _kept_number_columns(first)):
                batches = with_numbers(batches, positions)
            for columns in batches:
                writer.write(columns)
    for message in predictor.warnings():
        tell(f"warning: {message}")
    if output is not None:
        tell(f"wrote {counted(writer.n_rows, 'row')} to {output}.")


def _kept_number_columns(rows: Rows) -> list[int]:
    """The positions of the kept columns that hold text, which the model reads as numbers."""
    names = {column.name for column in rows.schema.columns if column.kind == "number"}
    kept = enumerate(rows.kept.items())
    return [at for at, (name, cells) in kept if name in names and cells.dtype.kind == "O"]


class FilePredictor:
    """Predicts a file, and keeps count of what deserves a warning."""

    def __init__(
        self, pipeline: Pipeline, proba: bool, coverage: float | None, leave_one_out: bool
    ) -> None:
        self.pipeline, self.proba, self.coverage = pipeline, proba, coverage
        self.header = ["prediction"]
        if proba:
            self.header += [f"probability_{label}" for label in pipeline.require_classes().tolist()]
        if coverage is not None:
            require_intervals(pipeline, coverage)
            self.header += ["low", "high"]
        self.predictor = LeftOut.for_predictions(pipeline) if leave_one_out else pipeline
        self.n_empty, self.first_empty = 0, ""
        self.unseen: dict[Name | None, list[Note]] = defaultdict(list)

    def batches(
        self, chunks: Iterable[Rows], progress: Callable[[int, None], None]
    ) -> Iterator[list[Column]]:
        """The kept columns, as written, and then those of `header`."""
        n_done = 0
        for rows in chunks:
            self.note_problems(rows)
            step = max(1, OUTPUT_CELLS // (len(rows.kept) + len(self.header)))
            for start in range(0, len(rows), step):
                batch = slice(start, start + step)
                answers = self.answers(rows.features[batch], ~rows.empty[batch])
                yield [column[batch] for column in rows.kept.values()] + answers
                n_done += len(answers[0])
                progress(n_done, None)

    def answers(self, features: Features, usable: np.ndarray) -> list[Column]:
        """The columns of `header`, with gaps in the rows that are not `usable`."""
        pipeline, queries = self.pipeline, features if usable.all() else features[usable]
        predicted, shares = self.predictor.predict(queries, with_shares=self.proba)
        columns = [pipeline.targets.decode(predicted), *([] if shares is None else shares.T)]
        if self.coverage is not None:
            columns += list(predict_intervals(pipeline, queries, predicted, self.coverage).T)
        if usable.all():
            return columns
        places = np.where(usable, usable.cumsum() - 1, -1)
        return [pd.array(column).take(places, allow_fill=True) for column in columns]

    def note_problems(self, rows: Rows) -> None:
        for note in self.pipeline.cautions(rows):
            self.unseen[note.column].append(note)
        if rows.empty.any():
            self.first_empty = self.first_empty or rows.places.describe(int(rows.empty.argmax()))
            self.n_empty += int(rows.empty.sum())

    def warnings(self) -> Iterator[str]:
        for name, (first, *later) in self.unseen.items():
            yield first.message
            if n_more := sum(note.count for note in later):
                yield f"Column {quoted(name)} has such values in {counted(n_more, 'later row')}."
        if self.n_empty:
            yield (
                f"No prediction for {counted(self.n_empty, 'row')} with every feature missing "
                f"(first: {self.first_empty})."
            )
