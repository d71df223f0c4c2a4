"""Numbers that are no measurements: marks for a gap, such as -999, and wild values."""

import re
from collections.abc import Collection

import numpy as np

from knnx.tables.infer.limits import FEW_CLASSES, FEW_ROWS
from knnx.tables.read.text import text_of

# What programs write for a gap: -99, -999.9, -9998, -888, and the least 16 and 32-bit integers.
LOW_MARK = re.compile(r"-(?:9{2,}(?:\.9+|\.25)?|9{2,}[78]|8{3,}|7{3,}|3276[78]|214748364[78])")
HIGH_MARK = re.compile(r"9{3,}(?:\.9+)?")
FAR = 10  # times the range of the other values
FAR_FOR_NINES = 3  # 99,999,999 is seldom meant, so it need not lie as far
ROWS_GLANCED_AT = 64
PEAK = 2  # times as many rows as any other value has

FEW_WILD = 3  # More than this, and than one row in 500, are part of the distribution.
ROWS_FOR_A_WILD = 500
TAIL_VALUES = 50  # from which a tail's weight is judged
MIN_TAIL_VALUES = 5
# In a power-law tail, the logarithm of the largest value over the next is exponential, with the
# mean that the others show. It is nine times that mean in about one table of 4,000.
WILD_STEP = 9


def glance_at(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // ROWS_GLANCED_AT + 1]


def may_hold_marks(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> list[int]:
    """The columns of a matrix that deserve a closer look. A glance clears nearly all."""
    some = glance_at(values)
    has_one_negative = (lows < 0) & ~((lows < some) & (some < 0)).any(axis=0)
    return [
        at
        for at in np.flatnonzero((lows < 0) | (highs >= 999)).tolist()
        if has_one_negative[at] or is_low_mark(lows[at]) or _is_high_mark(highs[at])
    ]


def is_low_mark(number: float) -> bool:
    return number <= -99 and LOW_MARK.fullmatch(text_of(float(number))) is not None


def _is_high_mark(number: float) -> bool:
    return number >= 999 and HIGH_MARK.fullmatch(text_of(float(number))) is not None


def gap_marks(column: np.ndarray, proven: Collection[float] = ()) -> list[float]:
    """The numbers that stand for a gap. `proven` are those that do so in other columns."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) <= FEW_CLASSES:
        return values[:1].tolist() if _starts_with_a_mark(values, counts) else []
    n_low = _count_low_marks(values, counts, proven)
    low, second, high = values[[n_low, -2, -1]].tolist()
    # A 999 in most rows, as for "never", is the column's main fact, and filling would hide it.
    is_rare = 2 * counts[-1] < counts.sum()
    has_high_mark = _is_high_mark(high) and is_rare and high - second > FAR * (second - low)
    return [*values[:n_low].tolist(), *([high] if has_high_mark else [])]


def _starts_with_a_mark(values: np.ndarray, counts: np.ndarray) -> bool:
    """Among a few values. True for -999 beside 1 to 5; not for -200 there, nor beside a lone 0."""
    if len(values) < 3 or counts.sum() < FEW_ROWS:
        return False
    suspect, low, high = values[[0, 1, -1]].tolist()
    return is_low_mark(suspect) and low >= 0 and low - suspect > FAR * (high - low)


def lone_negative_peak(labels: np.ndarray) -> list[float]:
    """Such as -1 in a tenth of some prices. It is too near to upset a feature, but not a label."""
    values, counts = np.unique(labels, return_counts=True)
    if len(values) <= FEW_CLASSES or not values[0] < 0 <= values[1]:
        return []
    return values[:1].tolist() if counts[0] > max(FEW_WILD, PEAK * int(counts[1:].max())) else []


def _count_low_marks(values: np.ndarray, counts: np.ndarray, proven: Collection[float]) -> int:
    """How many of the lowest distinct values are marks."""
    n_usual = 0
    while n_usual < FEW_WILD and (is_low_mark(values[n_usual]) or values[n_usual] in proven):
        n_usual += 1
    n_suspects = max(n_usual, 1)
    suspect, low, high = values[[n_suspects - 1, n_suspects, -1]].tolist()
    distance, span = low - suspect, high - low
    is_repeated = n_usual > 0 and counts[:n_suspects].max() > 1
    if suspect < 0 <= low:
        are_marks = is_repeated or suspect in proven or distance > FAR * span
    else:  # Beside other negative numbers, such as frosts, it must also lie well apart.
        are_marks = n_usual > 0 and distance > (1 if is_repeated else FAR) * span
    return n_suspects if are_marks else 0


def may_hold_wild(values: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> list[int]:
    """The columns of a matrix whose usual values fill only a sliver of their range."""
    some = np.sort(glance_at(values), axis=0)  # Gaps go last.
    last = np.count_nonzero(~np.isnan(some), axis=0) - 1
    places = np.array([np.minimum(FEW_WILD, last), np.maximum(last - FEW_WILD, 0)])
    low, high = np.take_along_axis(some, places, axis=0) / 2  # so that no difference overflows
    return np.flatnonzero(high - low < (highs / 2 - lows / 2) / FAR).tolist()


def wild_rows(column: np.ndarray) -> np.ndarray:
    """Which values are slips, such as 99,999,999 among prices. A heavy tail has none."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) <= FEW_CLASSES:
        return np.zeros(len(column), bool)
    max_rows = max(FEW_WILD, int(counts.sum()) // ROWS_FOR_A_WILD)
    median = float(values[np.searchsorted(counts.cumsum(), counts.sum() / 2)])
    n_high = _count_wild(values[::-1], counts[::-1], median, max_rows)
    n_low = _count_wild(-values, counts, -median, max_rows)
    return (column < values[n_low]) | (column > values[-1 - n_high])


def _count_wild(falling: np.ndarray, counts: np.ndarray, median: float, max_rows: int) -> int:
    """How many of the first distinct values lie beyond both the others' range and their tail."""
    n_candidates = int(np.searchsorted(counts.cumsum(), max_rows, "right"))
    n_candidates = min(n_candidates, len(falling) - FEW_CLASSES)
    with np.errstate(over="ignore"):
        steps = falling[:n_candidates] - falling[1 : n_candidates + 1]
        spans = falling[1 : n_candidates + 1] - falling[-1 - FEW_WILD]  # Both ends may be wild.
        for at in np.flatnonzero(steps > FAR_FOR_NINES * spans)[::-1].tolist():
            if all(_is_high_mark(abs(value)) for value in falling[: at + 1]):
                return at + 1
            if steps[at] > FAR * spans[at] and _is_beyond_the_tail(falling[at:] - median):
                return at + 1
    return 0


def _is_beyond_the_tail(excesses: np.ndarray) -> bool:
    """Whether the first of some falling values is too large for the tail that the next ones make.

    The tail's weight is Hill's estimate: the mean logarithm of its values over the least of them.
    """
    logs = np.log(excesses[excesses > 0])
    n_tail = min(TAIL_VALUES, len(logs) // 2)
    if n_tail < MIN_TAIL_VALUES:
        return True
    weight = (logs[1:n_tail] - logs[n_tail]).mean()
    return bool(logs[0] - logs[1] > WILD_STEP * weight)
