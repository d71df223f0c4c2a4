import numpy as np

def locate(
    values: np.ndarray, knots: np.ndarray, starts: np.ndarray, positions: np.ndarray
) -> None: ...
def add_heights(
    positions: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    offsets: np.ndarray,
    heights: np.ndarray,
    sums: np.ndarray,
) -> None: ...
def add_height_gradient(
    positions: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    offsets: np.ndarray,
    grad_sum: np.ndarray,
    grad_height: np.ndarray,
) -> None: ...
