"""Tables that the Dask tests share, and ways to cut them up."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import wait

from knnx.distributed.arrays import stack
from knnx.distributed.blocks import call_each
from knnx.distributed.workers import holders_of

# Uneven, with empty blocks at the ends and in the middle, and blocks smaller than k.
CUTS = (0, 40, 1, 0, 2, 97, 3, 57, 0)
N_ROWS = sum(CUTS)
# The same lengths, in an order that gives each of two workers about half of the rows.
DEALT_CUTS = (0, 40, 1, 0, 97, 2, 3, 57, 0)


def tied_rows(n_rows=N_ROWS, seed=0):
    """Points of a small grid, so that every query has equally near rows in several blocks."""
    return np.random.default_rng(seed).integers(4, size=(n_rows, 3)) / 3


def cut(array, lengths=CUTS):
    return da.from_array(array, chunks=(lengths, *array.shape[1:]))


def cut_blindly(array, lengths=CUTS):
    """With chunk sizes that Dask does not know."""
    blind = cut(array, lengths)[cut(np.ones(len(array), bool), lengths)]
    assert np.isnan(blind.shape[0])
    return blind


def as_frame(array):
    return pd.DataFrame(array).add_prefix("x")


def cut_frame(frame, lengths=CUTS):
    ends = np.cumsum(lengths)
    parts = [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]
    return dd.from_map(lambda part: frame.iloc[part], parts, meta=frame.iloc[:0])


def deal(client, array, lengths=DEALT_CUTS, workers=None):
    """With its blocks on the workers in turn. Dask can restore those that are lost."""
    workers = workers or sorted(client.nthreads())
    parts = np.split(array, np.cumsum(lengths)[:-1])
    holders = [[workers[at % len(workers)]] for at in range(len(parts))]
    blocks = call_each(np.copy, [(part,) for part in parts], [], holders).persist()
    wait(blocks)
    assert holders_of(blocks) == holders
    return stack(blocks, lengths, array.shape[1:], array.dtype)


def assert_same(found, expected):
    """The same shapes, dtypes and bits. A Dask array must also have declared them."""
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
        return
    assert (found.dtype, found.shape[1:]) == (expected.dtype, expected.shape[1:])
    found = found.compute() if isinstance(found, da.Array) else found
    np.testing.assert_array_equal(found, expected, strict=True)
    if expected.dtype.kind == "f":
        assert found.tobytes() == expected.tobytes()


def before_each_search(shard, action):
    """Runs on a worker, which can import this module but not a test's."""
    search = shard.index.nearest_keys

    def nearest_keys(*arguments, **options):
        action()
        return search(*arguments, **options)

    shard.index.nearest_keys = nearest_keys
