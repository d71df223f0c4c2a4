"""What classifiers and regressors share: weighted neighbours, and the request for score weights."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from knnx.estimators.neighbors import Search
from knnx.estimators.voting import Weighting, neighbor_weights, require_weighting

PredictorT = TypeVar("PredictorT", bound="Predictor")


@dataclass(eq=False, repr=False, kw_only=True)
class Predictor(Search):
    """A search whose neighbours speak for the query."""

    weights: Weighting = "uniform"
    _estimator_type: ClassVar[str]  # Libraries older than scikit-learn's tags read this name.

    def set_score_request(self: PredictorT, *, sample_weight: bool | str | None) -> PredictorT:
        """Say whether scikit-learn's metadata routing should pass `sample_weight` to `score`."""
        request = self.get_metadata_routing()
        request.score.add_request(param="sample_weight", alias=sample_weight)
        self._metadata_request = request
        return self

    def _check_settings(self, n_rows: int) -> None:
        super()._check_settings(n_rows)
        require_weighting(self.weights)

    def _ballots(self, X: Any) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The row numbers, weights and offsets of each query's neighbours."""
        weighted = self.weights != "uniform"
        distances, indices, offsets = self._voters(X, weighted)
        weights = neighbor_weights(distances, self.weights, offsets) if weighted else None
        return indices, weights, offsets

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = self._estimator_type
        if self._estimator_type == "classifier":
            tags.classifier_tags = ClassifierTags(multi_label=True)
        else:
            tags.regressor_tags = RegressorTags()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags
