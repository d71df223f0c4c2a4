"""What is fitted to the members' scores of held-out rows: their shares, and a few constants."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from knnx.learning.adam import Adam
from knnx.learning.examples import Examples
from knnx.learning.outcomes import Outcome

N_STEPS, RATE = 60, 0.1
# The precisions of normal priors, which favour the usual shares and an unchanged link.
SHARE_PRECISION, LINK_PRECISION = 4.0, 1.0
VOTE_LOGIT_FOR_LOG_ODDS = -1.0
MAX_MATCH_FACTOR = 50.0


def fit_shares(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, outcome: Outcome
) -> tuple[np.ndarray, Outcome]:
    """`scores` has a matrix for each member, the vote first. Also gives the fitted link."""
    logits, link, n_rows = np.zeros(len(scores)), outcome.link.copy(), len(targets)
    # A vote follows the rows that it was trained on more closely than kriging does. Log-odds
    # reward that here, and new rows do not.
    logits[0] = VOTE_LOGIT_FOR_LOG_ODDS * outcome.is_logistic
    usual = logits.copy()
    for_logits, for_link = Adam(RATE, N_STEPS), Adam(RATE, N_STEPS)
    outcome = replace(outcome, link=link)
    for _ in range(N_STEPS if n_rows else 0):
        _, grad_logit, grad_link = blend_loss(logits, scores, targets, weights, outcome)
        logits -= for_logits.step(grad_logit + SHARE_PRECISION * (logits - usual) / n_rows)
        link -= for_link.step(grad_link + LINK_PRECISION * link / n_rows)
    return softmax(logits), outcome


def blend_loss(
    logits: np.ndarray,
    scores: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    outcome: Outcome,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Also its gradients for the shares' `logits` and for the link."""
    shares = softmax(logits)
    loss = outcome.loss(np.tensordot(shares, scores, 1), targets, weights / weights.sum())
    grad_share = np.tensordot(scores, loss.grad_score, 2)
    return loss.value, shares * (grad_share - shares @ grad_share), loss.grad_link


def match_factor(
    examples: Examples, outcome: Outcome, tested: np.ndarray, scores: np.ndarray
) -> float:
    """For how many rows an exact match counts.

    Copies stay in one fold, so the descent cannot learn how far to trust them. This compares the
    errors on the `tested` rows that have a copy with the differences between copies.
    """
    columns, order = outcome.columns(examples.targets), examples.hashes.argsort(kind="stable")
    is_copy = examples.hashes[order[1:]] == examples.hashes[order[:-1]]
    firsts, seconds = order[:-1][is_copy], order[1:][is_copy]
    has_copy = np.isin(tested, np.append(firsts, seconds))
    errors = outcome.expected_columns(scores[has_copy]) - columns[tested[has_copy]]
    if examples.groups is None or not errors.any():
        return 1.0
    variance = np.square(errors).sum(axis=1).mean()
    # One more pair, which differs as much as any two rows, keeps a few copies from proving much.
    within = (np.square(columns[firsts] - columns[seconds]).sum() / 2 + variance) / (
        len(firsts) + 1
    )
    return float(np.clip(variance / within, 1, MAX_MATCH_FACTOR))
