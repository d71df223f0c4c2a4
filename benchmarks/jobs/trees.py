"""The stand-ins for SciPy's and scikit-learn's trees: one program, run with either import."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from field_data import generate_geo
from scipy import spatial
from sklearn import neighbors
from timing import THREADS

import knnx
from data import generate
from jobs.contest import Job, Outcome, same_program

SIZES = 2_000, 100_000
POINTS_IN_RADIUS = 20  # for the median query
N_CALLS = 200
DENSITIES = ("gaussian", "scott"), ("gaussian", 0.05), ("epanechnikov", 0.2), ("epanechnikov", 1)
DENSITY_SHAPE = 20_000, 2
N_DENSITY_QUERIES = 2_000


class Cloud(NamedTuple):
    points: np.ndarray
    queries: np.ndarray
    radius: float

    @property
    def bins(self) -> np.ndarray:
        return np.linspace(0.1, 2, 20) * self.radius


# Each takes a function that builds a tree, and the cloud.
SCIPY_PROGRAMS: dict[str, Callable[[Callable, Cloud], Any]] = {
    "query": lambda tree, c: tree(c.points).query(c.queries, workers=THREADS),
    "query, k=10": lambda tree, c: tree(c.points).query(c.queries, 10, workers=THREADS),
    "query, p=1": lambda tree, c: tree(c.points).query(c.queries, 8, p=1, workers=THREADS),
    "query, upper bound": lambda tree, c: tree(c.points).query(
        c.queries, 8, distance_upper_bound=c.radius / 2, workers=THREADS
    ),
    "query_ball_point": lambda tree, c: tree(c.points).query_ball_point(
        c.queries, c.radius, workers=THREADS
    ),
    "query_ball_point, lengths": lambda tree, c: tree(c.points).query_ball_point(
        c.queries, c.radius, workers=THREADS, return_length=True
    ),
    "query_ball_tree": lambda tree, c: tree(c.queries).query_ball_tree(tree(c.points), c.radius),
    "query_pairs, set": lambda tree, c: tree(c.points).query_pairs(c.radius / 2),
    "query_pairs, array": lambda tree, c: tree(c.points).query_pairs(
        c.radius, output_type="ndarray"
    ),
    "count_neighbors, wide radius": lambda tree, c: tree(c.queries).count_neighbors(
        tree(c.points), 8 * c.radius
    ),
    "count_neighbors, 20 radii": lambda tree, c: tree(c.queries).count_neighbors(
        tree(c.points), c.bins
    ),
    "count_neighbors, weights": lambda tree, c: tree(c.queries).count_neighbors(
        tree(c.points), c.bins, weights=(np.ones(len(c.queries)), np.ones(len(c.points)))
    ),
    "sparse_distance_matrix, COO": lambda tree, c: tree(c.queries).sparse_distance_matrix(
        tree(c.points), c.radius, output_type="coo_matrix"
    ),
    "sparse_distance_matrix, DOK": lambda tree, c: tree(c.queries).sparse_distance_matrix(
        tree(c.points), c.radius / 2
    ),
}
SCIKIT_LEARN_PROGRAMS: dict[str, Callable[[Callable, Cloud], Any]] = {
    "query": lambda tree, c: tree(c.points).query(c.queries, 5),
    "query_radius": lambda tree, c: tree(c.points).query_radius(c.queries, c.radius),
    "two_point_correlation": lambda tree, c: tree(c.points).two_point_correlation(
        c.queries, c.bins, dualtree=True
    ),
}
# Each takes a built tree, one point and a radius.
SCIPY_CALLS: dict[str, Callable[[Any, np.ndarray, float], Any]] = {
    "query": lambda tree, point, radius: tree.query(point),
    "query, upper bound": lambda tree, point, radius: tree.query(point, 3, 0, 2, radius),
    "query_ball_point": lambda tree, point, radius: tree.query_ball_point(point, radius),
}
SCIKIT_LEARN_CALLS: dict[str, Callable[[Any, np.ndarray, float], Any]] = {
    "query": lambda tree, point, radius: tree.query(point[None]),
    "query_radius": lambda tree, point, radius: tree.query_radius(point[None], radius),
}


class Rivals(NamedTuple):
    ours: Callable
    peer: str
    theirs: Callable


CKDTREE = Rivals(knnx.spatial.cKDTree, "SciPy", partial(spatial.cKDTree, balanced_tree=False))
KDTREE = Rivals(knnx.KDTree, "scikit-learn", neighbors.KDTree)


def jobs() -> Iterator[Job]:
    for kind, rivals, programs, calls in [
        ("cKDTree", CKDTREE, SCIPY_PROGRAMS, SCIPY_CALLS),
        ("KDTree", KDTREE, SCIKIT_LEARN_PROGRAMS, SCIKIT_LEARN_CALLS),
    ]:
        for name, program in programs.items():
            for size in SIZES:
                run = partial(build_and_run, rivals, program, size)
                yield Job(f"{kind}.{name}, {size:,} points", 2, run)
        for name, call in calls.items():
            yield Job(f"{kind}.{name}, one point a call", 1, partial(one_point, rivals, call))
    for size in SIZES:
        yield Job(f"BallTree.query, haversine, {size:,} points", 2, partial(on_a_map, size))
        for name in "query", "query, k=10", "query_pairs, array":
            yield Job(
                f"cKDTree.{name}, periodic, {size:,} points", 3, partial(in_a_box, name, size)
            )
    for kernel, bandwidth in DENSITIES:
        run = partial(density, kernel, bandwidth)
        yield Job(f"KernelDensity, {kernel}, bandwidth {bandwidth}", 10, run)


@cache
def cloud(size: int) -> Cloud:
    table, _ = generate(size + size // 4, 3)
    points, queries = table[:size], table[size:]
    distances, _ = knnx.KDTree(points).query(queries, POINTS_IN_RADIUS)
    return Cloud(points, queries, float(np.median(distances[:, -1])))


def build_and_run(rivals: Rivals, program: Callable, size: int) -> Outcome:
    given = cloud(size)
    return same_program(lambda tree: program(tree, given), *rivals)


def one_point(rivals: Rivals, call: Callable) -> Outcome:
    points, queries, radius = cloud(SIZES[-1])
    each = list(queries[:N_CALLS])

    def program(tree: Any) -> None:
        for point in each:
            call(tree, point, radius)

    return same_program(program, rivals.ours(points), rivals.peer, rivals.theirs(points), N_CALLS)


def in_a_box(name: str, size: int) -> Outcome:
    points, queries = np.split(np.random.default_rng(0).random((size + size // 4, 3)), [size])
    given = Cloud(points, queries, (POINTS_IN_RADIUS / size * 3 / (4 * np.pi)) ** (1 / 3))
    program = SCIPY_PROGRAMS[name]
    return same_program(lambda tree: program(partial(tree, boxsize=1), given), *CKDTREE)


def density(kernel: str, bandwidth: float | str) -> Outcome:
    random = np.random.default_rng(0)
    rows = random.normal(size=DENSITY_SHAPE)
    queries = random.normal(size=(N_DENSITY_QUERIES, DENSITY_SHAPE[1]))

    def program(kind: Callable) -> object:
        return kind(kernel=kernel, bandwidth=bandwidth).fit(rows).score_samples(queries)

    return same_program(program, knnx.KernelDensity, "scikit-learn", neighbors.KernelDensity)


def on_a_map(size: int) -> Outcome:
    places, queries = generate_geo(size)

    def program(tree: Callable) -> object:
        return tree(places, metric="haversine").query(queries, 5)

    return same_program(program, knnx.BallTree, "scikit-learn", neighbors.BallTree)
