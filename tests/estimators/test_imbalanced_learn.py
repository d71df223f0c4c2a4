"""imbalanced-learn's samplers give the same rows with knnx's search as with scikit-learn's."""

import numpy as np
import pytest

import knnx

over_sampling = pytest.importorskip("imblearn.over_sampling")
sparse = pytest.importorskip("scipy.sparse")

random = np.random.default_rng(0)
LABELS = np.arange(200) % 5 == 0


def both_ways(sampler, rows, **settings):
    return (
        sampler(k_neighbors=search, random_state=0, **settings).fit_resample(rows, LABELS)[0]
        for search in (knnx.NearestNeighbors(6), 5)
    )


def test_smote_on_sparse_rows():
    rows = sparse.csr_matrix(random.random((200, 60)) * (random.random((200, 60)) < 0.15))
    ours, theirs = both_ways(over_sampling.SMOTE, rows)
    assert ours.shape == (320, 60)
    assert np.array_equal(ours.toarray(), theirs.toarray())


def test_smotenc():
    rows = np.column_stack([random.random((200, 3)), random.integers(9, size=(200, 2))])
    ours, theirs = both_ways(over_sampling.SMOTENC, rows, categorical_features=[3, 4])
    assert ours.shape == (320, 5)
    assert np.array_equal(ours, theirs)
