"""From pairs of rows that belong together to groups."""

import numpy as np

from knnx.workflow.copies.clumps import near_clumps, radii_if_scattered
from knnx.workflow.copies.points import N_NEAREST, Points

BATCH_POINTS = 1 << 15
MIN_CROSSING = 0.2  # the share of copies that must join two subjects before subjects are joined


def equal_links(points: Points) -> np.ndarray:
    """Links are an array of two rows, which hold the row numbers at their two ends."""
    return np.array([np.arange(len(points.of_row)), points.rows[points.of_row]])


def near_links(points: Points, reach: float) -> np.ndarray:
    """Between the points within reach of each other."""
    # In a table more crowded than its sample, the same distance is a larger radius.
    if clumps := near_clumps(points, radii_if_scattered(points)):
        reach = max(reach, clumps.reach)
    batches = []
    for start in range(0, len(points.rows), BATCH_POINTS):
        radii, nearest = points.nearest(slice(start, start + BATCH_POINTS))
        sources, places = np.nonzero(radii <= reach)
        batches.append((start + sources, nearest[sources, places], radii[sources, places]))
    sources, targets, radii = map(np.concatenate, zip(*batches, strict=True))
    links = points.rows[np.array([sources, targets])[:, radii.argsort(kind="stable")]]
    return _without_chains(links, len(points.of_row))


def _without_chains(links: np.ndarray, n_rows: int) -> np.ndarray:
    """Near rows can chain across a table. There, links are taken in order while they fit."""
    groups = linked_groups(links, n_rows)
    is_kept = np.bincount(groups)[groups[links[0]]] <= N_NEAREST
    members: dict[int, list[int]] = {}
    for at in np.flatnonzero(~is_kept).tolist():
        first, second = (members.setdefault(row, [row]) for row in links[:, at].tolist())
        if first is not second and len(first) + len(second) <= N_NEAREST // 2:
            is_kept[at] = True
            first += second
            members.update(dict.fromkeys(second, first))
    return links[:, is_kept]


def with_subjects(copies: np.ndarray, subjects: np.ndarray) -> np.ndarray | None:
    """Both kinds of group as one. None if subjects explain the copies, or would all be joined."""
    rows = np.arange(len(copies))
    originals, first_visits = _first_rows(copies), _first_rows(subjects)
    if (subjects != subjects[originals]).sum() < MIN_CROSSING * (rows != originals).sum():
        return None
    groups = linked_groups(np.hstack([[rows, originals], [rows, first_visits]]), len(rows))
    return None if np.bincount(groups).max() > len(rows) / 2 else groups


def _first_rows(groups: np.ndarray) -> np.ndarray:
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[places]


def linked_groups(links: np.ndarray, n_rows: int) -> np.ndarray:
    """A number for each row, from 0."""
    # SciPy takes longer to import than a small table takes to fit.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(n_rows, n_rows))
    return connected_components(graph.tocsr(), directed=False)[1].astype(np.intp)
