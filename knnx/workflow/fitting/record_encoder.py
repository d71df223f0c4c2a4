"""The distance between records that hold texts or embeddings, where no label can teach one.

Each takes a block of the matrix, in which unrelated cells are 1 apart, like two categories. A gap
counts as one more value, unrelated to all others.
"""

from collections import defaultdict
from dataclasses import replace
from math import sqrt
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from knnx.search import resolve_metric
from knnx.settings import Settings
from knnx.tables import Features, Note, Rows
from knnx.text import Terms
from knnx.workflow.fitting.scaling_encoder import ScalingEncoder, weights_by_position

UNIT_HEIGHT = sqrt(0.5)  # Perpendicular rows of this length are 1 apart.
LONG_TEXT = 400  # characters. So many words outweigh a misspelling, and are quicker than grams.
EVERY_TERM = 2**31 - 2  # The rarest tell the most.
MAX_POINT_WIDTH = 3  # A list this short is a place or a colour, whose length matters too.

Matrix: TypeAlias = np.ndarray | sparse.csr_array


class Block(Protocol):
    def encode(self, features: Features) -> Matrix: ...


class RecordEncoder:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.metric = resolve_metric(settings.metric)
        weights = np.array(weights_by_position(rows.schema, settings.column_weights))
        self._blocks: list[tuple[Block, float | np.ndarray]] = []  # each with its weight
        self._others = None
        if len(rows.contents) < len(weights):
            unweighted = replace(settings, column_weights=None)
            self._others = ScalingEncoder(rows.schema, rows.values, unweighted)
            self._blocks.append((self._others, weights[self._others.sources]))
        texts_by_weight = defaultdict[float, list[int]](list)
        for at, cells in rows.contents.items():
            if cells.dtype == object:
                texts_by_weight[weights[at]].append(at)
            elif cells.shape[1] > MAX_POINT_WIDTH or settings.metric == "cosine":
                self._blocks.append((_Directions(at), weights[at]))
            else:
                self._blocks.append((_Points(at, cells), weights[at]))
        for weight, positions in texts_by_weight.items():
            if weight:
                self._blocks.append((_Texts(positions, rows.features), weight * len(positions)))

    def encode(self, features: Features) -> Matrix:
        blocks = [block.encode(features) * np.sqrt(weight) for block, weight in self._blocks]
        if not any(map(sparse.issparse, blocks)):
            return np.hstack(blocks)
        return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")

    def unseen(self, rows: Rows) -> list[Note]:
        return self._others.unseen(rows) if self._others else []


class _Texts:
    """Some columns read as one text, since sources differ in what they put where."""

    def __init__(self, positions: list[int], training: Features) -> None:
        self._positions = positions
        texts = self._joined(training)
        is_long = sum(map(len, texts)) >= LONG_TEXT * len(texts)
        self._terms = Terms.fit(
            texts, words=is_long, grams=not is_long, min_rows=1, max_terms=EVERY_TERM
        )

    def encode(self, features: Features) -> Matrix:
        rows = self._terms.tfidf(self._joined(features), with_unknown=True)
        is_gap = np.diff(rows.indptr) == 0
        gaps = sparse.csr_array(is_gap[:, None], dtype=float)
        return sparse.hstack([rows, gaps], format="csr") * UNIT_HEIGHT

    def _joined(self, features: Features) -> list[str]:
        columns = (features.contents[at] for at in self._positions)
        return [" ".join(cells) for cells in zip(*columns, strict=True)]


class _Directions:
    def __init__(self, position: int) -> None:
        self._position = position

    def encode(self, features: Features) -> Matrix:
        vectors = features.contents[self._position]
        largest = np.abs(vectors).max(axis=1, keepdims=True)
        is_gap = ~(largest > 0)
        # Dividing by the largest first keeps the squares in range.
        scaled = np.divide(vectors, largest, out=np.zeros_like(vectors), where=~is_gap)
        rows = np.hstack([scaled, is_gap])
        return rows * (UNIT_HEIGHT / np.linalg.norm(rows, axis=1, keepdims=True))


class _Points:
    """All coordinates are scaled alike, so that the widest spans 1."""

    def __init__(self, position: int, training: np.ndarray) -> None:
        self._position = position
        lows, highs = np.nanmin(training, axis=0), np.nanmax(training, axis=0)
        self._middle, self._span = lows / 2 + highs / 2, (highs - lows).max() or 1.0

    def encode(self, features: Features) -> Matrix:
        points = (features.contents[self._position] - self._middle) / self._span
        return np.hstack([np.nan_to_num(points), np.isnan(points[:, :1])])
