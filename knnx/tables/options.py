"""The reader's options, checked once. `load_table` describes them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from knnx.tables.notes import Name, TableError
from knnx.tables.spellings import text_of

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}
ALIASES = {"k": "n_neighbors", "seed": "random_state", "target": "label", "na_values": "missing"}
CHOICES = {"decimal": (".", ","), "dayfirst": (True, False), "spellings": ("merge", "keep")}


@dataclass
class Options:
    label: Name | None = None
    features: tuple[Name, ...] | None = None
    drop: tuple[Name, ...] | None = None
    categorical: tuple[Name, ...] | None = None
    missing: tuple[str, ...] | None = None
    spellings: str | None = None
    sep: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    sheet: Name | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        """From a public function's spare keywords, among which a misspelt one may be."""
        names = [field.name for field in fields(cls)]
        for name in given.keys() - names:
            meant = [ALIASES[name]] if name in ALIASES else get_close_matches(name, names, 1)
            hint = f" Did you mean {meant[0]}=?" if meant else ""
            raise TypeError(f"There is no option {name}=.{hint}")
        return cls(**given)

    def __post_init__(self) -> None:
        for option in ("features", "drop", "categorical", "missing"):
            setattr(self, option, _as_tuple(getattr(self, option)))
        if self.missing is not None:
            self.missing = tuple(map(text_of, self.missing))
        for option, (one, other) in CHOICES.items():
            if (value := getattr(self, option)) not in (None, one, other):
                raise TableError(f"{option}= must be {one!r} or {other!r}, not {value!r}.")
        if self.sep is not None:
            self.sep = SEPARATOR_NAMES.get(self.sep, self.sep)
            if not isinstance(self.sep, str) or len(self.sep) != 1 or self.sep in '"\r\n\0':
                raise TableError(f'sep= must be one character, "tab" or "space", not {self.sep!r}.')
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise TableError(
                "header= must be True, False or the number of lines above the header, "
                f"not {self.header!r}."
            )


def _as_tuple(value: Any) -> tuple | None:
    if value is None:
        return None
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
