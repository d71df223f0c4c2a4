"""Signs that a column would mislead: it names rows, or it is the label in disguise."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from knnx.tables.infer.kinds import FEW_ROWS, MAX_LEVELS
from knnx.tables.notes import Name
from knnx.tables.read.source import Cells
from knnx.tables.read.text import fold

ID_WORD = "(?:id|uid|uuid|guid|identifier|rowid|编号|序号)"
NAME_HINTS = re.compile(
    rf"(?P<id>{ID_WORD}(?: .*)?|.* {ID_WORD}|(?:account|case|client|cust|customer|emp|employee|item"
    "|loan|member|order|passenger|patient|person|player|product|record|sample|session|student"
    "|subject|transaction|user)id)"
    r"|(?P<index>index|idx|unnamed 0|row ?names?|#)"
    r"|(?P<code>(?:.* )?(?:code|key))"
    r"|(?P<counter>(?:.* )?(?:no|nr|num|number|serial)|sno|row(?:num|number)?|unnamed \d+)"
)


@lru_cache(1 << 16)
def name_hint(name: Name) -> str | None:
    """What a name suggests: "id" for PatientID, "counter" for Invoice No, nothing for acid."""
    words = re.findall(r"[^\W_]+|^#$", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", str(name)).lower())
    return match.lastgroup if (match := NAME_HINTS.fullmatch(" ".join(words))) else None


def holds_ids(cells: Cells) -> bool:
    """True for an `invoice no` of 71, 72, 74 or A7, B2; not for a `Reynolds number` of 500, 637."""
    if not (hint := name_hint(cells.name)) or ((numbers := cells.sample.numbers) % 1 > 0).any():
        return False
    if hint in ("id", "index") or np.isnan(numbers).mean() > 0.5:
        return True
    low, high = np.nanpercentile(cells.numbers, [5, 95])  # a few may be out of sequence
    return bool(high - low < 1.5 * cells.n_distinct)


def identifier_reason(cells: Cells) -> str | None:
    """Why to leave out a PatientID that differs in most rows; None for a store_id of 1 to 9."""
    counts = cells.sample.text_counts
    if name_hint(cells.name) == "id":
        return "an identifier" if len(counts) > min(MAX_LEVELS, counts.total() / 2) else None
    # In a tiny table any column may be distinct, so it takes a clear name or a count from 1.
    is_clear = len(cells) >= FEW_ROWS or name_hint(cells.name) == "index" or "1" in counts
    is_distinct = len(counts) > 0.95 * counts.total()
    return "a row number or identifier" if is_clear and is_distinct else None


def free_text_reason(cells: Cells) -> str | None:
    """Why to leave out 30 remarks in 30 rows, or 101 towns; None for 100 towns in 300 rows."""
    for counts in (part.text_counts for part in (cells.sample, cells)):
        n_levels = len(set(map(fold, counts)))
        if n_levels > 0.9 * counts.total() and counts.total() >= FEW_ROWS:
            return "free text, with a different value in nearly every row"
        if n_levels > MAX_LEVELS:
            return f"text with more than {MAX_LEVELS} different values"
    return None


def is_row_number(values: np.ndarray, low: float, high: float, is_first: bool) -> bool:
    """True for 1 to 300 in any order, or 2, 5, 6, 9... in the first column; not for later years."""
    if not FEW_ROWS <= (n_rows := len(values)) <= high - low + 1 < 5 * n_rows:
        return False
    is_dense = high - low < 1.1 * n_rows and (is_first or low in (0, 1))
    is_filtered = is_first and n_rows >= 5 * FEW_ROWS and (np.diff(values) > 0).all()
    return bool(is_dense or is_filtered) and len(np.unique(values[values % 1 == 0])) == n_rows


def numbers_the_rows(cells: Cells, is_first: bool) -> bool:
    """Whether a column that has not been read yet holds identifiers or row numbers."""
    if holds_ids(cells) and identifier_reason(cells):
        return True
    if not cells.stores_numbers:
        return False
    numbers = cells.numbers
    return is_row_number(numbers, np.fmin.reduce(numbers), np.fmax.reduce(numbers), is_first)


def disguised_labels(values: np.ndarray, targets: np.ndarray) -> list[int]:
    """The columns that are the label under other names: 7, 2, 4 for a, b, c, but not 7, 7, 4."""
    if len(values) < FEW_ROWS:
        return []
    # A few rows clear nearly every column: in a disguise, rows of one class have one value.
    step = len(values) // 64 + 1
    some, their_targets = values[::step], targets[::step]
    if targets.dtype.kind == "f":
        suspects = np.flatnonzero((their_targets == some.T).all(axis=1))
        return [at for at in suspects if np.array_equal(values[:, at], targets)]
    first_of_class = some.take((their_targets[:, None] == their_targets).argmax(axis=1), axis=0)
    (suspects,) = (~((some < first_of_class) | (some > first_of_class)).any(axis=0)).nonzero()
    return [at for at in suspects if _maps_one_to_one(values[:, at], targets, targets.max() + 1)]


def _maps_one_to_one(values: np.ndarray, classes: np.ndarray, n_classes: int) -> bool:
    present = ~np.isnan(values)
    codes, distinct = pd.factorize(values[present])
    if not 1 < n_classes == len(distinct) <= len(values) / 3 or 2 * len(codes) < len(values):
        return False
    pairs = pd.unique(codes * n_classes + classes[present])
    return len(pairs) == len(set(pairs % n_classes)) == n_classes
