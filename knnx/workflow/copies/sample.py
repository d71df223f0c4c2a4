"""A sample of a large table. A random one would part each row from its copies, so this takes all
the rows of a few small regions.
"""

import numpy as np

N_REGIONS, REGION_ROWS = 4, 2500
COLUMNS_CUT = 2  # for each region, unless ties call for more
MAX_COLUMNS_CUT = 24


def sample_regions(values: np.ndarray, columns: list[int]) -> np.ndarray:
    """Row numbers. `columns` may be cut, and the likeliest to part no copies come first."""
    if len(values) <= N_REGIONS * REGION_ROWS:
        return np.arange(len(values))
    if not columns:
        return np.arange(N_REGIONS * REGION_ROWS)
    columns, random = columns[:MAX_COLUMNS_CUT], np.random.default_rng(0)
    regions = [
        _region(values, np.roll(columns, -first % min(len(columns), N_REGIONS)).tolist(), random)
        for first in range(N_REGIONS)
    ]
    return np.unique(np.concatenate(regions))


def _region(values: np.ndarray, columns: list[int], random: np.random.Generator) -> np.ndarray:
    """Halve the rows by each of the first columns in turn, and keep either half."""
    rows, turn = np.arange(len(values)), 0
    while len(rows) > REGION_ROWS and columns:
        column = columns[turn % min(len(columns), COLUMNS_CUT)]
        cells = np.fmin(values[rows, column], np.inf)  # gaps go last
        middle = np.partition(cells, len(cells) // 2)[len(cells) // 2]
        is_low = cells < middle if middle > cells.min() else cells == middle
        if is_low.all():
            columns.remove(column)
        else:
            rows = rows[is_low if random.random() < is_low.mean() else ~is_low]
            turn += 1
    return rows[:REGION_ROWS]
