"""Small mixed tables, full of ties, gaps and rare values."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

METRICS = ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "hamming"]
CELLS = {
    "count": st.integers(0, 3).map(float),
    "size": st.floats(-1e3, 1e3, width=16) | st.just(np.nan),
    "colour": st.sampled_from(["red", "red", "green", "green", "blue", "grey", None]),
    "day": st.sampled_from([*pd.date_range("2024-01-01", periods=4), pd.NaT]),
}
LABELS = [["a", "b", "=ç"], [-1, 0, 10**12], [False, True], [0.5, 1.0]]


@st.composite
def labelled_frames(draw, min_rows=8, max_rows=14):
    """(X, y). `count` has no gaps, so every row has something to go on."""
    n_rows = draw(st.integers(min_rows, max_rows))
    names = ["count", *draw(st.lists(st.sampled_from(["size", "colour", "day"]), unique=True))]

    def column(cells):
        return draw(st.lists(cells, min_size=n_rows, max_size=n_rows))

    X = pd.DataFrame({name: column(CELLS[name]) for name in names})
    if "colour" in X:
        X["colour"] = pd.Categorical(X["colour"], ["blue", "green", "grey", "red"])
    return X, pd.Series(column(st.sampled_from(draw(st.sampled_from(LABELS)))))


@st.composite
def metric_settings(draw):
    metric = draw(st.sampled_from(METRICS))
    p = draw(st.sampled_from([0.5, 1, 3])) if metric == "minkowski" else 2
    return {
        "metric": metric,
        "p": p,
        "ties": draw(st.sampled_from(["first", "nearest"])),
        "scaling": draw(st.sampled_from(["minmax", "minmax", "standard", "rank", "none"])),
    }


def fruit():
    X = pd.DataFrame(
        {
            "weight": [150.0, 170, np.nan, 120, 110, 130, 10, 12],
            "colour": ["red", "green", "red", "yellow", "yellow", "green", "red", None],
        }
    )
    return X, pd.Series(["apple"] * 3 + ["banana"] * 3 + ["cherry"] * 2, name="fruit")


def houses(n_rows=400, seed=0):
    """Prices whose noise grows with the area. `door` says nothing."""
    random = np.random.default_rng(seed)
    area, door = random.uniform(40, 240, n_rows).round(1), random.integers(1, 99, n_rows)
    district = random.choice(["north", "south", "centre"], n_rows)
    price = area * np.where(district == "centre", 4000, 2500) * random.lognormal(0, 0.1, n_rows)
    return pd.DataFrame({"area": area, "door": door, "district": district, "price": price.round(2)})


def noise(n_rows=300, n_columns=8, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")
    return X, pd.Series(random.integers(2, size=n_rows), name="y")


def visits(seed=0):
    """40 patients, whose five visits are alike. Each patient's label is random."""
    X, y = noise(40, 4, seed)
    table = X.assign(patient_id=np.arange(40) * 7 + 100, y=y).loc[np.tile(np.arange(40), 5)]
    table[list(X)] += noise(200, 4, seed + 1)[0].to_numpy() / 100
    return table.reset_index(drop=True)
