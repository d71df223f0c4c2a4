"""skops, which is MLflow's format for scikit-learn's models, saves and loads every estimator."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import knnx

skops = pytest.importorskip("skops.io")

random = np.random.default_rng(0)
X = pd.DataFrame(random.random((40, 3)), columns=["a", "b", "c"])
LABELS = np.where(X["a"] > 0.5, "high", "low")
TEXTS = sparse.csr_matrix(random.random((40, 90)) * (random.random((40, 90)) < 0.05))

CASES = {
    "search": (knnx.NearestNeighbors(metric="mahalanobis"), X, None, "kneighbors"),
    "sparse": (knnx.NearestNeighbors(metric="cosine"), TEXTS, None, "kneighbors"),
    "bits": (knnx.NearestNeighbors(metric="jaccard"), X > 0.5, None, "kneighbors"),
    "classes": (knnx.KNeighborsClassifier(weights="distance"), X, LABELS, "predict"),
    "radius classes": (knnx.RadiusNeighborsClassifier(outlier_label="low"), X, LABELS, "predict"),
    "means": (knnx.KNeighborsRegressor(p=3), X, X[["a", "b"]], "predict"),
    "radius means": (knnx.RadiusNeighborsRegressor(), X, X["a"], "predict"),
    "graph": (knnx.KNeighborsTransformer(), X, None, "kneighbors"),
    "outliers": (knnx.LocalOutlierFactor(novelty=True), X, None, "score_samples"),
    "density": (knnx.KernelDensity(), X, None, "score_samples"),
    "gaps": (knnx.KNNImputer(add_indicator=True), X.mask(X > 0.9), None, "transform"),
    "scaler": (knnx.MinMaxScaler(), X, None, "transform"),
    "table": (knnx.Model(), X.assign(kind=LABELS), X["b"] * 2, "predict"),
    "learned": (
        knnx.Model(metric="learned", weights="kriging"),
        X.assign(kind=LABELS),
        X["b"] * 2,
        "predict",
    ),
}


def saved_and_loaded(model):
    data = skops.dumps(model)
    types = skops.get_untrusted_types(data=data)
    return skops.loads(data, trusted=types), types


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_estimator_gives_the_same_bits(case):
    model, rows, y, method = CASES[case]
    loaded, types = saved_and_loaded(model.fit(rows, y))
    assert np.array_equal(getattr(loaded, method)(rows), getattr(model, method)(rows))
    assert all(name.startswith(("knnx.", "scipy.sparse.")) for name in types)


@pytest.mark.filterwarnings("ignore:::mlflow")
@pytest.mark.parametrize("case", ["classes", "table"])
def test_mlflow_saves_and_serves(case, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    mlflow = pytest.importorskip("mlflow")
    model, rows, y, _ = CASES[case]
    trusted = saved_and_loaded(model.fit(rows, y))[1]
    folder = tmp_path / "model"
    mlflow.sklearn.save_model(model, folder, skops_trusted_types=trusted, pip_requirements=["knnx"])
    assert np.array_equal(mlflow.pyfunc.load_model(str(folder)).predict(rows), model.predict(rows))


def test_a_loaded_estimator_goes_on_learning():
    model = knnx.KNeighborsClassifier(1).partial_fit(X[:20], LABELS[:20])
    loaded, _ = saved_and_loaded(model.partial_fit(X[20:30], LABELS[20:30]))
    assert np.array_equal(loaded.partial_fit(X[30:], LABELS[30:]).predict(X), LABELS)


def test_a_model_needs_trust_in_one_class_and_may_be_unfitted():
    loaded, types = saved_and_loaded(knnx.Model(n_neighbors=7))
    assert loaded.get_params() == knnx.Model(n_neighbors=7).get_params()
    assert len(types) == 1
    assert saved_and_loaded(loaded.fit(X, LABELS))[1] == types


def test_pickle_and_copy_do_not_go_through_a_models_file(monkeypatch):
    model = knnx.Model().fit(X, LABELS)
    monkeypatch.delattr(knnx.Model, "save")
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model):
        assert np.array_equal(twin.predict_proba(X), model.predict_proba(X))
