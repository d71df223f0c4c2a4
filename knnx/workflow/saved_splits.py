"""What a saved model holds of its groups, times and columns, for later splits and refits."""

from dataclasses import replace
from typing import Any

import numpy as np

from knnx.tables import Cells, Name, Places, Table, group_codes, has_fields, require
from knnx.workflow.column_roles import ROLES

CHOICES = {*ROLES, "task"}


def splits_to_state(table: Table) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Entries for the description, and arrays."""
    state = {
        "groups": _subjects(table),
        "seeks_copies": table.seeks_copies,
        "time": table.time_name,
        "choices": table.choices,
    }
    arrays = {} if table.times is None else {"times": table.times}
    if table.groups is not None:
        arrays["groups"] = table.groups.astype(np.int64)
    return state, arrays


def with_saved_splits(table: Table, state: dict[str, Any], arrays: dict[str, np.ndarray]) -> Table:
    subjects = _subject_cells(state.get("groups"), table.places)
    if "in_order" in state:
        return _from_format_2(replace(table, group_cells=subjects), state["in_order"])
    choices = state["choices"]
    require(isinstance(choices, dict) and choices.keys() <= CHOICES, "options")
    groups, times = arrays.get("groups"), arrays.get("times")
    require(isinstance(state["seeks_copies"], bool), "groups")
    require(
        state["time"] is None or (isinstance(state["time"], Name) and times is not None), "time"
    )
    if groups is not None:
        require(groups.dtype == np.int64 and groups.shape == (len(table),), "groups")
    if times is not None:
        require(times.dtype == np.float64 and times.shape == (len(table),), "time")
        require(bool(np.isfinite(times).all()), "time")
    return replace(
        table,
        groups=groups,
        group_cells=subjects,
        seeks_copies=state["seeks_copies"],
        times=times,
        time_name=state["time"],
        choices=choices,
    )


def _from_format_2(table: Table, in_order: bool) -> Table:
    require(isinstance(in_order, bool), "model")
    schema, choices = table.schema, dict[str, Any]()
    if {*schema.source_names} - {*schema.names, schema.label}:
        choices["features"] = schema.names
    if in_order:
        choices["shuffle"] = False
    return replace(
        table,
        groups=None if table.group_cells is None else group_codes(table.group_cells),
        seeks_copies=True,
        times=np.arange(len(table), dtype=float) if in_order else None,
        choices=choices,
    )


def _subjects(table: Table) -> dict[str, Any] | None:
    """They go by name, so that they are known again in a table to score."""
    if (cells := table.group_cells) is None:
        return None
    # The cells still have the rows that the table has since left out.
    rows = cells.places.numbers.searchsorted(table.places.numbers)
    return {"column": cells.name, "names": [cells.texts[code] for code in cells.codes[rows]]}


def _subject_cells(state: Any, places: Places) -> Cells | None:
    if state is None:
        return None
    require(has_fields(state, column=Name, names=list), "groups")
    names = state["names"]
    require(len(names) == len(places.numbers) and set(map(type, names)) == {str}, "groups")
    return Cells(state["column"], np.array(names, object), places)
