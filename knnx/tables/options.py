"""The reader's options, checked once. docs/tables.md describes them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, cast, get_args

from pandas.api.types import is_list_like

from knnx.errors import Option
from knnx.tables.notes import ONE_LABEL, Name, TableError, listed
from knnx.tables.read.text import text_of

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}
NO_SEPARATORS = '"\r\n\0'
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
    groups: object = None  # a column, a value for each row, or False
    time: Name | None = None  # or False
    id: Name | None = None
    sample_weight: object = None  # a column, or a value for each row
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
    def of(cls, given: Mapping[str, object]) -> "Options":
        """From a public function's extra keywords. An unknown one is refused, with a hint."""
        known = cls.__annotations__.keys()
        for name in given.keys() - known:
            meant = [ALIASES[name]] if name in ALIASES else get_close_matches(name, known, 1)
            hint = f" Did you mean {meant[0]}=?" if meant else ""
            raise TypeError(f"There is no option {name}=.{hint}")
        options = cls()
        for name, value in given.items():
            if value is not None:
                setattr(options, name, _checked(name, _in_one_form(name, value)))
        return options

    def says_european(self, kind: str) -> bool | None:
        """What `decimal` says of a "number", or `dayfirst` of a "date"."""
        if kind == "date":
            return self.dayfirst
        return None if self.decimal is None else self.decimal == ","


def _in_one_form(option: str, value: object) -> object:
    """For the options that may be given in several."""
    if Options.__annotations__[option] == Names:
        return _as_tuple(value)
    if option == "missing":
        by_column = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
        return {name: tuple(map(text_of, _as_tuple(marks))) for name, marks in by_column.items()}
    if option == "label":
        names = _as_tuple(value)
        if len(names) != 1:
            raise TableError(Option("label"), f" has {len(names):,} items. {ONE_LABEL}")
        return names[0]
    if option == "sep" and isinstance(value, str):
        return SEPARATOR_NAMES.get(value, value)
    return value


def _as_tuple(value: object) -> tuple[object, ...]:
    return tuple(cast(Iterable[object], value)) if is_list_like(value) else (value,)


def _checked(option: str, value: object) -> object:
    if expected := _unmet_expectation(option, value):
        raise TableError(Option(option), f" must be {expected}, not {value!r}.")
    return value


def _unmet_expectation(option: str, value: object) -> str | None:
    choices = get_args(Options.__annotations__[option])
    if None in choices and value not in choices:  # Only a Literal lists None itself.
        return f"one of {listed([choice for choice in choices if choice is not None])}"
    is_count = isinstance(value, int) and value >= 0
    if option == "header" and not is_count:
        return "True, False or a number of lines"
    if option == "skip" and not is_count:
        return "a number of rows"
    if option == "groups" and value is True:
        return "a column, a value for each row, or False"
    if option == "time" and (value is True or not isinstance(value, Name)):
        return "a column, or False"
    is_separator = isinstance(value, str) and len(value) == 1 and value not in NO_SEPARATORS
    if option == "sep" and not is_separator:
        return 'one character, "tab" or "space"'
    return None
