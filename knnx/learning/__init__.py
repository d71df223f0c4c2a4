"""Learn how a row's neighbours best predict its label.

    learned = learn(examples, ALL_MEMBERS)
    scores = Ensemble(learned, examples).scores(values, contents, k=100)

docs/learning.md explains the method, and `learn` runs it. In the order of the work:

    examples      puts the rows in an order of their own, and deals them into folds
    outcomes      what depends on the task
    derived       adds inputs: a date's calendar, a place's diagonals, a text's level
    columns       codes each number and category; `contents` does so for texts and embeddings
    coding        adds the trend to the codes, by `ridge` regression, which gives the `features`
    tails         carries the trend beyond the training range
    preparation   does all that for each fold, with measurements in logs if that tests better
    scales        gives each feature a weight and a rising curve, and mixes the heaviest
    rules         weigh a query's neighbours, by a vote or by kriging
    comparables   finds the neighbours, with equal rows as one
    members       each have a distance and a rule
    descent       fits a member, to lower its loss on held-out rows
    blend         gives each member its share
    records       gives a share to the rows that copy a query
    learned       is the result, which `saved` turns into arrays
    ensemble      predicts with it

Their tools are `curves` (piecewise-linear maps), `adam`, `moments` and `blas`.
"""

from knnx.learning.ensemble import Ensemble
from knnx.learning.examples import Examples
from knnx.learning.learn import ALL_MEMBERS, VOTE_ALONE, learn
from knnx.learning.learned import Learned
from knnx.learning.rules import N_NEIGHBORS
from knnx.learning.saved import from_arrays, to_arrays

__all__ = [
    "ALL_MEMBERS",
    "N_NEIGHBORS",
    "VOTE_ALONE",
    "Ensemble",
    "Examples",
    "Learned",
    "from_arrays",
    "learn",
    "to_arrays",
]
