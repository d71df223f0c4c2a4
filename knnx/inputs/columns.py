"""The columns that `fit` saw, and the check that later input has the same."""

from dataclasses import dataclass
from typing import Any

from knnx.errors import warn
from knnx.inputs.features import column_labels


@dataclass(frozen=True, slots=True)
class Columns:
    count: int
    labels: list | None = None

    @classmethod
    def of(cls, X: Any, rows: Any) -> "Columns":
        """`X` is the input as it was given, and `rows` as it was read."""
        return cls(rows.shape[1], column_labels(X))

    @property
    def are_named(self) -> bool:
        return are_names(self.labels)

    def check(self, X: Any, rows: Any, estimator: object) -> None:
        """Check that `X` has these columns, in the same order."""
        labels = column_labels(X)
        if labels != self.labels:
            _compare_labels(labels or [], self.labels or [], type(estimator).__name__)
        self.check_count(rows, estimator)

    def check_count(self, rows: Any, estimator: object) -> None:
        if rows.shape[1] != self.count:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(estimator).__name__} is expecting "
                f"{self.count} features as input, as in fit."
            )


def are_reordered(labels: list | None, others: list | None) -> bool:
    """Whether two frames have the same columns in different orders."""
    return labels != others and set(labels or ()) == set(others or ())


def are_other_names(labels: list | None, others: list | None) -> bool:
    """Whether two frames both name their columns, with other names or in another order."""
    return labels != others and are_names(labels) and are_names(others)


def are_names(labels: list | None) -> bool:
    return bool(labels) and all(isinstance(label, str) for label in labels or ())


def _compare_labels(given: list, fitted: list, estimator: str) -> None:
    """Raise for column labels that contradict each other; warn if only one side has names."""
    if are_reordered(given, fitted):
        raise ValueError(
            f"The feature names are those of fit, but not in the same order. {estimator} needs "
            f"the columns {_abridged(fitted)}; knnx.Model aligns columns by name for you."
        )
    if are_other_names(given, fitted):
        given_set, fitted_set = set(given), set(fitted)
        missing = [label for label in fitted if label not in given_set]
        unseen = [label for label in given if label not in fitted_set]
        raise ValueError(
            f"The feature names differ from those that {estimator} was fitted on. "
            f"Missing: {_abridged(missing)}. Not seen in fit: {_abridged(unseen)}."
        )
    if are_names(given) or are_names(fitted):
        # Programs filter these warnings by their first words, so those are scikit-learn's.
        found = "has" if are_names(given) else "does not have valid"
        warn(
            f"X {found} feature names, unlike the table that {estimator} was fitted on. "
            "Its columns are matched by position."
        )


def _abridged(labels: list, shown: int = 8) -> str:
    more = f" and {len(labels) - shown} more" if len(labels) > shown else ""
    return ", ".join(map(repr, labels[:shown])) + more or "none"
