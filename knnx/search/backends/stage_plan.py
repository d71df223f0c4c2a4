"""What a pair of rows costs in stages of columns, and the stages that make that least.

Costs are in the time to compare one byte code, and rounded from timings on AVX2.
"""

import numpy as np

BLOCK = 32  # rows; a query leaves a block once it is too far from them all
UNIT = 16  # columns; stages are multiples of this
EVEN_UNIT = 32  # and in a tree that is not rotated, of this
MAX_STAGES = 8  # as in the kernels
CHECK_COST = 48  # after each stage
LOOSENESS = 1.2  # A limit is, on average over its search, this much above its last value.
LEAST_SHARE = 0.001  # A sample this small may show none, yet some visits always go on.


def shares_going_on(queries: np.ndarray, blocks: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """For each UNIT of columns, the share of the queries' visits to blocks that must read it."""
    padding = [(0, 0), (0, -queries.shape[1] % UNIT)]
    left, right = (
        np.pad(rows, padding).reshape(len(rows), -1, UNIT).swapaxes(0, 1)
        for rows in (queries, blocks)
    )
    terms = (
        (left**2).sum(2)[:, :, None] + (right**2).sum(2)[:, None] - 2 * left @ right.swapaxes(1, 2)
    )
    nearest = terms.cumsum(0).reshape(len(terms), len(queries), -1, BLOCK).min(3)
    go_on = nearest <= LOOSENESS * limits[:, None]
    return np.append(1, go_on.mean((1, 2))[:-1].clip(LEAST_SHARE))


def even_stage_width(n_columns: int) -> int:
    """That of a tree that is not rotated."""
    return -(-n_columns // (MAX_STAGES * EVEN_UNIT)) * EVEN_UNIT


def cheapest_stages(shares: np.ndarray, n_fine: int, unit: int = UNIT) -> tuple[float, list[int]]:
    """The cost of a pair, and the columns at which all but the last stage end: multiples of `unit`.

    The first `n_fine` columns have codes of two bytes, and share no stage with the others.
    """
    n_units = len(shares)
    starts, stops = np.ogrid[: n_units * UNIT : UNIT, : (n_units + 1) * UNIT : UNIT]
    n_fine = -(-n_fine // UNIT) * UNIT
    n_bytes = (stops - starts) * np.where(starts < n_fine, 2, 1)
    stage_costs = shares[:, None] * (n_bytes + CHECK_COST)
    stage_costs[(stops <= starts) | (starts < n_fine) & (stops > n_fine)] = np.inf
    stage_costs[:, np.flatnonzero(np.arange(n_units) * UNIT % unit)] = np.inf
    # The least cost from each start to the end, in one stage more each time, and its first stop
    costs, first_stops = np.append(np.full(n_units, np.inf), 0), []
    for _ in range(MAX_STAGES):
        totals = stage_costs + costs
        costs = np.append(totals.min(axis=1), 0)
        first_stops.append(totals.argmin(axis=1))
    chosen = [0]
    while chosen[-1] < n_units:
        chosen.append(int(first_stops.pop()[chosen[-1]]))
    return float(costs[0]), [stop * UNIT for stop in chosen[1:-1]]
