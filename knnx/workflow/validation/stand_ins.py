"""Rows without one of their columns, as a model that needs every column can still answer them."""

import numpy as np

from knnx.tables import Features
from knnx.workflow.fitting.pipeline import Pipeline

N_DONORS, MAX_DONOR_ROWS = 7, 5000


def blanked(features: Features, position: int) -> Features:
    values, contents = features.values.copy(), dict(features.contents)
    values[:, position] = np.nan
    if (cells := contents.get(position)) is not None:
        contents[position] = np.full_like(cells, "" if cells.dtype == object else np.nan)
    return Features(values, contents)


def guessed(pipeline: Pipeline, features: Features, position: int) -> Features:
    """Each cell comes from the training rows that are nearest in the other columns."""
    table, encoder = pipeline.table, pipeline.encoder
    known = table.features[:: len(table) // MAX_DONOR_ROWS + 1]
    index = encoder.index(blanked(known, position), pipeline.n_jobs)
    queries = encoder.encode(blanked(features, position))
    donors = index.nearest_keys(queries, min(N_DONORS, len(known)), pipeline.n_jobs)[1]
    cells = known.values[donors, position]
    if table.schema.columns[position].kind in ("number", "date"):
        chosen = cells.argsort(axis=1)[:, cells.shape[1] // 2]
    else:
        chosen = (cells[:, :, None] == cells[:, None, :]).sum(axis=2).argmax(axis=1)
    typical = known[donors[np.arange(len(donors)), chosen]]
    values, contents = features.values.copy(), dict(features.contents)
    values[:, position] = typical.values[:, position]
    if position in contents:
        contents[position] = typical.contents[position]
    return Features(values, contents)
