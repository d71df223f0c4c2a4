"""Files and DataFrames to clean tables.

    source --read/--> cells --infer/--> typed columns --screen/--> Table

loading, training       lead a table to learn from through those steps
schema, saved_columns   record how its columns were read, also in a saved model
queries, matching       read test files and rows to predict by that schema
table, features         the results; content_arrays saves their texts and embeddings
options, weights        the options, and `sample_weight` among them
remembered, choices     the options that a loaded DataFrame, and a refit, give again
related/                which rows belong together, and which come first
notes                   notes for the report, and `TableError`

`values` is float64, with one column for each feature: a number as it is, a date as microseconds
since 1970, a category as its place among the column's levels, a text or an embedding as a hash of
its `contents`, and NaN for a gap.
"""

from knnx.tables.content_arrays import contents_from_arrays, contents_to_arrays
from knnx.tables.datasets import RED_WINE_QUALITY, WINE, load_red_wine_quality, load_wine
from knnx.tables.features import Contents, Features, contents_of_row
from knnx.tables.infer.category import UNKNOWN, Category
from knnx.tables.infer.contents import Embedding, Text
from knnx.tables.infer.quantity import Quantity
from knnx.tables.loading import load_table, read_features, read_table
from knnx.tables.notes import Name, Note, TableError, counted, listed, quoted
from knnx.tables.queries import read_chunks, read_rows, read_test_table
from knnx.tables.read.arrow import is_library_table
from knnx.tables.read.cells import Cells, Places
from knnx.tables.read.frames import as_frame
from knnx.tables.read.names import NameFinder
from knnx.tables.related.subjects import group_codes
from knnx.tables.saved_columns import has_fields, require
from knnx.tables.schema import Schema
from knnx.tables.screen.leaks import leak_notes
from knnx.tables.table import Rows, Table

__all__ = [
    "RED_WINE_QUALITY",
    "UNKNOWN",
    "WINE",
    "Category",
    "Cells",
    "Contents",
    "Embedding",
    "Features",
    "Name",
    "NameFinder",
    "Note",
    "Places",
    "Quantity",
    "Rows",
    "Schema",
    "Table",
    "TableError",
    "Text",
    "as_frame",
    "contents_from_arrays",
    "contents_of_row",
    "contents_to_arrays",
    "counted",
    "group_codes",
    "has_fields",
    "is_library_table",
    "leak_notes",
    "listed",
    "load_red_wine_quality",
    "load_table",
    "load_wine",
    "quoted",
    "read_chunks",
    "read_features",
    "read_rows",
    "read_table",
    "read_test_table",
    "require",
]
