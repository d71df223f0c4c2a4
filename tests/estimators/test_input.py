"""The public edge: what goes in, and what the errors say."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.inputs.features import FEW_CELLS
from learning_cases import LAYOUTS, assert_same_bits

ROWS = np.random.default_rng(0).random((400, 3))
LABELS = np.arange(400) % 3
NAMES = ["h", "w", "d"]


def polars_frame(rows):
    return pytest.importorskip("polars").DataFrame(rows, schema=NAMES, orient="row")


def arrow_table(rows):
    return pytest.importorskip("pyarrow").table(list(rows.T), NAMES)


CONTAINERS = LAYOUTS | {
    "lists": np.ndarray.tolist,
    "objects": lambda rows: rows.astype(object),
    "masked": np.ma.array,
    "pandas": lambda rows: pd.DataFrame(rows, columns=NAMES),
    "nullable": lambda rows: pd.DataFrame(rows, dtype="Float64"),
    "polars": polars_frame,
    "arrow": arrow_table,
    "arrow batch": lambda rows: arrow_table(rows).to_batches()[0],
}


def shares(rows, queries):
    model = knnx.KNeighborsClassifier(weights="distance")
    return model.fit(rows, LABELS).predict_proba(queries)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_bits(container):
    queries = ROWS[:9] + 0.1
    assert_same_bits(shares(container(ROWS), container(queries)), shares(ROWS, queries))


def test_a_memory_map_gives_the_same_bits(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert_same_bits(shares(mapped, mapped[:9] + 0.1), shares(ROWS, ROWS[:9] + 0.1))


@pytest.mark.parametrize("n_copies", [1, FEW_CELLS // ROWS.size + 1])
def test_a_frame_of_mixed_dtypes(n_copies):
    frame = pd.DataFrame({"h": ROWS[:, 0], "w": LABELS, "d": ROWS[:, 2] > 0.5})
    frame = pd.concat([frame.astype({"w": "Int64"})] * n_copies, axis=1)
    rows = frame.to_numpy(float)
    assert_same_bits(shares(frame, frame[:9]), shares(rows, rows[:9]))


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_changing_the_input_after_fit_has_no_effect(metric):
    rows, targets = np.array([[0.0, 1, 4], [1, 0, 2], [4, 2, 0]]), np.array([1.0, 2, 3])
    model = knnx.KNeighborsRegressor(1, metric=metric).fit(rows, targets)
    rows[:], targets[:] = 0, 0
    assert model.predict(None).tolist() == [2, 1, 2]


@pytest.mark.parametrize("k", [3, 0, -1, 2.5, "2", True, None])
def test_k_out_of_range_names_k_and_the_row_count(k):
    with pytest.raises(ValueError, match=f"k={k!r}: there are 2 training rows"):
        knnx.KNeighborsClassifier(k).fit([[0], [1]], [0, 1]).predict([[0]])


def test_k_counts_the_row_that_is_left_out():
    with pytest.raises(ValueError, match="no row is its own neighbour"):
        knnx.NearestNeighbors(2).fit([[0], [1]]).kneighbors()


def test_a_query_may_bring_its_own_k():
    search = knnx.NearestNeighbors(5).fit([[0], [1]])
    assert search.kneighbors([[1]], np.uint8(2), return_distance=False).tolist() == [[1, 0]]


def test_no_rows():
    empty, rows, labels = np.empty((0, 1)), [[0], [1]], ["a", "b"]
    with pytest.raises(ValueError, match="no rows"):
        knnx.NearestNeighbors().fit(empty)
    for model in knnx.KNeighborsClassifier(2), knnx.RadiusNeighborsClassifier(weights="distance"):
        assert model.fit(rows, labels).predict(empty).shape == (0,)
        assert model.predict_proba(empty).shape == (0, 2)
    search = knnx.NearestNeighbors(2).fit(rows)
    assert [part.shape for part in search.kneighbors(empty)] == [(0, 2), (0, 2)]
    assert [part.shape for part in search.radius_neighbors(empty)] == [(0,), (0,)]
    assert knnx.KNeighborsRegressor(2).fit(rows, [0, 1]).predict(empty).shape == (0,)
    assert knnx.MinMaxScaler().fit(rows).transform(empty).shape == (0, 1)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, None, pd.NA, "2,4x"])
def test_a_bad_cell_is_named(bad):
    rows = [[0, 0], [1, 1], [2, bad]]
    with pytest.raises(ValueError, match="row 2, column 1"):
        knnx.NearestNeighbors().fit(rows)
    with pytest.raises(ValueError, match="row 2, column 1"):
        knnx.NearestNeighbors(1).fit(rows[:2]).kneighbors(rows)


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        ([1, 2], ValueError, "Reshape"),
        ([[1], [2, 3]], ValueError, "same length"),
        (np.ma.array([[1], [2]], mask=[[0], [1]]), ValueError, "NaN at row 1"),
        (np.array([["2024-01-01"]], "M8[D]"), TypeError, "datetime64"),
        ([[1j]], ValueError, "Complex"),
        (knnx.NearestNeighbors(), ValueError, "not fitted"),
        (knnx.MinMaxScaler(), TypeError, "X is a MinMaxScaler. Pass the rows"),
        ({"h": [1], "w": [2]}, TypeError, "X is a dict"),
    ],
)
def test_what_is_no_table_of_numbers(rows, error, message):
    with pytest.raises(error, match=message):
        knnx.NearestNeighbors().fit(rows)


@pytest.mark.parametrize(
    "setting",
    [
        {"weights": "far"},
        {"ties": "random"},
        {"algorithm": "hnsw"},
        {"leaf_size": 0},
        {"n_jobs": 0},
        {"radius": -1},
        {"radius": np.nan},
        {"metric": "taxi"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named_at_fit(setting):
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        knnx.RadiusNeighborsClassifier(**setting).fit(ROWS, LABELS)


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        (NAMES, ["w", "h", "d"], "same order"),
        ([0, 1, 2], [1, 0, 2], "same order"),
        (NAMES, ["h", "w", "x"], "Missing: 'd'. Not seen in fit: 'x'"),
    ],
)
def test_columns_must_be_those_of_fit(fitted, given, message):
    frame, other = pd.DataFrame(ROWS, columns=fitted), pd.DataFrame(ROWS, columns=given)
    with pytest.raises(ValueError, match=message):
        knnx.KNeighborsClassifier().fit(frame, LABELS).predict(other)
    with pytest.raises(ValueError, match=message):
        knnx.MinMaxScaler().fit(frame).transform(other)


def test_pairwise_distances_need_the_same_columns():
    frame = pd.DataFrame(ROWS, columns=NAMES)
    with pytest.raises(ValueError, match="different orders"):
        knnx.pairwise_distances(frame, frame[NAMES[::-1]])
    with pytest.raises(ValueError, match="3 columns and Y has 2"):
        knnx.pairwise_distances(ROWS, ROWS[:, :2])


def test_names_on_one_side_only_give_a_warning():
    frame = pd.DataFrame(ROWS, columns=NAMES)
    search = knnx.NearestNeighbors().fit(frame)
    assert search.feature_names_in_.tolist() == NAMES
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        search.kneighbors(ROWS)
    assert not hasattr(search.fit(ROWS), "feature_names_in_")
    with pytest.warns(UserWarning, match="has feature names"):
        search.kneighbors(frame)


def test_the_array_interface_loads_only_numpy():
    program = """
import sys, knnx
X_train, X_test, y_train, y_test = knnx.train_test_split([[0], [1]] * 9, ["a", "b"] * 9)
scaler = knnx.MinMaxScaler().fit(X_train)
model = knnx.KNeighborsClassifier(1)
try:
    model.predict(X_test)
except ValueError as error:
    print(type(error).__name__)
print(model.fit(scaler.transform(X_train), y_train).score(X_test, y_test))
print(sys.modules.keys() & {"pandas", "polars", "scipy", "sklearn"})
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["NotFittedError", "1.0", "set()"]


def test_one_radius_in_an_array_serves_every_query():
    found = knnx.NearestNeighbors().fit([[0], [3]]).radius_neighbors([[1], [2]], [1], False)
    assert [rows.tolist() for rows in found] == [[0], [1]]


def test_precomputed_pairwise_distances_are_checked_and_copied():
    distances = knnx.pairwise_distances(ROWS, metric="precomputed")
    assert_same_bits(distances, ROWS)
    assert not np.shares_memory(distances, ROWS)
    with pytest.raises(ValueError, match="Negative values"):
        knnx.pairwise_distances(-ROWS, metric="precomputed")


def test_pairwise_distances_says_if_the_bad_cell_is_in_y():
    good, bad = np.eye(2), [[0, 1], [np.nan, 0]]
    with pytest.raises(ValueError, match=r"^Y: .*NaN at row 1, column 0"):
        knnx.pairwise_distances(good, bad)
    with pytest.raises(ValueError, match=r"^The input contains NaN at row 1, column 0"):
        knnx.pairwise_distances(bad, good)


@pytest.mark.parametrize("method", ["predict", "decision_function", "score_samples", "kneighbors"])
def test_a_warning_points_at_the_callers_line(method):
    rows = pd.DataFrame({"a": [0, 1, 3]})
    model = knnx.LocalOutlierFactor(1, novelty=True).fit(rows)
    with pytest.warns(UserWarning, match="feature names") as caught:
        getattr(model, method)([[2]])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("rows", "message"),
    [(pd.Series([[1, 2], [3, 4]]), r"numpy.stack\(X\)"), ([[1, 10**400]], "row 0, column 1")],
)
def test_cells_that_are_rows_or_beyond_float64(rows, message):
    with pytest.raises(ValueError, match=message):
        knnx.NearestNeighbors().fit(rows)
