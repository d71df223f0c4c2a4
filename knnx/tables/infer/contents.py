"""The kinds of column whose cells do not fit in one number: texts and embeddings.

Such a cell's value is a hash of its content, so that gaps, equal cells and copies of rows are
found as in any other column. The contents themselves travel beside the values.
"""

import re
from dataclasses import dataclass
from hashlib import blake2b
from math import isnan, nan
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from knnx.tables.notes import Name, TableError, quoted
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.read.text import is_missing_mark, marks_among_text, text_of

HASH_BITS = 52  # Whole numbers of this size are exact in float64.
LONGEST_MARK = 20  # characters in a mark for a gap, such as "(not available)"
LIST_TYPES = (list, tuple, np.ndarray)
WRITTEN_LIST = re.compile(r"\[[^\[\]]*\]")
CELLS_JUDGED = 50  # to tell whether a column holds embeddings


@dataclass(frozen=True)
class Text:
    """Names, titles, prose, or a category of very many levels. A gap's content is ""."""

    name: Name
    missing: tuple[str, ...] | None = None
    kind: str = "text"
    is_plain = False

    def read_contents(self, cells: Cells) -> np.ndarray:
        return cells.per_row(np.array(list(map(self._unless_mark, cells.texts)), object))

    def contents_of_one(self, cell: Any) -> np.ndarray:
        return np.array([self._unless_mark(text_of(cell))], object)

    def read_one(self, cell: Any) -> float:
        return _hash_of_text(self._unless_mark(text_of(cell)))

    def values_of(self, contents: np.ndarray) -> np.ndarray:
        texts = contents.tolist()
        hashes = {text: _hash_of_text(text) for text in set(texts)}
        return np.array([hashes[text] for text in texts], float)

    def shown(self, contents: np.ndarray) -> np.ndarray:
        return np.where(contents.astype(bool), contents, np.array(None))

    def _unless_mark(self, text: str) -> str:
        if self.missing is not None:
            return "" if text in self.missing else text
        return "" if len(text) <= LONGEST_MARK and marks_among_text([text]) else text


@dataclass(frozen=True)
class Embedding:
    """A list of `width` numbers in each cell. A gap's content is a row of NaN."""

    name: Name
    width: int
    missing: tuple[str, ...] | None = None
    kind: str = "embedding"
    is_plain = False

    @property
    def complaint(self) -> str:
        return f"is not a list of {self.width:,} finite numbers."

    def read_contents(self, cells: Cells) -> np.ndarray:
        contents = np.full((len(cells), self.width), nan)
        for row, cell in enumerate(np.asarray(cells.array, object)):
            if not self._read_into(contents[row], cell):
                advice = "Mend it, or name the column in {drop}."
                raise cells.error(np.arange(len(cells)) == row, self.complaint, advice)
        return contents

    def contents_of_one(self, cell: Any) -> np.ndarray:
        contents = np.full((1, self.width), nan)
        if not self._read_into(contents[0], cell):
            fact = f"Column {quoted(self.name)}: {quoted(text_of(cell))}"
            raise TableError(f"{fact} {self.complaint}")
        return contents

    def read_one(self, cell: Any) -> float:
        return self.values_of(self.contents_of_one(cell)).item()

    def values_of(self, contents: np.ndarray) -> np.ndarray:
        # Adding 0 turns -0.0 into 0.0.
        rows = ((row + 0.0).astype("<f8", copy=False) for row in contents)
        return np.array([nan if isnan(row[0]) else _hash(row.tobytes()) for row in rows], float)

    def shown(self, contents: np.ndarray) -> np.ndarray:
        rows = (None if isnan(row[0]) else row for row in contents)
        return np.fromiter(rows, object, len(contents))

    def _read_into(self, row: np.ndarray, cell: Any) -> bool:
        """Whether the cell is valid. A gap leaves `row` as it is."""
        if (numbers := _numbers_in(cell, self.missing)) is None:
            return False
        if len(numbers) == self.width and np.isfinite(numbers).all():
            row[:] = numbers
            return True
        return bool(np.isnan(numbers).all())


def as_embedding(cells: Cells, source: Source) -> Embedding | None:
    """The column as embeddings, if its first cells are lists of numbers, nearly all of one size."""
    if cells.array.dtype.kind in "fiubmM":
        return None
    missing = source.marks_for(cells.name)
    widths: list[int] = []
    for cell in cells.array[~pd.isna(cells.array)]:
        if (numbers := _numbers_in(cell, missing)) is None:
            return None
        if len(numbers):
            widths.append(len(numbers))
        if len(widths) == CELLS_JUDGED:
            break
    width = max(widths, key=widths.count, default=0)
    is_even = widths.count(width) >= 0.9 * len(widths)  # Reading then names the odd one.
    return Embedding(cells.name, width, missing) if width > 1 and is_even else None


def _numbers_in(cell: Any, missing: tuple[str, ...] | None) -> np.ndarray | None:
    """A list's numbers, also from "[1, 2]" or "[1 2]". A gap has none; any other cell is None."""
    if not isinstance(cell, LIST_TYPES):
        text = text_of(cell)
        if not WRITTEN_LIST.fullmatch(text):
            return np.empty(0) if text in (missing or ()) or is_missing_mark(text) else None
        cell = text[1:-1].replace(",", " ").split()
    try:
        numbers = np.asarray(cell, float)
    except (TypeError, ValueError, OverflowError):
        return None
    return numbers if numbers.ndim == 1 else None


def _hash_of_text(text: str) -> float:
    words = normalize("NFKC", text).casefold().split()
    return _hash(" ".join(words).encode(errors="surrogatepass")) if text else nan


def _hash(data: bytes) -> float:
    """Saved models hold these, so they must never change."""
    digest = blake2b(data, digest_size=8).digest()
    return float(int.from_bytes(digest, "little") >> (64 - HASH_BITS))
