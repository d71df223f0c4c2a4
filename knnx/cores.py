"""How many cores knnx may use. `import knnx` loads this module, so it imports next to nothing."""

import os
import sys
from functools import cache
from typing import Any

CGROUP_ROOT, OWN_CGROUPS = "/sys/fs/cgroup", "/proc/self/cgroup"
BLAS_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"


def thread_variable(name: str) -> int | None:
    """A count such as "4", or the outermost of nested ones such as "4,2"."""
    count = os.environ.get(name, "").partition(",")[0].strip()
    return int(count) or None if count.isdecimal() else None


# joblib and Dask set this in their workers, to share the cores out. It is read once, because
# starting a Dask cluster also sets it in the client, for good.
WORKER_SHARE = thread_variable("OMP_NUM_THREADS")


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


def default_threads() -> int:
    """The usable cores, within the limits that the program around knnx has set."""
    cores = usable_cores()
    return min(cores, WORKER_SHARE or cores, _threadpool_limit() or cores)


@cache
def cpu_quota() -> int | None:
    """The lowest quota of this process's control group and those above it, in whole cores."""
    quotas = [_words(f"{CGROUP_ROOT}{group}/cpu.max") for group in _own_groups("")]
    for group in _own_groups("cpu"):  # Version 1 keeps the two numbers in two files.
        stem = f"{CGROUP_ROOT}/cpu{group}/cpu.cfs"
        quotas.append(_words(f"{stem}_quota_us") + _words(f"{stem}_period_us"))
    # "max" and "-1" mean that there is no quota.
    limits = [quota for quota in quotas if len(quota) == 2 and quota[0].isdecimal()]
    return min((-(-int(allowed) // int(period)) for allowed, period in limits), default=None)


def _own_groups(controller: str) -> list[str]:
    """The paths from the root to this process's group. Version 2's controller has no name."""
    steps = [""]
    for line in _words(OWN_CGROUPS):
        controllers, _, path = line.partition(":")[2].partition(":")
        if controller in controllers.split(","):
            steps = path.split("/")
    return ["/".join(steps[: depth + 1]) for depth in range(len(steps))]


def _words(path: str) -> list[str]:
    try:
        with open(path) as file:  # noqa: PTH123 - pathlib is slow to import.
            return file.read().split()
    except OSError:
        return []


def _threadpool_limit() -> int | None:
    """The limit of an enclosing `threadpoolctl.threadpool_limits`, as NumPy's BLAS shows it.

    threadpoolctl sets only the libraries registered before the block began, and knnx cannot
    register without importing it.
    """
    if not hasattr(sys.modules.get("threadpoolctl"), "ThreadpoolController"):
        return None
    limit = max((library.num_threads or 0 for library in _threaded_blas()), default=0)
    # A count that comes from the environment is BLAS's own default, not a limit.
    is_lower = 0 < limit < usable_cores()
    return limit if is_lower and limit not in map(thread_variable, BLAS_VARIABLES) else None


@cache
def _threaded_blas() -> list[Any]:
    libraries = sys.modules["threadpoolctl"].ThreadpoolController().select(user_api="blas")
    return [
        library
        for library in libraries.lib_controllers
        if getattr(library, "threading_layer", None) not in ("disabled", "sequential")
    ]
