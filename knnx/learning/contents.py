"""How a text or an embedding is coded for the distance, and which terms it gives the trend."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from knnx.learning.ridge import Block, Family
from knnx.text import Terms

MAX_TERMS = 1 << 17
# Character grams see through spelling and word endings, but there are five of them to a word.
MAX_MEAN_LENGTH_FOR_GRAMS, MAX_CHARACTERS_FOR_GRAMS = 250, 3_000_000
# Principal axes bring together texts on one topic, and random ones keep apart all but alike texts.
TEXT_AXES, EMBEDDING_AXES, RANDOM_AXES = 4, 16, 4
PRINCIPAL_EMPHASIS, RANDOM_EMPHASIS = 0.5, 0.3
SPARE_AXES, POWER_STEPS = 4, 3  # of the randomized search for principal axes
LARGEST_TERM = 1e6  # A wild embedding must not overflow float32.


@dataclass(frozen=True, eq=False)
class Centering:
    """An embedding's numbers, less their means, in a unit that gives a usual row the length 1."""

    means: np.ndarray
    unit: float

    @classmethod
    def fit(cls, vectors: np.ndarray) -> "Centering":
        known = vectors[~np.isnan(vectors[:, 0])]
        if not (size := np.abs(known).max(initial=0)):
            return cls(np.zeros(vectors.shape[1]), 1.0)
        known = known / size
        return cls(size * known.mean(axis=0), float(size * np.sqrt(known.var(axis=0).sum())) or 1.0)

    @property
    def n_terms(self) -> int:
        return len(self.means)

    def centered(self, vectors: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            terms = np.nan_to_num((vectors - self.means) / self.unit)
        return terms.clip(-LARGEST_TERM, LARGEST_TERM).astype(np.float32)


def term_rows(terms: Terms | Centering, contents: np.ndarray) -> csr_array:
    """Sparse for embeddings too, since BLAS would give a row other bits alone than in a batch."""
    if isinstance(terms, Centering):
        return csr_array(terms.centered(contents))
    return terms.tfidf(contents)


@dataclass(frozen=True, eq=False)
class Projection:
    """A column's terms, times `matrix`, are added to the features `outputs`."""

    column: int
    terms: Terms | Centering
    matrix: np.ndarray
    outputs: np.ndarray

    def __call__(self, contents: np.ndarray) -> np.ndarray:
        return term_rows(self.terms, contents) @ self.matrix


class ContentColumn:
    """Its codes are its own part of each trend, and then some axes of its terms."""

    def __init__(self, column: int, contents: np.ndarray, n_outcomes: int) -> None:
        self.column = column
        self._terms: Sequence[Terms | Centering]
        if contents.dtype == object:
            self._terms, n_principal = _text_terms(contents), TEXT_AXES
            rows = [each.tfidf(contents).astype(np.float32) for each in self._terms]
        else:
            self._terms, n_principal = [Centering.fit(contents)], EMBEDDING_AXES
            rows = [each.centered(contents) for each in self._terms]
        self.blocks = [Block(each, Family.CONTENTS) for each in rows]
        random = np.random.RandomState(column)
        principal = _principal_axes(rows[0], n_principal, random)
        axes = [principal, random.normal(size=(len(principal), RANDOM_AXES))]
        self._axes = np.hstack(axes, dtype=np.float32)
        self._on_axes = rows[0] @ self._axes
        self.emphasis = [n_outcomes**-0.5] * n_outcomes
        self.emphasis += [PRINCIPAL_EMPHASIS] * principal.shape[1] + [RANDOM_EMPHASIS] * RANDOM_AXES

    def codes(self, slopes: Sequence[np.ndarray]) -> np.ndarray:
        """Of the rows that it was made from."""
        trends = sum(block.terms @ each for block, each in zip(self.blocks, slopes, strict=True))
        return np.hstack([trends, self._on_axes])

    def projections(
        self, slopes: Sequence[np.ndarray], own_outputs: np.ndarray, trend_outputs: np.ndarray
    ) -> list[Projection]:
        """`codes`, and the column's part of the trends, for any rows."""
        found: list[Projection] = []
        for terms, each in zip(self._terms, slopes, strict=True):
            matrix = np.hstack([each, each] if found else [each, each, self._axes])
            outputs = np.concatenate([trend_outputs, own_outputs])[: matrix.shape[1]]
            found.append(Projection(self.column, terms, matrix.astype(np.float64), outputs))
        return found


def _text_terms(texts: np.ndarray) -> list[Terms]:
    found = [Terms.fit(texts, words=True, grams=False, max_terms=MAX_TERMS)]
    n_characters = sum(map(len, texts))
    if n_characters <= min(MAX_MEAN_LENGTH_FOR_GRAMS * len(texts), MAX_CHARACTERS_FOR_GRAMS):
        found.append(Terms.fit(texts, words=False, grams=True, max_terms=MAX_TERMS))
    return found


def _principal_axes(
    rows: csr_array | np.ndarray, n_axes: int, random: np.random.RandomState
) -> np.ndarray:
    """By the randomized power method of Halko, Martinsson and Tropp."""

    def centered_scores(axes: np.ndarray) -> np.ndarray:
        scores = rows @ axes
        return scores - scores.mean(axis=0)

    if not rows.shape[1]:
        return np.empty((0, 0))
    axes = random.normal(size=(rows.shape[1], n_axes + SPARE_AXES)).astype(np.float32)
    for _ in range(POWER_STEPS):
        axes = np.linalg.qr(rows.T @ centered_scores(axes))[0]
    return axes @ np.linalg.svd(centered_scores(axes), full_matrices=False)[2][:n_axes].T
