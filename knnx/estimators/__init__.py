"""scikit-learn's interface on arrays: neighbours, scaling, splitting and accuracy.

Input is checked here, once, with `knnx.inputs`. The layers below trust what they are given.

    base, transformer       parameters, tags and output containers
    neighbors               `fit` and both kinds of search; `graphs` and `outliers` build on it
    predictor               hands the neighbours to a task of `knnx.predict`, for `classification`,
                            `radius_classification` and `regression`
    incremental             `partial_fit`
    precomputed, sources    `X` as distances, or as a fitted index

The other files each hold the class or function that they are named after, or a small helper.
"""

from knnx.estimators.classification import KNeighborsClassifier
from knnx.estimators.density import KernelDensity
from knnx.estimators.graphs import (
    KNeighborsTransformer,
    RadiusNeighborsTransformer,
    kneighbors_graph,
    radius_neighbors_graph,
)
from knnx.estimators.imputation import KNNImputer
from knnx.estimators.neighbors import NearestNeighbors
from knnx.estimators.outliers import LocalOutlierFactor
from knnx.estimators.pairwise import pairwise_distances
from knnx.estimators.radius_classification import RadiusNeighborsClassifier
from knnx.estimators.regression import KNeighborsRegressor, RadiusNeighborsRegressor
from knnx.estimators.scaling import MinMaxScaler
from knnx.estimators.scores import accuracy
from knnx.estimators.splitting import train_test_split
from knnx.estimators.trees import BallTree, KDTree

__all__ = [
    "BallTree",
    "KDTree",
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "KernelDensity",
    "LocalOutlierFactor",
    "MinMaxScaler",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "accuracy",
    "kneighbors_graph",
    "pairwise_distances",
    "radius_neighbors_graph",
    "train_test_split",
]
