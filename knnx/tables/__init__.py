"""Files and DataFrames to clean tables.

    source --read/--> cells --infer/--> typed columns --screen/--> Table

`training.py` leads a table to learn from through those steps, and the `Schema` records the result.
`queries.py` reads test files and rows to predict by that schema. Either way `values` is float64,
with one column for each feature: a number as it is, a date as microseconds since 1970, a category
as its place among the column's levels, a text or an embedding as a hash of its `contents`, and NaN
for a gap. Faults are `TableError`s.
"""

# ruff: noqa: F401
# mypy: implicit-reexport
from knnx.tables.content_arrays import contents_from_arrays, contents_to_arrays
from knnx.tables.datasets import RED_WINE_QUALITY, WINE, load_red_wine_quality, load_wine
from knnx.tables.features import Contents, Features, contents_of_row
from knnx.tables.infer.columns import UNKNOWN, Category, Quantity
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.queries import read_chunks, read_rows, read_test_table
from knnx.tables.read.frames import as_frame, is_library_table
from knnx.tables.read.source import Cells, Places
from knnx.tables.read.text import NameFinder
from knnx.tables.related.subjects import group_codes
from knnx.tables.screen.leaks import leak_notes
from knnx.tables.table import Rows, Schema, Table, has_fields, require
from knnx.tables.training import load_table, read_features, read_table
