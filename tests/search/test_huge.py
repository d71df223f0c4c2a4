"""Offsets past 32 bits. Set KNNX_HUGE=1: the coded path needs 12 GB, and the exact one 19 GB."""

import mmap
import os

import numpy as np
import pytest

import oracle
from knnx.search import StaticIndex, resolve_metric
from learning_cases import assert_same_bits

N_ROWS, N_COLUMNS = 133_000, 16_384


@pytest.mark.skipif("KNNX_HUGE" not in os.environ, reason="needs KNNX_HUGE=1 and much memory")
@pytest.mark.parametrize("path", ["coded", "exact"])
def test_more_than_two_to_the_31_cells(path):
    # Only the last columns vary, so most of the caller's table is pages that are never written.
    pages = mmap.mmap(-1, N_ROWS * N_COLUMNS * 4, flags=mmap.MAP_PRIVATE)
    rows = np.frombuffer(pages, np.float32).reshape(N_ROWS, N_COLUMNS)
    assert rows.size > 2**31
    rows[:, -2:] = np.random.default_rng(0).random((N_ROWS, 2))
    # The caller's last rows, and the far corner, which comes last in the tree.
    queries = rows[np.r_[-20:0, rows[:, -2:].sum(axis=1).argsort()[-20:]]]
    index = StaticIndex(rows, resolve_metric("euclidean"), path=path)
    assert index.path == path
    found = index.nearest(queries, 5)
    expected = oracle.nearest(queries[:, -2:], rows[:, -2:], 5)
    assert_same_bits(found[0], expected[0])
    assert_same_bits(found[1], expected[1])
