"""The estimators on Dask, with the same bits as on one machine.

Neighbours have a total order, so each shard of the training rows finds its own k, and the first k
of all those are exact. Dask does the scheduling, the transport and the recovery.

    blocks      task graphs, one task a block
    workers     where tasks run, and on how many threads
    places      row numbers in errors
    inputs      arrays and frames as blocks of rows
    training    the blocks that `fit` loads onto the workers
    shards      the indexes that it leaves there
    candidates  the search of each shard, and the merge
    neighbors, predictors, scaling: the estimators
"""

try:
    import dask.distributed  # noqa: F401
except ImportError as error:
    raise ImportError("knnx.distributed needs Dask: pip install 'knnx[dask]'.") from error

from knnx.distributed.neighbors import NearestNeighbors
from knnx.distributed.predictors import KNeighborsClassifier, KNeighborsRegressor
from knnx.distributed.scaling import MinMaxScaler

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "MinMaxScaler", "NearestNeighbors"]
