"""All the distances between two sets of rows."""

from typing import Any

import numpy as np

from knnx.errors import InputError, NotFiniteError, Option
from knnx.estimators.precomputed import as_distances
from knnx.inputs.columns import are_reordered
from knnx.inputs.features import as_features, as_matrix, column_labels
from knnx.search import pairwise, resolve_metric


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    p: float | None = None,
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    **params: Any,
) -> np.ndarray:
    """The float64 matrix of distances from each row of `X` to each row of `Y` (default: of `X`).

    The metrics are those of `NearestNeighbors`, and so are the bits. A metric's options go in
    `metric_params={"w": weights}`, or in keywords such as `w=weights`.
    """
    if "squared" in params and not callable(metric):
        raise InputError(
            "pairwise_distances has no option squared. Use ", Option("metric", "sqeuclidean"), "."
        )
    if callable(metric) and p is not None:
        params["p"] = p
    resolved = resolve_metric(metric, 2 if p is None else p, params | (metric_params or {}))
    if resolved.is_precomputed:
        distances = as_distances(as_matrix(X)).astype(np.float64)
        if Y is not None and (n_rows := np.shape(Y)[0]) != distances.shape[1]:
            raise InputError(f"X has distances to {distances.shape[1]} rows, but Y has {n_rows}.")
        return distances
    queries = as_features(X)
    rows = queries if Y is None else as_features(Y, "Y")
    if queries.shape[1] != rows.shape[1]:
        raise InputError(
            f"X has {queries.shape[1]} columns and Y has {rows.shape[1]}; they need the same ones."
        )
    if are_reordered(column_labels(X), column_labels(Y)):
        raise InputError("X and Y have their columns in different orders. Pass Y[X.columns].")
    try:
        return pairwise(queries, rows, resolved, n_jobs)
    except NotFiniteError as error:
        resolved.check_cells(queries)  # raises, if the cell is in X
        error.args = ("Y: ", *error.args)
        raise
