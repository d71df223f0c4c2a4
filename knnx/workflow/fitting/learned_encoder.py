"""The distance by which a learned model's rows are near: that of its first member."""

import numpy as np

from knnx.learning import Learned
from knnx.search import resolve_metric
from knnx.tables import Features, Table
from knnx.workflow.fitting.encoder import Encoder


class LearnedEncoder(Encoder):
    unseen_treatment = "taken as an average value"

    def __init__(self, table: Table, learned: Learned) -> None:
        super().__init__(table.schema, table.values)
        self.metric = resolve_metric(learned.members[0].rule.metric)
        self.column_weights = learned.column_weights.tolist()
        self._learned = learned

    def encode(self, features: Features) -> np.ndarray:
        learned = self._learned
        return learned.encode(features.values, features.contents, learned.members[:1])[1]

    def column_shares(self, row: Features, others: Features) -> np.ndarray:
        feature_map, scales = self._learned.features, self._learned.members[0].scales
        pieces = (feature_map.pieces(each.values, each.contents) for each in (row, others))
        terms = feature_map.distance_terms(scales, *pieces)
        distances = terms.sum(axis=1, keepdims=True)
        return terms / np.where(distances > 0, distances, 1)
