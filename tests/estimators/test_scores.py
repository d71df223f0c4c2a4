"""Accuracy and R²."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
import oracle_learning as oracle
from knnx.estimators.scores import r_squared

pairs = st.lists(st.tuples(st.integers(-1, 2), st.integers(-1, 2)), min_size=1)


@given(
    pairs, st.sampled_from([int, float, str, bool]), st.sampled_from([list, np.array, pd.Series])
)
def test_accuracy_is_the_oracles(pairs, kind, container):
    truth, predicted = ([kind(label) for label in side] for side in zip(*pairs, strict=True))
    found = knnx.accuracy(container(truth), container(predicted))
    assert type(found) is float
    assert found == oracle.accuracy(truth, predicted)


def test_weights_and_counts():
    assert knnx.accuracy([1, 2, 3], [1, 2, 0], normalize=False) == 2
    assert knnx.accuracy([1, 2, 3], [1, 2, 0], sample_weight=[1, 0, 3]) == 0.25


def test_rows_are_matched_by_position_and_never_broadcast():
    assert knnx.accuracy(pd.Series([1, 2], index=[1, 0]), pd.Series([1, 2])) == 1
    assert knnx.accuracy([[1], [2]], [1, 2]) == 1
    assert knnx.accuracy([[1, 2], [3, 4]], [[1, 2], [3, 0]]) == 0.5


@pytest.mark.parametrize(
    ("truth", "predicted", "weights", "message"),
    [
        ([], [], None, "no rows"),
        ([1, 2], [1], None, "must match"),
        (["1", "2"], [1, 2], None, "holds text and y_pred numbers"),
        ([1, 2], [0.9, 2], None, "y_pred looks continuous"),
        ([1, np.nan], [1, 2], None, "y_true has no label"),
        (["a", None], ["a", "b"], None, "y_true has no label"),
        ([1, 2], [1, 2], [0, 0], "sample_weight"),
        ([1, 2], [1, 2], [2, -1], "sample_weight"),
        ([1, 2], [1, 2], [1], "sample_weight"),
    ],
)
def test_comparisons_that_would_mislead(truth, predicted, weights, message):
    with pytest.raises(ValueError, match=message):
        knnx.accuracy(truth, predicted, sample_weight=weights)


@pytest.mark.parametrize(
    ("truth", "predicted", "expected"),
    [
        ([0, 4], [1, 3], 0.75),
        ([5, 5], [5, 5], 1),
        ([5, 5], [5, 6], 0),
        ([[0, 5], [4, 5]], [[1, 5], [3, 5]], 0.875),
    ],
)
def test_r_squared(truth, predicted, expected):
    assert r_squared(truth, np.array(predicted, float)) == expected


def test_r_squared_of_one_row_is_nan():
    with pytest.warns(UserWarning, match="two rows"):
        assert np.isnan(r_squared([1], np.ones(1)))
