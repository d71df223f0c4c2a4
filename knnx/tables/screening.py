"""Columns and rows that would mislead a search for neighbours. Each check returns its reason."""

import re
from functools import cached_property
from math import isclose, isnan
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from knnx.tables.columns import Column
from knnx.tables.grid import Cells
from knnx.tables.notes import Name, Note, counted, quoted
from knnx.tables.spellings import fold, letters, text_of

MAX_LEVELS = 100
FEW_ROWS = 20  # below this, chance alone makes a column distinct, consecutive or like the label
GLANCE = 64  # rows
ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "编号", "序号"}
COUNTER_NAMES = re.compile(r"unnamed\d+|index|idx|key|no|nr|sno|row(names?|num|number)?")
JOINED_IDS = re.compile(
    "(account|case|client|cust|customer|emp|employee|item|loan|member|order|passenger|patient"
    "|person|player|product|record|sample|session|student|subject|transaction|user)id"
)
COUNTER_WORDS = {"no", "nr", "num", "number", "code", "key", "serial"}
SUMMARY_WORDS = re.compile(
    "(grand|sub)?totals?|sum|average|avg|mean|median|sd|std|stdev|stddev|min(imum)?|max(imum)?"
    "|count|summe|gesamt|mittelwert|moyenne|promedio|合计|总计|平均|итого"
)
SENTINELS = (-99, -999, -9999, -99999)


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
    """Distinct whole numbers with hardly a gap between them, or rising in the first column."""
    if column.kind != "number" or len(values) < FEW_ROWS:
        return None
    glance = _glance(values).tolist()
    if len(set(glance)) < len(glance) or not all(map(float.is_integer, glance)):
        return None
    low, high = float(values.min()), float(values.max())
    counts_rows = high - low < 1.1 * len(values) and (is_first or low in (0, 1))
    if is_first and len(values) >= 5 * FEW_ROWS and high - low < 5 * len(values):
        counts_rows |= bool((np.diff(values) > 0).all())  # what a filter left of them
    if counts_rows and (values == np.floor(values)).all() and len(pd.unique(values)) == len(values):
        return "a row number"
    return None


def sentinel_notes(column: Column, values: np.ndarray) -> list[Note]:
    """-999 far below every other value probably marks a gap, and would squash the scale."""
    low = np.fmin.reduce(values[:: len(values) // 10_000 + 1])
    if column.kind != "number" or low not in SENTINELS:
        return []
    if ((values != low) & (values < low / 2)).any():
        return []
    count = int(np.count_nonzero(values == low))
    message = (
        f"Column {quoted(column.name)} has {low:g} in {counted(count, 'cell')}, far below the "
        f'rest. If that marks a gap, say so with missing=["{low:g}"].'
    )
    return [Note("reading", message, column.name, count)]


class Classes:
    """The labels, for comparing columns with."""

    def __init__(self, labels: pd.Series) -> None:
        self.labels = labels
        self.glanced = pd.factorize(_glance(labels))[0].tolist()

    @cached_property
    def codes(self) -> np.ndarray:
        return pd.factorize(self.labels)[0]

    def disguised_by(self, values: np.ndarray) -> str | None:
        if len(values) < FEW_ROWS:
            return None
        pairs = zip(_glance(values).tolist(), self.glanced, strict=True)
        seen = {(value, code) for value, code in pairs if not isnan(value)}
        if not len(seen) == len(dict(seen)) == len(set(dict(seen).values())):
            return None
        present = ~np.isnan(values)
        codes, distinct = pd.factorize(values[present])
        n_classes = self.codes.max() + 1
        if not 1 < n_classes == len(distinct) <= len(values) / 3 or 2 * len(codes) < len(values):
            return None
        class_of = np.empty(n_classes, np.intp)
        class_of[codes] = self.codes[present]
        if len(set(class_of)) < n_classes or (class_of[codes] != self.codes[present]).any():
            return None
        return "the label in disguise, since its values map one to one onto the classes"


def _glance(column: Any) -> Any:
    """A few evenly spaced rows: enough to clear nearly every column without reading the rest."""
    return column.take(np.arange(0, len(column), len(column) // GLANCE + 1))


def header_rows(frame: pd.DataFrame, labels: Cells, names: list[Name]) -> np.ndarray:
    """Which rows repeat the header, as where files were joined."""
    if labels.name not in labels.text_counts:
        return np.zeros(len(frame), bool)
    suspects = labels.rows_with({str(labels.name)})
    for at, name in enumerate(names):
        texts = frame[at][suspects].map(text_of)
        suspects[suspects] = texts.isin([name, ""] if "Unnamed" in str(name) else [name])
    return suspects


def totals_rows(frame: pd.DataFrame) -> np.ndarray:
    """Marks the rows at the end that sum up the others."""
    is_totals = np.zeros(len(frame), bool)
    for row in range(len(frame) - 1, max(len(frame) - FEW_ROWS, 2), -1):
        cells = frame.iloc[row : row + 1].to_numpy(object)[0]
        if any(texts := list(map(text_of, cells))):
            is_totals[row] = _sums_up(frame.iloc[:row], cells, texts)
            if not is_totals[row]:
                break
    return is_totals


def _sums_up(above: pd.DataFrame, cells: np.ndarray, texts: list[str]) -> bool:
    """A row of sums; or a word such as Mean, new to its column, beside a blank or the means."""
    says_so = any(
        SUMMARY_WORDS.fullmatch(letters(text)) and not above[at].isin([cells[at]]).any()
        for at, text in enumerate(texts)
    )
    if says_so and "" in texts:
        return True
    numbers = [at for at, cell in enumerate(cells) if isinstance(cell, Real) and texts[at]][:9]
    return 2 * sum(_adds_up(above[at], float(cells[at]), says_so) for at in numbers) > len(numbers)


def _adds_up(column: pd.Series, total: float, or_averages: bool) -> bool:
    glance = pd.to_numeric(column.iloc[:1000], errors="coerce").to_numpy(float, na_value=np.nan)
    sizes = np.abs(glance[~np.isnan(glance)])
    # A few small numbers may add up to the next by chance.
    if np.count_nonzero(sizes) < 8 or (sizes.max() >= abs(total) and not or_averages):
        return False
    with np.errstate(all="ignore"):
        numbers = pd.to_numeric(column, errors="coerce")
        is_mean = or_averages and isclose(numbers.mean(), total, rel_tol=0.02)
        return is_mean or isclose(numbers.sum(), total, rel_tol=1e-4)
