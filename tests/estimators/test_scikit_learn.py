"""The estimators inside scikit-learn, and beside its own."""

import io
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

import knnx
from learning_cases import fading

sklearn = pytest.importorskip("sklearn")

import joblib  # noqa: E402
from sklearn import (  # noqa: E402
    base,
    calibration,
    cluster,
    ensemble,
    exceptions,
    model_selection,
    neighbors,
    pipeline,
    preprocessing,
)
from sklearn.utils import estimator_checks, estimator_html_repr  # noqa: E402

NEIGHBOR_ESTIMATORS = [
    "NearestNeighbors",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
]
ESTIMATORS = [*NEIGHBOR_ESTIMATORS, "MinMaxScaler"]
METRICS = [
    *({"metric": name} for name in ["euclidean", "l2", "manhattan", "l1", "cityblock"]),
    *({"metric": name} for name in ["chebyshev", "infinity", "cosine", "haversine"]),
    *({"metric": name} for name in ["sqeuclidean", "p"]),
    *({"p": p} for p in [1, 1.5, 2, 3, np.inf]),
    *({"p": p, "metric_params": {"w": np.array([0.5, 2])}} for p in [1, 2, 3]),
    {"p": None, "metric_params": {"p": 3}},
]

random = np.random.default_rng(0)
X, QUERIES = random.random((150, 2)), random.random((20, 2))
TARGETS = X @ [2, 1] + random.normal(0, 0.3, 150)
LABELS = np.where(TARGETS > 1.5, "high", "low")


def theirs(name):
    return getattr(preprocessing if name == "MinMaxScaler" else neighbors, name)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-12)


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("name", [*ESTIMATORS, "KernelDensity"])
def test_check_estimator(name):
    results = estimator_checks.check_estimator(getattr(knnx, name)(), on_skip=None)
    # The checker skips two by itself: one needs an environment variable, one a decision_function.
    assert {check["check_name"] for check in results if check["status"] != "passed"} <= {
        "check_array_api_input",
        "check_classifiers_multilabel_output_format_decision_function",
    }


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_the_checks_that_check_estimator_leaves_out(check):
    getattr(estimator_checks, check)("MinMaxScaler", knnx.MinMaxScaler())


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_same_parameters_and_attributes(name):
    ours, reference = getattr(knnx, name)(), theirs(name)()
    assert reference.get_params().items() <= ours.get_params().items()
    frame = pd.DataFrame(X, columns=["h", "w"])
    for estimator in ours, reference:
        estimator.fit(frame, LABELS == "high")
    for attribute, value in vars(reference).items():
        if attribute.endswith("_") and np.asarray(value).dtype.kind == "f":
            assert_close(getattr(ours, attribute), value)
        elif attribute.endswith("_"):
            np.testing.assert_equal(getattr(ours, attribute), value)
    methods = {method for method in dir(type(reference)) if not method.startswith("_")}
    assert methods <= set(dir(ours))


@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_the_same_neighbors(metric):
    ours, reference = knnx.NearestNeighbors(**metric), neighbors.NearestNeighbors(**metric)
    for search in ours, reference:
        search.fit(X)
    assert ours.effective_metric_ == reference.effective_metric_
    np.testing.assert_equal(ours.effective_metric_params_, reference.effective_metric_params_)
    for queries in QUERIES, None:
        assert_close(ours.kneighbors(queries), reference.kneighbors(queries))
        for graph in "kneighbors_graph", "radius_neighbors_graph":
            found, expected = (
                getattr(search, graph)(queries, mode="distance") for search in (ours, reference)
            )
            assert type(found) is type(expected)
            assert_close(found.toarray(), expected.toarray())


@pytest.mark.parametrize("weights", ["uniform", "distance", None, fading])
@pytest.mark.parametrize("name", [n for n in ESTIMATORS if n.endswith(("Classifier", "Regressor"))])
def test_the_same_predictions(name, weights):
    y, method = (LABELS, "predict_proba") if "Classifier" in name else (TARGETS, "predict")
    for metric in METRICS:
        ours = getattr(knnx, name)(weights=weights, **metric).fit(X, y)
        # scikit-learn writes into the `metric_params` that it is given.
        reference = theirs(name)(weights=weights, **deepcopy(metric)).fit(X, y)
        assert_close(getattr(ours, method)(QUERIES), getattr(reference, method)(QUERIES))
        scored = X[:20] + 0.01, y[:20], QUERIES[:, 0]
        assert_close(ours.score(*scored), reference.score(*scored))


def test_the_same_hamming_distances():
    rows = np.random.default_rng(1).integers(0, 3, (40, 9))
    ours = knnx.NearestNeighbors(metric="hamming").fit(rows)
    reference = neighbors.NearestNeighbors(metric="hamming").fit(rows)
    assert_close(ours.kneighbors()[0], reference.kneighbors()[0])


def test_the_same_repr():
    settings = {"n_neighbors": 3, "metric": "manhattan", "p": 2}
    ours = knnx.KNeighborsClassifier(**settings)
    assert repr(ours) == repr(neighbors.KNeighborsClassifier(**settings))
    assert "KNeighborsClassifier" in estimator_html_repr(
        pipeline.make_pipeline(ours).fit(X, LABELS)
    )


def scaled_classifier(scaler, classifier):
    return pipeline.make_pipeline(scaler(), classifier())


def test_grid_search_over_a_pipeline_in_two_processes():
    grid = {"kneighborsclassifier__n_neighbors": [1, 7], "kneighborsclassifier__p": [1, 2]}
    ours = scaled_classifier(knnx.MinMaxScaler, knnx.KNeighborsClassifier)
    reference = scaled_classifier(preprocessing.MinMaxScaler, neighbors.KNeighborsClassifier)
    found = model_selection.GridSearchCV(ours, grid, n_jobs=2).fit(X, LABELS)
    expected = model_selection.GridSearchCV(reference, grid).fit(X, LABELS)
    assert_close(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_cross_validation_slices_a_precomputed_matrix_both_ways(scoring):
    model = knnx.KNeighborsClassifier(metric="precomputed")
    assert_close(
        model_selection.cross_val_score(model, knnx.pairwise_distances(X), LABELS, scoring=scoring),
        model_selection.cross_val_score(knnx.KNeighborsClassifier(), X, LABELS, scoring=scoring),
    )


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: ensemble.BaggingClassifier(model, random_state=0),
        calibration.CalibratedClassifierCV,
    ],
)
def test_meta_estimators(wrap):
    assert_close(
        wrap(knnx.KNeighborsClassifier()).fit(X, LABELS).predict_proba(QUERIES),
        wrap(neighbors.KNeighborsClassifier()).fit(X, LABELS).predict_proba(QUERIES),
    )


def test_graphs_feed_scikit_learns_precomputed_consumers():
    consumer = neighbors.KNeighborsRegressor(metric="precomputed")
    chain = pipeline.make_pipeline(knnx.KNeighborsTransformer(), consumer).fit(X, TARGETS)
    direct = knnx.KNeighborsRegressor().fit(X, TARGETS)
    assert_close(chain.predict(QUERIES), direct.predict(QUERIES))
    graph = knnx.RadiusNeighborsTransformer(0.1).fit_transform(X)
    assert_close(
        cluster.DBSCAN(0.1, metric="precomputed").fit_predict(graph),
        cluster.DBSCAN(0.1).fit_predict(X),
    )


def test_clone_and_joblib():
    model = knnx.KNeighborsClassifier(3, ties="nearest").fit(X, LABELS)
    fresh = base.clone(model)
    assert fresh.get_params() == model.get_params()
    with pytest.raises(exceptions.NotFittedError):
        fresh.predict(QUERIES)
    joblib.dump(model, file := io.BytesIO())
    file.seek(0)
    assert joblib.load(file).predict(QUERIES).tolist() == model.predict(QUERIES).tolist()


def test_set_output_survives_clone():
    chain = pipeline.make_pipeline(knnx.MinMaxScaler()).set_output(transform="pandas")
    assert base.clone(chain).fit_transform(X).columns.tolist() == ["x0", "x1"]


def test_score_weights_are_routed():
    def scores(classifier):
        classifier.set_score_request(sample_weight=True)
        weights = {"sample_weight": X[:, 0]}
        # Not both at once, which scikit-learn 1.6 refuses for its own classes too.
        in_pipeline = pipeline.make_pipeline(classifier).fit(X, LABELS).score(X, LABELS, **weights)
        return [
            in_pipeline,
            *model_selection.cross_val_score(classifier, X, LABELS, params=weights),
        ]

    with sklearn.config_context(enable_metadata_routing=True):
        assert_close(scores(knnx.KNeighborsClassifier()), scores(neighbors.KNeighborsClassifier()))


def test_a_subclass_with_its_own_parameters():
    class Shifted(knnx.KNeighborsRegressor):
        def __init__(self, n_neighbors=5, shift=0):
            super().__init__(n_neighbors=n_neighbors)
            self.shift = shift

    assert repr(base.clone(Shifted(shift=2)).fit(X, TARGETS)) == "Shifted(shift=2)"
    with pytest.raises(ValueError, match="no parameter 'k'"):
        Shifted().set_params(k=3)


def test_a_subclass_with_an_estimator_among_its_parameters():
    class Scaled(knnx.KNeighborsRegressor):
        def __init__(self, scaler=None):
            super().__init__()
            self.scaler = scaler

    model = Scaled().set_params(scaler__clip=True, scaler=knnx.MinMaxScaler())
    assert base.clone(model).get_params()["scaler__clip"] is True
    assert list(model.get_params(deep=False)) == ["scaler"]
