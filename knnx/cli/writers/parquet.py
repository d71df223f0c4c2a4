"""Parquet, through pyarrow."""

from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from knnx.cli.writers.base import Column, Writer, as_series
from knnx.optional import require


class ParquetWriter(Writer):
    keeps_types = True

    def __init__(self, stream: BinaryIO, header: list[str], verbatim: bool) -> None:
        super().__init__(stream, header, verbatim)
        self.arrow = require("pyarrow", "13", "Parquet files")
        self.file: Any = None

    def _write(self, columns: list[Column]) -> None:
        from pyarrow import parquet

        batch = self.arrow.table(list(map(self._array, columns)), self.header)
        self.file = self.file or parquet.ParquetWriter(self.stream, batch.schema)
        self.file.write_table(batch.cast(self.file.schema))

    def finish(self) -> None:
        if not self.n_rows:
            self._write([np.empty(0, object)] * len(self.header))

    def close(self) -> None:
        if self.file:
            self.file.close()

    def _array(self, column: Column) -> Any:
        """The type must not depend on the values, since the first batch fixes it for all."""
        series = as_series(column)
        is_text = series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype)
        return self.arrow.array(series.astype("string") if is_text else series)
