"""Task graphs with one task a block.

Dask's own `map_blocks` will not do: it fuses neighbouring tasks, and so loses their workers.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dask
import dask.threaded
from dask.base import DaskMethodsMixin
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef

from knnx.distributed.pinning import annotations_for


def cull(graph: HighLevelGraph, keys: list, **_: Any) -> HighLevelGraph:
    """The only optimisation here: drop the tasks that these keys do not need."""
    return graph.cull(set(flatten(keys)))


@dataclass(eq=False, repr=False)
class Blocks(DaskMethodsMixin):  # type: ignore[misc]
    """A Dask collection that is a list of any objects. `compute` gives the list."""

    dask: Any
    layers: Sequence[str]
    keys: Sequence[Any]

    __dask_optimize__ = staticmethod(cull)
    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __dask_graph__(self) -> Any:
        return self.dask

    def __dask_layers__(self) -> Sequence[str]:
        return self.layers

    def __dask_keys__(self) -> list:
        return list(self.keys)

    def __dask_tokenize__(self) -> Any:
        return self.keys

    def __dask_postcompute__(self) -> tuple[Callable, tuple]:
        return list, ()

    def __dask_postpersist__(self) -> tuple[Callable, tuple]:
        return from_graph, (self.keys,)

    @property
    def refs(self) -> list[TaskRef]:
        """Each block, as an argument for a task."""
        return [TaskRef(key) for key in self.keys]


def from_graph(graph: Mapping, keys: Sequence[Any]) -> Blocks:
    name = unique_name("source")
    return Blocks(HighLevelGraph.from_collections(name, dict(graph)), [name], keys)


def unique_name(purpose: str) -> str:
    return f"knnx_{purpose}-{uuid4().hex}"


def call_each(
    function: Callable,
    calls: Iterable[Sequence[Any]],
    sources: Sequence[Blocks],
    workers: Sequence[Sequence[str]] | None = None,
) -> Blocks:
    """One lazy `function(*arguments)` for each of `calls`, which may hold the `sources`' refs.

    `workers` lists some addresses for each call. The call runs on one of them, for as long as one
    is alive, and no other worker steals it.
    """
    name = unique_name(function.__name__.strip("_"))
    tasks = {(name, at): Task((name, at), function, *call) for at, call in enumerate(calls)}
    annotations = dask.get_annotations().copy()
    if workers is not None:
        annotations |= annotations_for(dict(zip(tasks, workers, strict=True)))
    layer = MaterializedLayer(tasks, annotations)
    return Blocks(HighLevelGraph.from_collections(name, layer, sources), [name], list(tasks))
