"""Signs that a column only names or numbers the rows, or holds free text."""

import re
from functools import lru_cache

import numpy as np

from knnx.tables.infer.limits import FEW_ROWS, MAX_LEVELS
from knnx.tables.notes import Name
from knnx.tables.read.cells import Cells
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
CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
WORD = re.compile(r"[^\W_]+|^#$")

FREE_TEXT = "free text, with a different value in nearly every row"
MANY_LEVELS = f"text with more than {MAX_LEVELS} different values"

DISTINCT_IDS, DISTINCT_TEXTS = 0.95, 0.9  # the shares of cells that count as nearly all
# How wide the range of such numbers may be, for each value in it.
SERIAL_SPREAD, ROW_NUMBER_SPREAD, FILTERED_SPREAD = 1.5, 1.1, 5
MIN_FILTERED_ROWS = 100


@lru_cache(1 << 16)
def name_hint(name: Name) -> str | None:
    """What a name suggests: "id" for PatientID, "counter" for Invoice No, nothing for acid."""
    words = WORD.findall(CAMEL_HUMP.sub(" ", str(name)).lower())
    match = NAME_HINTS.fullmatch(" ".join(words))
    return match.lastgroup if match else None


def holds_ids(cells: Cells) -> bool:
    """True for an `invoice no` of 71, 72, 74 or A7, B2; not for a `Reynolds number` of 500, 637."""
    if not (hint := name_hint(cells.name)):
        return False
    numbers = cells.sample.numbers
    if (numbers % 1 > 0).any():
        return False
    if hint in ("id", "index") or np.isnan(numbers).mean() > 0.5:
        return True
    low, high = np.nanpercentile(cells.numbers, [5, 95])  # A few may be out of sequence.
    return bool(high - low < SERIAL_SPREAD * cells.n_distinct)


def identifier_reason(cells: Cells) -> str | None:
    """Why to leave out a PatientID that differs in most rows; None for a store_id of 1 to 9."""
    counts, hint = cells.sample.text_counts, name_hint(cells.name)
    if hint == "id":
        return "an identifier" if len(counts) > min(MAX_LEVELS, counts.total() / 2) else None
    # In a tiny table any column may be distinct, so it takes a clear name or a count from 1.
    is_clear = len(cells) >= FEW_ROWS or hint == "index" or "1" in counts
    is_distinct = len(counts) > DISTINCT_IDS * counts.total()
    return "a row number or identifier" if is_clear and is_distinct else None


def free_text_reason(cells: Cells) -> str | None:
    """Why to leave out 30 remarks in 30 rows, or 101 towns; None for 100 towns in 300 rows."""
    for part in (cells.sample, cells):  # The sample often spares a look at the whole.
        counts = part.text_counts
        n_levels = len(set(map(fold, counts)))
        if n_levels > DISTINCT_TEXTS * counts.total() and counts.total() >= FEW_ROWS:
            return FREE_TEXT
        if n_levels > MAX_LEVELS:
            return MANY_LEVELS
    return None


def is_row_number(values: np.ndarray, low: float, high: float, is_first: bool) -> bool:
    """True for 1 to 300 in any order, or 2, 5, 6, 9... in the first column; not for later years."""
    n_rows = len(values)
    if n_rows < FEW_ROWS or not n_rows <= high - low + 1 < FILTERED_SPREAD * n_rows:
        return False
    is_dense = high - low < ROW_NUMBER_SPREAD * n_rows and (is_first or low in (0, 1))
    is_filtered = is_first and n_rows >= MIN_FILTERED_ROWS and (np.diff(values) > 0).all()
    if not (is_dense or is_filtered):
        return False
    return len(np.unique(values[values % 1 == 0])) == n_rows


def numbers_the_rows(cells: Cells, is_first: bool) -> bool:
    """Whether a column that has not been read yet holds identifiers or row numbers."""
    if holds_ids(cells) and identifier_reason(cells):
        return True
    if not cells.stores_numbers or (cells.sample.numbers % 1).any():
        return False
    numbers = cells.numbers
    return is_row_number(numbers, np.fmin.reduce(numbers), np.fmax.reduce(numbers), is_first)
