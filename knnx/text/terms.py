"""The terms of some training texts, and any text as a row of their weights."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from knnx.core.distinct import number_distinct
from knnx.core.terms import Vocabulary, count_rows, known_terms, tfidf_rows
from knnx.errors import InputError

MAX_TERMS = 1 << 18  # A weight for each then takes 2 MB.
MAX_IDF = 50.0  # more than 2**63 rows could give

Texts = Sequence[str] | np.ndarray


@dataclass(frozen=True, eq=False)
class Terms:
    """`words` takes words and pairs of words as terms, and `grams` takes character grams."""

    words: bool
    grams: bool
    hashes: np.ndarray  # sorted; a term's place is its column
    idf: np.ndarray  # 1 + log((1 + rows) / (1 + rows with the term))

    @classmethod
    def fit(
        cls,
        texts: Texts,
        *,
        words: bool,
        grams: bool,
        min_rows: int = 2,
        max_terms: int = MAX_TERMS,
    ) -> "Terms":
        """The commonest terms of those in at least `min_rows` rows. There may be none."""
        distinct, numbers = number_distinct(np.asarray(texts, object))
        hashes, counts = count_rows(distinct.tolist(), np.bincount(numbers), words, grams, min_rows)
        kept = hashes.argsort()
        if len(kept) > max_terms:  # Hashes break ties, so the order of the rows cannot.
            commonest = (-counts[kept]).argsort(kind="stable")[:max_terms]
            kept = kept[np.sort(commonest)]
        return cls(words, grams, hashes[kept], 1 + np.log((1 + len(texts)) / (1 + counts[kept])))

    @property
    def n_terms(self) -> int:
        return len(self.hashes)

    def tfidf(self, texts: Texts, *, with_unknown: bool = False) -> csr_array:
        """Rows of (1 + log count) * IDF, scaled to length 1. Without a known term, a row is 0.

        `with_unknown` adds a last column for all other terms, each as rare as the rarest known.
        A text that is mostly new then lies far from the training texts, as it should.
        """
        unknown_idf = self.idf.max(initial=1) if with_unknown else 0
        distinct, numbers = number_distinct(np.asarray(texts, object))
        cells, columns, starts = self._rows(distinct.tolist(), unknown_idf)
        if len(cells) <= np.iinfo(columns.dtype).max:  # or SciPy would widen the columns
            starts = starts.astype(columns.dtype)
        shape = len(distinct), self.n_terms + with_unknown
        rows = csr_array((cells, columns, starts), shape=shape)
        return rows if len(distinct) == len(numbers) else rows[numbers]

    def word_amounts(self, text: str, weights: np.ndarray) -> dict[str, float]:
        """The dot product of the text's row with a weight for each term, shared among its words.

        A term's part goes evenly to its occurrences, and from each evenly to the words it touches.
        """
        cells, columns, _ = self._rows([text], 0)
        parts = dict(zip(columns.tolist(), (cells * weights[columns]).tolist(), strict=True))
        occurrences = known_terms(text, self._vocabulary, self.words, self.grams)
        counts = Counter(column for column, _ in occurrences)
        amounts = defaultdict[str, float](float)
        for column, words in occurrences:
            for word in words:
                amounts[word] += parts[column] / (counts[column] * len(words))
        return dict(amounts)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"kinds": np.array([self.words, self.grams]), "hashes": self.hashes, "idf": self.idf}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Terms":
        """Refuses what `to_arrays` could not have given."""
        kinds, hashes, idf = arrays["kinds"], arrays["hashes"], arrays["idf"]
        if not (
            (kinds.dtype.name, hashes.dtype.name, idf.dtype.name) == ("bool", "uint64", "float64")
            and kinds.shape == (2,)
            and hashes.shape == idf.shape == (hashes.size,)
            and (hashes[1:] > hashes[:-1]).all()
            and ((idf >= 1) & (idf <= MAX_IDF)).all()
        ):
            raise InputError("The saved description of the terms is not valid.")
        return cls(bool(kinds[0]), bool(kinds[1]), hashes.copy(), idf.copy())

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.hashes, self.idf)

    def _rows(self, texts: list[str], unknown_idf: float) -> tuple[np.ndarray, ...]:
        return tfidf_rows(texts, self._vocabulary, self.words, self.grams, unknown_idf)
