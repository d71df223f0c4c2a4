"""Text in cells and in headers: which spellings mean the same, and which mean a missing value."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from knnx.tables.notes import Name, TableError, counted, listed

MARK_WORDS = {"na", "nan", "nat", "null", "none", "missing", "nodata", "notavailable"}
MARK_SIGNS = re.compile(r"[-?.\u2013\u2014\u2212]*|\\N|#[A-Z/0]+[!?]|#N/A N/A|#NV")
INVISIBLE = re.compile(r"[\u200b\ufeff]|\x1b\[[0-9;]*m")  # zero-width spaces, terminal colours


def text_of(cell: Any) -> str:
    """A cell as text, without the differences that nobody can see. A null is empty."""
    if isinstance(cell, str):
        is_plain = cell.isascii() and "\x1b" not in cell
        return (cell if is_plain else normalize("NFC", INVISIBLE.sub("", cell))).strip()
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def letters(text: str) -> str:
    """Only the letters and digits, in lower case: `Body mass (g)` and `body_mass_g` agree."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def fold(text: str) -> str:
    """What the spellings of a value share: no case, width, double spaces, last `.` or `.0`."""
    words = " ".join(normalize("NFKC", text).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", words)


def is_missing_mark(text: str) -> bool:
    """Whether this text, among numbers, says that there is no value."""
    return bool(MARK_SIGNS.fullmatch(text)) or letters(text) in MARK_WORDS


def marks_among_text(texts: Collection[str]) -> set[str]:
    """The marks that are no value of a category: `?`, but not `None`, nor `-` beside `+`."""
    marks = {text for text in texts if is_missing_mark(text) and letters(text) != "none"}
    return marks - {"-"} if "+" in texts else marks


def unique_names(header: Sequence[Any]) -> list[Name]:
    """Name blank and repeated columns as pandas does, so that the two agree."""
    names, repeats = dict[Name, None](), dict[Name, int]()
    for position, cell in enumerate(header):
        is_position = isinstance(cell, (int, np.integer))
        name = base = int(cell) if is_position else text_of(cell) or f"Unnamed: {position}"
        while name in names:
            repeats[base] = repeats.get(base, 0) + 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)


def _name_key(name: str) -> str:
    key = letters(name)
    return name if not key or key.isdigit() else key  # -1 and 1, or 1.5 and 15, differ


class NameFinder:
    """Finds a name's position by its spelling or, where that is unambiguous, by its `key` alone."""

    def __init__(self, names: Sequence[Any], key: Callable[[str], str] = _name_key) -> None:
        self.exact, self.key = {name: position for position, name in enumerate(names)}, key

    @cached_property
    def loose(self) -> dict[str, int]:
        uses = Counter(keys := [self.key(str(name)) for name in self.exact])
        return {key: at for key, at in zip(keys, self.exact.values(), strict=True) if uses[key] < 2}

    def find(self, name: Name | None) -> int | None:
        if name in self.exact or not isinstance(name, str):
            return self.exact.get(name)
        return self.loose.get(self.key(name))

    def find_all(self, names: list[Name], source: str) -> list[int]:
        """A column of its own for each of the training table's names."""
        found = {name: self.find(name) for name in names}
        uses = Counter(found.values())
        inexact = (name for name in names if name not in self.exact)
        if absent := [name for name in inexact if found[name] is None or uses[found[name]] > 1]:
            fact = f"{source} lacks {counted(len(absent), 'column')} of the training table:"
            raise TableError(f"{fact} {listed(absent)}. It has {listed(list(self.exact), 30)}.")
        return [at for at in found.values() if at is not None]
