"""The linear scores' slopes, against the normal equations."""

import numpy as np
import pytest

from knnx.learning import ridge
from knnx.learning.sampling import deal_folds


def solved(terms, outcomes, penalty):
    return np.linalg.solve(terms.T @ terms + penalty * np.eye(terms.shape[1]), terms.T @ outcomes)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_each_fold_gets_the_slopes_of_its_own_rows_at_the_best_penalty(shape):
    random = np.random.default_rng(0)
    terms = random.normal(size=shape)
    terms -= terms.mean(axis=0)
    outcomes = terms[:, :2] + random.normal(size=(len(terms), 2))
    folds = deal_folds(outcomes[:, 0], None)

    def held_out_error(penalty):
        return sum(
            np.sum((terms[test] @ solved(terms[own], outcomes[own], penalty) - outcomes[test]) ** 2)
            for own, test in folds
        )

    penalty = min(ridge.PENALTIES, key=held_out_error)
    all_rows = [*(fold.training for fold in folds), slice(None)]
    expected = [solved(terms[rows], outcomes[rows], penalty) for rows in all_rows]
    np.testing.assert_allclose(ridge.ridge_slopes(terms, outcomes, folds), expected, atol=1e-5)


def test_only_the_most_relevant_of_too_many_terms_get_a_slope(monkeypatch):
    monkeypatch.setattr(ridge, "MAX_TERMS", 2)
    terms = np.random.default_rng(0).normal(size=(200, 10))
    outcomes = terms[:, [3]] - terms[:, [7]]
    *_, slopes = ridge.ridge_slopes(terms, outcomes, deal_folds(outcomes[:, 0], None))
    assert np.flatnonzero(slopes).tolist() == [3, 7]
