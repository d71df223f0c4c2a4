"""Fuzz `load_index`: every input must end in a working index or in a `ContainerError`.

pip install atheris
mkdir corpus && python tests/fuzz/fuzz_index.py corpus -max_total_time=600 -max_len=2000

containers.py makes the files.
"""

import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np
from containers import file_from, parts, write_seeds

with atheris.instrument_imports(include=["knnx.dynamic", "knnx.storage", "knnx.search"]):
    from knnx.dynamic import Index, load_index
    from knnx.errors import MagnitudeError, NotFiniteError
    from knnx.search import metric_names
    from knnx.storage import ContainerError

WORDS = " ".join(metric_names()) + " bool int8 uint64 float16 float32 float64 index"


def valid_files(path):
    rows = np.arange(12).reshape(6, 2) % 5
    for metric, options, dtype in [
        ("minkowski", {"p": 3, "w": [1, 2]}, np.float64),
        ("cosine", {}, np.float32),
        ("mahalanobis", {"VI": np.eye(2)}, np.float64),
        ("seuclidean", {"V": [1, 2]}, np.int8),
        ("nan_euclidean", {"missing_values": 0}, np.float16),
        ("hamming", {}, bool),
    ]:
        index = Index(metric, metric_params=options)
        index.add(rows.astype(dtype), ids=[9, 1, 2, 3, 70, 5])
        index.save(path)
        yield path.read_bytes()


def check(data):
    PATH.unlink()  # The last index may still have it mapped.
    PATH.write_bytes(file := file_from(data, VALID, WORDS))
    try:
        index = load_index(PATH, mmap=len(data) % 2 == 1)
    except ContainerError:
        return
    ids = index.ids
    rows = index.get(ids)
    if not len(ids):
        return
    # The loader proves a layout safe to search, but not true to the rows.
    has_own_cells = any(parts(file)[1] == parts(valid)[1] for valid in VALID)

    def search():
        found = index.search(rows[:1], len(ids))[1][0]
        assert sorted(found) == sorted(ids) if has_own_cells else set(found) <= {*ids, -1}

    with suppress(MagnitudeError, NotFiniteError):  # An edited cell may not be measurable.
        search()
        index.remove(ids[0])
        index.add(rows[:1], ids[0])
        search()


if __name__ == "__main__":
    warnings.simplefilter("error")
    with TemporaryDirectory() as folder:
        PATH = Path(folder, "fuzzed.knnx")
        VALID = list(valid_files(PATH))
        write_seeds(sys.argv, VALID)
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
