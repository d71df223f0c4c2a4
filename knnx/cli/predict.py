"""`knnx predict`: one output row for each input row, a few megabytes at a time."""

import csv
import io
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from knnx.cli.outputs import check_outputs
from knnx.cli.terminal import progress_bar, tell
from knnx.escaping import printable
from knnx.storage import atomic_file
from knnx.tables import Note, Rows, read_chunks
from knnx.tables.notes import Name, counted, quoted
from knnx.workflow import load_model
from knnx.workflow.display import json_values
from knnx.workflow.pipeline import Pipeline

OUTPUT_CELLS = 1 << 18  # formatted at a time, as Python objects
FORMULA = re.compile(r"\s*[-+=@]")
HARMLESS = re.compile(r"[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]")


def predict(
    model: str,
    file: str,
    output: str | None = None,
    proba: bool = False,
    keep: list[str] | None = None,
    as_json: bool = False,
    n_jobs: int | None = None,
    **options: Any,
) -> None:
    output = None if output == "-" else output
    check_outputs([output], [model, file])
    job = Job(load_model(model, n_jobs=n_jobs).pipeline, keep or [], proba)
    to_terminal = output is None and sys.stdout.isatty()
    with (
        nullcontext(sys.stdout.buffer) if output is None else atomic_file(output) as stream,
        progress_bar(wanted=not to_terminal) as progress,
    ):
        # The header waits for the first rows, so a file that cannot be read gives no output.
        pending = "" if as_json else _as_csv([[name] for name in job.header], to_terminal)
        for columns in job.columns(file, options):
            text = _as_json(job.header, columns) if as_json else _as_csv(columns, to_terminal)
            stream.write((pending + text).encode(errors="backslashreplace"))
            pending = ""
            progress(job.n_rows, None)
        stream.write(pending.encode(errors="backslashreplace"))
    for message in job.warnings():
        tell(f"warning: {message}")
    if output is not None:
        tell(f"wrote {counted(job.n_rows, 'row')} to {output}.")


class Job:
    """Predicts a file, and keeps count of what deserves a warning."""

    def __init__(self, pipeline: Pipeline, keep: list[str], proba: bool) -> None:
        self.pipeline, self.kept, self.proba = pipeline, keep, proba
        self.labels = np.array([*json_values(pipeline.classes), None], dtype=object)
        shares = [f"probability_{label}" for label in self.labels[:-1]] if proba else []
        self.header = [*keep, "prediction", *shares]
        if len(set(self.header)) < len(self.header):
            raise ValueError("--keep would give two output columns the same name.")
        self.n_rows, self.n_empty, self.first_empty = 0, 0, ""
        self.unseen: dict[Name | None, list[Note]] = defaultdict(list)

    def columns(self, file: str, options: dict[str, Any]) -> Iterator[list[list]]:
        """The output, in batches of columns. None is an empty cell."""
        step = max(1, OUTPUT_CELLS // len(self.header))
        for rows in read_chunks(file, self.pipeline.table.schema, self.kept, **options):
            self._take_note(rows)
            kept = [json_values(rows.kept[name]) for name in self.kept]
            for start in range(0, len(rows), step):
                batch = slice(start, start + step)
                answers = self._answers(rows.values[batch], ~rows.empty[batch])
                self.n_rows += len(answers[0])
                yield [column[batch] for column in kept] + answers

    def _answers(self, values: np.ndarray, usable: np.ndarray) -> list[list]:
        queries = values if usable.all() else values[usable]
        shares = np.empty((len(queries), len(self.pipeline.classes))) if self.proba else None
        answers = np.full((len(self.header) - len(self.kept), len(values)), None)
        answers[0, usable] = self.labels[self.pipeline.predict(queries, shares)]
        if shares is not None:
            answers[1:, usable] = shares.T
        return answers.tolist()

    def _take_note(self, rows: Rows) -> None:
        for note in self.pipeline.space.encoder.unseen(rows):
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


def _as_json(header: list[str], columns: list[list]) -> str:
    rows = (dict(zip(header, row, strict=True)) for row in zip(*columns, strict=True))
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _as_csv(columns: list[list], to_terminal: bool) -> str:
    text = io.StringIO()
    safe = (_defused(column, to_terminal) for column in columns)
    csv.writer(text, lineterminator="\n").writerows(zip(*safe, strict=True))
    return text.getvalue()


def _defused(column: list, to_terminal: bool) -> list:
    """Keep a spreadsheet from running text as a formula, and a terminal from obeying it."""
    changed = {}
    for cell in set(column):
        if isinstance(cell, str):
            safe = printable(cell) if to_terminal else re.sub(r"\r\n?", "\n", cell)
            if FORMULA.match(safe) and not HARMLESS.fullmatch(safe):
                safe = f"'{safe}"
            if safe != cell:
                changed[cell] = safe
    return [changed.get(cell, cell) for cell in column] if changed else column
