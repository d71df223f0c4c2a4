"""What every metric offers to the backends and to the layers above.

A search orders neighbours by a *key*, which is the distance or something cheaper that rises with
it, such as the sum before Euclidean's root.
"""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from knnx.errors import InputError, Option
from knnx.search.finite import require_finite
from knnx.search.sparse import Rows

# The kernels' bounds allow for underflow and overflow with weights in this range.
MIN_WEIGHT, MAX_WEIGHT = 1e-30, 1e30

FAMILIES: dict[str, type["Metric"]] = {}  # by name and by alias


class Formula(NamedTuple):
    """How a kernel computes a key from two transformed rows."""

    term: str  # what each column adds to the sum
    weights: np.ndarray | None = None  # of the terms
    key: str = "sum"  # or "share" of the sum; or "minkowski" or "haversine", which the sum bounds
    divisor: float = 1.0  # of a share
    p: float = 0.0  # Minkowski's power
    key_weights: np.ndarray | None = None  # of its powers
    norm_ratio: float = 1.0  # the most that the sum's norm can be for each unit of its key
    unit_rows: bool = False  # Each row is divided by its length, and a zero row's keys are 1.


class Metric:
    """A metric with its options. It never changes, so threads and indexes may share it."""

    names: ClassVar[Sequence[str]] = ()  # the plainest name, then its aliases
    options: ClassVar[Sequence[str] | None] = ("w",)  # its keys in `metric_params`; None for any

    term = "square"  # A backend takes the metrics whose term it can compute.
    sparse_kind: str | None = None  # its name in the sparse kernel, if any. It is not inherited.
    p = 2.0  # the power to which a column's difference is raised
    min_span = 0.0  # Below this, the differences within a table underflow.
    is_rooted = False  # A distance is the root of its key.
    is_categorical = False  # Cells are only equal or different, so any codes do for categories.
    is_precomputed = False  # A row holds distances, not features.
    needs_whole_table = False  # A part of the training rows cannot be indexed by itself.
    learns_from_extremes = False  # For `fit`, each column's minimum and maximum stand for the rows.
    is_symmetric = True  # Two rows have the same key, to the bit, whichever is the query.
    allows_nan = False
    allows_negative_keys = False

    def __init_subclass__(cls) -> None:
        FAMILIES.update(dict.fromkeys(vars(cls).get("names", ()), cls))
        cls.sparse_kind = vars(cls).get("sparse_kind")

    def __init__(self, w: Any = None) -> None:
        self.weights = None if w is None else _column_weights(w)
        self.drops_columns = self.weights is not None and not self.weights.all()

    @classmethod
    def from_options(cls, p: Any, options: Mapping[str, Any]) -> "Metric":
        """The metric for scikit-learn's `p`, which most families ignore, and `metric_params`."""
        return cls(**options)

    @property
    def name(self) -> str:
        """The plainest name: Minkowski at p=2 is "euclidean"."""
        return self.names[0]

    @property
    def kept_weights(self) -> np.ndarray | None:
        """The weights of the columns that `transform` keeps."""
        return None if self.weights is None else self.weights[self.weights > 0]

    def fit(self, rows: Rows) -> "Metric":
        """Check the rows' width. Returns this metric, or a new one that has learned from them."""
        if self.weights is not None:
            require_width("w", len(self.weights), "weights", rows)
        return self

    def for_saved(self, rows: Rows) -> "Metric":
        """The metric for rows from a file, which must open even if new ones would be refused."""
        return self

    def for_extremes(self, extremes: np.ndarray) -> "Metric":
        """As a fit on rows with these minima and maxima leaves it: itself, if that is the same."""
        return self

    def ignores_wider(self, extremes: np.ndarray) -> bool:
        """Whether `for_extremes` keeps this metric, for these extremes and for any wider ones."""
        return True

    def transform(self, rows: Rows) -> Rows:
        """The rows as the kernel reads them: `rows` themselves, or a new array.

        It is called on chunks, so each row's bits must depend on that row alone. A cell that is
        not finite must raise, or leave such a cell in the result.
        """
        if self.weights is None or not self.drops_columns:
            return rows
        self.check_cells(rows)
        return rows[:, np.flatnonzero(self.weights)]

    def formula(self, n_columns: int) -> Formula:
        """The kernel's formula for transformed rows of `n_columns` columns."""
        return Formula(self.term, self.kept_weights)

    def distances(self, keys: np.ndarray) -> np.ndarray:
        """Turn keys into distances, in place."""
        return keys

    def max_keys(self, radii: Any) -> Any:
        """The largest key whose distance is at most the radius, for a float or an array."""
        return radii + 0.0  # The kernels order keys by their bits, so -0.0 must become 0.0.

    def column_shares(self, query: np.ndarray, rows: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Each column's share of the distance from `query` to each row; all 0 at distance 0.

        `sources` numbers the columns in rising order. Those with one number count as one column.
        """
        starts = np.unique(sources, return_index=True)[1]
        combine = np.maximum if self.p == np.inf else np.add
        terms = self.column_terms(query, rows)
        if self.weights is not None:
            terms = terms * self.weights
        by_source = combine.reduceat(terms, starts, axis=1)
        return divided(by_source, by_source.sum(axis=1))

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each column's term before its weight. Only the proportions within a row matter."""
        gaps = np.abs(rows - query)
        if self.weights is not None:
            gaps = gaps * (self.weights > 0)
        gaps = divided(gaps, gaps.max(axis=1))
        return gaps**self.p

    def check_cells(self, rows: Rows) -> None:
        """Raise for the first cell that this metric cannot measure."""
        require_finite(rows, allow_nan=self.allows_nan)

    def dense(self, rows: Rows) -> np.ndarray:
        """For a `transform` that would fill in a sparse matrix's zeros."""
        if not isinstance(rows, np.ndarray):
            raise InputError(Option("metric", self.name), " needs dense rows. Pass X.toarray().")
        return rows

    def overflow_remedy(self, magnitude: float) -> str:
        return "Scale the columns first, as MinMaxScaler does."


def require_width(option: str, size: int, noun: str, rows: Rows) -> None:
    if size != rows.shape[1]:
        raise InputError(f"{option} has {size} {noun}, but X has {rows.shape[1]} columns.")


def divided(rows: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """Each row over its divisor, unless that is 0."""
    return rows / np.where(divisors != 0, divisors, 1)[:, None]


def as_numbers(option: str, given: Any) -> np.ndarray:
    """A float64 copy of one of `metric_params`."""
    try:
        return np.array(given, np.float64)
    except (TypeError, ValueError):
        raise option_error(f"{option} takes numbers, not {reprlib.repr(given)}.") from None


def option_error(problem: str) -> InputError:
    return InputError("In ", Option("metric_params"), f", {problem}")


def _column_weights(given: Any) -> np.ndarray:
    weights = as_numbers("w", given)
    in_range = (weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT)
    if weights.ndim != 1 or not in_range.any() or not (in_range | (weights == 0)).all():
        raise option_error(
            f"w needs one weight for each column, each 0 or from {MIN_WEIGHT} to {MAX_WEIGHT}, "
            "and not all 0."
        )
    return weights
