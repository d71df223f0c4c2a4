"""Read a table to learn from: open it, set aside what is not data, read labels, then features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from knnx.tables.infer.kinds import Inference
from knnx.tables.infer.labels import read_labels
from knnx.tables.notes import Name, Note, TableError
from knnx.tables.options import Options
from knnx.tables.read.cells import Cells
from knnx.tables.read.files import open_source
from knnx.tables.read.frames import append_column
from knnx.tables.roles import NO_LABELS, Roles
from knnx.tables.schema import Schema
from knnx.tables.screen.features import FeatureScreen
from knnx.tables.screen.leaks import group_codes
from knnx.tables.screen.rows import data_rows, labelled_rows
from knnx.tables.table import Rows, Table


def load_table(source: Any, **options: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Read a path, `"-"`, an open file or a DataFrame as features `X` and labels `y`.

    `X` holds float64 numbers, dates and categories, with nulls for gaps. `X.attrs["notes"]` says
    what was read and what was left out. A table that can be read in two ways raises a
    `ValueError` that names the option that settles it. docs/tables.md describes the options:

    Roles of columns : label, task, features, include, drop, groups, id
    Cells : categorical, missing, spellings, decimal, dayfirst
    Files : sep, quote, header, skip, encoding, sheet
    """
    table, aside = _read(source, None, settings := Options.of(options))
    y = table.labels.copy()
    if table.task == "regression" and ((y % 1 == 0) & (y.abs() < 2**53)).all():
        y = y.astype(np.int64)
    # IDs and groups join the index, where `evaluate` and `tune` find them again.
    if levels := {it.name: it.array for it in aside if it.name not in y.index.names}:
        y.index = pd.DataFrame(levels, y.index).set_index(list(levels), append=True).index
    X = table.schema.frame(table.values, y.index)
    X.attrs["notes"] = "\n".join(note.message for note in table.notes + table.gap_notes())
    # What the user settled must not be judged afresh when `X` is read for a model.
    settled: dict = {"missing": settings.missing, "groups": settings.groups, "id": table.schema.id}
    if settings.groups is not None and table.groups is not None:
        settled["groups"] = aside[-1].name
    if settings.features or settings.include:
        settled["include"] = tuple(X)
    if any(value is not None for value in settled.values()):
        X.attrs["knnx_options"] = settled
    return X, y


def read_table(source: Any, labels: Any = None, **options: Any) -> Table:
    """As `load_table`, without the rows that have nothing to go on.

    With `labels`, every column of `source` may be a feature, and classes stay as given.
    """
    if isinstance(source, pd.DataFrame) and "knnx_options" in source.attrs:
        settled = source.attrs["knnx_options"]
        remaining = [name for name in settled.get("include", ()) if name in source]
        given = {option: value for option, value in options.items() if value is not None}
        options = settled | {"include": None if "features" in given else remaining} | given
    table, _ = _read(source, labels, Options.of(options))
    return table.usable(table.notes)


def read_features(source: Any, **options: Any) -> tuple[Rows, list[Note]]:
    """As `read_table`, for a table that needs no label. One that `label` names is left out."""
    table = read_table(source, NO_LABELS, **options | {"task": None})
    return table, table.notes


def _read(data: Any, given: Any, options: Options) -> tuple[Table, list[Cells]]:
    """The table, and its columns of IDs and groups."""
    with open_source(data, options) as source:
        roles = Roles(source, options, given)
        chunk = source.whole(roles.as_written)
    if not len(chunk):
        raise TableError(f"{source.name} has no rows of data.")
    notes = (inference := Inference(source, options)).notes
    if is_list_like(options.groups):
        roles.groups = [append_column(chunk, options.groups, "groups")]
    if given is NO_LABELS:  # One class for all rows makes no column a group or a leak.
        chunk = data_rows(chunk, notes)
        given = np.zeros(len(chunk), int)
    chunk, label = labelled_rows(chunk, roles.label, given, inference)
    labels, targets = read_labels(label, given is not None, inference)

    screen = FeatureScreen(source, chunk, roles, inference)
    groups = screen.find_groups(targets)
    columns, values = screen.read(targets)
    cells, ids = chunk.columns, [chunk.columns[at] for at in roles.id]
    names = [it.name for it in cells[: max(source.used_width, max(columns) + 1)]]
    label_name = label.name if given is None else getattr(given, "name", None)
    schema = Schema(tuple(columns.values()), tuple(names), label.name, *(it.name for it in ids))
    dtype = object if labels.dtype == object else None  # which pandas would make its own
    table = Table(
        schema if given is None else _with_label_apart(schema, label_name),
        values,
        chunk.places,
        {it.name: cells[at] for at, it in columns.items() if it.kind == "category"},
        pd.Series(labels, source.index_of(chunk), dtype, label_name, copy=False),
        notes,
        task="regression" if labels is targets else "classification",
        groups=group_codes(groups[0]) if groups else None,
        ids=ids[0].array if ids else None,
    )
    return table, ids + groups


def _with_label_apart(schema: Schema, name: Any) -> Schema:
    """The name of `y` finds the label in a test file, even one without a header."""
    names = schema.source_names
    if not isinstance(name, Name) or name in names:
        name = None
    elif {*names, name} == set(range(len(names) + 1)):
        names = tuple(range(len(names) + 1))
    return replace(schema, source_names=names, label=name)
