"""Saved indexes of every kind of layout, and searches that must survive whatever is in them."""

from contextlib import suppress

import numpy as np

from knnx import Index, load_index
from knnx.errors import MagnitudeError
from knnx.search import StaticIndex
from knnx.search.fitting import first_layout
from knnx.storage import ContainerError, read_container, write_container

# (metric, path, columns, dtype)
LAYOUTS = [
    ("euclidean", "exact", 3, "f8"),
    ("cosine", "exact", 12, "f4"),
    ("haversine", "exact", 2, "f8"),
    ("hamming", "float32", 40, "i1"),
    ("euclidean", "float32", 17, "f2"),
    ("euclidean", "coded", 20, "f8"),
    ("cosine", "coded", 130, "f4"),
    ("manhattan", "coded", 70, "f4"),
    ("chebyshev", "coded", 9, "f4"),
    ("inner_product", "coded", 33, "f4"),
    ("euclidean", "fine", 70, "f4"),
]
FLOATS = [np.nan, -np.nan, np.inf, -np.inf, 0, -1, 1, 1e-40, 1e30, -1e30, 6e4, 1e300, -1e300]
INTEGERS = [0, 1, 2, -1, -2, 7, 9, 64, 129, 255, 1000, 2**31 - 1, -(2**31)]


def index_on_path(metric, path, n_columns, dtype):
    """With a tight cluster, a run of copies and a zero row, which each have their own storage."""
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1.5, 1.5, (1500, n_columns))
    rows[:900] = rows[0] / 2 + 1e-5 * rows[:900]
    rows[900:1100], rows[-1] = rows[900], 0
    rows = (rows * 9 if dtype == "i1" else rows).astype(dtype)
    index = Index(metric)
    index.add(rows)
    row_ids = index._row_ids
    on_path = StaticIndex.of(first_layout(rows, row_ids.index.layout.settings, None, path))
    assert on_path.path == path
    index._row_ids = type(row_ids)(on_path, row_ids.tables, row_ids.remaining(), len(rows))
    return index, rows


def spoiled(array, rng):
    """One cell, a run of them or all, with a special value, another cell's value or random bits."""
    cells = array.copy().reshape(-1)
    start = rng.integers(len(cells))
    run = [slice(start, start + 1), slice(start, start + 40), slice(None)][rng.integers(3)]
    way = rng.integers(4)
    with np.errstate(over="ignore"):
        if way < 2:
            cells[run] = np.array(rng.choice(FLOATS if cells.dtype.kind == "f" else INTEGERS))
        elif way == 2:
            cells[run] = rng.choice(cells, len(cells[run]))
        else:
            cells[run] = np.frombuffer(rng.bytes(cells[run].nbytes), cells.dtype)
    return cells.reshape(array.shape)


def search_spoiled_file(valid, path, queries, rng):
    """Spoil an array, give the file its right checks, and search it. Returns whether it opened."""
    _, description, arrays = read_container(valid, "index")
    for name in rng.choice([name for name in arrays if name.startswith(("layout", "rows"))], 2):
        arrays[name] = spoiled(arrays[name], rng)
    write_container(path, "index", description, arrays)
    try:
        index = load_index(path, mmap=bool(rng.integers(2)))
    except ContainerError:
        return False
    ids = index.ids
    for search in (
        lambda: index.search(queries[:1], 5),
        lambda: index.search(queries, 3),
        lambda: index.search(queries, 200),
        lambda: index.search(queries[:2], 9, allowed=ids[::40]),
        lambda: index.search(queries, 9, excluded=ids[::2]),
        lambda: (None, np.concatenate(index.within(queries, 0.7)[1])),
        lambda: index.pairs(1e-5),
    ):
        with suppress(MagnitudeError, ContainerError), np.errstate(all="ignore"):
            assert np.isin(search()[1], [-1, *ids]).all()
    return True
