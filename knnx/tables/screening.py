"""Columns and rows that would mislead a search for neighbours. Each check returns its reason."""

import re
from math import isclose
from numbers import Real

import numpy as np
import pandas as pd

from knnx.tables.columns import Column
from knnx.tables.grid import Cells
from knnx.tables.spellings import fold, letters, text_of

MAX_LEVELS = 100
FEW_ROWS = 20  # below this, chance alone makes a column distinct, consecutive or like the label
GLANCE = 1000  # rows; enough to clear nearly every column without reading the rest
ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "编号", "序号"}
COUNTER_NAMES = re.compile(r"unnamed\d+|index|idx|key|no|nr|sno|row(names?|num|number)?")
JOINED_IDS = re.compile(r"(user|customer|client|patient|passenger|sample|record|order|subject)id")
COUNTER_WORDS = {"no", "nr", "num", "number", "code", "key"}
TOTAL_WORDS = re.compile(r"(grand|sub)?totals?|sum|summe|gesamt|average|mean|合计|总计|итого")


def named_as_identifier(cells: Cells) -> str | None:
    """An ID by its name, provided that its cells tell rows apart."""
    if not isinstance(cells.name, str):
        return None
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", cells.name).lower())
    key = letters(cells.name)
    is_id = bool(ID_WORDS & {*words[:1], *words[-1:]} or JOINED_IDS.fullmatch(key))
    ends_as_one = bool(COUNTER_WORDS & {*words[-1:]}) and len(cells.series) >= FEW_ROWS
    is_counter = ends_as_one or cells.name == "#" or COUNTER_NAMES.fullmatch(key)
    if not is_id and not is_counter:
        return None
    counts = cells.sample().text_counts
    if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", text) for text in counts):
        return None
    if is_id and len(counts) > min(MAX_LEVELS, counts.total() / 2):
        return "an identifier"
    return "a row number or identifier" if len(counts) > 0.95 * counts.total() > 0 else None


def free_text(cells: Cells) -> str | None:
    for part in (cells.sample(), cells):
        counts = part.text_counts
        n_levels = len(set(map(fold, counts)))
        if n_levels > 0.9 * counts.total() and counts.total() >= FEW_ROWS:
            return "free text, with a different value in nearly every row"
        if n_levels > MAX_LEVELS:
            return f"text with more than {MAX_LEVELS} different values"
    return None


def row_number(column: Column, values: np.ndarray, is_first: bool) -> str | None:
    """Distinct whole numbers with hardly a gap between them, in any order."""
    if column.kind != "number" or len(values) < FEW_ROWS:
        return None
    glance = values[:GLANCE]
    if (glance != np.floor(glance)).any() or len(pd.unique(glance)) < len(glance):
        return None
    low, high = float(values.min()), float(values.max())
    counts_rows = high - low < 1.1 * len(values) and (is_first or low in (0, 1))
    return "a row number" if counts_rows and len(pd.unique(values)) == len(values) else None


def label_in_disguise(values: np.ndarray, labels: pd.Series) -> str | None:
    if len(values) < FEW_ROWS:
        return None
    for part in (slice(GLANCE), slice(None)):
        present = ~np.isnan(values[part])
        codes, distinct = pd.factorize(values[part][present])
        if 3 * len(distinct) > len(values):
            return None
        classes, names = pd.factorize(labels.array[part])
        class_of = np.empty(len(distinct), classes.dtype)
        class_of[codes] = classes[present]
        if len(distinct) > len(names) or (class_of[codes] != classes[present]).any():
            return None
    if len(set(class_of)) == len(names) > 1 and 2 * len(codes) >= len(values):
        return "the label in disguise, since its values map one to one onto the classes"
    return None


def totals_row(frame: pd.DataFrame) -> int | None:
    """The last row that is not blank, if it sums up the others."""
    for row in range(len(frame) - 1, max(len(frame) - FEW_ROWS, 2), -1):
        cells = frame.iloc[row : row + 1].to_numpy(object)[0]
        if not any(texts := list(map(text_of, cells))):
            continue
        numbers = [at for at, cell in enumerate(cells) if isinstance(cell, Real) and texts[at]][:9]
        n_sums = sum(_adds_up(frame[at].iloc[:row], float(cells[at])) for at in numbers)
        says_so = "" in texts and any(
            TOTAL_WORDS.fullmatch(letters(text)) and (frame[at] == cells[at]).sum() == 1
            for at, text in enumerate(texts)
        )
        return row if says_so or 2 * n_sums > len(numbers) else None
    return None


def _adds_up(column: pd.Series, total: float) -> bool:
    glance = pd.to_numeric(column.iloc[:GLANCE], errors="coerce").to_numpy(np.float64)
    sizes = np.abs(glance[~np.isnan(glance)])
    # A few small numbers may add up to the next by chance.
    if np.count_nonzero(sizes) < 8 or sizes.max() >= abs(total):
        return False
    with np.errstate(all="ignore"):
        return isclose(pd.to_numeric(column, errors="coerce").sum(), total, rel_tol=1e-4)
