import numpy as np

def pair_distances(
    points: np.ndarray, queries: np.ndarray, neighbors: np.ndarray, distances: np.ndarray
) -> None: ...
def add_point_gradient(
    points: np.ndarray,
    queries: np.ndarray,
    neighbors: np.ndarray,
    by_distance: np.ndarray,
    by_point: np.ndarray,
) -> None: ...
