"""`Index`: a search index with IDs and a file. Growing, masking and merging are in `search`.

index       the public methods, and the lock
ids         the rows' IDs, which follow them from one search index to the next
inputs      checks of rows, of IDs and of the metric
file        the saved form
"""

from knnx.dynamic.index import Index, load_index

__all__ = ["Index", "load_index"]
