"""The trend's ridge regression."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

from knnx.learning.examples import Fold
from knnx.learning.ridge import Block, Design, Equations, Family, ridge_slopes

N_ROWS = 600
FOLD = Fold(np.arange(400), np.arange(400, N_ROWS))


def blocks_of(random):
    """A sparse block, and two dense ones of which the last is useless."""
    terms = random.normal(size=(3, N_ROWS, 20)).astype(np.float32)
    terms[0] *= random.random((N_ROWS, 20)) < 0.3
    blocks = [Block(csr_array(terms[0]), Family.CONTENTS)]
    return terms, [*blocks, Block(terms[1], Family.LINES), Block(terms[2], Family.BENDS)]


def slopes_of(blocks, outcomes, is_logistic):
    design = Design(blocks, N_ROWS)
    return ridge_slopes(
        design, outcomes[:, None], np.zeros(1), is_logistic, np.ones(N_ROWS), [FOLD]
    )


@pytest.mark.parametrize("max_exact", [1000, 5])
def test_conjugate_gradients_solve_the_normal_equations(max_exact, monkeypatch):
    monkeypatch.setattr("knnx.learning.ridge.MAX_EXACT_TERMS", max_exact)
    random = np.random.default_rng(0)
    terms, blocks = blocks_of(random)
    design, penalties = Design(blocks, N_ROWS), random.uniform(1, 50, 60)
    weights, outcomes = random.random((2, N_ROWS, 1), np.float32)
    equations = Equations(design, design.curvature(weights[:, 0]), penalties)
    slopes, _ = equations.solve(weights, outcomes, np.zeros((61, 1), np.float32), 50)
    matrix = np.hstack([np.ones((N_ROWS, 1)), terms[1], terms[2], terms[0]])
    products = matrix.T @ (weights * matrix) + np.diag(np.append(0, penalties))
    expected = np.linalg.solve(products, matrix.T @ (weights * outcomes))
    np.testing.assert_allclose(slopes, expected, atol=5e-4)


@pytest.mark.parametrize("is_logistic", [False, True])
def test_useful_blocks_are_kept_and_a_useless_one_is_shrunk(is_logistic):
    random = np.random.default_rng(0)
    terms, blocks = blocks_of(random)
    truth = random.normal(scale=0.5, size=(2, 20))
    signal = terms[0] @ truth[0] + terms[1] @ truth[1]
    noise = random.random(N_ROWS) if is_logistic else random.normal(size=N_ROWS)
    outcomes = noise < expit(signal) if is_logistic else signal + noise
    *useful, useless = slopes_of(blocks, outcomes, is_logistic)[-1].by_block
    for found, expected in zip(useful, truth, strict=True):
        assert np.abs(found[:, 0] - expected).mean() < 0.5 * np.abs(expected).mean()
    error_without_penalty = (2.7 if is_logistic else 1) / np.sqrt(N_ROWS)
    assert useless.std() < 0.75 * error_without_penalty


@pytest.mark.parametrize("is_logistic", [False, True])
def test_a_fold_does_not_fit_the_rows_that_it_holds_out(is_logistic):
    random = np.random.default_rng(0)
    terms = random.normal(size=(N_ROWS, 1)).astype(np.float32)
    is_held_out = np.arange(N_ROWS) >= 400
    outcomes = (terms[:, 0] > 0) & is_held_out
    of_fold, of_all = slopes_of([Block(terms, Family.LINES)], outcomes, is_logistic)
    assert abs(of_fold.by_block[0].item()) < 0.05 * of_all.by_block[0].item()
