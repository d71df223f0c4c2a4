"""What is fitted to the members' scores of held-out rows: their shares, and the link."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from knnx.learning.adam import Adam
from knnx.learning.outcomes import Outcome

N_STEPS, RATE = 60, 0.1
# The precisions of normal priors, which favour the usual shares and an unchanged link.
SHARE_PRECISION, LINK_PRECISION = 4.0, 1.0
VOTE_LOGIT_FOR_LOG_ODDS = -1.0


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
