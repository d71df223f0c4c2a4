import numpy as np

NUMBERS: int
GAPS: int
TEXT: int
GAP_MARKS: list[str]

class Scanner:
    contents: np.ndarray
    sizes: np.ndarray
    def __init__(
        self, sep: str, quote: str, decimal: str, padded: bool, width: int, first_line: int
    ) -> None: ...
    def scan(self, piece: bytes, line: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
