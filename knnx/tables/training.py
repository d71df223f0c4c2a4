"""Read a table to learn from."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.columns import Column
from knnx.tables.features import FeatureReader
from knnx.tables.grid import Block, Cells, Grid
from knnx.tables.labels import lone_class_notes, read_labels, require_classes, unlabelled
from knnx.tables.notes import Name, Note, TableError, quoted
from knnx.tables.options import Options
from knnx.tables.schema import Schema, frame_of
from knnx.tables.screening import header_rows, totals_rows
from knnx.tables.sources import open_grid
from knnx.tables.table import Table, dropped_note, gap_notes

SCHEMA_ATTRIBUTE = "knnx_schema"


def load_table(
    source: Any,
    *,
    label: Name | None = None,
    features: Any = None,
    drop: Any = None,
    categorical: Any = None,
    missing: Any = None,
    spellings: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | int | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    sheet: Name | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a table as features `X` and labels `y`.

    `X` holds float64 numbers, dates and categories, with nulls for gaps. `X.attrs["notes"]` says
    what was read and what was left out. A table that can be read in two ways raises a
    `ValueError` that names the option that settles it. Columns go by name, or by position from 0.

    Parameters
    ----------
    source : a path, `"-"` for standard input, an open file or a DataFrame. Files may be delimited
        text (compressed or not), Excel workbooks or Parquet.
    label : the label column; by default the last.
    features : the columns to use, whatever they look like. By default, all but row numbers,
        identifiers, free text and the label in disguise.
    drop : columns to leave out.
    categorical : columns to read as categories, even if they hold numbers.
    missing : what stands for a missing value, besides an empty cell. Among numbers, the usual
        marks such as `NA` and `?` always do.
    spellings : `"merge"` or `"keep"` values that differ only in letter case. By default a stray
        spelling is merged, and two common ones are an error.
    sep : the separator: one character, `"tab"`, or `"space"` for runs of spaces and tabs.
    decimal : `"."` or `","`.
    header : whether there is a header, or the number of lines above it.
    dayfirst : whether 04/03/2024 is in March.
    encoding : of the text; by default UTF-8.
    sheet : of the workbook, by name or position; by default the one that holds a table.
    """
    options = Options(
        label, features, drop, categorical, missing, spellings,
        sep, decimal, header, dayfirst, encoding, sheet,
    )  # fmt: skip
    found = _read(source, None, options)
    X = frame_of(found.schema.columns, found.values, found.labels.index)
    if isinstance(source, pd.DataFrame | np.ndarray):
        X, found.labels = X.copy(), found.labels.copy()
    notes = found.notes + gap_notes(found.schema.names, found.values)
    # Both are single strings, because pandas copies `attrs` at every step.
    X.attrs["notes"] = "\n".join(note.message for note in notes)
    X.attrs[SCHEMA_ATTRIBUTE] = json.dumps(found.schema.to_state())
    return X, found.labels


def read_table(source: Any, labels: Any = None, **options: Any) -> Table:
    """As `load_table`, without the rows that have nothing to go on.

    With `labels`, every column of `source` may be a feature, and the labels stay as given.
    """
    found = _read(source, labels, Options.of(options))
    return found.as_table()


@dataclass
class Labelled:
    """Labelled rows, column by column."""

    schema: Schema
    values: list[np.ndarray]
    labels: pd.Series
    block: Block
    positions: list[int]
    notes: list[Note]

    def as_table(self) -> Table:
        values = np.array(self.values).T
        usable = ~np.isnan(values).all(axis=1)
        if not usable.any():
            raise TableError(f"{self.block.places.source} has no row with a feature in it.")
        notes = self.notes + dropped_note(self.block.places, ~usable, "with every feature missing")
        block, labels = self.block[usable], self.labels[usable]
        values = values if usable.all() else values[usable]
        notes += gap_notes(self.schema.names, values.T)
        cells = category_cells(self.schema, block, self.positions)
        return Table(self.schema, values, block.places, cells, labels, notes)


def category_cells(schema: Schema, block: Block, positions: list[int]) -> dict[Name, Cells]:
    columns = zip(schema.columns, positions, strict=True)
    return {
        each.name: block.cells(at, each.name) for each, at in columns if each.kind == "category"
    }


def _read(source: Any, given_labels: Any, options: Options) -> Labelled:
    if given_labels is not None and options.label is not None:
        raise TableError("Give the labels or name their column with label=, not both.")
    earlier = _earlier_schema(source, given_labels)
    with open_grid(source, options) as grid:
        label = None if given_labels is not None else _label_position(grid, options)
        known: dict[Name, Column] = {each.name: each for each in earlier.columns} if earlier else {}
        reader = FeatureReader(grid, options, label, known)
        block = grid.whole(as_written={*reader.categorical, *([] if label is None else [label])})
    notes = list(grid.notes)
    if label is None:
        block, labels = with_given_labels(block, given_labels, notes)
    else:
        block, cells = labelled_rows(block, grid, label, options, notes)
        if options.label is None:
            n_dropped = sum(note.count for note in notes if note.kind == "rows dropped")
            require_classes(cells, n_dropped)
        labels = read_labels(cells, options, notes)
        notes += lone_class_notes(labels, cells)
    columns, values = reader.read(block, labels)
    if not grid.is_typed:
        labels = labels.reset_index(drop=True)

    names = tuple(grid.names[: max(grid.used_width, *(at + 1 for at in reader.positions))])
    schema = Schema(tuple(columns), names, None if label is None else grid.names[label])
    if earlier and set(names) <= set(earlier.source_names):
        schema = Schema(schema.columns, earlier.source_names, earlier.label)
    position_of = {name: at for at, name in enumerate(grid.names)}
    positions = [position_of[name] for name in schema.names]
    return Labelled(schema, values, labels, block, positions, notes + reader.notes)


def _earlier_schema(source: Any, labels: Any) -> Schema | None:
    """What `load_table` found, if `source` and `labels` come from it."""
    if labels is not None and isinstance(source, pd.DataFrame):
        with suppress(KeyError, TypeError, ValueError):
            schema = Schema.from_state(json.loads(source.attrs[SCHEMA_ATTRIBUTE]))
            if getattr(labels, "name", None) in (None, schema.label):
                return schema
    return None


def _label_position(grid: Grid, options: Options) -> int:
    if grid.used_width == 1 and not grid.is_typed:
        raise TableError(
            f"{grid.source} has no feature columns: its only column is {quoted(grid.names[0])}. "
            "Name the separator with sep=, or remove the quotes if they enclose whole lines."
        )
    if options.label is not None:
        return grid.position(options.label, "label")
    dropped = {grid.position(name, "drop") for name in options.drop or ()}
    return max(set(range(grid.used_width)) - dropped, default=0)


def labelled_rows(
    block: Block, grid: Grid, label: int, options: Options, notes: list[Note]
) -> tuple[Block, Cells]:
    """The rows that are data and have a label, and their label cells."""
    cells = block.cells(label, grid.names[label])
    others = {
        "of totals": totals_rows(block.frame),
        "like the header": header_rows(block.frame, cells, grid.names),
    }
    for reason, dropped in others.items():
        notes += dropped_note(block.places, dropped, reason)
    if (dropped := np.logical_or(*others.values())).any():
        block = block[~dropped]
        cells = block.cells(label, cells.name)
    labelled = _without(block, unlabelled(cells, options), notes)
    return labelled, cells if labelled is block else labelled.cells(label, cells.name)


def _without(block: Block, no_label: np.ndarray, notes: list[Note]) -> Block:
    if no_label.all():
        raise TableError(
            f"{block.places.source} has no row with a label. Name the label column with label=."
        )
    if no_label.any():
        rows = block[no_label]
        is_blank = (rows.frame.isna() | rows.frame.isin([""])).all(axis=1).to_numpy()
        notes += dropped_note(rows.places, ~is_blank, "with no label")
    return block[~no_label]


def with_given_labels(block: Block, given: Any, notes: list[Note]) -> tuple[Block, pd.Series]:
    if isinstance(given, str):
        raise TableError(f"To take the labels from a column, say label={quoted(given)}.")
    if np.ndim(given) == 2 and np.shape(given)[1] == 1:
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else np.asarray(given)[:, 0]
    if np.ndim(given) != 1 or len(given) != len(block.frame):
        raise TableError(
            f"The table has {len(block.frame):,} rows, so it needs that many labels, one for "
            f"each; these have shape {np.shape(given)}."
        )
    labels = pd.Series(given).set_axis(block.frame.index)
    no_label = Cells("", labels, block.places).rows_with({""})
    return _without(block, no_label, notes), labels[~no_label]
