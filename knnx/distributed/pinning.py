"""Keep a task on the worker that holds its shard.

Dask offers two kinds of restriction. Under a strict one, a task waits for ever if its worker dies.
Under a loose one, an idle worker steals the task, and copies the shard. So knnx's tasks are
submitted with loose restrictions, which this plugin makes strict while a live worker has the task.
"""

from contextlib import suppress
from typing import Any
from weakref import WeakSet

from dask.distributed import SchedulerPlugin, default_client

PINNED = "knnx_pinned"  # the annotation of such tasks

_prepared_clients: WeakSet = WeakSet()


class Pinning(SchedulerPlugin):  # type: ignore[misc]
    name = "knnx-pinning"
    idempotent = True

    def start(self, scheduler: Any) -> None:
        self.tasks = scheduler.tasks

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        task = self.tasks.get(key)
        if task is None or not task.annotations or PINNED not in task.annotations:
            return
        task.loose_restrictions = finish != "processing"
        if finish == "processing":
            task.worker_restrictions = {task.processing_on.address}


def annotations_for(workers: dict[Any, Any]) -> dict[str, Any]:
    """The annotations that pin each task to one of its `workers`, or to where it is first sent."""
    with suppress(ValueError):  # Dask's local schedulers have no client, and need no plugin.
        if (client := default_client()) not in _prepared_clients:
            client.register_plugin(Pinning())
            _prepared_clients.add(client)
    return {"workers": workers.get, "allow_other_workers": True, PINNED: True}
