"""Text cells: missing-value marks, and the spellings of one value."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

MARK_WORDS = {"na", "nan", "nat", "null", "none", "missing", "nodata", "notavailable"}
MARK_SIGNS = re.compile(r"[-?.\u2013\u2014\u2212]*|\\N|#[A-Z/0]+[!?]|#N/A N/A|#NV")
INVISIBLE = re.compile(r"[\u200b\ufeff]|\x1b\[[0-9;]*m")  # zero-width spaces, terminal colours


def text_of(cell: Any) -> str:
    """A cell as text, without the differences that nobody can see. A null is empty."""
    if isinstance(cell, str):
        return normalize("NFC", INVISIBLE.sub("", cell)).strip()
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def letters(text: str) -> str:
    """Only the letters and digits, in lower case: `Body mass (g)` and `body_mass_g` agree."""
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def fold(text: str) -> str:
    """What the spellings of a value share: no case, width, double spaces, last `.` or `.0`."""
    words = " ".join(normalize("NFKC", text).casefold().split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)\.$", "", words)


def is_mark(text: str) -> bool:
    """Whether this text, among numbers, says that there is no value."""
    return bool(MARK_SIGNS.fullmatch(text)) or letters(text) in MARK_WORDS


def marks_among_text(texts: Collection[str]) -> set[str]:
    """The marks that do not read as one more value beside the others."""
    marks = {text for text in texts if is_mark(text) and letters(text) != "none"}  # None, Mild
    return marks - {"-"} if "+" in texts else marks


def spelling_groups(counts: Counter[str]) -> list[list[str]]:
    """The values that are spelled in several ways, each with its commonest spelling first."""
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[fold(text)].append(text)
    return [group for group in groups.values() if len(group) > 1]


def is_stray(count: int, usual_count: int, n_rows: int) -> bool:
    """Whether a spelling is rare enough, beside the usual one, to be a slip."""
    if count == 1:
        return usual_count > 1 or n_rows > 20
    return usual_count >= count * (4 if count == 2 else 10)
