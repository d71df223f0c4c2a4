"""Read a table to learn from: open it, set aside what is not data, read labels, then features."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_list_like

from knnx.tables.choices import choices_of
from knnx.tables.infer.labels import read_labels
from knnx.tables.infer.measurements import find_wild, require_no_marks
from knnx.tables.notes import Name, Note, TableError, refusal
from knnx.tables.options import EVERY_COLUMN, Options
from knnx.tables.read.files import open_source
from knnx.tables.read.frames import given_column
from knnx.tables.read.source import Cells, Source
from knnx.tables.related.subjects import find_subjects, group_codes
from knnx.tables.related.time import find_time
from knnx.tables.screen.roles import NO_LABELS, Roles
from knnx.tables.screen.rows import data_rows, labelled_rows
from knnx.tables.table import Rows, Schema, Table
from knnx.tables.weights import read_weights, weight_cells

WEIGHTS = "sample_weight"  # their level in the index of what `load_table` returns


def load_table(source: Any, **options: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Read a path, `"-"`, an open file or a DataFrame as features `X` and labels `y`.

    `X` holds float64 numbers, dates and categories, with nulls for gaps. `X.attrs["notes"]` says
    what was read and what was left out. A table that can be read in two ways raises a
    `ValueError` that names the option that settles it. docs/tables.md describes the options:

    Roles of columns : label, task, features, include, drop, groups, time, id, sample_weight
    Cells : categorical, text, missing, spellings, decimal, dayfirst
    Files : sep, quote, header, skip, encoding, sheet
    """
    settings = Options.of(options)
    table = _read(source, None, settings)
    y, groups = table.labels.copy(), table.group_cells
    if table.task == "regression" and ((y % 1 == 0) & (y.abs() < 2**53)).all():
        y = y.astype(np.int64)
    # IDs, groups, times and weights join the index, where `evaluate` and `tune` find them again.
    named = {table.schema.id: table.ids} | ({groups.name: groups.array} if groups else {})
    if settings.time is not None and table.time_column is None:
        named[table.time_name] = table.times
    if table.weights is not None:
        named[WEIGHTS] = table.weights
    if levels := {name: it for name, it in named.items() if name not in (None, *y.index.names)}:
        y.index = pd.DataFrame(levels, y.index).set_index(list(levels), append=True).index
    X = table.schema.frame(table.values, y.index, table.contents)
    X.attrs["notes"] = "\n".join(note.message for note in table.notes + table.gap_notes())
    # What the user chose must not be judged afresh when `X` is read for a model.
    texts = tuple(table.schema.names[at] for at in table.contents)
    others = tuple(name for name in X if name not in texts)
    chosen = {
        "task": settings.task,
        "label": y.name if settings.task else None,
        "missing": _marks_by_column(table, settings),
        "id": table.schema.id,
        "groups": groups.name if groups and settings.groups is not None else settings.groups,
        "time": settings.time if settings.time is None or table.times is None else table.time_name,
        "include": others if settings.features or settings.include else None,
        "text": texts or None,
        "sample_weight": None if table.weights is None else WEIGHTS,
    }
    X.attrs["knnx_options"] = {name: it for name, it in chosen.items() if it is not None}
    return X, y


def _marks_by_column(table: Table, options: Options) -> dict[Name, tuple[str, ...]] | None:
    """The marks that were given or found, so that a model of `X` knows them in later rows."""
    given = options.missing or {}
    general = given.get(EVERY_COLUMN)
    marks = {it.name: it.missing for it in table.schema.columns if it.missing != general}
    marks[EVERY_COLUMN] = general
    marks |= {name: () for name, each in given.items() if not each}  # The label may keep -999.
    return {name: each for name, each in marks.items() if each is not None} or None


def read_table(source: Any, labels: Any = None, **options: Any) -> Table:
    """As `load_table`, without the rows that have no feature or a weight of 0.

    With `labels`, every column of `source` may be a feature, and classes stay as given.
    `with_text` keeps the columns of texts and embeddings, for a caller that can use them.
    """
    with_text = options.get("with_text")
    if not with_text and Options.of({"text": options.get("text")}).text:
        advice = 'Use tune or {metric:"learned"}, or leave out {text}.'
        raise refusal("A plain distance cannot compare texts.", advice)
    if isinstance(source, pd.DataFrame) and (chosen := source.attrs.get("knnx_options")):
        remaining = [name for name in chosen.get("include", ()) if name in source]
        texts = [name for name in chosen.get("text", ()) if with_text and name in source]
        marks = chosen.get("missing", {})
        names = {EVERY_COLUMN, *source, getattr(labels, "name", None)}
        chosen = chosen | {"text": texts, "missing": {it: marks[it] for it in marks if it in names}}
        # The task was that of one label, and a flag made from it is another.
        is_same_label = getattr(labels, "name", None) in (None, chosen.pop("label", None))
        if labels is None or not is_same_label or is_bool_dtype(labels):
            chosen.pop("task", None)
        given = {option: value for option, value in options.items() if value is not None}
        options = chosen | {"include": None if "features" in given else remaining} | given
    return _read(source, labels, Options.of(options)).usable()


def read_features(source: Any, **options: Any) -> tuple[Rows, list[Note]]:
    """As `read_table`, for a table that needs no label. One that `label` names is left out."""
    table = read_table(source, NO_LABELS, **options | {"task": None})
    return table, table.notes


def _read(data: Any, given: Any, options: Options) -> Table:
    """`given` is the labels if they were passed separately, or None, or NO_LABELS."""
    with open_source(data, Source(options)) as source:
        roles = Roles(source, given)
        table = source.cells_of(*source.pieces(roles.as_written))
    if not table or not len(table[0]):
        raise TableError(f"{source.name} has no rows of data.")
    weights = weight_cells(source, table)
    if is_list_like(options.groups):
        roles.groups = [len(table)]
        table.append(given_column(options.groups, "groups", table[0].places))
    if given is NO_LABELS:  # One class for all rows makes no column a group or a leak.
        table = data_rows(source, table)
        given = np.zeros(len(table[0]), int)
    table, label = labelled_rows(source, table, roles.label, given)
    source.require_marked_columns([label.name])
    labels = read_labels(label, given is not None, source, partial(roles.witnesses, table))
    targets = labels.targets
    if (
        labels.task == "regression"
        and (wild := find_wild(label, targets, source, "Left out")).any()
    ):
        table, label, targets = [cells[~wild] for cells in table], label[~wild], targets[~wild]
        labels = labels._replace(values=targets, targets=targets)
    groups = find_subjects(roles, table, targets)
    columns, features = roles.read_features(table, targets)
    if labels.task == "regression":
        require_no_marks(label, targets, set(chain(*roles.marks.values())), source)
    time = find_time(roles, table, zip(columns.values(), features.values.T, strict=True))

    names = tuple(it.name for it in table[: max(source.used_width, max(columns) + 1)])
    label_name: Any = label.name if given is None else getattr(given, "name", None)
    # The name of a separate `y` finds the label in a test file, with or without a header.
    is_findable = given is None or (isinstance(label_name, Name) and label_name not in names)
    if is_findable and {*names, label_name} == set(range(len(names) + 1)):
        names = tuple(range(len(names) + 1))
    id_name, ids = (table[roles.id[0]].name, table[roles.id[0]].array) if roles.id else (None, None)
    schema = Schema(
        tuple(columns.values()),
        names,
        label_name if is_findable else None,
        id_name,
        labels.unit,
        is_reordered=list(columns) != sorted(columns),
    )
    return Table(
        schema,
        features.values,
        label.places,
        {it.name: table[at] for at, it in columns.items() if it.kind == "category"},
        Cells(label_name, labels.values, label.places),
        source.notes,
        task=labels.task,
        groups=group_codes(groups) if groups else None,
        group_cells=groups,
        seeks_copies=options.groups is not False,
        choices=choices_of(roles, table, list(columns)),
        times=time.values if time else None,
        time_name=time.name if time else None,
        weights=read_weights(weights, label.places, source),
        ids=ids,
        contents=features.contents,
    )
