"""Exact k-nearest-neighbour learning, with the bits of the plain float64 loop.

The layers, each using only those before it:

    core         Cython: the searches, the vote, kriging
    storage      atomic files without pickle
    search       metrics, backends and the `StaticIndex` that everything above queries
    predict      votes, means, ties and scores
    text         texts as rows of TF-IDF
    inputs       the checks of arrays and labels
    estimators   scikit-learn's interface on arrays: neighbours, scaling, splitting, accuracy
    spatial      SciPy's k-d tree
    patch        scikit-learn's own classes, with knnx's search beneath them
    dynamic      `Index`, whose rows come and go
    learning     the model that `tune` learns
    tables       files to DataFrames to values
    workflow     `Model`, `evaluate`, `tune` and `neighbors`
    cli          the `knnx` command; the only layer that prints
    distributed  the estimators on Dask

Each layer loads on first use. Those from `tables` on need pandas or Dask.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from knnx import cores as cores  # Now, while the environment is as the program found it.

if TYPE_CHECKING:
    from knnx import distributed as distributed
    from knnx import spatial as spatial
    from knnx.dynamic import Index, load_index
    from knnx.estimators import (
        BallTree,
        KDTree,
        KernelDensity,
        KNeighborsClassifier,
        KNeighborsRegressor,
        KNeighborsTransformer,
        KNNImputer,
        LocalOutlierFactor,
        MinMaxScaler,
        NearestNeighbors,
        RadiusNeighborsClassifier,
        RadiusNeighborsRegressor,
        RadiusNeighborsTransformer,
        accuracy,
        kneighbors_graph,
        pairwise_distances,
        radius_neighbors_graph,
        train_test_split,
    )
    from knnx.patch import patch_sklearn, unpatch_sklearn
    from knnx.tables import load_red_wine_quality, load_table, load_wine
    from knnx.workflow import Model, evaluate, load_model, neighbors, tune

__version__ = "0.3.0"

__all__ = [
    "BallTree",
    "Index",
    "KDTree",
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "KernelDensity",
    "LocalOutlierFactor",
    "MinMaxScaler",
    "Model",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "accuracy",
    "evaluate",
    "kneighbors_graph",
    "load_index",
    "load_model",
    "load_red_wine_quality",
    "load_table",
    "load_wine",
    "neighbors",
    "pairwise_distances",
    "patch_sklearn",
    "radius_neighbors_graph",
    "train_test_split",
    "tune",
    "unpatch_sklearn",
]

_LAZY_NAMES: dict[str, str] = dict.fromkeys(__all__, "knnx.estimators") | {
    "Index": "knnx.dynamic",
    "load_index": "knnx.dynamic",
    "patch_sklearn": "knnx.patch",
    "unpatch_sklearn": "knnx.patch",
    "load_red_wine_quality": "knnx.tables",
    "load_table": "knnx.tables",
    "load_wine": "knnx.tables",
    "Model": "knnx.workflow",
    "evaluate": "knnx.workflow",
    "load_model": "knnx.workflow",
    "neighbors": "knnx.workflow",
    "tune": "knnx.workflow",
}


def __getattr__(name: str) -> Any:
    if name in ("distributed", "spatial"):  # Not in `dir`: looking that over must not need Dask.
        return import_module(f"knnx.{name}")
    if name not in _LAZY_NAMES:
        raise AttributeError(f"module 'knnx' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_LAZY_NAMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY_NAMES})
