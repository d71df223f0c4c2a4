"""Run part of a test in a forked child, where it may hang or run out of memory."""

import multiprocessing
import os
import re
import sys
import warnings
from pathlib import Path

import pytest

MEGABYTE = 1 << 20
PATIENCE = 600  # seconds; only a hang comes near it


def run_in_child(check, spare_megabytes=None):
    """Fail unless `check()` returns. The child may allocate only `spare_megabytes`, if given."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's fork and memory caps")
    if spare_megabytes is not None and "libasan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("AddressSanitizer ends a process that meets its cap")

    def capped_check():
        if spare_megabytes is not None:
            cap_memory(spare_megabytes)
        check()

    child = multiprocessing.get_context("fork").Process(target=capped_check)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python 3.12 warns of any fork among threads.
        child.start()
    child.join(PATIENCE)
    exit_code = child.exitcode
    child.kill()
    assert exit_code == 0, "The child hung." if exit_code is None else "See the child's stderr."


def cap_memory(spare_megabytes):
    import resource

    used = int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (used + spare_megabytes * MEGABYTE, hard_limit))
