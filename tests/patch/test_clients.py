"""Programs that accept only scikit-learn's own classes, under the patch."""

import numpy as np
import pytest

import knnx

neighbors = pytest.importorskip("sklearn.neighbors")

X = np.random.default_rng(0).random((100, 3))
Y = (X[:, 0] > 0.7).astype(int)


def test_one_sided_selection(patch, searches):
    under_sampling = pytest.importorskip("imblearn.under_sampling")

    def kept_rows():
        classifier = neighbors.KNeighborsClassifier(1)
        sampler = under_sampling.OneSidedSelection(n_neighbors=classifier, random_state=0)
        return sampler.fit_resample(X, Y)[0]

    expected = kept_rows()
    patch()
    assert np.array_equal(kept_rows(), expected)
    assert len(searches) == 2  # the classifier's, and that for Tomek links


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # ONNX's own
def test_skl2onnx_converts_on_both_sides_of_the_patch(patch):
    skl2onnx = pytest.importorskip("skl2onnx")
    from onnx.reference import ReferenceEvaluator

    for change in patch, knnx.unpatch_sklearn:
        change()
        model = neighbors.KNeighborsRegressor(3).fit(X, X[:, 0])
        program = ReferenceEvaluator(skl2onnx.to_onnx(model, X[:1]))
        (found,) = program.run(None, {"X": X[:9] + 0.01})
        np.testing.assert_allclose(found.ravel(), model.predict(X[:9] + 0.01))


def test_pyods_knn(patch, searches):
    knn = pytest.importorskip("pyod.models.knn")

    def scores():
        detector = knn.KNN().fit(X)
        return np.append(detector.decision_scores_, detector.decision_function(X[:9] + 0.01))

    expected = scores()
    patch()
    np.testing.assert_allclose(scores(), expected)
    assert searches


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # yellowbrick's own
def test_yellowbrick(patch, searches, monkeypatch):
    classifier = pytest.importorskip("yellowbrick.classifier")
    from matplotlib.figure import Figure
    from sklearn.base import ClassifierMixin

    # yellowbrick 1.5 reads this, which scikit-learn has dropped from all its classifiers.
    monkeypatch.setattr(ClassifierMixin, "_estimator_type", "classifier", raising=False)

    def area():
        curves = classifier.ROCAUC(neighbors.KNeighborsClassifier(), ax=Figure().add_subplot())
        return curves.fit(X[:60], Y[:60]).score(X[60:], Y[60:])

    expected = area()
    patch()
    assert area() == expected
    assert searches
