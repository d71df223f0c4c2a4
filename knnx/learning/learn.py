"""The method from end to end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from knnx.learning.blas import one_blas_thread
from knnx.learning.blend import fit_shares
from knnx.learning.descent import Descent, Trial
from knnx.learning.examples import Examples
from knnx.learning.learned import Learned
from knnx.learning.members import Member
from knnx.learning.preparation import Preparation
from knnx.learning.records import fit_records
from knnx.learning.rules import RULES, VOTE, Rule
from knnx.search import for_each_range, thread_count

# A longer descent would only learn a short table by heart.
MIN_SEARCHES, MAX_SEARCHES, ROWS_PER_SEARCH, QUICK_SEARCHES = 15, 30, 80, 8
BLENDED_ROWS, QUICK_BLENDED_ROWS = 2000, 600
MIN_ROWS_FOR_THREADS = 1000  # On fewer, the members would mostly wait for the GIL.
N_PAIRS_WEIGHED = 500  # pairs of rows, over which each column's share of the distance is measured


class Recipe(NamedTuple):
    """How a member starts."""

    rule: Rule
    size: float  # a factor on all the weights
    jitter: float  # the standard deviation of a random factor's log on each weight
    max_axes: int | None  # The features with the least weight are left out.
    slope: float  # of a measurement's trend
    class_slope: float


VOTE_ALONE = (Recipe(VOTE, size=1, jitter=0, max_axes=None, slope=0.7, class_slope=0),)
ALL_MEMBERS = (
    *VOTE_ALONE,
    Recipe(RULES[1], size=0.5, jitter=0, max_axes=128, slope=0.9, class_slope=0.9),
    Recipe(RULES[2], size=1, jitter=0.3, max_axes=128, slope=0.9, class_slope=0.9),
)


def learn(
    examples: Examples,
    recipes: Sequence[Recipe],
    quick: bool = False,
    n_jobs: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Learned:
    """Neither the rows' order nor `n_jobs` changes a bit.

    `quick` trains two members at most, and briefly.
    `progress` is called with the steps done and the steps in all.
    """
    n_threads = thread_count(n_jobs) if len(examples) >= MIN_ROWS_FOR_THREADS else 1
    n_searches = min(max(len(examples) // ROWS_PER_SEARCH, MIN_SEARCHES), MAX_SEARCHES)
    n_searches = QUICK_SEARCHES if quick else n_searches
    with one_blas_thread():
        prepared = Preparation(examples.sample())
        descents = [
            _begin(prepared, recipe, n_searches, seed)
            for seed, recipe in enumerate(recipes[:2] if quick else recipes)
        ]
        for n_done in range(n_searches if prepared.trials else 0):
            train = partial(_train, descents, prepared.trials, n_done)
            for_each_range(train, len(descents), 1, n_threads)
            if progress:
                progress(n_done + 1, n_searches)
        return _finish(prepared, descents, QUICK_BLENDED_ROWS if quick else BLENDED_ROWS, n_threads)


def _begin(prepared: Preparation, recipe: Recipe, n_searches: int, seed: int) -> Descent:
    random, examples = np.random.RandomState(seed), prepared.examples
    jitter = np.exp(recipe.jitter * random.normal(size=len(prepared.first_weights)))
    scales = prepared.scales(recipe.size * jitter * prepared.first_weights, recipe.max_axes)
    slope = recipe.slope if examples.n_classes is None else recipe.class_slope
    return Descent(recipe.rule, scales, slope, prepared.outcome, len(examples), n_searches, random)


def _train(descents: list[Descent], trials: list[Trial], n_done: int, at: int, _: int) -> None:
    """The folds take turns. The last member is the slowest, so it goes first."""
    descents[-1 - at].train(trials[(n_done + at) % len(trials)])


def _finish(prepared: Preparation, descents: list[Descent], n_rows: int, n_threads: int) -> Learned:
    examples = prepared.examples
    tested, by_member = _held_out_scores(prepared, descents, n_rows, n_threads)
    targets, weights = examples.targets[tested], examples.weights[tested]
    shares, outcome = fit_shares(by_member, targets, weights, prepared.outcome)
    scores = np.tensordot(shares, by_member, 1)
    members = [descent.member() for descent in descents]
    records = fit_records(examples, prepared.trends, members[0], outcome, tested, scores)

    # The descent worked on standardized measurements.
    center, unit = prepared.center, prepared.unit
    members = [
        replace(member, slope=unit * member.slope, share=float(share))
        for member, share in zip(members, shares, strict=True)
    ]
    scaled, labels = center + unit * scores[:, 0], prepared.labels[tested]
    return Learned(
        features=prepared.feature_map,
        members=members,
        outcome=replace(outcome, base=center + unit * outcome.base),
        scale=prepared.scale,
        tails=prepared.tails,
        offset=prepared.scale.offset_to_mean(scaled, labels, weights),
        records=records,
        column_weights=_column_weights(prepared, members[0]),
    )


def _held_out_scores(
    prepared: Preparation, descents: list[Descent], n_rows: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """About `n_rows` rows from all the folds, and each member's scores for them."""
    trials = prepared.trials
    chosen = [np.arange(min(len(each.held_out), n_rows // len(trials))) for each in trials]
    tested = [trial.held_out[rows] for trial, rows in zip(trials, chosen, strict=True)]
    scores = np.empty((len(descents), sum(map(len, tested)), len(prepared.outcome.base)))

    def score(at: int, _: int) -> None:
        scores[at] = np.concatenate(list(map(descents[at].held_out_scores, trials, chosen)))

    if not trials:
        return np.empty(0, np.intp), scores
    for_each_range(score, len(descents), 1, n_threads)
    return np.concatenate(tested), scores


def _column_weights(prepared: Preparation, member: Member) -> np.ndarray:
    shuffled = prepared.examples.take(np.arange(min(N_PAIRS_WEIGHED, len(prepared.examples))))
    pieces = prepared.feature_map.pieces(shuffled.values, shuffled.contents)
    terms = prepared.feature_map.distance_terms(member.scales, pieces, np.roll(pieces, 1, axis=0))
    totals = terms.sum(axis=0)
    return totals / totals.sum() if totals.any() else np.full(len(totals), 1 / len(totals))
