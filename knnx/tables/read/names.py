"""The names of columns: making them unique, and finding one that is spelled a little otherwise."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from knnx.tables.notes import Name, TableError, counted, listed
from knnx.tables.read.text import letters, text_of


class NameFinder:
    """Finds a column by its exact name or, where that is unambiguous, by its letters alone."""

    def __init__(self, names: Sequence[Any]) -> None:
        self.exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        keys = [_key(name) for name in self.exact]
        uses = Counter(keys)
        return {key: at for key, at in zip(keys, self.exact.values(), strict=True) if uses[key] < 2}

    def find(self, name: Name | None) -> int | None:
        if name in self.exact:
            return self.exact[name]
        return self._loose.get(_key(name)) if isinstance(name, str) else None

    def find_all(self, names: list[Name], source: str) -> list[int]:
        """A column of its own for each of the training table's names."""
        found = {name: self.find(name) for name in names}
        uses = Counter(found.values())
        inexact = (name for name in names if name not in self.exact)
        if absent := [name for name in inexact if found[name] is None or uses[found[name]] > 1]:
            raise TableError(
                f"{source} lacks {counted(len(absent), 'column')} of the training table: "
                f"{listed(absent)}. It has {listed(list(self.exact), 30)}."
            )
        return [at for at in found.values() if at is not None]


def _key(name: Any) -> str:
    key = letters(str(name))
    return str(name) if not key or key.isdigit() else key  # -1 and 1, or 1.5 and 15, differ


def unique_names(header: Sequence[Any]) -> list[Name]:
    """Name blank and repeated columns as pandas does, so that the two agree."""
    names: dict[Name, None] = {}
    repeats: dict[Name, int] = {}
    for position, cell in enumerate(header):
        is_position = isinstance(cell, (int, np.integer))
        name = base = int(cell) if is_position else text_of(cell) or f"Unnamed: {position}"
        while name in names:
            repeats[base] = repeats.get(base, 0) + 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)
