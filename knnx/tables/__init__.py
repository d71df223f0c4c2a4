"""Files and DataFrames to clean tables, and clean tables to matrices.

    source --read_table--> Table.values --Encoder.encode--> matrix

`values` is float64, with one column for each feature: a number as it is, a date as microseconds
since 1970, a category as its place among the column's levels, and NaN for a gap. The `Schema`
says which is which, and `schema.frame(values)` shows any rows in the table's own units.

Reading. A source is a path, "-", an open file, a DataFrame, an array, a list of rows or dicts, or
one dict. The options are those of `load_table`. Faults are `TableError`s, which are
`ValueError`s; a path that cannot be opened is an `OSError`.

    read_table(source, labels=None, **options) -> Table
        `schema`, `values`, `labels` (a Series), `places` and `notes`. Rows without a label, or
        with nothing to go on, are left out and noted.
    read_test_table(source, training_table, labels=None, **options) -> Table
        The same, for a separate test set, with the columns and class spellings of training.
    read_rows(source, schema, **options) -> Rows
    read_chunks(source, schema, keep=(), **options) -> Iterator[Rows]
        Rows to predict, at once or in bounded memory: `values`, `places`, and `empty`, which marks
        the rows with nothing to go on. No row is left out. Columns are matched by name, or by
        position without a header, and the label column may be there or not. `cells` has the
        columns named in `keep`, as written.

    places.numbers holds each row's line or row number, places.unit says which, and
    places.describe(row) gives "wine.csv, line 14". A `Note` has a `kind`, a finished `message`,
    a `column` and a `count`.

Saving. `schema.to_state()` gives plain JSON values, which `Schema.from_state` checks and reads.
`schema.check(values)` refuses saved rows that no such table could have.
"""

from knnx.tables.columns import UNKNOWN, Category, Quantity
from knnx.tables.datasets import RED_WINE_QUALITY, WINE, load_red_wine_quality, load_wine
from knnx.tables.grid import NameFinder, Places
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.queries import read_chunks, read_rows, read_test_table
from knnx.tables.schema import Schema, has_fields, require
from knnx.tables.table import Rows, Table
from knnx.tables.training import load_table, read_table

__all__ = [
    "RED_WINE_QUALITY",
    "UNKNOWN",
    "WINE",
    "Category",
    "Name",
    "NameFinder",
    "Note",
    "Places",
    "Quantity",
    "Rows",
    "Schema",
    "Table",
    "TableError",
    "counted",
    "has_fields",
    "listed",
    "load_red_wine_quality",
    "load_table",
    "load_wine",
    "quoted",
    "read_chunks",
    "read_rows",
    "read_table",
    "read_test_table",
    "require",
]
