import numpy as np

class Vocabulary:
    def __init__(self, hashes: np.ndarray, idf: np.ndarray) -> None: ...

def count_rows(
    texts: list[str], n_copies: np.ndarray, words: bool, grams: bool, min_rows: int
) -> tuple[np.ndarray, np.ndarray]: ...
def tfidf_rows(
    texts: list[str], vocabulary: Vocabulary, words: bool, grams: bool, unknown_idf: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def known_terms(
    text: str, vocabulary: Vocabulary, words: bool, grams: bool
) -> list[tuple[int, list[str]]]: ...
