"""`patch_sklearn`: the names, the answers, and what is left to scikit-learn."""

import pickle
import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest
from scipy import sparse

import knnx

sklearn = pytest.importorskip("sklearn")

from sklearn import cluster, feature_selection, manifold, neighbors, semi_supervised  # noqa: E402
from sklearn.utils import estimator_checks, estimator_html_repr  # noqa: E402

random = np.random.default_rng(0)
X, QUERIES, WIDE = random.random((120, 3)), random.random((20, 3)), random.random((80, 20))
Y = (X[:, 0] > 0.5).astype(int)
SPARSE = sparse.csr_matrix(WIDE * (WIDE > 0.4))
CLASSES = [name for name in knnx.__all__ if name[0].isupper() and hasattr(neighbors, name)]
CLASSES.remove("KernelDensity")  # It gains through its tree.


def nearest(rows, queries=None, **settings):
    return neighbors.NearestNeighbors(**settings).fit(rows).kneighbors(queries)


def graph(**settings):
    return neighbors.radius_neighbors_graph(X, 0.3, mode="distance", **settings).toarray()


def votes(kind, **settings):
    model = getattr(neighbors, kind)(**settings).fit(X, Y * 1.0)
    return model.predict(QUERIES), model.predict(None)


SERVED = {
    "DBSCAN": lambda: cluster.DBSCAN(0.17, min_samples=4).fit(X).labels_,
    "HDBSCAN": lambda: cluster.HDBSCAN(copy=True).fit(X).probabilities_,
    "OPTICS": lambda: cluster.OPTICS().fit(X[:30]).core_distances_,
    "Isomap": lambda: manifold.Isomap(n_neighbors=9).fit(X).dist_matrix_,
    "LabelSpreading": lambda: (
        semi_supervised.LabelSpreading("knn").fit(X, np.where(X[:, 1] < 0.3, Y, -1)).transduction_
    ),
    "mutual_info": lambda: feature_selection.mutual_info_regression(X, X.sum(1), random_state=0),
    "outliers": lambda: neighbors.LocalOutlierFactor().fit(X).negative_outlier_factor_,
    "density": lambda: neighbors.KernelDensity().fit(X, sample_weight=Y + 1).score_samples(QUERIES),
    "tree": lambda: neighbors.BallTree(X, metric="manhattan").query(QUERIES, k=3),
    "pairs": lambda: neighbors.KDTree(X).two_point_correlation(QUERIES, [0.5, 0.1]),
    "classes": lambda: votes("KNeighborsClassifier", algorithm="brute", metric="manhattan"),
    "radius classes": lambda: votes("RadiusNeighborsClassifier", algorithm="brute", p=1),
    "means": lambda: votes("KNeighborsRegressor", weights="distance"),
    "radius means": lambda: votes("RadiusNeighborsRegressor"),
    "transformer": lambda: neighbors.KNeighborsTransformer().fit_transform(X).toarray(),
    "wide": lambda: nearest(WIDE),
    "sparse": lambda: nearest(SPARSE, metric="cosine"),
    "weights": lambda: graph(p=3, metric_params={"w": np.array([1.0, 2, 3])}),
    "mahalanobis": lambda: graph(metric="mahalanobis", metric_params={"VI": np.eye(3) + 0.5}),
    "haversine": lambda: nearest(X[:, :2], metric="haversine"),
}
LEFT_TO_SCIKIT_LEARN = {
    "function": lambda: nearest(X[:20], metric=lambda a, b: abs(a - b).max()),
    "precomputed": lambda: nearest(abs(X[:, :1] - X[:, 0]), metric="precomputed"),
    "braycurtis": lambda: nearest(X - 0.5, metric="braycurtis"),
    "degrees": lambda: nearest(X[:, :2] * 90, metric="haversine"),
    "overflow": lambda: nearest(X, QUERIES * 1e200)[0],
    "insides": lambda: neighbors.KDTree(X, leaf_size=5).get_arrays()[3],
    "cosine kernel": lambda: neighbors.KDTree(X[:, :2]).kernel_density(X[:, :2], 1, "cosine"),
}


@pytest.mark.parametrize("name", SERVED | LEFT_TO_SCIKIT_LEARN)
def test_results_stay_the_same(patch, searches, name):
    program = (SERVED | LEFT_TO_SCIKIT_LEARN)[name]
    expected = program()
    assert not searches
    patch()
    found = program()
    assert bool(searches) == (name in SERVED)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    "program",
    [
        lambda: nearest(X, n_neighbors=120),
        lambda: nearest(X, WIDE),
        lambda: nearest(X, QUERIES * np.nan),
        lambda: nearest(X, sparse.csr_matrix(X)),
        lambda: neighbors.NearestNeighbors().kneighbors(X),
        lambda: neighbors.KDTree(X, metric="cosine"),
        lambda: neighbors.KDTree(X).query(X, 500),
    ],
)
def test_errors_stay_the_same(patch, program):
    with pytest.raises(ValueError) as expected:
        program()
    patch()
    with pytest.raises(expected.type) as found:
        program()
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("name", CLASSES)
def test_a_subclass_takes_the_place_of_each_class(patch, monkeypatch, name):
    original = getattr(neighbors, name)
    earlier, later = ModuleType("earlier"), ModuleType("later")
    monkeypatch.setitem(sys.modules, "earlier", earlier)
    exec(f"from sklearn.neighbors import {name}, {name} as Kept", vars(earlier))
    patch()
    patch()
    patched = getattr(neighbors, name)
    assert original in patched.__mro__[1:]
    assert (getattr(earlier, name), earlier.Kept) == (patched, original)
    monkeypatch.setitem(sys.modules, "later", later)
    exec(f"from sklearn.neighbors import {name}", vars(later))
    knnx.unpatch_sklearn()
    assert {getattr(module, name) for module in (neighbors, earlier, later)} == {original}


def test_objects_outlive_the_patch_and_its_absence(patch, searches):
    before = neighbors.KNeighborsClassifier().fit(X, Y)
    patch()
    during = neighbors.KNeighborsClassifier().fit(X, Y)
    assert isinstance(before, neighbors.KNeighborsClassifier)
    assert not isinstance(before, neighbors.KNeighborsRegressor)
    pickles = [pickle.dumps(model) for model in (before, during)]
    knnx.unpatch_sklearn()
    assert np.array_equal(*(pickle.loads(data).predict(QUERIES) for data in pickles))
    assert len(searches) == 1
    assert len(pickles[1]) < 1.5 * X.nbytes + 3000  # The rows are stored once.


def test_an_earlier_subclass_keeps_its_base(patch, monkeypatch):
    module = ModuleType("earlier")
    monkeypatch.setitem(sys.modules, "earlier", module)
    source = """
from sklearn.neighbors import NearestNeighbors
class Nearest(NearestNeighbors):
    def kneighbors(self, X):
        return NearestNeighbors.kneighbors(self, X, 1, False)
"""
    exec(source, vars(module))
    patch()
    assert module.Nearest().fit(X).kneighbors(X[[7]]) == 7


def test_scikit_learns_tree_is_built_only_for_its_insides(patch):
    patch()
    model = neighbors.KNeighborsClassifier().fit(X, Y)
    model.predict(QUERIES)
    assert model._fit_X is X
    assert not {"_ours", "_theirs"} & vars(model._tree).keys()
    assert np.array_equal(knnx.NearestNeighbors().fit(model._tree).kneighbors(), nearest(X))


def test_it_is_still_an_estimator_of_scikit_learns(patch):
    patch()
    estimator_checks.check_estimator(neighbors.NearestNeighbors(), on_skip=None)
    with sklearn.config_context(enable_metadata_routing=True):
        model = neighbors.KNeighborsClassifier(3).set_score_request(sample_weight=True)
        assert sklearn.clone(model).get_metadata_routing().score.requests["sample_weight"]
    assert "KNeighborsClassifier(n_neighbors=3)" in estimator_html_repr(model)


def test_an_untested_version_gets_a_warning(patch, monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", "1.60.0")
    with pytest.warns(UserWarning, match=r"not been tested with scikit-learn 1\.60\.0"):
        patch()


def test_only_the_patch_imports_scikit_learn():
    code = "import sys, knnx; knnx.unpatch_sklearn(); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
