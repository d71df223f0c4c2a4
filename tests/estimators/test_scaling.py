"""Min-max scaling."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
import oracle_learning as oracle
from learning_cases import LAYOUTS, assert_same_bits, seeds

layouts = st.sampled_from(list(LAYOUTS.values()))


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(seeds))
    shape = draw(st.sampled_from([2, 3, 64, 65, 129, 700])), draw(st.sampled_from([1, 2, 7, 70]))
    dtype = np.dtype(draw(st.sampled_from(["f8", "f4", "f2", "i8", "u1", "?"])))
    spread = random.choice([0, 1e-3, 1, 200], shape[1])  # Some columns are constant.
    return (random.choice([0, 50], shape[1]) + spread * random.random(shape)).astype(dtype)


def scaled(training, rows, **options):
    return knnx.MinMaxScaler(**options).fit(training).transform(rows)


@given(tables(), layouts)
def test_the_oracles_bits(rows, layout):
    training = rows[: len(rows) // 2 + 1]
    assert_same_bits(scaled(layout(training), layout(rows)), oracle.scale(rows, training))


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_a_table_of_several_chunks(layout):
    rows = layout(np.random.default_rng(0).normal(size=(400_003, 3)))
    assert_same_bits(scaled(rows, rows), oracle.scale(rows, rows))
    scaler = knnx.MinMaxScaler().fit(rows)
    rows[-1, 2] = np.inf
    with pytest.raises(ValueError, match="row 400002, column 2"):
        scaler.transform(rows)


@given(tables(), layouts)
def test_feature_range_and_clip(rows, layout):
    rows = rows.astype(float)
    expected = oracle.scale(rows, rows[:2]) * 4 + -1
    assert_same_bits(scaled(rows[:2], layout(rows), feature_range=(-1, 3)), expected)
    clipped = scaled(rows[:2], layout(rows), feature_range=(-1, 3), clip=True)
    assert_same_bits(clipped, expected.clip(-1, 3))


@given(tables(), st.integers(1, 5))
def test_fitting_in_parts_is_fitting_at_once(rows, n_parts):
    scaler = knnx.MinMaxScaler()
    for part in np.array_split(rows, n_parts):
        scaler.partial_fit(part)
    assert scaler.n_samples_seen_ == len(rows)
    assert_same_bits(scaler.transform(rows), scaled(rows, rows))


@given(tables())
def test_the_inverse_and_the_affine_form(rows):
    rows = rows.astype(float)
    scaler = knnx.MinMaxScaler((-2, 5)).fit(rows)
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(rows)), rows, atol=1e-12)
    np.testing.assert_allclose(rows * scaler.scale_ + scaler.min_, scaler.transform(rows), 0, 1e-6)


def test_the_end_points_are_exact():
    assert scaled([[7], [12]], [[7], [12]]).tolist() == [[0], [1]]


def test_a_tiny_range_is_not_taken_for_constant():
    rows = np.float32([[1e-7], [5e-7], [9e-7]])
    assert_same_bits(scaled(rows, rows), np.float32([[0], [0.5], [1]]))


@pytest.mark.parametrize(("constant", "value"), [(7, 1007), (7, -3), (-1e308, 1e308)])
def test_a_constant_column_scales_to_zero(constant, value):
    assert_same_bits(scaled([[constant], [constant]], [[value]]), [[0.0]])


def test_test_rows_do_not_leak_into_the_scale():
    train, test = [[0, 0], [1, 1]], [[0.9, 0.3], [100, 0]]
    model = knnx.KNeighborsClassifier(1).fit(scaled(train, train), [0, 1])
    assert model.predict(scaled(train, test))[0] == 1


def test_nan_is_let_through():
    nan = np.nan
    rows = [[nan, 7, nan], [1, nan, nan], [3, 7, nan]]
    expected = [[nan, 0, nan], [0, nan, nan], [1, 0, nan]]
    np.testing.assert_array_equal(scaled(rows, rows, clip=True), expected)


@pytest.mark.parametrize(
    ("training", "rows", "message"),
    [
        ([[0], [np.inf]], [[0]], "infinity at row 1, column 0"),
        ([[0], [1]], [[0], [-np.inf]], "infinity at row 1, column 0"),
        ([[7], [7]], [[0], [np.inf]], "infinity at row 1, column 0"),
        ([[0, -1e308], [0, 1e308]], [[0, 0]], "Column 1 .* overflows"),
        ([[0], [1e-300]], [[0], [1e300]], "row 1, column 0.* overflows"),
        ([[0], [1e-30]], np.float32([[1e30]]), "row 0, column 0.* overflows"),
    ],
)
@pytest.mark.parametrize("clip", [False, True])
def test_infinity_and_overflow_are_errors(training, rows, message, clip):
    with pytest.raises(ValueError, match=message):
        scaled(training, rows, clip=clip)


@pytest.mark.parametrize("ends", [(1, 0), (1, 1), (0, np.inf), (0, 1, 2), "ab", None])
def test_a_bad_feature_range(ends):
    with pytest.raises(ValueError, match="feature_range"):
        knnx.MinMaxScaler(ends).fit([[0]])


def test_the_callers_array_is_never_written_to():
    rows = np.array([[7.0], [12.0]])
    scaled(rows, rows, copy=False)
    assert rows.tolist() == [[7], [12]]


def test_pandas_output_keeps_names_and_index():
    frame = pd.DataFrame({"h": [1.0, 3.0], "w": [9, 5]}, index=["p", "q"])
    result = knnx.MinMaxScaler().set_output(transform="pandas").fit_transform(frame)
    expected = pd.DataFrame({"h": [0.0, 1.0], "w": [1.0, 0.0]}, index=["p", "q"])
    pd.testing.assert_frame_equal(result, expected)


def test_polars_output():
    pytest.importorskip("polars")
    result = knnx.MinMaxScaler().set_output(transform="polars").fit_transform([[1, 5], [3, 9]])
    assert result.to_dict(as_series=False) == {"x0": [0, 1], "x1": [0, 1]}


def test_a_new_feature_range_waits_for_the_next_fit():
    rows = [[1], [3]]
    scaler = knnx.MinMaxScaler().fit(rows).set_params(feature_range=(0, 10))
    assert scaler.transform(rows).tolist() == [[0], [1]]
    assert scaler.inverse_transform([[1]]).tolist() == [[3]]
    assert (scaler.scale_, scaler.min_) == (0.5, -0.5)
    assert scaler.fit_transform(rows).tolist() == [[0], [10]]


def test_columns_longer_than_a_chunk():
    rows = np.asfortranarray(np.random.default_rng(0).random((600_000, 2)))
    scaler = knnx.MinMaxScaler().fit(rows)
    assert_same_bits(scaler.transform(rows), (rows - rows.min(axis=0)) / np.ptp(rows, axis=0))
    rows[-1, 1] = np.inf
    with pytest.raises(ValueError, match="row 599999, column 1"):
        scaler.transform(rows)
