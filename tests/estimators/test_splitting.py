"""The seeded split."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
import oracle_learning as oracle
from knnx.estimators.splitting import split_rows
from learning_cases import LAYOUTS, seeds

fractions = st.floats(0.1, 0.9) | st.sampled_from([0.2, 0.29, 1 / 3])


def split(n_rows, **options):
    return tuple(knnx.train_test_split(list(range(n_rows)), **options))


@given(st.integers(10, 300), fractions, seeds)
def test_the_oracles_rows(n_rows, test_size, seed):
    found = split(n_rows, test_size=test_size, random_state=seed)
    assert found == oracle.split(n_rows, test_size, seed)


@given(st.lists(st.sampled_from("aaaaaaabbbcdef"), min_size=10, max_size=80), fractions, seeds)
def test_the_oracles_stratified_rows(labels, test_size, seed):
    found = split(len(labels), test_size=test_size, random_state=seed, stratify=labels)
    assert found == oracle.stratified_split(labels, test_size, seed)


@pytest.mark.parametrize(
    ("sizes", "test_size", "expected"),
    [
        ([28, 2], 0.2, [5, 1]),
        ([28, 2], 0.9, [26, 1]),
        ([80, 10, 10], 0.2, [16, 2, 2]),
        ([59, 71, 48], 0.2, [12, 14, 9]),
        ([9, 1], 0.2, [2, 0]),
        ([2, 5, 3], 0.2, [0, 1, 1]),
    ],
)
def test_each_class_gets_its_share(sizes, test_size, expected):
    labels = np.repeat(range(len(sizes)), sizes)
    _, test = knnx.train_test_split(labels, test_size=test_size, stratify=labels, random_state=0)
    assert np.bincount(test, minlength=len(sizes)).tolist() == expected


def test_strata_of_several_columns_and_a_smaller_training_set():
    labels = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1))
    parts = knnx.train_test_split(labels, train_size=20, test_size=8, stratify=labels)
    assert [np.bincount(part @ [2, 1]).tolist() for part in parts] == [[5] * 4, [2] * 4]


@pytest.mark.parametrize(
    ("n_rows", "options", "expected"),
    [
        (100, {"test_size": 0.07}, [93, 7]),
        (100, {"test_size": 0.29}, [71, 29]),
        (100, {"test_size": np.float32(0.25)}, [75, 25]),
        (150, {"test_size": 1 / 3}, [100, 50]),
        (178, {}, [143, 35]),
        (10, {"test_size": 3}, [7, 3]),
        (10, {"train_size": 0.75}, [7, 3]),
        (10, {"train_size": 4, "test_size": 0.2}, [4, 2]),
    ],
)
def test_sizes(n_rows, options, expected):
    assert [len(part) for part in split(n_rows, **options)] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 0.2}, "test set would be empty"),
        ({"test_size": 4}, "training set would be empty"),
        ({"test_size": 2, "train_size": 3}, "ask for 5 rows"),
        ({"test_size": 20.0}, "test_size must be"),
        ({"test_size": np.nan}, "test_size must be"),
        ({"test_size": 1, "random_state": -1}, "random_state"),
        ({"test_size": 1, "stratify": [1, 2]}, "stratify has 2 rows"),
        ({"test_size": 1, "stratify": [1, 2, 1, 2], "shuffle": False}, "shuffle=True"),
    ],
)
def test_splits_that_cannot_be_made(options, message):
    with pytest.raises(ValueError, match=message):
        split(4, **options)


def test_lengths_must_match():
    with pytest.raises(ValueError, match=r"\[5, 6\]"):
        knnx.train_test_split(range(5), range(6))


def test_zero_is_a_seed_and_the_global_generator_is_untouched():
    before = np.random.get_state()
    assert split(50, random_state=0) == oracle.split(50, 0.2, 0)
    assert split(50, random_state=np.random.RandomState(0)) == oracle.split(50, 0.2, 0)
    assert split(50) != split(50)
    np.testing.assert_equal(np.random.get_state(), before)


def test_without_shuffling_the_last_rows_are_held_out():
    assert split(5, shuffle=False) == ([0, 1, 2, 3], [4])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_arrays_of_any_layout(layout):
    rows = np.arange(600.0).reshape(-1, 20)
    parts = knnx.train_test_split(layout(rows), random_state=1)
    for part, expected in zip(parts, oracle.split(len(rows), 0.2, 1), strict=True):
        assert np.array_equal(part, rows[expected])


@pytest.mark.parametrize("second", [np.arange(10.0), np.arange(10), list("abcdefghij")])
def test_frames_are_split_by_position_and_keep_their_index(second):
    frame = pd.DataFrame({"a": np.arange(10.0), "b": second}, index=range(19, 9, -1))
    _, test, _, labels = knnx.train_test_split(frame, frame["b"], random_state=3)
    expected = frame.iloc[oracle.split(10, 0.2, 3)[1]]
    pd.testing.assert_frame_equal(test, expected)
    pd.testing.assert_series_equal(labels, expected["b"])


def test_polars_frames():
    frame = pytest.importorskip("polars").DataFrame({"a": range(10)})
    _, test, _, labels = knnx.train_test_split(frame, frame["a"], random_state=3)
    assert test["a"].to_list() == labels.to_list() == oracle.split(10, 0.2, 3)[1]


def test_arrow_containers():
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table({"a": range(10)})
    for whole in table, table.to_batches()[0], table["a"], table["a"].chunk(0):
        _, test = knnx.train_test_split(whole, random_state=3)
        assert test.equals(whole.take(oracle.split(10, 0.2, 3)[1]))


def test_fractions_that_add_up_to_one_leave_no_row_out():
    for n_rows, train_size, test_size in (178, 0.7, 0.3), (100, 2 / 3, 1 / 3), (7, 0.71, 0.29):
        parts = split(n_rows, train_size=train_size, test_size=test_size, random_state=0)
        assert tuple(parts) == oracle.split(n_rows, test_size, 0)


def test_fractions_above_one_are_refused_though_the_rounded_counts_would_fit():
    with pytest.raises(ValueError, match="add up to more than 1"):
        split(10, train_size=0.75, test_size=0.29)


def test_a_permutation_of_32_bit_numbers_as_on_windows():
    class Windows(np.random.RandomState):
        def permutation(self, n):
            return super().permutation(n).astype(np.int32)

    parts = split_rows(50, random_state=Windows(1))
    assert [part.dtype for part in parts] == [np.intp] * 2
    assert tuple(part.tolist() for part in parts) == oracle.split(50, 0.2, 1)


@pytest.mark.parametrize("extra", [0.2, None, {1, 2, 3, 4, 5}])
def test_an_argument_that_has_no_rows_is_named(extra):
    with pytest.raises(TypeError, match="Give options by name"):
        knnx.train_test_split(range(5), extra)


def test_text_is_not_taken_for_true():
    with pytest.raises(ValueError, match="shuffle must be True or False"):
        knnx.train_test_split(range(5), shuffle="False")
