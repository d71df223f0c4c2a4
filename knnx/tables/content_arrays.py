"""Texts and embeddings as named arrays of numbers, which is all that a model file can hold."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from knnx.tables.features import Contents, content_columns
from knnx.tables.infer.contents import Text
from knnx.tables.saved_columns import require
from knnx.tables.schema import Schema


def contents_to_arrays(contents: Contents) -> dict[str, np.ndarray]:
    """Text i of column 3 is UTF-8, in "3.bytes" from "3.offsets"[i] up to "3.offsets"[i + 1]."""
    arrays = {}
    for at, cells in contents.items():
        if cells.dtype == object:
            encoded = [text.encode(errors="surrogatepass") for text in cells]
            arrays[f"{at}.bytes"] = np.frombuffer(b"".join(encoded), np.uint8)
            arrays[f"{at}.offsets"] = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        else:
            arrays[f"{at}.vectors"] = cells
    return arrays


def contents_from_arrays(
    schema: Schema, values: np.ndarray, arrays: Mapping[str, np.ndarray]
) -> Contents:
    """Refuses arrays that could not go with these values, which the schema has checked."""
    contents = {}
    for at, column in content_columns(schema.columns).items():
        is_gap = np.isnan(values[:, at])
        if isinstance(column, Text):
            contents[at] = _texts(arrays[f"{at}.bytes"], arrays[f"{at}.offsets"], is_gap)
        else:
            contents[at] = _vectors(arrays[f"{at}.vectors"], column.width, is_gap)
    return contents


def _texts(encoded: np.ndarray, offsets: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    require(encoded.dtype == np.uint8 and encoded.ndim == 1, "texts")
    require(offsets.dtype == np.int64 and offsets.shape == (len(is_gap) + 1,), "texts")
    starts, stops = offsets[:-1], offsets[1:]
    require(offsets[0] == 0 and offsets[-1] == len(encoded), "texts")
    require(bool(np.where(is_gap, starts == stops, starts < stops).all()), "texts")
    data = encoded.tobytes()
    pieces = (data[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.array([piece.decode(errors="surrogatepass") for piece in pieces], object)


def _vectors(vectors: np.ndarray, width: int, is_gap: np.ndarray) -> np.ndarray:
    require(vectors.dtype == np.float64 and vectors.shape == (len(is_gap), width), "embeddings")
    is_valid = np.where(is_gap, np.isnan(vectors).all(axis=1), np.isfinite(vectors).all(axis=1))
    require(bool(is_valid.all()), "embeddings")
    return vectors
