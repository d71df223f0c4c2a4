"""The reader's options, checked once. docs/tables.md describes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, get_args

from pandas.api.types import is_list_like

from knnx.errors import Option
from knnx.tables.notes import ONE_LABEL, Name, TableError, listed
from knnx.tables.read.text import text_of

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}
ALIASES = {"k": "n_neighbors", "seed": "random_state", "target": "label", "na_values": "missing"}
EVERY_COLUMN = "*"  # as a key of `missing`
Names = tuple[Name, ...] | None


@dataclass
class Options:
    label: Name | None = None
    task: Literal["classification", "regression", None] = None
    features: Names = None
    include: Names = None
    drop: Names = None
    categorical: Names = None
    text: Names = None
    groups: Any = None
    time: Name | None = None  # or False
    id: Name | None = None
    sample_weight: Any = None  # a column, or a value for each row
    missing: dict[Name, tuple[str, ...]] | None = None  # by column
    spellings: Literal["merge", "keep", None] = None
    sep: str | None = None
    quote: Literal['"', "'", "none", None] = None
    decimal: Literal[".", ",", None] = None
    header: bool | int | None = None
    skip: int | None = None
    dayfirst: Literal[True, False, None] = None
    encoding: str | None = None
    sheet: Name | None = None
    with_text: bool = False  # not for users: whether the caller can use texts and embeddings

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """From a public function's extra keywords. An unknown one is refused, with a hint."""
        for name in given.keys() - (names := cls.__annotations__.keys()):
            meant = [ALIASES[name]] if name in ALIASES else get_close_matches(name, names, 1)
            hint = f" Did you mean {meant[0]}=?" if meant else ""
            raise TypeError(f"There is no option {name}=.{hint}")
        return cls(**{name: _checked(name, it) for name, it in given.items() if it is not None})


def _as_tuple(value: Any) -> tuple:
    return tuple(value) if is_list_like(value) else (value,)


def _checked(option: str, value: Any) -> Any:
    annotation, expected = Options.__annotations__[option], None
    if annotation == Names:
        return _as_tuple(value)
    if option == "missing":
        by_column = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
        return {name: tuple(map(text_of, _as_tuple(marks))) for name, marks in by_column.items()}
    if option == "label" and is_list_like(value):
        if len(names := tuple(value)) != 1:
            raise TableError(Option("label"), f" has {len(names):,} items. {ONE_LABEL}")
        return names[0]
    if None in (choices := get_args(annotation)) and value not in choices:  # in a Literal
        expected = f"one of {listed(choices[:-1])}"
    elif option in ("header", "skip") and not (isinstance(value, int) and value >= 0):
        expected = "a number of rows" if option == "skip" else "True, False or a number of lines"
    elif option == "groups" and value is True:
        expected = "a column, a value for each row, or False"
    elif option == "time" and (value is True or not isinstance(value, Name)):
        expected = "a column, or False"
    elif option == "sep":
        value = SEPARATOR_NAMES.get(value, value)
        if not isinstance(value, str) or len(value) != 1 or value in '"\r\n\0':
            expected = 'one character, "tab" or "space"'
    if expected:
        raise TableError(Option(option), f" must be {expected}, not {value!r}.")
    return value
