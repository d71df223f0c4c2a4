"""Read a table to learn from: open it, set aside what is not data, read labels, then features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like

from knnx.tables.infer import labels as label_reader
from knnx.tables.infer.kinds import Inference
from knnx.tables.notes import Name, Note, TableError, quoted, refusal
from knnx.tables.options import Options
from knnx.tables.read.cells import Cells, Chunk, array_of
from knnx.tables.read.files import open_source
from knnx.tables.read.source import Source
from knnx.tables.read.text import letters
from knnx.tables.schema import Schema
from knnx.tables.screen.features import Features
from knnx.tables.screen.identifiers import hint_of
from knnx.tables.screen.leaks import group_codes
from knnx.tables.screen.rows import data_rows, labelled_rows
from knnx.tables.table import Rows, Table

LABEL_NAMES = {"label", "labels", "class", "target"}


def load_table(source: Any, **options: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Read a path, `"-"`, an open file or a DataFrame as features `X` and labels `y`.

    `X` holds float64 numbers, dates and categories, with nulls for gaps. `X.attrs["notes"]` says
    what was read and what was left out. A table that can be read in two ways raises a
    `ValueError` that names the option that settles it. docs/tables.md describes the options:

    Roles of columns : label, task, features, include, drop, groups, id
    Cells : categorical, missing, spellings, decimal, dayfirst
    Files : sep, quote, header, skip, encoding, sheet
    """
    reader = _Reader(source, Options.of(options))
    table = reader.table()
    # IDs and groups join the index, where `evaluate` and `tune` find them again.
    aside = {cells.name: cells.array for cells in reader.aside if cells.name in reader.source.names}
    index = table.labels.index
    if aside:
        index = pd.MultiIndex.from_arrays([index, *aside.values()], names=[index.name, *aside])
    X, y = table.schema.frame(table.values, index), table.labels.set_axis(index).copy()
    X.attrs["notes"] = "\n".join(note.message for note in table.notes + table.gap_notes())
    if asked_for := [reader.chunk.columns[at].name for at in reader.features.asked_for]:
        X.attrs["include"] = tuple(asked_for)
    is_whole = table.task == "regression" and ((y % 1 == 0) & (y.abs() < 2**53)).all()
    return X, y.astype(np.int64) if is_whole else y


def read_table(source: Any, labels: Any = None, **options: Any) -> Table:
    """As `load_table`, without the rows that have nothing to go on.

    With `labels`, every column of `source` may be a feature, and classes stay as given.
    """
    if isinstance(source, pd.DataFrame) and "include" in source.attrs:
        options = {"include": [it for it in source.attrs["include"] if it in source]} | options
    table = _Reader(source, Options.of(options), labels).table()
    return table.usable(table.notes)


def read_features(source: Any, **options: Any) -> tuple[Rows, list[Note]]:
    """As `read_table`, for a table that needs no label."""
    reader = _Reader(source, Options.of(options), needs_label=False)
    return reader.rows(None, None).usable(reader.notes), reader.notes


class _Reader:
    def __init__(
        self, data: Any, options: Options, given: Any = None, needs_label: bool = True
    ) -> None:
        with open_source(data, options) as source:
            label = None
            if source.used_width == 1 and source.kind == "sheet" and needs_label and given is None:
                fact = f"{source.name} has no feature columns, only {quoted(source.names[0])}."
                advice = "Name the separator with {sep}, or remove quotes that enclose whole lines."
                raise refusal(fact, advice)
            if given is None and options.label is not None:
                label = source.position(options.label, "label")
            elif given is None and needs_label:
                label = _last_column(source, options)
            self.features = features = Features(source, options, label)
            as_written = {*features.categorical, *features.ids, *features.groups}
            if label is not None and _may_hold_classes(source, label, options):
                as_written.add(label)
            chunk = source.whole(as_written)
        if not len(chunk):
            raise TableError(f"{source.name} has no rows of data.")
        self.source, self.options, self.is_given = source, options, given is not None
        self.inference = Inference(source, options)
        self.notes, self.aside = self.inference.notes, list[Cells]()
        if is_list_like(options.groups):
            features.groups = [append_column(chunk, options.groups, "groups")]
        if needs_label:
            self.chunk, self.label = with_labels(chunk, label, given, self.inference)
        else:
            self.chunk = data_rows(chunk, self.notes)
        self.label_name = (
            getattr(given, "name", None) if label is None else chunk.columns[label].name
        )

    def table(self) -> Table:
        cells, options, inference = self.label, self.options, self.inference
        if not self.is_given and options.label is None and options.task is None:
            n_dropped = sum(note.count for note in self.notes if note.kind == "rows dropped")
            label_reader.require_classes(cells, n_dropped)
        is_text = self.is_given and infer_dtype(cells.array) == "string"
        task = options.task or ("classification" if is_text else None)
        labels = targets = label_reader.read_measurements(cells, inference, task)
        if targets is None:
            labels = cells.array if self.is_given else label_reader.read_classes(cells, inference)
            classes = cells if labels is cells.array else replace(cells, array=labels)
            self.notes += label_reader.class_notes(classes)
            targets = classes.codes
        groups = self.features.find_groups(self.chunk, targets, self.notes)
        self.aside += [] if groups is None else [groups]
        rows = self.rows(self.label_name, targets)
        return Table(
            **vars(rows),
            labels=label_series(labels, self.label_name, self.source, self.chunk),
            notes=self.notes,
            task="regression" if labels is targets else "classification",
            groups=None if groups is None else group_codes(groups),
        )

    def rows(self, label: Any, targets: np.ndarray | None) -> Rows:
        columns, values = self.features.read(self.chunk, self.inference, targets)
        cells = self.chunk.columns
        names = [it.name for it in cells[: max(self.source.used_width, max(columns) + 1)]]
        if self.is_given and (label in names or not isinstance(label, Name)):
            label = None
        elif self.is_given and {*names, label} == set(range(len(names) + 1)):
            names = sorted([*names, label])  # as `load_table` splits a file without a header
        ids = next((cells[at] for at in self.features.ids), None)
        self.aside += [] if ids is None else [ids]
        schema = Schema(tuple(columns.values()), tuple(names), label, getattr(ids, "name", None))
        categories = {it.name: cells[at] for at, it in columns.items() if it.kind == "category"}
        return Rows(schema, values, self.chunk.places, categories, ids=getattr(ids, "array", None))


def _last_column(source: Source, options: Options) -> int:
    """The label that nobody named, unless `label,px1,px2` shows that it is the first column."""
    aside = Features(source, replace(options, features=None, include=None), None)
    candidates = sorted(set(range(source.used_width)) - {*aside.reasons, *aside.ids, *aside.groups})
    names = [source.names[at] for at in candidates]
    first = next((name for name in names if not hint_of(name)), "")
    if letters(str(first)) in LABEL_NAMES and letters(str(names[-1])) not in LABEL_NAMES:
        fact = f"{source.name}: the label may be {quoted(first)} or {quoted(names[-1])}."
        raise refusal(fact, "Say which with {label}.")
    if not candidates:
        raise TableError(f"{source.name} has no columns.")
    return candidates[-1]


def _may_hold_classes(source: Source, label: int, options: Options) -> bool:
    """Classes must stay as written, but measurements are far quicker to read as numbers."""
    if options.task or source.kind != "sheet":
        return options.task != "regression"
    return len(set(source.head[label])) <= label_reader.FEW_CLASSES


def with_labels(
    chunk: Chunk, label: int | None, given: Any, inference: Inference
) -> tuple[Chunk, Cells]:
    """The rows that are data and have a label, and their labels."""
    if label is None:
        label = append_column(chunk, given, "labels")
        cells = chunk.columns[label]
        no_label = pd.isna(cells.array) if cells.stores_numbers else cells.rows_with({""})
    else:
        chunk = data_rows(chunk, inference.notes)
        no_label = label_reader.unlabelled(chunk.columns[label], inference)
    chunk = labelled_rows(chunk, no_label, inference.notes)
    return chunk, chunk.columns[label]


def append_column(chunk: Chunk, given: Any, what: str) -> int:
    """Add labels or groups that were given apart, so that they lose the same rows."""
    if isinstance(given, str):
        raise refusal("To take the labels from a column,", "say {label}.", label=given)
    if hasattr(given, "null_count") and hasattr(given, "to_pandas"):  # Polars or Arrow
        given = given.to_list() if hasattr(given, "to_list") else given.to_pylist()
    if len(shape := np.shape(given)) == 2 and shape[1] == 1:
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else np.asarray(given)[:, 0]
    elif shape != (len(chunk),):
        shape = ()
    if not shape or shape[0] != len(chunk):
        fact = f"The table has {len(chunk):,} rows, so it needs that many {what}, one for each"
        raise TableError(f"{fact}; these have shape {np.shape(given)}.")
    if not isinstance(given, pd.Series):  # As floats beside a null, large integers would merge.
        given = pd.Series(
            given, dtype=object if isinstance(given, list) and None in given else None
        )
    chunk.columns.append(
        Cells(what if given.name is None else str(given.name), array_of(given), chunk.places)
    )
    return len(chunk.columns) - 1


def label_series(labels: Any, name: Any, source: Source, chunk: Chunk) -> pd.Series:
    index = source.index
    if index is not None and len(index) != len(chunk):
        index = index[chunk.places.numbers]
    return pd.Series(labels, index, labels.dtype, name, copy=False)
