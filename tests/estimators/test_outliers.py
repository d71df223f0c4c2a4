"""`LocalOutlierFactor`."""

import pickle

import numpy as np
import pytest

import oracle
from knnx import LocalOutlierFactor
from knnx.predict import densities

random = np.random.default_rng(0)
ROWS, QUERIES = random.standard_t(3, (120, 3)), random.standard_t(3, (30, 3))


def test_a_small_case_worked_by_hand():
    # With k=1 the reachability distances are 1, 1 and 4, so only the last row is sparser.
    model = LocalOutlierFactor(1)
    assert model.fit_predict([[0], [1], [5]]).tolist() == [1, 1, -1]
    np.testing.assert_allclose(model.negative_outlier_factor_, [-1, -1, -4])
    # From 12, the row at 5 is 7 away, and its own neighbour is 4 away.
    model.set_params(novelty=True)
    np.testing.assert_allclose(model.score_samples([[12], [0.5]]), [-7 / 4, -1])


@pytest.mark.parametrize(
    "settings",
    [{}, {"n_neighbors": 3, "contamination": 0.1}, {"p": 1}, {"metric": "cosine"}],
)
def test_results_are_scikit_learns(settings, monkeypatch):
    monkeypatch.setattr(densities, "CHUNK_CELLS", 100)
    theirs = pytest.importorskip("sklearn.neighbors").LocalOutlierFactor(**settings)
    ours = LocalOutlierFactor(**settings)
    assert np.array_equal(ours.fit_predict(ROWS), theirs.fit_predict(ROWS))
    for name in "negative_outlier_factor_", "offset_", "n_neighbors_", "n_samples_fit_":
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)
    ours, theirs = (model.set_params(novelty=True).fit(ROWS) for model in (ours, theirs))
    ours = pickle.loads(pickle.dumps(ours))
    for name in "score_samples", "decision_function", "predict":
        np.testing.assert_allclose(getattr(ours, name)(QUERIES), getattr(theirs, name)(QUERIES))


def test_precomputed_distances_give_the_same_scores():
    plain = LocalOutlierFactor(novelty=True).fit(ROWS)
    given = LocalOutlierFactor(novelty=True, metric="precomputed").fit(oracle.distances(ROWS, ROWS))
    assert np.array_equal(given.negative_outlier_factor_, plain.negative_outlier_factor_)
    scores = given.score_samples(oracle.distances(QUERIES, ROWS))
    assert np.array_equal(scores, plain.score_samples(QUERIES))


def test_sparse_rows_give_the_dense_scores():
    sparse = pytest.importorskip("scipy.sparse")
    rows = np.hstack([ROWS, np.zeros((len(ROWS), 30))])
    dense, held_sparsely = (LocalOutlierFactor().fit(X) for X in (rows, sparse.coo_array(rows)))
    assert np.array_equal(dense.negative_outlier_factor_, held_sparsely.negative_outlier_factor_)


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit", "ignore:n_neighbors")
@pytest.mark.parametrize("novelty", [False, True])
def test_check_estimator(novelty):
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    results = checks.check_estimator(LocalOutlierFactor(novelty=novelty), on_skip=None)
    skipped = {check["check_name"] for check in results if check["status"] != "passed"}
    assert skipped <= {"check_array_api_input"}


@pytest.mark.parametrize("novelty", [False, True])
def test_novelty_decides_which_methods_exist(novelty):
    model = LocalOutlierFactor(novelty=novelty)
    assert hasattr(model, "fit_predict") != novelty
    for name in "predict", "decision_function", "score_samples":
        assert hasattr(model, name) == novelty


def test_too_few_rows_and_duplicates_are_warned_of():
    with pytest.warns(UserWarning, match="each row gets 4 neighbours"):
        assert LocalOutlierFactor().fit(ROWS[:5]).n_neighbors_ == 4
    with pytest.warns(UserWarning, match="such as row 3"):
        LocalOutlierFactor(2).fit([[0], [0], [0], [1]])
    with pytest.warns(UserWarning, match="such as row 3"):
        LocalOutlierFactor(2).fit([[0], [0], [0], [1e-6]])


@pytest.mark.filterwarnings("error")
def test_a_lone_far_row_is_not_blamed_on_duplicates():
    assert LocalOutlierFactor(2).fit_predict([[0], [1], [2], [1e9]]).tolist() == [1, 1, 1, -1]


@pytest.mark.parametrize("value", [np.nan, np.inf, "far"])
def test_a_bad_cell_is_named_and_leaves_the_old_fit(value):
    bad = ROWS.tolist()
    bad[7][1] = value
    model = LocalOutlierFactor(novelty=True).fit(ROWS)
    before = model.score_samples(QUERIES)
    for call in model.fit, model.predict:
        with pytest.raises(ValueError, match="row 7, column 1"):
            call(bad)
    assert np.array_equal(model.score_samples(QUERIES), before)


@pytest.mark.parametrize(
    "settings",
    [
        {"contamination": 0.6},
        {"contamination": "some"},
        {"novelty": "yes"},
        {"n_neighbors": None},
        {"n_neighbors": 0},
    ],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        LocalOutlierFactor(**settings).fit(ROWS)


def test_negative_distances_are_refused():
    with pytest.raises(ValueError, match="row 0 are at negative"):
        LocalOutlierFactor(2, metric=lambda a, b: -1.0).fit(ROWS[:5])
