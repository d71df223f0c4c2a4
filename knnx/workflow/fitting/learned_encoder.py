"""The encoder of `metric="learned"`. knnx.learning has the method."""

import numpy as np

from knnx.learning import LearnedDistance, learn_distance
from knnx.search import resolve_metric
from knnx.tables import Category, Features, Schema, Table
from knnx.workflow.fitting.encoder import Encoder
from knnx.workflow.fitting.targets import Targets
from knnx.workflow.progress import Progress


class LearnedEncoder(Encoder):
    unseen_treatment = "taken as an average value"

    def __init__(self, table: Table, targets: Targets, distance: LearnedDistance) -> None:
        super().__init__(table.schema, table.values)
        self.metric = resolve_metric("manhattan")
        self.column_weights = distance.column_weights.tolist()
        self._distance, self._has_trend = distance, targets.n_classes is None

    @classmethod
    def learn(
        cls, table: Table, targets: Targets, n_jobs: int | None, progress: Progress | None
    ) -> "LearnedEncoder":
        distance = learn_distance(
            table.values,
            _is_category(table.schema),
            targets.values,
            targets.n_classes,
            groups=table.groups,
            n_jobs=n_jobs,
            progress=progress,
        )
        return cls(table, targets, distance)

    @classmethod
    def restore(
        cls, table: Table, targets: Targets, arrays: dict[str, np.ndarray]
    ) -> "LearnedEncoder":
        return cls(table, targets, LearnedDistance.from_arrays(arrays, _is_category(table.schema)))

    def learned_arrays(self) -> dict[str, np.ndarray]:
        return self._distance.to_arrays()

    def encode(self, features: Features) -> np.ndarray:
        return self._distance.encode(features.values)

    def trend(self, features: Features) -> np.ndarray | None:
        return self._distance.trend(features.values) if self._has_trend else None

    def column_shares(self, row: Features, others: Features) -> np.ndarray:
        terms = self._distance.distance_terms(row.values[0], others.values)
        distances = terms.sum(axis=1, keepdims=True)
        return terms / np.where(distances > 0, distances, 1)


def _is_category(schema: Schema) -> np.ndarray:
    return np.array([isinstance(column, Category) for column in schema.columns])
