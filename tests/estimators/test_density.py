"""`KernelDensity` and the trees' `kernel_density`, against a plain sum and beside scikit-learn."""

import math
import pickle

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import logsumexp

import knnx
import oracle
from knnx.predict.density import plan

HEIGHTS = {
    "gaussian": lambda u: np.exp(-u * u / 2),
    "exponential": lambda u: np.exp(-u),
    "tophat": lambda u: 1.0 * (u < 1),
    "epanechnikov": lambda u: (1 - u * u) * (u < 1),
    "linear": lambda u: (1 - u) * (u < 1),
    "cosine": lambda u: np.cos(np.pi / 2 * u) * (u < 1),
}
random = np.random.default_rng(0)
ROWS, QUERIES = random.normal(size=(700, 3)), random.normal(size=(70, 3))
WEIGHTS = 10 ** random.uniform(-12, 12, 700) * (random.random(700) < 0.8)


@pytest.fixture(params=["blocks", "searches"])
def each_way(request, monkeypatch):
    monkeypatch.setattr(plan, "TASK_PAIRS", 4096)
    monkeypatch.setattr(plan, "GROUP_QUERIES", 2)
    monkeypatch.setattr(plan, "CALL_COST", 0)
    monkeypatch.setattr(plan, "FOUND_ROW_COST", 3 if request.param == "blocks" else 0)


def volume(kernel, n_columns):
    sphere = 2 * math.pi ** (n_columns / 2) / math.gamma(n_columns / 2)
    end = 200 if kernel in ("gaussian", "exponential") else 1
    return sphere * quad(lambda u: HEIGHTS[kernel](u) * u ** (n_columns - 1), 0, end, epsabs=0)[0]


@pytest.mark.usefixtures("each_way", "target")
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize("kernel", HEIGHTS)
def test_the_sums_are_exact(kernel, weights):
    tree = knnx.KDTree(ROWS, sample_weight=weights)
    distances = np.sqrt(oracle.keys(QUERIES, ROWS))
    for h in 0.05, 0.7, 5:
        terms = HEIGHTS[kernel](distances / h) * (1 if weights is None else weights)
        expected = terms.sum(axis=1) / volume(kernel, 3) / h**3
        found = tree.kernel_density(QUERIES, h, kernel, atol=1, rtol=1)
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.usefixtures("each_way", "target")
@pytest.mark.parametrize("far", [1e3, 1e9, 1e100])
def test_logs_stay_finite_far_from_the_rows(far):
    model = knnx.KernelDensity(bandwidth=0.1).fit(ROWS, sample_weight=WEIGHTS)
    kept = WEIGHTS > 0
    logs = np.log(WEIGHTS[kept] / WEIGHTS.sum()) - oracle.keys(QUERIES + far, ROWS[kept]) / 0.02
    expected = logsumexp(logs, axis=1) - 1.5 * math.log(2 * math.pi * 0.01)
    np.testing.assert_allclose(model.score_samples(QUERIES + far), expected, rtol=1e-14)


def test_a_log_beyond_the_floats_is_minus_infinity():
    assert knnx.KernelDensity(bandwidth=1e-200).fit([[0], [1]]).score([[2]]) == -np.inf


@pytest.mark.parametrize("n_columns", [1, 2, 4, 30])
@pytest.mark.parametrize("kernel", HEIGHTS)
def test_a_kernel_integrates_to_one(kernel, n_columns):
    origin = np.zeros((1, n_columns))
    peak = math.exp(knnx.KernelDensity(kernel=kernel).fit(origin).score(origin))
    assert peak * volume(kernel, n_columns) == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize("weights", [None, [1, 1]])
def test_a_row_one_bandwidth_away_does_not_count(weights):
    tree = knnx.KDTree([[0], [2]], sample_weight=weights)
    assert tree.kernel_density([[0]], 2, "tophat") == pytest.approx(0.25)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("kernel", ["exponential", "cosine"])
def test_a_height_is_right_to_its_last_digits(kernel):
    # Only the second row weighs anything to speak of.
    distances = np.geomspace(1e-20, 600, 300) if kernel == "exponential" else np.linspace(0, 0.5)
    found = [
        knnx.KDTree([[0], [distance]], sample_weight=[1e-300, 1]).kernel_density([[0]], 1, kernel)
        for distance in distances
    ]
    expected = HEIGHTS[kernel](distances) / volume(kernel, 1)
    assert (np.abs(np.ravel(found) / expected - 1) < 1e-15 * (1 + distances)).all()


def test_the_plan_searches_for_few_rows_and_measures_many():
    rows = np.random.default_rng(0).random((20_000, 2))
    index = knnx.KDTree(rows)._shared_index()

    def tasks(radius):
        return plan.plan(index, rows[:4000], np.full(4000, radius), None)

    assert all(isinstance(task, plan.Search) for task in tasks(0.005))
    assert (
        sum(len(task.queries) for task in tasks(0.2) if 0 < getattr(task, "radius", 0) < 1) > 3000
    )
    assert all(task.radius == math.inf for task in tasks(2))


@pytest.mark.usefixtures("each_way")
@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "manhattan", "cosine"])
def test_each_block_has_the_metric_of_the_whole_table(metric):
    distances = knnx.pairwise_distances(QUERIES, ROWS, metric)
    expected = HEIGHTS["gaussian"](distances).sum(axis=1) / volume("gaussian", 3)
    found = knnx.BallTree(ROWS, metric=metric).kernel_density(QUERIES, 1)
    np.testing.assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("weights", [None, np.arange(1, 701)], ids=["even", "weighted"])
@pytest.mark.parametrize(
    "options",
    [
        {"bandwidth": "scott"},
        {"bandwidth": "silverman", "metric": "minkowski", "metric_params": {"p": 3}},
        {"bandwidth": 2, "kernel": "tophat"},
    ],
)
def test_results_and_samples_are_scikit_learns(options, weights):
    theirs = pytest.importorskip("sklearn.neighbors").KernelDensity(**options)
    ours = knnx.KernelDensity(**options).fit(ROWS, sample_weight=weights)
    ours, theirs = pickle.loads(pickle.dumps(ours)), theirs.fit(ROWS, sample_weight=weights)
    assert ours.bandwidth_ == theirs.bandwidth_
    np.testing.assert_allclose(ours.score_samples(QUERIES), theirs.score_samples(QUERIES), 1e-7)
    np.testing.assert_allclose(ours.sample(50, 3), theirs.sample(50, 3), rtol=1e-9)


def test_metadata_routing_hands_the_weights_to_fit():
    sklearn = pytest.importorskip("sklearn")
    from sklearn.pipeline import make_pipeline

    with sklearn.config_context(enable_metadata_routing=True):
        model = knnx.KernelDensity().set_fit_request(sample_weight=True)
        pipeline = sklearn.clone(make_pipeline(model)).fit(ROWS, sample_weight=WEIGHTS)
    assert pipeline[0].tree_.sum_weight == WEIGHTS.sum()


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"bandwidth": 0}, None, "^bandwidth must be a number above 0"),
        ({"bandwidth": "wide"}, None, "^bandwidth must be one of 'scott'"),
        ({"kernel": "box"}, None, "^kernel must be one of"),
        ({"rtol": -1}, None, "^rtol must"),
        ({"metric": "inner_product"}, None, "needs distances of at least 0"),
        ({}, -WEIGHTS, "none negative"),
        ({}, WEIGHTS[1:], "sample_weight"),
    ],
)
def test_bad_settings_are_named(options, weights, message):
    with pytest.raises(ValueError, match=message):
        knnx.KernelDensity(**options).fit(ROWS, sample_weight=weights)


@pytest.mark.usefixtures("each_way")
def test_a_bad_query_is_named_by_its_own_row():
    queries = QUERIES.copy()
    queries[66, 1] = np.nan
    with pytest.raises(ValueError, match="row 66, column 1"):
        knnx.KernelDensity(kernel="linear").fit(ROWS).score_samples(queries)
