"""Columns and rows that would mislead a search for neighbours. Each check returns its reason."""

import re

import numpy as np
import pandas as pd

from knnx.tables.columns import Column
from knnx.tables.grid import Block, Cells
from knnx.tables.inference import text_counts
from knnx.tables.notes import Name
from knnx.tables.spellings import fold, letters, text_of

MAX_LEVELS = 100
FEW_ROWS = 20  # below this, chance alone makes a column distinct, consecutive or like the label
GLANCE = 1000  # rows; enough to clear nearly every column without reading the rest
ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "编号", "序号"}
COUNTER_NAMES = re.compile(r"|unnamed\d+|index|idx|key|no|nr|sno|row(names?|num|number)?")
COUNTER_WORDS = {"no", "nr", "num", "number", "code", "key"}
TOTAL_WORDS = re.compile(r"(grand|sub)?totals?|sum|summe|gesamt|average|mean|合计|总计|итого")


def named_as_identifier(cells: Cells) -> str | None:
    """An ID by its name, provided that its cells tell rows apart."""
    if not isinstance(cells.name, str):
        return None
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", cells.name).lower())
    is_id = bool(ID_WORDS & {*words[:1], *words[-1:]})
    is_counter = COUNTER_NAMES.fullmatch(letters(cells.name)) or (
        words[-1] in COUNTER_WORDS and len(cells.series) >= FEW_ROWS
    )
    if not is_id and not is_counter:
        return None
    counts = text_counts(cells.sample())
    if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", text) for text in counts):
        return None
    if is_id and len(counts) > min(MAX_LEVELS, counts.total() / 2):
        return "an identifier"
    return "a row number or identifier" if len(counts) > 0.95 * counts.total() > 0 else None


def free_text(cells: Cells) -> str | None:
    for part in (cells.sample(), cells):
        counts = text_counts(part)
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


def label_in_disguise(values: np.ndarray, labels: Cells) -> str | None:
    n_classes = np.count_nonzero(labels.counts)
    if (
        len(values) < max(FEW_ROWS, 3 * n_classes)
        or len(pd.unique(values[:GLANCE])) > n_classes + 1
    ):
        return None
    for part in (slice(GLANCE), slice(None)):
        present = ~np.isnan(values[part])
        codes, distinct = pd.factorize(values[part][present])
        classes = labels.codes[part][present]
        class_of = np.empty(len(distinct), classes.dtype)
        class_of[codes] = classes
        if (class_of[codes] != classes).any() or len(set(class_of)) < len(class_of):
            return None
    is_disguise = len(distinct) == n_classes > 1 and 2 * len(codes) >= len(values)
    return (
        "the label in disguise: its values map one to one onto the classes" if is_disguise else None
    )


def ends_in_totals(block: Block, names: list[Name]) -> int | None:
    """The last row that is not blank, if it sums up the others."""
    tail = block.frame.iloc[-FEW_ROWS:].select_dtypes(exclude="number").to_numpy(object)
    for back, row in enumerate(tail[::-1], 1):
        texts = list(map(text_of, row))
        for at, text in enumerate(texts):
            if TOTAL_WORDS.fullmatch(letters(text)) and len(block.frame) - back >= 3:
                position = block.frame.iloc[:0].select_dtypes(exclude="number").columns[at]
                if text_counts(block.cells(position, names[position]))[text] == 1:
                    return len(block.frame) - back
        if any(texts):
            break
    return None
