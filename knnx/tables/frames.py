"""Have pandas parse delimited text. Plain numbers are parsed; the rest stays as written."""

import re
import warnings
from collections import deque
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import DtypeWarning

from knnx.core.distinct import number_distinct
from knnx.tables.dialect import Dialect
from knnx.tables.grid import Grid
from knnx.tables.spellings import is_mark

WIDEST_BYTES = 64  # of a cell that is read as fixed-width bytes
COMMON_MARKS = {"", "?", "NA", "NaN", "nan", "NULL"}  # others are found later, more slowly
# Text that pandas cannot take for a number or a boolean.
WORDY = re.compile(r"^(?!true|false|[-+]?inf|nan)(?![-+.,\de]*$)", re.IGNORECASE)
# Before 3.1, pandas rounds as float() does only on request.
OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS = {"float_precision": "round_trip"} if OLD_PANDAS else {}


class FrameReader:
    """Judges from a grid's first rows how each column is best read."""

    def __init__(self, grid: Grid, as_written: Collection[int], comma: bool | None) -> None:
        self.width, self.decimal = len(grid.names), "," if comma else "."
        fraction = "" if comma is None and grid.points_may_group else rf"([{self.decimal}]\d*)?"
        plain = re.compile(rf"[-+]?\d*{fraction}([eE][-+]?\d+)?", re.ASCII)
        self.marks: dict[int, set[str]] = {}  # for each column of plain numbers
        self.narrow: dict[int, str] = {}  # short, repeated text, which is fastest read as bytes
        self.like_values: list[int] = []  # text that pandas might take for numbers or booleans
        self.knows_every_kind = True
        for position in range(self.width):
            texts = {row[position] for row in grid.head}
            others = {text for text in texts if not plain.fullmatch(text)}
            if position not in as_written and all(map(is_mark, others)):
                self.marks[position] = COMMON_MARKS | others | {f" {mark}" for mark in others}
                self.knows_every_kind &= not texts <= self.marks[position]
                continue
            if not any(map(WORDY.search, texts)):
                self.like_values.append(position)
            if 2 * len(texts) <= len(grid.head):
                n_bytes = 8 * (max((len(text.encode()) for text in texts), default=0) // 8 + 2)
                if n_bytes <= WIDEST_BYTES:
                    self.narrow[position] = f"S{n_bytes}"

    def read_file(
        self, path: Path, dialect: Dialect, n_skipped: int, map_: Callable
    ) -> pd.DataFrame | None:
        """None if a column is not what the first rows suggested."""
        kinds = dict.fromkeys(self.like_values, "str") | self.narrow
        with warnings.catch_warnings():
            warnings.simplefilter("error", DtypeWarning)
            try:
                frame = self._read_csv(path, dialect, kinds, skiprows=n_skipped)
            except DtypeWarning:
                return None
        numeric = {at for at, dtype in frame.dtypes.items() if dtype.kind in "if"}
        as_expected = numeric == self.marks.keys() and _to_categories(frame, self.narrow, map_)
        return frame if as_expected else None

    def read_piece(self, data: bytes, dialect: Dialect, as_bytes: bool = True) -> pd.DataFrame:
        kinds = narrow = self.narrow if as_bytes else {}
        if OLD_PANDAS and self.decimal == "," and b"." in data:
            # It would take a thousands point for a decimal one.
            kinds = narrow | dict.fromkeys(self.marks, "str")
        # A made-up first row fixes the width, and keeps pandas from reading 01 as 1 or "true" as
        # True: one empty cell is enough to make a column of text stay text.
        first_row = dialect.sep.join(
            '"0"' if at in self.marks else '""' for at in range(self.width)
        )
        feed = _Feed([f"{first_row}\n".encode(), data])
        frame = self._read_csv(feed, dialect, kinds, low_memory=False)
        return (
            frame.iloc[1:]
            if _to_categories(frame, narrow)
            else self.read_piece(data, dialect, False)
        )

    def _read_csv(
        self, source: Any, dialect: Dialect, kinds: dict[int, str], **settings: Any
    ) -> pd.DataFrame:
        settings |= {"dtype": kinds, "na_values": self.marks, **EXACT_FLOATS}
        return pd.read_csv(
            source,
            sep=r"\s+" if dialect.sep == " " else dialect.sep,
            skipinitialspace=dialect.padded,
            decimal=self.decimal,
            header=None,
            keep_default_na=False,
            compression=None,
            **settings,
        )


class _Feed(deque[bytes]):
    """Hands pandas whole pieces. It would decode, encode and copy those of a `BytesIO`."""

    def read(self, size: int = -1) -> bytes:
        return self.popleft() if self else b""


def _categories(column: pd.Series, dtype: str) -> pd.Categorical | None:
    """None if a cell may have been cut short."""
    distinct, codes = number_distinct(np.asarray(column, dtype))
    if max(map(len, written := distinct.tolist())) == distinct.itemsize:
        return None
    texts = pd.Index([cell.decode() for cell in written], dtype=object)
    return pd.Categorical.from_codes(codes, texts, validate=False)


def _to_categories(frame: pd.DataFrame, narrow: dict[int, str], map_: Callable = map) -> bool:
    """Turn the columns of repeated text into categories, unless a cell was cut short."""
    columns = list(map_(_categories, [frame[at] for at in narrow], narrow.values()))
    for at, column in zip(narrow, columns, strict=True):
        if column is None:
            return False
        frame[at] = column
    return True
