"""How `tune`'s time and memory grow, and what a prediction of its model costs.

python benchmarks/tune_growth.py [numbers] [text] [levels] [predict]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from timing import machine

import knnx

VOCABULARY, WORDS_PER_TEXT = 30_000, 100
N_FITTED, N_PREDICTED, N_SINGLE = 6_000, 100_000, 1_000


def numbers(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(n_rows, 20, n_informative=8, random_state=0)


def text(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Words by Zipf's law, each with an effect of its own."""
    random = np.random.default_rng(0)
    words = np.array(
        ["".join(random.choice(list("abcdefghij"), 6)) for _ in range(VOCABULARY)], object
    )
    texts, scores, effects = [], [], random.normal(size=VOCABULARY)
    for _ in range(n_rows):
        chosen = (VOCABULARY ** random.random(WORDS_PER_TEXT)).astype(int) - 1
        texts.append(" ".join(words[chosen]))
        scores.append(effects[np.unique(chosen)].sum())
    return pd.DataFrame({"text": texts}), scores > np.median(scores)


def levels(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """One level for every four rows."""
    random = np.random.default_rng(0)
    towns, sizes = random.integers(n_rows // 4, size=n_rows), random.normal(size=n_rows)
    X = pd.DataFrame({"town": [f"Town {each}" for each in towns], "size": sizes})
    return X, random.normal(size=n_rows // 4)[towns] + sizes


TABLES = {
    numbers: (62_500, 250_000, 1_000_000),
    text: (25_000, 100_000),
    levels: (100_000, 400_000),
}


def tune_once(name: str, n_rows: int) -> str:
    X, y = globals()[name](n_rows)
    start = time.perf_counter()
    score = knnx.tune(X, y).score
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"| {name} | {n_rows:,} | {seconds:.1f} | {peak / 1e3:,.0f} | {100 * score:.1f} |"


def print_predictions() -> None:
    X, y = numbers(N_FITTED + N_PREDICTED)
    model = knnx.tune(X[:N_FITTED], y[:N_FITTED], metric="learned", test_size=0).model
    rows = [dict(enumerate(row)) for row in X[:N_SINGLE].tolist()]
    model.predict_one(rows[0])
    start = time.perf_counter()
    model.predict(X[N_FITTED:])
    middle = time.perf_counter()
    for row in rows:
        model.predict_one(row)
    each = 1e6 * (time.perf_counter() - middle) / N_SINGLE
    print(f"\npredict: {middle - start:.2f} s for {N_PREDICTED:,} rows; predict_one: {each:.0f} µs")


def main() -> None:
    wanted = sys.argv[1:] or [*(table.__name__ for table in TABLES), "predict"]
    print(f"{machine()}\n\n| Table | Rows | Seconds | Peak MB | Score |\n|---|--:|--:|--:|--:|")
    for table, sizes in TABLES.items():
        for n_rows in sizes if table.__name__ in wanted else ():
            with ProcessPoolExecutor(1) as fresh:  # so that each peak is its own
                print(fresh.submit(tune_once, table.__name__, n_rows).result(), flush=True)
    if "predict" in wanted:
        print_predictions()


if __name__ == "__main__":
    main()
