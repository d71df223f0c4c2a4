"""Clumps of rows that are equal, or nearer to each other than chance allows."""

from dataclasses import dataclass

import numpy as np

from knnx.workflow.copies.points import FAR, Points

MIN_NEAREST = 8
FEW_STEPS = 32  # A column of up to so many values is a scale, however they are spaced.
# A point of a grid is isolated if the box from it to any other spans so many cells. Rows that
# differ in one flag span 2, and in one one-hot category 4.
ISOLATED_CELLS = 5
MARGIN = 1.3  # A clump reaches out for as long as rows arrive so many times as fast as by chance.
APART = 2.5  # the distance to the nearest outsider, over that to the farthest sibling


@dataclass(frozen=True, eq=False)
class Clumps:
    """What the probes found. Each array has an item for each probe."""

    rows: np.ndarray
    n_siblings: np.ndarray  # the other rows of the probe's clump
    siblings: np.ndarray  # the nearest of those, if there is one
    outsiders: np.ndarray  # a near row of another clump
    n_found: int  # pairs of siblings
    n_by_chance: float  # how many of those there would have been anyway
    reach: float = 0.0  # the radius of a clump
    are_apart: bool = True  # whether a wide gap surrounds most clumps


def equal_clumps(points: Points) -> Clumps | None:
    """Of the isolated points. Where a grid is crowded, as a truth table is, rows must repeat."""
    if points.k < 1 or points.sizes.max() == 1:
        return None
    nearest = points.probed[1][:, :MIN_NEAREST]
    cells = _cells_spanned(points, nearest).min(axis=1)
    (probes,) = np.nonzero(cells >= ISOLATED_CELLS)
    last_rows = np.zeros_like(points.rows)
    np.maximum.at(last_rows, points.of_row, np.arange(len(points.of_row)))
    return Clumps(
        points.rows[probes],
        points.sizes[probes] - 1,
        last_rows[probes],
        points.rows[nearest[probes, 0]],
        n_found=int(np.count_nonzero(points.sizes[probes] > 1)),
        n_by_chance=float((1 / cells[probes]).sum()),
    )


def _cells_spanned(points: Points, nearest: np.ndarray) -> np.ndarray:
    """The cells in the box between each probe and each of its nearest points."""
    cells = np.ones(nearest.shape)
    for column, is_category in zip(points.coordinates.T, points.is_category, strict=True):
        distinct, places = np.unique(column, return_inverse=True)
        if len(distinct) > FEW_STEPS:
            places = distinct[places] / max(np.diff(distinct).min(), FAR**-2)
        steps = np.abs(places[nearest] - places[: len(nearest), None])
        cells = np.minimum(cells * (1 + steps.clip(max=1 if is_category else FAR)), FAR)
    return cells


def near_clumps(points: Points, radii_by_chance: np.ndarray) -> Clumps | None:
    """Where the probes have more near points than chance would give them, at those radii."""
    radii, nearest = points.probed
    found = np.sort(radii, axis=None)
    by_chance = np.searchsorted(radii_by_chance, found, side="right")
    excess = np.arange(1, len(found) + 1) - MARGIN * by_chance
    if excess[last := excess.argmax()] <= 0 or found[last] == 1:
        return None
    n_siblings, probes = (radii <= found[last]).sum(axis=1), np.arange(len(radii))
    (linked,) = np.nonzero(n_siblings)
    gaps = radii[linked, n_siblings[linked]] / radii[linked, n_siblings[linked] - 1]
    are_apart = bool(np.median(gaps) >= APART)
    if not are_apart and np.median(_cells_spanned(points, nearest[:, :1])[linked]) < ISOLATED_CELLS:
        return None  # They are just the next cells of a grid.
    # Some siblings lie just out of reach, so the outsider comes from well beyond it.
    outsiders = nearest[probes, np.minimum(2 * n_siblings + 1, points.k - 1)]
    return Clumps(
        points.rows[probes],
        n_siblings,
        points.rows[nearest[:, 0]],
        points.rows[outsiders],
        n_found=int(n_siblings.sum()) // 2,
        n_by_chance=by_chance[last] / 2,
        reach=float(found[last]),
        are_apart=are_apart,
    )


def radii_if_scattered(points: Points) -> np.ndarray:
    """Sorted. Among scattered points, the count in a ball grows as a power of its radius.

    The farther half of the neighbours show that power, which is the table's true dimension.
    """
    radii = points.probed[0]
    exponent = np.clip(-np.log2(np.median(radii[:, points.k // 2 - 1])), 1 / points.width, 1)
    return (np.arange(radii.size) / radii.size) ** exponent


def columns_that_differ(points: Points, probes: np.ndarray) -> np.ndarray:
    """For each column, whether it is finely graded and most probes differ from their nearest."""
    neighbors = points.values[points.probed[1][probes, 0]]
    differs = (np.abs(points.values[probes] - neighbors) > 0).mean(axis=0) > 0.5
    n_values = np.array([len(np.unique(column)) for column in points.coordinates.T])
    return differs & (n_values > FEW_STEPS) & ~points.is_category


def radii_if_shuffled(points: Points, differs: np.ndarray) -> np.ndarray:
    """Sorted, once the columns that differ are shuffled, or all if none does.

    Rows that are as near even then were no copies: they only share some categories.
    """
    shuffled = points.shuffled(differs if differs.any() else ~differs)
    radii = shuffled.probed[0] if shuffled.k == points.k else np.zeros(points.probed[0].shape)
    return np.sort(radii, axis=None)
