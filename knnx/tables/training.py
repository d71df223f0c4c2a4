"""Read a table to learn from: open it, set aside what is not data, read labels, then features."""

from functools import partial
from typing import cast

import numpy as np
from pandas.api.types import is_list_like

from knnx.tables.choices import choices_of
from knnx.tables.infer.labels import Labels, read_labels
from knnx.tables.infer.measurements import find_wild, require_no_marks
from knnx.tables.notes import Name, TableError
from knnx.tables.options import Options
from knnx.tables.read.cells import Cells
from knnx.tables.read.files import open_source
from knnx.tables.read.given import given_column
from knnx.tables.read.source import Source
from knnx.tables.related.subjects import find_subjects, group_codes
from knnx.tables.related.time import find_time
from knnx.tables.schema import Schema
from knnx.tables.screen.roles import NO_LABELS, Roles
from knnx.tables.screen.rows import data_rows, labelled_rows
from knnx.tables.screen.selection import Chosen, choose_features
from knnx.tables.table import Table
from knnx.tables.weights import read_weights, weight_cells


def read_training_table(data: object, given: object, options: Options) -> Table:
    """`given` is the labels if they were passed separately, or None, or NO_LABELS."""
    with open_source(data, Source(options)) as source:
        roles = Roles(source, given)
        table = source.read_all(roles.as_written)
    if not table or not len(table[0]):
        raise TableError(f"{source.name} has no rows of data.")
    weights = weight_cells(source, table)
    if is_list_like(options.groups):
        roles.groups = [len(table)]
        table.append(given_column(options.groups, "groups", table[0].places))

    table, label, labels = _with_labels(roles, table, given)
    groups = find_subjects(roles, table, labels.targets)
    chosen = choose_features(roles, table, labels.targets)
    if labels.task == "regression":
        require_no_marks(label, labels.targets, chosen.marks, source)
    columns, features = chosen.columns, chosen.features
    time = find_time(roles, table, zip(columns.values(), features.values.T, strict=True))

    label_name = label.name if given is None else cast(Name, getattr(given, "name", None))
    return Table(
        _schema(roles, table, chosen, label_name, labels.unit),
        features.values,
        label.places,
        {column.name: table[at] for at, column in columns.items() if column.kind == "category"},
        Cells(label_name, labels.values, label.places),
        source.notes,
        task=labels.task,
        groups=group_codes(groups) if groups else None,
        group_cells=groups,
        seeks_copies=options.groups is not False,
        times=time.values if time else None,
        time_name=time.name if time else None,
        choices=choices_of(roles, table, list(columns)),
        weights=read_weights(weights, label.places, source),
        ids=table[roles.id[0]].array if roles.id else None,
        contents=features.contents,
    )


def _with_labels(
    roles: Roles, table: list[Cells], given: object
) -> tuple[list[Cells], Cells, Labels]:
    """The rows to learn from, and their labels as cells and as read."""
    source = roles.source
    if given is NO_LABELS:  # One class for all rows makes no column a group or a leak.
        table = data_rows(source, table)
        given = np.zeros(len(table[0]), int)
    table, label = labelled_rows(source, table, roles.label, given)
    source.require_marked_columns([label.name])
    labels = read_labels(label, given is not None, source, partial(roles.witnesses, table))
    if labels.task == "classification":
        return table, label, labels
    kept = ~find_wild(label, labels.targets, source, "Left out")
    if kept.all():
        return table, label, labels
    measurements = labels.targets[kept]
    labels = Labels(measurements, measurements, labels.unit)
    return [cells[kept] for cells in table], label[kept], labels


def _schema(
    roles: Roles, table: list[Cells], chosen: Chosen, label_name: Name | None, label_unit: str
) -> Schema:
    positions = list(chosen.columns)
    width = max(roles.source.used_width, max(positions) + 1)
    names = tuple(cells.name for cells in table[:width])
    if roles.label is None:
        # The name of a separate `y` finds the label in a test file, with or without a header.
        if not isinstance(label_name, Name) or label_name in names:
            label_name = None
        elif {*names, label_name} == set(range(len(names) + 1)):
            names = tuple(range(len(names) + 1))
    return Schema(
        tuple(chosen.columns.values()),
        names,
        label_name,
        id=table[roles.id[0]].name if roles.id else None,
        label_unit=label_unit,
        is_reordered=positions != sorted(positions),
    )
