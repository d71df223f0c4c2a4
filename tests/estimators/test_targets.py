"""Labels come back as they were given, and what is no label is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import knnx
from knnx.inputs.targets import encode_labels

ROWS = [[0], [1], [2]]
DTYPES = ["?", "i1", "u2", ">i4", "i8", "u8", "f2", "f8", "S3", "U1", "U5", "M8[D]"]


@given(st.data(), st.sampled_from(DTYPES).map(np.dtype), st.booleans())
def test_encoding_is_numpys_unique(data, dtype, boxed):
    values = arrays.from_dtype(dtype, allow_nan=False)
    labels = data.draw(arrays.arrays(dtype, st.integers(1, 80), elements=values))[::-1]
    labels = labels.astype(object) if boxed and dtype.kind != "M" else labels
    classes, codes = encode_labels(labels)
    expected_classes, expected_codes = np.unique(labels, return_inverse=True)
    assert classes.tolist() == expected_classes.tolist()
    assert codes.tolist() == expected_codes.tolist()


def test_every_row_its_own_class():
    labels = np.random.default_rng(0).permutation(50_000)
    assert np.array_equal(encode_labels(labels << 32)[1], labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["red", "blanc", "rosé"],
        ["01", "1", "None"],
        [-5, 3, -5],
        [True, False, True],
        [10**12, 10**12 + 1, 0],
        [2**63 + 1, 2**63, -1],
        [10**30, 1, 2],
        [1.0, -2.0, 0.0],
        pd.Series(["b", "a", "b"]),
        pd.Series(["b", "a", "b"], dtype="string"),
        pd.Series(["b", "a", "b"], dtype=pd.CategoricalDtype(["c", "b", "a"])),
        pd.Series([7, 2**60 + 1, 7], dtype="category"),
        pd.Series([7, 2**60 + 1, 7], dtype="Int64"),
        pd.Categorical([True, False, True]),
    ],
    ids=lambda labels: str(list(labels)),
)
def test_labels_are_returned_as_given(labels):
    model = knnx.KNeighborsClassifier(1).fit(ROWS, labels)
    given = labels if isinstance(labels, list) else labels.tolist()
    assert list(map(repr, model.predict(ROWS).tolist())) == list(map(repr, given))
    assert model.score(ROWS, labels) == 1


@pytest.mark.parametrize(
    "labels",
    [
        [1, np.nan, 2],
        ["a", None, "b"],
        ["a", np.nan, "b"],
        pd.Series(["a", None, "b"]),
        pd.Series(["a", None, "b"], dtype="category"),
        pd.Series([True, None, False], dtype="boolean"),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        np.array(["2024-01-01", "NaT", "2024-01-02"], "M8[D]"),
    ],
)
def test_a_missing_label_names_its_row(labels):
    with pytest.raises(ValueError, match=r"no label .* at row 1"):
        knnx.KNeighborsClassifier(1).fit(ROWS, labels)


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ([1, "1", 2], TypeError, "mixes int and str"),
        ([1, 2.5, 3], ValueError, "continuous: it holds 2.5"),
        (np.array([1, 2.5, 3], object), ValueError, "continuous"),
        ([1, 2], ValueError, "y has 2 rows, but 3"),
        (np.zeros((3, 1, 1)), ValueError, "shape"),
        (None, ValueError, "not None"),
    ],
)
def test_what_is_no_label(labels, error, message):
    with pytest.raises(error, match=message):
        knnx.KNeighborsClassifier(1).fit(ROWS, labels)


def test_a_column_of_labels_is_flattened_with_a_warning():
    with pytest.warns(UserWarning, match="column-vector"):
        model = knnx.KNeighborsClassifier(1).fit(ROWS, [[4], [5], [6]])
    assert model.predict(ROWS).tolist() == [4, 5, 6]


@pytest.mark.parametrize("bad", [np.nan, np.inf, None, "many"])
def test_a_bad_regression_target_names_its_row(bad):
    with pytest.raises(ValueError, match="row 1"):
        knnx.KNeighborsRegressor(1).fit(ROWS, [1, bad, 3])


@pytest.mark.parametrize("other", [[1.0, 0.0, 1.0], ["a", "b", "a"], [True, False, True]])
def test_outputs_of_different_types_keep_their_labels(other):
    labels = pd.DataFrame({"id": [2**60, 2**60 + 1, 7], "other": other})
    model = knnx.KNeighborsClassifier(1).fit(ROWS, labels)
    assert model.predict(ROWS).T.tolist() == [labels["id"].tolist(), other]
    assert model.score([[0], [0], [2]], labels) == 2 / 3


@pytest.mark.parametrize("outlier_label", [-1, 0.5, 2**70])
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_an_outlier_label_merges_no_classes(dtype, outlier_label):
    labels = np.array([2**60, 2**60 + 1, 7], dtype)
    model = knnx.RadiusNeighborsClassifier(0, outlier_label=outlier_label).fit(ROWS, labels)
    assert model.predict([*ROWS, [9]]).tolist() == [*labels.tolist(), outlier_label]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(iter([1, 2, 3]), "y is a list_iterator"), ([[1], [1, 2], [3]], "rows of y must all have")],
)
def test_labels_that_make_no_array(labels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        knnx.KNeighborsClassifier(1).fit(ROWS, labels)
