"""Learn the distance under which a row's neighbours best predict its target.

    learned = learn_distance(values, is_category, targets, n_classes)
    points = learned.encode(values)  # search these by Manhattan distance, N_NEIGHBORS at a time

docs/learning.md explains the method, and `learn` runs it. In the order of the work:

    sampling   puts the rows in an order of their own, and deals them into folds
    columns    codes each number and category
    features   adds linear scores to the codes, by ridge regression
    scales     gives each feature a weight and a rising curve, and mixes the heaviest
    descent    fits those to lower the error of the held-out rows' votes
    distance   is the result

Their tools are `curves` (piecewise-linear maps), `ridge`, `loss` and `moments`.
"""

from knnx.learning.descent import N_NEIGHBORS
from knnx.learning.distance import LearnedDistance
from knnx.learning.label_scale import LabelScale
from knnx.learning.learn import learn_distance

__all__ = ["N_NEIGHBORS", "LabelScale", "LearnedDistance", "learn_distance"]
