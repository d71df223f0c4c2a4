"""Timing, and the conditions that a figure was measured under."""

import os
import platform
import time
from collections.abc import Callable
from pathlib import Path

THREADS = 2
PAUSE = 0.2  # seconds; OpenMP and TBB workers spin for a while after a call
NAP = 0.02  # seconds; several of the ticks at which a running thread's time is counted


def best_time(work: Callable[[], object], budget: float = 0.5, at_least: int = 3) -> float:
    """The best of `at_least` runs, and of as many more as start within `budget` seconds."""
    best, spent, n_runs = float("inf"), 0.0, 0
    while n_runs < at_least or spent < budget:
        start = time.perf_counter()
        work()
        took = time.perf_counter() - start
        best, spent, n_runs = min(best, took), spent + took, n_runs + 1
    return best


def wait_for_spinning_workers() -> None:
    """Sleep until no thread of this process uses the processor, or for a whole `PAUSE`."""
    for _ in range(round(PAUSE / NAP)):
        before = time.process_time()
        time.sleep(NAP)
        if time.process_time() - before < NAP / 20:
            return


def set_up_peers() -> None:
    """Give the peers their threads and their best BLAS kernels. Call before they are imported."""
    from knnx.core import cpu

    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    if "avx512f" in cpu.features():
        # The OpenBLAS inside the faiss wheel does not recognise recent AMD processors.
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
        os.environ.pop("OPENBLAS_L2_SIZE", None)


def blas_kernels() -> set[str]:
    """The kernels of each OpenBLAS that this process has loaded."""
    from threadpoolctl import threadpool_info

    return {pool["architecture"] for pool in threadpool_info() if pool.get("architecture")}


def machine() -> str:
    """The processor, and the instruction set that knnx uses on it."""
    from knnx.core.dispatch import chosen_target

    processor, cpuinfo = platform.processor(), Path("/proc/cpuinfo")
    if cpuinfo.exists():
        lines = (line.partition(":") for line in cpuinfo.read_text().splitlines())
        facts = {name.strip(): value.strip() for name, _, value in lines}
        if "model name" in facts:
            processor = "{model name} (family {cpu family}, model {model})".format_map(facts)
    return f"{processor}, {os.cpu_count()} cores, knnx on {chosen_target()}"
