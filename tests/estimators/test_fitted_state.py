"""Each call answers from one whole fit."""

import sys
import threading
import tracemalloc
from functools import partial

import numpy as np
import pytest

import knnx
from children import run_in_child
from knnx.spatial import cKDTree
from learning_cases import assert_same_bits

ROWS = np.random.default_rng(0).random((60, 2))
LABELS = np.arange(60)


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize(
    ("model", "method"),
    [
        (knnx.KNeighborsClassifier(1), "predict"),
        (knnx.KNeighborsRegressor(1, include_ties=True), "predict"),
        (knnx.RadiusNeighborsClassifier(0.01, outlier_label="most_frequent"), "predict"),
        (knnx.MinMaxScaler(), "transform"),
    ],
    ids=repr,
)
def test_a_refit_beside_a_query_mixes_nothing(model, method):
    tables = [(ROWS, LABELS), (ROWS[:9:-1] * 3 + 1, LABELS[:9:-1] + 100)]
    possible = [getattr(model.fit(*table), method)(ROWS).tobytes() for table in tables]

    def refit():
        for turn in range(150):
            model.fit(*tables[turn % 2])

    refitting = threading.Thread(target=refit)
    refitting.start()
    try:
        while refitting.is_alive():
            assert getattr(model, method)(ROWS).tobytes() in possible
    finally:
        refitting.join()


@pytest.mark.parametrize(
    ("rows", "labels"), [([[0, 0], [1, np.nan]], ["c", "d"]), ([[0, 0], [1, 1]], [1, 2])]
)
def test_a_failed_fit_leaves_the_old_model_whole(rows, labels):
    model = knnx.RadiusNeighborsClassifier(0.1, outlier_label="far").fit([[0], [1]], ["a", "b"])
    before = vars(model).copy()
    with pytest.raises((ValueError, TypeError), match=r"NaN|same kind"):
        model.fit(rows, labels)
    assert all(value is before[name] for name, value in vars(model).items())
    assert model.predict([[1], [5]]).tolist() == ["b", "far"]


@pytest.mark.parametrize("estimator", [knnx.KNeighborsClassifier, knnx.RadiusNeighborsRegressor])
def test_too_many_rows_are_refused_before_anything_is_allocated(estimator):
    rows, targets = np.broadcast_to(0.0, (2**31, 1)), np.broadcast_to(0, 2**31)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="at most 2,147,483,646 rows"):
            estimator().fit(rows, targets)
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "fit",
    [
        knnx.KDTree,
        knnx.KNNImputer().fit,
        knnx.KernelDensity().fit,
        knnx.Index().add,
        partial(cKDTree, boxsize=1),
    ],
    ids=["KDTree", "KNNImputer", "KernelDensity", "Index", "cKDTree"],
)
def test_too_many_rows_are_refused_under_a_cap_on_memory(fit):
    def check():
        with pytest.raises(ValueError, match="at most 2,147,483,646 rows"):
            fit(np.broadcast_to(0.0, (2**31, 1)))

    run_in_child(check, spare_megabytes=50)


def test_fit_on_a_fitted_estimator_shares_its_rows_and_metric():
    source = knnx.NearestNeighbors(metric="manhattan").fit(ROWS)
    expected = knnx.KNeighborsRegressor(p=1).fit(ROWS, LABELS).predict(ROWS + 0.1)
    for model in knnx.KNeighborsRegressor(), knnx.KNeighborsRegressor(metric="l1"):
        assert_same_bits(model.fit(source, LABELS).predict(ROWS + 0.1), expected)
        assert (model.effective_metric_, model.n_samples_fit_) == ("manhattan", 60)
    with pytest.raises(ValueError, match="has its own metric, manhattan"):
        knnx.NearestNeighbors(metric="cosine").fit(source)


@pytest.mark.parametrize("library", ["knnx", "sklearn.neighbors"])
@pytest.mark.parametrize("kind", ["KDTree", "BallTree"])
def test_fit_on_a_tree_uses_its_rows_and_metric(library, kind):
    tree = getattr(pytest.importorskip(library), kind)(ROWS, metric="minkowski", p=3)
    expected = knnx.NearestNeighbors(p=3).fit(ROWS).kneighbors()
    assert_same_bits(knnx.NearestNeighbors().fit(tree).kneighbors()[0], expected[0])
