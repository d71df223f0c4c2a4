"""What transformers share: output names and `set_output`."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np

from knnx.estimators.base import Estimator
from knnx.inputs.checks import require_choice
from knnx.inputs.interop import is_instance, sklearn_setting
from knnx.optional import require
from knnx.search import is_sparse

TransformerT = TypeVar("TransformerT", bound="Transformer")


class Transformer(Estimator, ABC):
    """An estimator whose `transform` gives an array or, on request, a DataFrame."""

    @abstractmethod
    def fit(self, X: Any, y: Any = None) -> Any: ...

    @abstractmethod
    def _transform(self, X: Any) -> Any: ...

    def transform(self, X: Any) -> Any:
        """The transformed rows, in the container that `set_output` chose."""
        result = self._transform(X)
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        container = chosen or sklearn_setting("transform_output", "default")
        return result if container == "default" else self._as_frame(result, X, container)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit on `X`, then transform it."""
        return self.fit(X, y).transform(X)

    def set_output(self: TransformerT, *, transform: str | None = None) -> TransformerT:
        """Make `transform` return "pandas" or "polars" frames, or "default" arrays."""
        if transform is not None:
            require_choice("transform", transform, ("default", "pandas", "polars"))
            # scikit-learn's `clone` carries an attribute of this name over.
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output columns: those of the input, or x0, x1 and so on."""
        self._require_fitted()
        fitted = getattr(self, "feature_names_in_", None)
        if input_features is None:
            numbered = [f"x{column}" for column in range(self.n_features_in_)]
            return np.array(numbered if fitted is None else fitted, dtype=object)
        names = np.array(input_features, dtype=object)
        if fitted is not None and not np.array_equal(names, fitted):
            raise ValueError(f"input_features is not equal to feature_names_in_, {fitted}.")
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to the {self.n_features_in_} columns "
                f"of fit, not {len(names)}."
            )
        return names

    def _as_frame(self, result: Any, X: Any, container: str) -> Any:
        if is_sparse(result):
            raise ValueError(
                f"{type(self).__name__} gives a sparse matrix, which a {container} DataFrame "
                "cannot hold. Call set_output(transform='default') on it."
            )
        names = self.get_feature_names_out().tolist()
        if container == "polars":
            polars = require("polars", "1.0", "Polars frames")
            return polars.DataFrame(result, schema=names, orient="row")
        import pandas

        index = X.index if is_instance(X, "pandas", "DataFrame") else None
        return pandas.DataFrame(result, index=index, columns=names, copy=False)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags
