"""Read more rows the way the training table was read: rows to predict, or a table to test on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import cast

import numpy as np

from knnx.errors import warn
from knnx.tables.infer.classes import spelled_like
from knnx.tables.infer.measurements import read_test_measurements
from knnx.tables.matching import Keep, Match, is_known_header
from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.options import Options
from knnx.tables.read.cells import Cells
from knnx.tables.read.files import open_source
from knnx.tables.read.source import Source
from knnx.tables.related.subjects import group_codes_like
from knnx.tables.schema import Schema
from knnx.tables.screen.rows import labelled_rows
from knnx.tables.table import Rows, Table
from knnx.tables.weights import read_weights, weight_cells


def read_chunks(data: object, schema: Schema, keep: Keep = (), **options: object) -> Iterator[Rows]:
    """Every row of `data`, in order, a few megabytes at a time."""
    with _matched(data, schema, options, keep) as match:
        for piece in match.source.pieces(match.as_written):
            yield match.rows(match.source.cells_of(piece))
    _warn_of_skipped_lines(match.source)


def read_rows(data: object, schema: Schema, **options: object) -> Rows:
    """Every row of `data` at once."""
    with _matched(data, schema, options) as match:
        rows = match.rows(match.source.read_all(match.as_written))
    _warn_of_skipped_lines(match.source)
    return rows


def read_test_table(
    data: object, training: Table, labels: object = None, **options: object
) -> Table:
    """A table to test on, without the rows that have no label or no feature."""
    schema = training.schema
    with _matched(data, schema, options | {"id": None}) as match:
        source, as_written = match.source, match.as_written
        label_position = _find_label(match) if labels is None else None
        if label_position is not None and training.task == "classification":
            as_written.add(label_position)
        table = source.read_all(as_written)
    weights = weight_cells(source, table)
    table, label = labelled_rows(source, table, label_position, labels)
    if training.task == "regression":
        values = read_test_measurements(label, training.labels, schema.label_unit, source)
    else:
        values = spelled_like(label, training.labels, source)
    return Table(
        **vars(match.rows(table)),
        label_column=Cells(cast(Name, schema.label), values, label.places),
        notes=source.notes,
        task=training.task,
        groups=_test_groups(match, table, training),
        weights=read_weights(weights, label.places, source),
    ).usable()


@contextmanager
def _matched(
    data: object, schema: Schema, options: Mapping[str, object], keep: Keep = ()
) -> Iterator[Match]:
    source = Source(Options.of(options), partial(is_known_header, schema))
    with open_source(data, source):
        yield Match(source, schema, keep)


def _warn_of_skipped_lines(source: Source) -> None:
    """Predictions have no report, and go with their rows by order."""
    for note in source.notes:
        if note.kind == "skipped":
            warn(f"{source.name}: {note.message}")


def _find_label(match: Match) -> int:
    source, name = match.source, match.schema.label
    position = match.finder.find(name)
    if position is None or position in match.positions:
        named = "" if name is None else f" column, {quoted(name)}"
        advice = " Give its labels too, as y or in a pair (X, y)." if source.has_types else ""
        raise TableError(f"{source.name} lacks the label{named}.{advice}")
    return position


def _test_groups(match: Match, table: list[Cells], training: Table) -> np.ndarray | None:
    known = training.group_cells
    if not known or (position := match.finder.find(known.name)) is None:
        return None
    return group_codes_like(table[position], known, match.source)
