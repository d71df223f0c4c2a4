"""Read a column's description from a saved model. Anyone can write one, so all is checked."""

from types import UnionType
from typing import Any

from knnx.tables.infer.category import Category
from knnx.tables.infer.columns import Column
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.infer.quantity import Quantity
from knnx.tables.notes import Name, TableError
from knnx.tables.read.dates import POSIX_FIRST_YEAR

State = dict[str, Any]  # as JSON gives it
Types = dict[str, type | UnionType]

EVERY_KIND: Types = {"name": Name, "missing": list | None}
QUANTITY: Types = {
    "kind": str,
    "unit": str,
    "european": bool | None,
    "first_year": int,
    "exceeds_shares": bool,
}


def require(condition: bool, part: str) -> None:
    if not condition:
        raise TableError(f"The saved description of the {part} is not valid.")


def has_fields(state: object, /, **types: type | UnionType) -> bool:
    """Whether `state` is a dict with just these keys, whose values have these types."""
    if not isinstance(state, dict) or state.keys() != types.keys():
        return False
    return all(isinstance(state[key], expected) for key, expected in types.items())


def column_from_state(state: State) -> Column:
    require(isinstance(state, dict), "columns")
    if has_fields(state, **EVERY_KIND, levels=list):
        category = Category(**_with_tuples(state))
        require(len(set(category.levels)) == len(category.levels), "categories")
        return category
    if state.get("kind") == "text":
        require(has_fields(state, **EVERY_KIND, kind=str), "columns")
        return Text(**_with_tuples(state))
    if state.get("kind") == "embedding":
        require(has_fields(state, **EVERY_KIND, kind=str, width=int), "columns")
        require(state["width"] > 1, "columns")
        return Embedding(**_with_tuples(state))
    state = _current_quantity(state)
    require(has_fields(state, **EVERY_KIND, **QUANTITY), "columns")
    require(state["kind"] in ("number", "date"), "columns")
    require(abs(state["first_year"]) <= POSIX_FIRST_YEAR, "columns")
    return Quantity(**_with_tuples(state))


def _current_quantity(state: State) -> State:
    current = {"exceeds_shares": False} | state  # which format 3 added
    if "other_convention" in current:  # format 1
        current["european"] = current.pop("other_convention")
        current["first_year"] = POSIX_FIRST_YEAR
    return current


def _with_tuples(state: State) -> State:
    """A column's lists all hold texts."""
    tuples = {key: tuple(item) for key, item in state.items() if isinstance(item, list)}
    require(all(isinstance(text, str) for texts in tuples.values() for text in texts), "columns")
    return state | tuples
