import numpy as np

SHORT: int
ONE_GROUP: int
UNION: int
OPEN: int

def sort_by_group(group_of_row: np.ndarray, offsets: np.ndarray) -> np.ndarray: ...
def list_rows(
    group_keys: np.ndarray, groups: np.ndarray, rows: np.ndarray, offsets: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]: ...
def measure_ties(
    group_keys: np.ndarray,
    groups: np.ndarray,
    offsets: np.ndarray,
    kth_keys: np.ndarray,
    longest_single: int,
    longest_union: int,
    has_all_groups: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[int]]: ...
