"""What the DataFrame from `load_table` remembers of the user's choices.

A model reads `X` afresh, and must not judge those choices again. So IDs, groups, times and weights
join the index, and `X.attrs` holds the options that find them there.
"""

from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype

from knnx.errors import warn
from knnx.tables.notes import Name, quoted
from knnx.tables.options import EVERY_COLUMN, Options
from knnx.tables.read.arrays import Array
from knnx.tables.table import Table

REMEMBERED = "knnx_options"  # the key in `X.attrs`
WEIGHTS = "sample_weight"  # their level in the index


def new_levels(table: Table, options: Options, index: pd.Index) -> dict[Name, Array | None]:
    levels: dict[Name | None, Array | None] = {table.schema.id: table.ids}
    if table.group_cells:
        levels[table.group_cells.name] = table.group_cells.array
    if options.time is not None and table.time_column is None:
        levels[table.time_name] = table.times
    if table.weights is not None:
        levels[WEIGHTS] = table.weights
    return {
        name: level
        for name, level in levels.items()
        if name is not None and name not in index.names
    }


def to_remember(table: Table, options: Options) -> dict[str, object]:
    names = table.schema.names
    texts = tuple(names[at] for at in table.contents)
    chosen: dict[str, object] = {
        "task": options.task,
        "label": table.labels.name if options.task else None,
        "missing": _marks_by_column(table, options) or None,
        "id": table.schema.id,
        "groups": options.groups,
        "time": options.time,
        "text": texts or None,
    }
    if options.groups is not None and table.group_cells:
        chosen["groups"] = table.group_cells.name
    if options.time is not None and table.times is not None:
        chosen["time"] = table.time_name
    if options.features or options.include:
        chosen["include"] = tuple(name for name in names if name not in texts)
    if table.weights is not None:
        chosen["sample_weight"] = WEIGHTS
    return {option: value for option, value in chosen.items() if value is not None}


def _marks_by_column(table: Table, options: Options) -> dict[Name, tuple[str, ...]]:
    """The marks that were given or found, so that a model of `X` knows them in later rows."""
    given = options.missing or {}
    general = given.get(EVERY_COLUMN)
    columns = table.schema.columns
    marks = {column.name: column.missing for column in columns if column.missing != general}
    marks[EVERY_COLUMN] = general
    marks |= {name: () for name, own in given.items() if not own}  # The label may keep -999.
    return {name: own for name, own in marks.items() if own is not None}


def with_remembered(X: object, y: object, options: dict[str, object]) -> dict[str, object]:
    """`options`, over those that `X` remembers and that still apply to it."""
    if not isinstance(X, pd.DataFrame) or not X.attrs.get(REMEMBERED):
        return options
    given = {option: value for option, value in options.items() if value is not None}
    chosen: dict[str, Any] = dict(X.attrs[REMEMBERED])
    label_name = getattr(y, "name", None)

    # Columns may have been removed since.
    included, texts = chosen.pop("include", ()), chosen.pop("text", ())
    if "features" not in given:
        chosen["include"] = [name for name in included if name in X]
    if given.get("with_text"):
        chosen["text"] = [name for name in texts if name in X]
    present = {EVERY_COLUMN, *X, label_name}
    marks = chosen.get("missing", {})
    chosen["missing"] = {name: own for name, own in marks.items() if name in present}

    for option in ("id", "groups", "time", "sample_weight"):
        name = chosen.get(option, False)
        if name is not False and name not in X and name not in X.index.names:
            del chosen[option]
            if option != "id" and option not in given:
                warn(f"X has lost {quoted(name)}, which {option}= named, so it is not used.")

    # The task was that of one label, and a flag made from it is another.
    is_same_label = label_name in (None, chosen.pop("label", None))
    if y is None or not is_same_label or is_bool_dtype(getattr(y, "dtype", object)):
        chosen.pop("task", None)
    return chosen | given
