"""Text in cells: which spellings mean the same, and which mean a missing value."""

import re
from collections.abc import Collection
from unicodedata import normalize

import numpy as np
import pandas as pd

MARK_WORDS = {"na", "nan", "nat", "null", "none", "missing", "nodata", "notavailable"}
MARK_SIGNS = re.compile(r"[-?.\u2013\u2014\u2212]*|\\N|#[A-Z/0]+[!?]|#N/A N/A|#NV")
INVISIBLE = re.compile(r"[\u200b\ufeff]|\x1b\[[0-9;]*m")  # zero-width spaces, terminal colours
# The quotes and dashes that a word processor puts in.
PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def text_of(cell: object) -> str:
    """A cell as text, without the differences that nobody can see. A null is empty."""
    if isinstance(cell, str):
        if cell.isascii() and "\x1b" not in cell:
            return cell.strip()
        return normalize("NFC", INVISIBLE.sub("", cell)).strip()
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    is_null = pd.isna(cell) is True  # For a list it gives an array.
    return "" if is_null else str(cell)


def letters(text: str) -> str:
    """Only the letters and digits, in lower case: `Body mass (g)` and `body_mass_g` agree."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def fold(text: str) -> str:
    """What the spellings of a value share: no case, width, double spaces, last `.` or `.0`."""
    if not text.isascii():
        text = normalize("NFKC", text).translate(PLAIN_PUNCTUATION)
    words = " ".join(text.casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", words)


def is_missing_mark(text: str) -> bool:
    """Whether this text, among numbers, says that there is no value."""
    return bool(MARK_SIGNS.fullmatch(text)) or letters(text) in MARK_WORDS


def marks_among_text(texts: Collection[str]) -> set[str]:
    """The marks that are no value of a category: `?`, but not `None`, nor `-` beside `+`."""
    marks = {text for text in texts if is_missing_mark(text) and letters(text) != "none"}
    return marks - {"-"} if "+" in texts else marks
