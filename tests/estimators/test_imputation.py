"""`KNNImputer`."""

import pickle

import numpy as np
import pandas as pd
import pytest

import oracle
from knnx import KNNImputer
from knnx.predict import donors


def with_gaps(table, pattern, seed=0):
    random = np.random.default_rng(seed)
    shares = {"few": 0.1, "most": 0.75, "uneven": np.linspace(0, 0.98, table.shape[1])}
    gaps = random.random(table.shape) < shares.get(pattern, 0.05)
    if pattern == "blocks":  # A row's nearest rows lack the columns that it lacks.
        gaps[table[:, 0] > 0.3, 1:4] = gaps[table[:, 0] < 0.2, 4:] = True
    return np.where(gaps, np.nan, table)


def search_each_gap(training, queries, k):
    keys, filled = oracle.keys(queries, training, "nan_euclidean"), queries.copy()
    shares_a_column = ~np.isnan(queries) @ ~np.isnan(training).T
    for row, column in np.argwhere(np.isnan(queries)):
        values = training[:, column]
        order = np.argsort(keys[row], kind="stable")
        nearest = order[(shares_a_column[row] & ~np.isnan(values))[order]][:k]
        filled[row, column] = values[nearest].mean() if len(nearest) else np.nanmean(values)
    return filled


TABLE = np.random.default_rng(1).random((200, 7))
PATTERNS = ["few", "most", "uneven", "blocks"]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("k", [1, 4, 500])
@pytest.mark.parametrize("table", [TABLE, TABLE.round()], ids=["distinct", "tied"])
def test_each_gap_gets_its_own_nearest_donors(pattern, k, table, monkeypatch):
    monkeypatch.setattr(donors, "BATCH_CANDIDATES", 1000)
    training, queries = with_gaps(table, pattern), with_gaps(table[:80], pattern, seed=1)
    filled = KNNImputer(n_neighbors=k).fit(training).transform(queries)
    np.testing.assert_allclose(filled, search_each_gap(training, queries, k), rtol=1e-12)


def city_blocks(a, b, missing_values):
    shared = (a != missing_values) & (b != missing_values)
    return np.abs(a - b)[shared].mean() if shared.any() else np.nan


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    "settings",
    [
        {"add_indicator": True},
        {"weights": "distance", "keep_empty_features": True, "missing_values": -1},
        {"weights": lambda distances: np.exp(-distances), "n_neighbors": 2},
        {"metric": city_blocks, "missing_values": -1},
    ],
)
def test_results_are_scikit_learns(pattern, settings):
    theirs = pytest.importorskip("sklearn.impute").KNNImputer(**settings)
    table = with_gaps(TABLE[:60], pattern)
    table[:40, 2] = np.nan
    table = np.nan_to_num(table, nan=settings.get("missing_values", np.nan))
    training, queries = table[:40], table[40:]
    ours, theirs = KNNImputer(**settings).fit(training), theirs.fit(training)
    np.testing.assert_allclose(ours.transform(queries), theirs.transform(queries), rtol=1e-6)
    names = ours.get_feature_names_out()
    if ours.keep_empty_features:  # scikit-learn keeps the column but leaves out its name.
        assert len(names) == table.shape[1]
    else:
        assert np.array_equal(names, theirs.get_feature_names_out())


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
def test_check_estimator():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    results = checks.check_estimator(KNNImputer(), on_skip=None)
    skipped = {check["check_name"] for check in results if check["status"] != "passed"}
    assert skipped <= {"check_array_api_input"}


@pytest.mark.parametrize("marker", [np.nan, None, pd.NA])
def test_a_frame_keeps_its_names_and_index(marker):
    frame = pd.DataFrame(
        {"age": pd.array([20, None, 40], "Int64"), "none": np.nan, "height": [1, 1.1, 2]},
        index=list("abc"),
    )
    imputer = KNNImputer(n_neighbors=1, add_indicator=True, missing_values=marker)
    imputer = pickle.loads(pickle.dumps(imputer.set_output(transform="pandas").fit(frame)))
    assert imputer.transform(frame).loc["b"].to_dict() == {
        "age": 20,
        "height": 1.1,
        "missingindicator_age": 1,
        "missingindicator_none": 1,
    }
    assert imputer.indicator_.features_.tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_input_is_written_to_only_on_request(dtype):
    table = with_gaps(TABLE, "blocks").astype(dtype)
    filled = KNNImputer().fit_transform(table)
    assert filled.dtype == dtype
    assert np.isnan(table).any()
    assert np.array_equal(KNNImputer(copy=False).fit_transform(table), filled)
    assert np.array_equal(table, filled)


@pytest.mark.parametrize(("value", "marker"), [(np.inf, np.nan), ("far", np.nan), (np.nan, -1)])
def test_a_bad_cell_is_named(value, marker):
    bad = TABLE.tolist()
    bad[7][:2] = marker, value
    imputer = KNNImputer(missing_values=marker).fit(TABLE)
    for call in imputer.fit, imputer.transform:
        with pytest.raises(ValueError, match="row 7, column 1"):
            call(bad)


def test_a_magnitude_that_would_overflow_is_named():
    imputer = KNNImputer().fit(TABLE[:, :2])
    for call in imputer.fit, imputer.transform:
        with pytest.raises(ValueError, match=r"magnitude of 1e\+200"):
            call([[np.nan, 1e200]])


@pytest.mark.parametrize(
    "settings",
    [
        {"n_neighbors": 0},
        {"weights": "near"},
        {"metric": "euclidean"},
        {"missing_values": "?"},
        {"add_indicator": "yes"},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        KNNImputer(**settings).fit(TABLE)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8"])
def test_a_marker_that_the_dtype_rounds_still_marks_gaps(dtype):
    rows = np.array([[0, 1], [9, 5], [8, -999.9]], dtype)
    filled = KNNImputer(missing_values=-999.9, n_neighbors=1).fit_transform(rows)
    assert filled.tolist() == [[0, 1], [9, 5], [8, 5]]
