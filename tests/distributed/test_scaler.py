import numpy as np
import pandas as pd
import pytest

import knnx
from distributed_cases import N_ROWS, as_frame, assert_same, cut, cut_blindly, cut_frame

pytestmark = pytest.mark.usefixtures("client")

ROWS = np.random.default_rng(0).normal(size=(N_ROWS, 4)) * [1, 1e6, 0, 1]
ROWS[:41, 3] = np.nan


@pytest.mark.parametrize(
    ("split", "dtype", "settings"),
    [(cut, np.float64, {}), (cut_blindly, np.float32, {"feature_range": (-1, 3), "clip": True})],
)
def test_scaling_there_and_back(split, dtype, settings):
    rows = ROWS.astype(dtype)
    spread = knnx.distributed.MinMaxScaler(**settings).fit(split(rows))
    local = knnx.MinMaxScaler(**settings).fit(rows)
    assert spread.n_samples_seen_ == N_ROWS
    for method in "transform", "inverse_transform":
        expected = getattr(local, method)(rows * 2)
        assert_same(getattr(spread, method)(split(rows * 2)), expected)
        assert_same(getattr(spread, method)(rows * 2), expected)


def test_partial_fit_takes_both_kinds_of_input():
    scaler = knnx.distributed.MinMaxScaler().partial_fit(cut(ROWS))
    scaler.partial_fit(ROWS - 1).partial_fit(cut(ROWS + 1))
    local = knnx.MinMaxScaler().fit(np.vstack([ROWS, ROWS - 1, ROWS + 1]))
    assert_same((scaler.data_min_, scaler.data_max_), (local.data_min_, local.data_max_))
    assert scaler.n_samples_seen_ == 3 * N_ROWS


def test_pandas_output_keeps_names_and_index():
    frame = as_frame(ROWS).set_axis(np.arange(N_ROWS) * 3)
    scaler = knnx.distributed.MinMaxScaler().set_output(transform="pandas")
    expected = knnx.MinMaxScaler().set_output(transform="pandas").fit_transform(frame)
    found = scaler.fit_transform(cut_frame(frame)).compute()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    with pytest.raises(ValueError, match="no polars frames"):
        scaler.set_output(transform="polars").transform(cut_frame(frame))
