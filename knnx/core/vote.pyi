from typing import Any

import numpy as np

def invert_distances(distances: np.ndarray, offsets: np.ndarray | None = None) -> int: ...
def vote(
    voters: Any,
    tallies: Any,
    ks: np.ndarray | None,
    out: np.ndarray,
    first_query: int,
    codes: np.ndarray,
    n_classes: int,
    nearest_wins: bool,
    class_weights: np.ndarray | None,
) -> None: ...
def average(
    voters: Any,
    tallies: Any,
    ks: np.ndarray | None,
    out: np.ndarray,
    first_query: int,
    targets: np.ndarray,
) -> bool: ...
def sorted_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray: ...
