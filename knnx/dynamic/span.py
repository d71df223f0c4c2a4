"""Refuse rows so close together that their squared differences would vanish, as a fit does.

Any change may narrow the span of the rows that remain, so it is checked before each search. Two
rows that lie far enough apart prove it wide, for as long as both remain.
"""

import numpy as np

from knnx.dynamic.layout import Layout
from knnx.search.finite import require_span

SAMPLE_ROWS = 32


def check_span(layout: Layout, remaining: np.ndarray) -> None:
    """Raise if the flagged rows span too little. Otherwise leave the layout a pair as proof."""
    pair = layout.distant_pair
    if pair and remaining[pair[0]] and remaining[pair[1]]:
        return
    metric, step = layout.settings.metric, len(remaining) // SAMPLE_ROWS + 1
    span, pair = _widest_span(layout, remaining[::step].nonzero()[0] * step)
    if span < metric.min_span:
        span, pair = _widest_span(layout, _rows_that_may_differ(layout, remaining))
        require_span(span, metric)
        if span == 0 and not metric.allows_nan:  # Rows with gaps may differ in where those are.
            for segment in layout.segments:
                segment.has_equal_rows = True
    layout.distant_pair = pair


def _rows_that_may_differ(layout: Layout, remaining: np.ndarray) -> np.ndarray:
    """All the remaining rows, except that one stands for a segment of equal rows."""
    runs = [np.empty(0, np.intp)]
    for part, start in zip(layout.parts, layout.starts, strict=False):
        numbers = remaining[start : start + part.id_table.capacity].nonzero()[0]
        runs.append(start + (numbers[:1] if part.has_equal_rows else numbers))
    return np.concatenate(runs)


def _widest_span(layout: Layout, numbers: np.ndarray) -> tuple[float, tuple[int, int] | None]:
    """The span of these rows' widest column and, unless it is 0, the rows at its two ends."""
    if len(numbers) < 2:
        return 0, None
    rows = layout.settings.metric.transform(layout.read(numbers)[0])
    lows, highs = np.fmin.reduce(rows), np.fmax.reduce(rows)  # These skip a gap, which is NaN.
    with np.errstate(over="ignore"):
        spans = np.fmax(np.subtract(highs, lows, dtype=np.float64), 0)
    column = spans.argmax()
    first, second = (numbers[(rows[:, column] == end[column]).argmax()] for end in (lows, highs))
    return spans[column], (int(first), int(second)) if spans[column] else None
