"""Read more rows the way the training table was read."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knnx.tables.columns import Conventions, with_missing
from knnx.tables.features import conventions_of
from knnx.tables.grid import Block, Cells, Grid
from knnx.tables.labels import spelled_like
from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.options import Options
from knnx.tables.schema import Schema
from knnx.tables.sources import open_grid
from knnx.tables.table import Rows, Table
from knnx.tables.training import Labelled, category_cells, labelled_rows, with_given_labels


def read_chunks(
    source: Any, schema: Schema, keep: Sequence[Name] = (), **options: Any
) -> Iterator[Rows]:
    """Every row of `source`, in order, a few megabytes at a time. Blank lines are not rows."""
    settings = Options.of(options)
    with open_grid(source, settings, schema.recognise) as grid:
        positions, _ = schema.locate(grid)
        finder, conventions = schema.finder_for(grid), conventions_of(grid, settings)
        kept = {
            name: grid.position(name, "keep") if (at := finder.find(name)) is None else at
            for name in keep
        }
        for block in grid.blocks({*_text_positions(schema, positions), *kept.values()}):
            rows = _rows(schema, block, positions, conventions, settings)
            rows.cells.update({name: block.cells(at, name) for name, at in kept.items()})
            yield rows
    _warn_of_skipped_lines(grid)


def read_rows(source: Any, schema: Schema, **options: Any) -> Rows:
    """Every row of `source` at once."""
    settings = Options.of(options)
    with open_grid(source, settings, schema.recognise) as grid:
        positions, _ = schema.locate(grid)
        block = grid.whole(_text_positions(schema, positions), may_be_empty=True)
    _warn_of_skipped_lines(grid)
    return _rows(schema, block, positions, conventions_of(grid, settings), settings)


def read_test_table(source: Any, training: Table, labels: Any = None, **options: Any) -> Table:
    """A table to test on, without the rows that have no label or nothing to go on."""
    schema, settings = training.schema, Options.of(options)
    with open_grid(source, settings, schema.recognise) as grid:
        positions, label = schema.locate(grid)
        if labels is None and label is None:
            column = "" if schema.label is None else f" column, {quoted(schema.label)}"
            apart = " Give its labels too, as y or in test=(X, y)." * (not isinstance(source, str))
            raise TableError(f"{grid.source} lacks the label{column}.{apart}")
        block = grid.whole(
            {*_text_positions(schema, positions), *([] if label is None else [label])}
        )
    notes = list(grid.notes)
    if labels is None and label is not None:
        block, cells = labelled_rows(block, grid, label, settings, notes)
    else:
        block, labels = with_given_labels(block, labels, notes)
        cells = Cells("y", labels, block.places)
    labels = spelled_like(cells, training.labels, notes)
    values = _values(schema, block, positions, conventions_of(grid, settings), settings)
    return Labelled(schema, values, labels, block, positions, notes).as_table()


def _warn_of_skipped_lines(grid: Grid) -> None:
    """Predictions come with no report, and are matched to their rows by order."""
    for note in grid.notes:
        if note.kind == "skipped":
            warnings.warn(f"{grid.source}: {note.message}", stacklevel=2)


def _text_positions(schema: Schema, positions: list[int]) -> set[int]:
    return {at for at, each in zip(positions, schema.columns, strict=True) if each.kind != "number"}


def _values(
    schema: Schema, block: Block, positions: list[int], conventions: Conventions, options: Options
) -> list[np.ndarray]:
    if schema.is_plain and not options.missing:
        numbers = block.numbers(positions)
        if numbers is not None and not np.isinf(numbers).any():
            return list(numbers.T)
    return [
        with_missing(column, options.missing).read(block.cells(at, column.name), conventions)
        for column, at in zip(schema.columns, positions, strict=True)
    ]


def _rows(
    schema: Schema, block: Block, positions: list[int], conventions: Conventions, options: Options
) -> Rows:
    values = np.array(_values(schema, block, positions, conventions, options)).T
    return Rows(schema, values, block.places, category_cells(schema, block, positions))
