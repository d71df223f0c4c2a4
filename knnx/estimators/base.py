"""scikit-learn's estimator protocol, without importing scikit-learn."""

import inspect
import warnings
from typing import Any, TypeVar

import numpy as np

from knnx.estimators.checks import column_labels
from knnx.estimators.interop import NotFittedError, sklearn_twin

EstimatorT = TypeVar("EstimatorT", bound="Estimator")


class Estimator:
    """Settings are the constructor's arguments, kept as given; `fit` adds names ending in `_`."""

    n_features_in_: int
    feature_names_in_: np.ndarray
    _column_labels: list | None = None

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters
        return {
            name: parameter.default
            for name, parameter in sorted(parameters.items())
            if parameter.kind is not parameter.VAR_KEYWORD
        }

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name. With `deep`, also `name__inner` where a setting is an estimator."""
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self: EstimatorT, **params: Any) -> EstimatorT:
        """Change settings by the names that `get_params` gives."""
        names = self._defaults()
        if unknown := sorted({key.partition("__")[0] for key in params} - names.keys()):
            raise ValueError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}. "
                f"Its parameters are {', '.join(names)}."
            )
        for key in sorted(params):  # A new estimator is set before its own settings are.
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def get_metadata_routing(self) -> Any:
        """The metadata that this estimator asks scikit-learn's meta-estimators for."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        # scikit-learn's `clone` carries an attribute of this name over.
        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        if hasattr(self, "score"):
            request.score.add_request(param="sample_weight", alias=None)
        return request

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise sklearn_twin(NotFittedError)(
                f"This {type(self).__name__} is not fitted yet. Call fit first."
            )

    def _record_columns(self, X: Any, n_columns: int) -> None:
        self.n_features_in_ = n_columns
        self._column_labels = labels = column_labels(X)
        if labels is not None and _are_names(labels):
            self.feature_names_in_ = np.array(labels, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _check_columns(self, X: Any, n_columns: int) -> None:
        """Check that `X` has the columns that `fit` saw, in the same order."""
        labels = column_labels(X)
        if labels != self._column_labels:
            _compare_labels(labels or [], self._column_labels or [], type(self).__name__)
        self._check_width(n_columns)

    def _check_width(self, n_columns: int) -> None:
        if n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input, as in fit."
            )


def _are_names(labels: list) -> bool:
    return bool(labels) and all(isinstance(label, str) for label in labels)


def _compare_labels(given: list, fitted: list, estimator: str) -> None:
    """Raise for column labels that contradict each other; warn if only one side has names."""
    given_set, fitted_set = set(given), set(fitted)
    if given_set == fitted_set:
        raise ValueError(
            f"The feature names are those of fit, but not in the same order. {estimator} needs "
            f"the columns {_abridged(fitted)}; knnx.Model aligns columns by name for you."
        )
    if _are_names(given) and _are_names(fitted):
        missing = [label for label in fitted if label not in given_set]
        unseen = [label for label in given if label not in fitted_set]
        raise ValueError(
            f"The feature names differ from those that {estimator} was fitted on. "
            f"Missing: {_abridged(missing)}. Not seen in fit: {_abridged(unseen)}."
        )
    if _are_names(given) or _are_names(fitted):
        # Programs filter these warnings by their first words, so those are scikit-learn's.
        found = "has" if _are_names(given) else "does not have valid"
        warnings.warn(
            f"X {found} feature names, unlike the table that {estimator} was fitted on. "
            "Its columns are matched by position.",
            stacklevel=5,
        )


def _abridged(labels: list, shown: int = 8) -> str:
    more = f" and {len(labels) - shown} more" if len(labels) > shown else ""
    return ", ".join(map(repr, labels[:shown])) + more or "none"
