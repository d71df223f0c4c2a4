"""The estimators on Dask, with the same bits as on one machine.

Neighbours have a total order, so each shard of the training rows finds its own k, and the first k
of all those are exact. Dask does the scheduling, the transport and the recovery.

    blocks      task graphs, one task a block
    arrays      blocks of results as a Dask array
    pinning     keeps a task on the worker that holds its shard
    workers     where blocks are, and the threads and memory there
    places      row numbers in errors
    inputs      arrays and frames as blocks of rows
    training    the blocks that `fit` persists on the workers
    shards      the indexes that `fit` builds from them
    candidates  the search of each shard, and the merge
    voters      from candidates, and the rows that tie with them, to a task's answer
    neighbors, predictors, scaling: the estimators
"""

from knnx.optional import require

require("dask", "2025.1", "Clusters")
require("distributed", "2025.1", "Clusters")

from knnx.distributed.neighbors import NearestNeighbors  # noqa: E402
from knnx.distributed.predictors import KNeighborsClassifier, KNeighborsRegressor  # noqa: E402
from knnx.distributed.scaling import MinMaxScaler  # noqa: E402

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "MinMaxScaler", "NearestNeighbors"]
