"""The names of columns: making them distinct, and finding them however they are spelled."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from knnx.tables.notes import Name, TableError, counted, listed
from knnx.tables.read.text import letters, text_of

NAMES_SHOWN = 30  # where an error lists a table's columns


def unique_names(header: Iterable[object]) -> list[Name]:
    """Name blank and repeated columns as pandas does, so that the two agree."""
    names: dict[Name, None] = {}  # an ordered set
    repeats: dict[Name, int] = {}
    for position, cell in enumerate(header):
        written: Name
        if isinstance(cell, (int, np.integer)):
            written = int(cell)
        else:
            written = text_of(cell) or f"Unnamed: {position}"
        name = written
        while name in names:
            repeats[written] = repeats.get(written, 0) + 1
            name = f"{written}.{repeats[written]}"
        names[name] = None
    return list(names)


def _name_key(name: str) -> str:
    key = letters(name)
    return name if not key or key.isdigit() else key  # -1 and 1, or 1.5 and 15, differ


class NameFinder:
    """Finds a name's position by its spelling or, where that is unambiguous, by its `key` alone."""

    def __init__(self, names: Sequence[Name], key: Callable[[str], str] = _name_key) -> None:
        self.names, self.key = names, key
        self.exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def loose(self) -> dict[str, int]:
        keys = {position: self.key(str(name)) for name, position in self.exact.items()}
        uses = Counter(keys.values())
        return {key: position for position, key in keys.items() if uses[key] == 1}

    def find(self, name: Name | None) -> int | None:
        if name is None:
            return None
        if name in self.exact or not isinstance(name, str):
            return self.exact.get(name)
        return self.loose.get(self.key(name))

    def find_all(self, names: list[Name], source: str) -> list[int]:
        """A column of its own for each of the training table's names."""
        found = {name: self.find(name) for name in names}
        uses = Counter(found.values())
        inexact = (name for name in names if name not in self.exact)
        absent = [name for name in inexact if found[name] is None or uses[found[name]] > 1]
        if absent:
            raise TableError(
                f"{source} lacks {counted(len(absent), 'column')} of the training table: "
                f"{listed(absent)}. It has {listed(list(self.exact), NAMES_SHOWN)}."
            )
        return [position for position in found.values() if position is not None]
