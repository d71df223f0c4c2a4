"""scikit-learn's estimator protocol, without importing scikit-learn. Its tags need 1.6."""

import inspect
from functools import cache
from typing import Any, TypeVar

import numpy as np

from knnx.inputs.columns import Columns
from knnx.inputs.interop import NotFittedError, sklearn_twin

EstimatorT = TypeVar("EstimatorT", bound="Estimator")


class Estimator:
    """Settings are the constructor's arguments, kept as given; `fit` adds names ending in `_`."""

    n_features_in_: int
    feature_names_in_: np.ndarray
    _columns: Columns

    @classmethod
    @cache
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
        for name in "fit", "score":
            method = getattr(self, name, None)
            if method and "sample_weight" in inspect.signature(method).parameters:
                getattr(request, name).add_request(param="sample_weight", alias=None)
        return request

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise self._not_fitted()

    def _not_fitted(self) -> Exception:
        return sklearn_twin(NotFittedError)(
            f"This {type(self).__name__} is not fitted yet. Call fit first."
        )

    def _set_fitted(self, columns: Columns, **attributes: Any) -> None:
        """Set all that `fit` has learned in one step, so that no thread sees only a part."""
        attributes |= {"_columns": columns, "n_features_in_": columns.count}
        if columns.are_named:
            attributes["feature_names_in_"] = np.array(columns.labels, dtype=object)
        else:
            vars(self).pop("feature_names_in_", None)
        vars(self).update(attributes)
