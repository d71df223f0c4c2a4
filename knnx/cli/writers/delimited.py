"""Comma- and tab-separated text."""

import re
from typing import BinaryIO

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from knnx.cli.writers.base import Column, Writer
from knnx.escaping import printable

FORMULA = re.compile(r"\s*[-+=@]")
# A lone sign, or a signed number as people write them: -1,234.50, -1 234,5 €, -$5, +3% or -2 kg.
# Without an operator, a bracket or a cell's name, a spreadsheet has nothing to run.
CURRENCY = r"[$£¥\u20a0-\u20c0]"
HARMLESS = re.compile(
    rf"\s*[-+](?:{CURRENCY}?[ .,]?\d[\d.,' \u00a0\u202f\u2019]*"
    rf"(?:[eE][-+]?\d+|{CURRENCY}|%|°?[^\W\d_]*))?"
)
# Text such as "Order 7/b" or "-0.25", which needs neither quotes nor an apostrophe.
is_ordinary = re.compile(r"\w[\w .:/-]*|-\d+(?:\.\d+)?").fullmatch


class Fields(np.ndarray):
    """Cells as a line of delimited text spells them."""


class DelimitedWriter(Writer):
    def __init__(
        self, stream: BinaryIO, header: list[str], verbatim: bool, separator: str = ","
    ) -> None:
        super().__init__(stream, header, verbatim)
        self.separator, self.to_terminal = separator, stream.isatty()

    def _write(self, columns: list[Column]) -> None:
        if not self.n_rows:
            self._write_header()
        self._write_lines([self.prepare(column).tolist() for column in columns])

    def finish(self) -> None:
        if not self.n_rows:
            self._write_header()

    def _write_header(self) -> None:
        self._write_lines([[self._escaped(name)] for name in self.header])

    def _write_lines(self, columns: list[list[str]]) -> None:
        text = "\n".join(map(self.separator.join, zip(*columns, strict=True))) + "\n"
        self.stream.write(text.encode(errors="backslashreplace"))

    def prepare(self, column: Column) -> Fields:
        """Each distinct value is formatted once."""
        if isinstance(column, Fields):
            return column
        if column.dtype == object and infer_dtype(column) != "string":
            # Or 1, 1.0 and True would be one value.
            column = np.where(pd.isna(column), np.array(None), np.frompyfunc(str, 1, 1)(column))
        codes, distinct = pd.factorize(column)
        if distinct.dtype.kind in "biuf":
            fields = list(map(repr, distinct.tolist()))
        else:
            texts = map(str, distinct.tolist())
            fields = [text if is_ordinary(text) else self._escaped(text) for text in texts]
        gap = '""' if len(self.header) == 1 else ""  # a blank line would be no row
        return np.array([*fields, gap], object).take(codes).view(Fields)

    def _escaped(self, text: str) -> str:
        if self.to_terminal:
            text = printable(text)
        if not self.verbatim:
            text = re.sub(r"\r\n?", "\n", text)
            if FORMULA.match(text) and not HARMLESS.fullmatch(text):
                text = f"'{text}"
        if any(mark in text for mark in (self.separator, '"', "\n", "\r")):
            text = '"' + text.replace('"', '""') + '"'
        return text
