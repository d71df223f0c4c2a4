import numpy as np

def pair_distances(
    points: np.ndarray, queries: np.ndarray, neighbors: np.ndarray, distances: np.ndarray
) -> None: ...
def add_point_gradient(
    points: np.ndarray,
    queries: np.ndarray,
    neighbors: np.ndarray,
    grad_distance: np.ndarray,
    grad_point: np.ndarray,
    grad_query: np.ndarray,
) -> None: ...
