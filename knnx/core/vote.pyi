import numpy as np

def winners(
    codes: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None = None,
    offsets: np.ndarray | None = None,
    nearest_wins: bool = False,
) -> np.ndarray: ...
def running_winners(
    codes: np.ndarray, n_classes: int, weights: np.ndarray | None = None, nearest_wins: bool = False
) -> np.ndarray: ...
def class_shares(
    codes: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None = None,
    offsets: np.ndarray | None = None,
) -> np.ndarray: ...
def means(
    targets: np.ndarray, weights: np.ndarray | None = None, offsets: np.ndarray | None = None
) -> np.ndarray: ...
def inverse_distances(distances: np.ndarray, offsets: np.ndarray | None = None) -> np.ndarray: ...
