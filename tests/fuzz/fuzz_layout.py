"""Fuzz the kernels with the arrays of a saved index: nothing in a file may crash a search.

    PYTHONPATH=tests python tests/fuzz/fuzz_layout.py SECONDS FIRST_SEED

The kernels report no coverage, so the edits are random. It finds most on `make sanitize`'s build.
Each case is printed before it runs, so the last line names one that crashes.
"""

import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from index_cases import LAYOUTS, index_on_path, search_spoiled_file

if __name__ == "__main__":
    seconds, first_seed = map(int, sys.argv[1:])
    with TemporaryDirectory() as folder:
        queries = []
        for number, layout in enumerate(LAYOUTS):
            index, rows = index_on_path(*layout)
            index.save(Path(folder, str(number)))
            queries.append(rows[::-40])
        end = time.process_time() + seconds
        for seed in count(first_seed):
            if time.process_time() > end:
                break
            number, rng = seed % len(LAYOUTS), np.random.default_rng(seed)
            print(seed, LAYOUTS[number], flush=True)
            search_spoiled_file(
                Path(folder, str(number)), Path(folder, "spoiled"), queries[number], rng
            )
