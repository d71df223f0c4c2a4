"""Read more rows the way the training table was read: find its columns, then read their cells."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from knnx.errors import warn
from knnx.tables.features import features_of_cells
from knnx.tables.infer.labels import spelled_like
from knnx.tables.infer.measurements import (
    find_wild,
    read_measurements,
    require_no_marks,
    unit_of_test_labels,
)
from knnx.tables.notes import Name, TableError, counted, listed, quoted
from knnx.tables.options import Options
from knnx.tables.read.files import open_source
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import Cells, Source
from knnx.tables.read.text import NameFinder
from knnx.tables.related.subjects import group_codes_like
from knnx.tables.screen.rows import labelled_rows
from knnx.tables.table import Rows, Schema, Table
from knnx.tables.weights import read_weights, weight_cells

Keep = Sequence[Name] | bool  # the columns to return as written too; True for all


def read_chunks(source: Any, schema: Schema, keep: Keep = (), **options: Any) -> Iterator[Rows]:
    """Every row of `source`, in order, a few megabytes at a time."""
    with _open(source, schema, keep, options) as (opened, match):
        for piece in opened.pieces(match.as_written):
            yield match.rows(opened.cells_of(piece))


def read_rows(source: Any, schema: Schema, **options: Any) -> Rows:
    """Every row of `source` at once."""
    with _open(source, schema, (), options) as (opened, match):
        return match.rows(opened.cells_of(*opened.pieces(match.as_written)))


@contextmanager
def _open(data: Any, schema: Schema, keep: Keep, options: dict) -> Iterator[tuple]:
    with open_source(data, Source(Options.of(options), partial(_is_header, schema))) as source:
        yield source, _Match(source, schema, keep)
    for note in source.notes:
        if note.kind == "skipped":  # Predictions have no report, and go with their rows by order.
            warn(f"{source.name}: {note.message}")


def read_test_table(data: Any, training: Table, labels: Any = None, **options: Any) -> Table:
    """A table to test on, without the rows that have no label or no feature."""
    schema, task, settings = training.schema, training.task, Options.of(options | {"id": None})
    with open_source(data, Source(settings, partial(_is_header, schema))) as source:
        match = _Match(source, schema)
        label = match.finder.find(schema.label) if labels is None else None
        if labels is None and label in (None, *match.positions):
            named = "" if schema.label is None else f" column, {quoted(schema.label)}"
            advice = " Give its labels too, as y or in a pair (X, y)." if source.has_types else ""
            raise TableError(f"{source.name} lacks the label{named}.{advice}")
        classes = {label} if label is not None and task != "regression" else set()
        table = source.cells_of(*source.pieces(match.as_written | classes))
    weights = weight_cells(source, table)
    table, cells = labelled_rows(source, table, label, labels)
    if task == "regression":
        labels = _test_measurements(cells, training, source)
    else:
        labels = spelled_like(cells, training.labels, source)
    column, groups = Cells(cast(Name, schema.label), labels, cells.places), None
    if (known := training.group_cells) and (at := match.finder.find(known.name)) is not None:
        groups = group_codes_like(table[at], known, source)
    rows = vars(match.rows(table)) | {"weights": read_weights(weights, cells.places, source)}
    return Table(**rows, label_column=column, notes=source.notes, task=task, groups=groups).usable()


def _test_measurements(cells: Cells, training: Table, source: Source) -> np.ndarray:
    unit = unit_of_test_labels(cells, training.schema.label_unit, source)
    values = read_measurements(cells, unit, source)
    known = training.labels
    if not source.bad_cells and (values.min() < known.min() or values.max() > known.max()):
        is_wild = find_wild(cells, values, source, "Scored")
        require_no_marks(cells[~is_wild], values[~is_wild], (), source)
    return values


class _Match:
    """Where the training table's columns, and those to keep as written, are in another source."""

    def __init__(self, source: Source, schema: Schema, keep: Keep = ()) -> None:
        def position(name: Name, option: str) -> int:
            return source.position(name, option) if (at := finder.find(name)) is None else at

        self.source, self.schema, options = source, schema, source.options
        self.finder = finder = _finder_for(source, schema)
        self.positions = finder.find_all(schema.names, source.name)
        source.require_marked_columns([*schema.source_names, schema.label, "labels"])
        self.columns = list(schema.columns)
        for place, column in enumerate(schema.columns if options.missing else ()):
            if marks := source.marks_for(
                column.name, [*source.finder.exact][self.positions[place]]
            ):
                self.columns[place] = replace(column, missing=(column.missing or ()) + marks)
        self.id = finder.find(schema.id) if options.id is None else position(options.id, "id")
        if keep is True:
            keep = list(finder.exact)[: source.used_width]
        self.kept = {name: position(name, "keep") for name in keep or ()}
        pairs = list(zip(self.positions, self.columns, strict=True))
        self.categories = {column.name: at for at, column in pairs if column.kind == "category"}
        texts = (at for at, column in pairs if column.kind != "number")
        self.as_written = {*texts, *self.kept.values(), *([] if self.id is None else [self.id])}

    def rows(self, cells: list[Cells]) -> Rows:
        in_order = [cells[at] for at in self.positions]
        features = features_of_cells(self.columns, in_order, self.source)
        return Rows(
            self.schema,
            features.values,
            cells[0].places,
            {name: cells[at] for name, at in self.categories.items()},
            ids=None if self.id is None else cells[self.id].array,
            kept={name: cells[at].array for name, at in self.kept.items()},
            contents=features.contents,
        )


def _is_header(schema: Schema, cells: list[str]) -> bool | None:
    """True for the training table's header, False for a row of its data, None for neither."""
    finder, names = NameFinder(cells), schema.names
    found = [name for name in names if isinstance(name, str) and finder.find(name) is not None]
    if len(found) == len(names) or 2 * sum(not is_quantity(it) for it in found) > len(names):
        return True
    if cells == list(map(str, range(len(cells)))):  # as pandas heads unnamed columns
        return None
    levels = {level for column in schema.columns for level in getattr(column, "levels", ())}
    return False if any(map(is_quantity, cells)) or levels.intersection(cells) else None


def _finder_for(source: Source, schema: Schema) -> NameFinder:
    """Finds columns by the source's header or, failing that, by their position in training."""
    finder, trained = source.finder, schema.source_names
    had_header = any(isinstance(name, str) for name in trained)
    # After training on a DataFrame with the columns 1, 2, 5, those of 0, 1, 2 are names too.
    had_numbers = not had_header and trained != tuple(range(len(trained)))
    is_named = source.has_header or (source.kind == "frame" and had_numbers)
    if not is_named or (not had_header and None in map(finder.find, schema.names)):
        return NameFinder(_names_by_position(source, schema))
    for name in () if source.names == schema.names else schema.names:
        if f"{name}.1" in finder.exact and f"{name}.1" not in trained:  # as pandas renames a repeat
            raise TableError(f"{source.name} has two columns {quoted(name)}. Remove one.")
    return finder


def _names_by_position(source: Source, schema: Schema) -> list[Name]:
    """Its width tells whether a source has all training's columns, or no label, or the features."""
    forms = [[name for name in schema.source_names if name != schema.label], [*schema.source_names]]
    # At equal widths, a file is like the training file and an array is like the features.
    forms = [*forms, schema.names] if source.has_types else [schema.names, *forms]
    by_width = {len(names): names for names in forms}
    # A blank last column may be a column, or just a trailing separator.
    fits = [by_width[it] for it in (source.used_width, len(source.names)) if it in by_width]
    if not fits or fits[0] != fits[-1][: len(fits[0])]:
        fact = f"{source.name} has {counted(len(source.names), 'column')} and no names to match by."
        raise TableError(f"{fact} Add a header, or give just these: {listed(schema.names)}.")
    if len(fits[-1]) == len(schema.names):
        schema.require_no_names_needed(source.name)
    return fits[-1]
