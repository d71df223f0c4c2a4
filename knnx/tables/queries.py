"""Read more rows the way the training table was read."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from knnx.tables.infer.columns import read_values
from knnx.tables.infer.conventions import Conventions
from knnx.tables.infer.kinds import Inference
from knnx.tables.infer.labels import read_measurements, spelled_like
from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.options import Options
from knnx.tables.read.cells import Chunk
from knnx.tables.read.files import open_source
from knnx.tables.read.source import Source
from knnx.tables.schema import Schema
from knnx.tables.screen.rows import labelled_rows
from knnx.tables.table import Rows, Table


def read_chunks(
    source: Any, schema: Schema, keep: Sequence[Name] | bool = (), **options: Any
) -> Iterator[Rows]:
    """Every row of `source`, in order, a few megabytes at a time. Blank lines are not rows."""
    with open_source(source, settings := Options.of(options), schema.recognise) as opened:
        match = _Match(opened, schema, settings, keep)
        yield from map(match.rows, opened.chunks(match.as_written))
    match.warn_of_skipped_lines()


def read_rows(source: Any, schema: Schema, **options: Any) -> Rows:
    """Every row of `source` at once."""
    with open_source(source, settings := Options.of(options), schema.recognise) as opened:
        match = _Match(opened, schema, settings)
        chunk = opened.whole(match.as_written)
    match.warn_of_skipped_lines()
    return match.rows(chunk)


def read_test_table(source: Any, training: Table, labels: Any = None, **options: Any) -> Table:
    """A table to test on, without the rows that have no label or nothing to go on."""
    schema, settings, task = training.schema, Options.of(options | {"id": None}), training.task
    with open_source(source, settings, schema.recognise) as opened:
        match = _Match(opened, schema, settings)
        label = match.finder.find(schema.label) if labels is None else None
        if labels is None and label in (None, *match.positions):
            column = "" if schema.label is None else f" column, {quoted(schema.label)}"
            apart = " Give its labels too, as y or in a pair (X, y)." * (opened.kind != "sheet")
            raise TableError(f"{opened.name} lacks the label{column}.{apart}")
        classes = {label} if label is not None and task != "regression" else set()
        chunk = opened.whole(match.as_written | classes)
    notes = (inference := Inference(opened, settings)).notes
    chunk, cells = labelled_rows(chunk, label, labels, inference)
    if (labels := read_measurements(cells, inference, task)) is None:
        labels = spelled_like(cells, training.labels, notes)
    labels = pd.Series(labels, opened.index_of(chunk), name=schema.label)
    return Table(**vars(match.rows(chunk)), labels=labels, notes=notes, task=task).usable(notes)


class _Match:
    """Where the training table's columns, and those to keep as written, are in another source."""

    def __init__(
        self, source: Source, schema: Schema, options: Options, keep: Sequence[Name] | bool = ()
    ) -> None:
        def position(name: Name, option: str) -> int:
            return source.position(name, option) if (at := finder.find(name)) is None else at

        self.source, self.schema, self.conventions = source, schema, Conventions(source, options)
        self.finder = finder = schema.finder_for(source)
        self.positions = finder.find_all(schema.names, source.name)
        self.columns = list(schema.columns)
        if marks := options.missing:
            self.columns = [replace(it, missing=(it.missing or ()) + marks) for it in self.columns]
        self.id = finder.find(schema.id) if options.id is None else position(options.id, "id")
        if keep is True:
            keep = list(finder.exact)[: source.used_width]
        self.kept = {name: position(name, "keep") for name in keep or ()}
        pairs = list(zip(self.positions, self.columns, strict=True))
        self.categories = {column.name: at for at, column in pairs if column.kind == "category"}
        self.as_written = {at for at, column in pairs if column.kind != "number"}
        self.as_written |= {*self.kept.values(), *([] if self.id is None else [self.id])}

    def rows(self, chunk: Chunk) -> Rows:
        cells = chunk.columns
        return Rows(
            self.schema,
            read_values(self.columns, [cells[at] for at in self.positions], self.conventions),
            chunk.places,
            {name: cells[at] for name, at in self.categories.items()},
            ids=None if self.id is None else cells[self.id].array,
            kept={name: cells[at].array for name, at in self.kept.items()},
        )

    def warn_of_skipped_lines(self) -> None:
        """Predictions come with no report, and are matched to their rows by order."""
        for note in self.source.notes:
            if note.kind == "skipped":
                warnings.warn(f"{self.source.name}: {note.message}", stacklevel=3)
