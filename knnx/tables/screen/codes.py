"""Tell text that only names its row, such as a serial number, from text that describes it."""

import re
from collections import Counter
from collections.abc import Collection

from knnx.tables.read.cells import Cells

NEARLY_ALL = 0.9
ADDRESS = re.compile(r"\S+@\S+\.\w+|\w+://\S+|www\.\S+")
SHORT_LABEL = 3  # characters, as in XL or yes, which are either equal or unrelated
MAX_CODE_PARTS = 4  # between spaces, as in +1 555 010 2368
ROWS_PER_LEVEL = 10  # With so many for each of its values, an ID names a shop and not a row.
DIGIT = re.compile(r"\d")


def holds_unique_codes(cells: Cells) -> bool:
    """True for UUIDs, phone numbers or e-mail addresses; not for names, nor codes that repeat."""
    sample = cells.sample
    counts = sample.text_counts
    has_fixed_form = len(set(map(len, counts))) == 1 and all(map(str.isascii, counts))  # QXKZTB
    if not has_fixed_form and sum(map(_is_code, counts)) < NEARLY_ALL * len(counts):
        return False
    if _are_lists_of_codes(counts):
        return False
    # A sample of many levels looks unique, however often they repeat in the whole column.
    n_filled = len(cells) * counts.total() / len(sample)
    return len(cells.distinct) > NEARLY_ALL * n_filled


def holds_common_ids(cells: Cells) -> bool:
    """True for the IDs of 150 shops with 100 sales each."""
    return ROWS_PER_LEVEL * cells.n_distinct <= len(cells) - cells.rows_with({""}).sum()


def holds_names(cells: Cells) -> bool:
    """True for a short list in which most texts differ, so that only their spelling can match."""
    counts = cells.text_counts
    return 2 * len(counts) > counts.total() and sum(map(len, counts)) > SHORT_LABEL * len(counts)


def _are_lists_of_codes(texts: Collection[str]) -> bool:
    """True for diagnoses such as E11 I10 Z79, where only the combination is a row's own."""
    split = [text.split() for text in texts]
    uses = Counter(part for parts in split for part in parts)
    n_own = sum(len(parts) <= MAX_CODE_PARTS and 1 in map(uses.get, parts) for parts in split)
    return n_own < NEARLY_ALL * len(split)


def _is_code(text: str) -> bool:
    return not any(map(_is_word, text.split()))


def _is_word(token: str) -> bool:
    """Scripts without spaces run their digits into their words, so only ASCII makes a code."""
    if ADDRESS.fullmatch(token) or (token.isascii() and DIGIT.search(token)):
        return False
    return any(map(str.isalpha, token))
