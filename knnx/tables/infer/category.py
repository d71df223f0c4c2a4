"""A column of categories. It reads each cell as its place among the levels."""

from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import ClassVar

import numpy as np
import pandas as pd

from knnx.tables.infer.spellings import levels_of
from knnx.tables.notes import Name
from knnx.tables.read.cells import Cells
from knnx.tables.read.names import NameFinder
from knnx.tables.read.source import Source
from knnx.tables.read.text import fold, marks_among_text, text_of

UNKNOWN = -1.0  # the value of a category that the table did not have
TRUTH_VALUES = {"0": "false", "1": "true"}
TWO_LETTER_CODES = {"NA", "Na"}  # beside EU and AS, or K and Ca


@dataclass(frozen=True)
class Category:
    name: Name
    levels: tuple[str, ...]
    missing: tuple[str, ...] | None = None
    kind: ClassVar[str] = "category"
    is_plain: ClassVar[bool] = False

    @cached_property
    def _finder(self) -> NameFinder:
        return NameFinder(self.levels, fold)  # so that RED finds red, unless both are levels

    def read(self, cells: Cells, source: Source) -> np.ndarray:
        return cells.per_row([self.read_one(cell) for cell in cells.distinct])

    def read_one(self, cell: object) -> float:
        text = text_of(cell)
        if (code := self._finder.exact.get(text)) is not None:
            return float(code)
        marks = marks_among_text([text]) if self.missing is None else self.missing
        if not text or text in marks:
            return nan
        key = fold(text)
        if self._finder.loose.keys() == {"false", "true"}:
            key = TRUTH_VALUES.get(key, key)
        return float(self._finder.loose.get(key, UNKNOWN))

    def decoded(self, values: np.ndarray) -> "pd.Categorical[str]":
        codes = np.fmax(values, UNKNOWN).astype(np.int32)  # which pandas takes for a null
        return pd.Categorical.from_codes(codes, pd.Index(self.levels), validate=False)


def as_category(cells: Cells, source: Source) -> Category:
    missing = source.marks_for(cells.name)
    marks = _usual_marks(cells) if missing is None else set(missing)
    levels = set(levels_of(cells, source, marks).values())
    return Category(cells.name, tuple(sorted(levels)), missing)


def _usual_marks(cells: Cells) -> set[str]:
    texts = cells.text_counts.keys()
    marks = marks_among_text(texts)
    longest = max(map(len, texts - marks), default=0)
    return marks - TWO_LETTER_CODES if longest == 2 else marks
