"""How the trend of a measurement goes on beyond the training range, where the curves are level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnx.learning.curves import Curves
from knnx.learning.examples import Examples, Fold

MIN_KNOTS = 4  # Fewer values cannot show that a column's effect is steady.
OUTER_SHARE = 0.25  # of a curve's segments
LEAST_RATIO = 0.1  # In logs, a value counts as at least this times the lowest of training.
LARGEST = 1e300


@dataclass(frozen=True, eq=False)
class Tails:
    """Straight lines, below `lows` and above `highs` of some `columns`.

    With `in_logs` they are straight in the column's log. That is for a label in logs, which then
    grows as a power of the column, and not exponentially.
    """

    columns: np.ndarray
    in_logs: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    low_slopes: np.ndarray
    high_slopes: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[tuple[int, bool, float, float, float, float]]) -> "Tails":
        columns, in_logs, *others = np.array(lines, np.float64).reshape(-1, 6).T.copy()
        return cls(columns.astype(np.int64), in_logs.astype(bool), *others)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """What each of the `columns` adds to each row's estimate."""
        cells = values[:, self.columns]
        is_above = cells > self.highs
        if not (is_beyond := is_above | (cells < self.lows)).any():
            return np.zeros(cells.shape)
        ends = np.where(is_above, self.highs, self.lows)
        with np.errstate(all="ignore"):
            ratios = np.maximum(cells / ends, LEAST_RATIO)
            excess = np.where(self.in_logs, np.log(ratios), cells - ends)
            added = excess * np.where(is_above, self.high_slopes, self.low_slopes)
        return np.where(is_beyond, np.nan_to_num(added).clip(-LARGEST, LARGEST), 0)


def fit_tails(
    examples: Examples, curves: Curves, is_log: bool, unit: float, drift_share: float
) -> Tails:
    """The last output of `curves` is the trend, which `unit` brings to the label's scale.

    A column's slope goes on as far as it has held up to that end. Time is special: it keeps the
    `drift_share` of its slope that held for later rows.
    """
    lines = []
    for at, kind in enumerate(examples.kinds):
        if kind not in ("number", "date") or len(knots := curves.knots_of(at)) < MIN_KNOTS:
            continue
        in_logs = is_log and kind == "number" and knots[0] > 0
        heights = unit * curves.heights_of(at, curves.n_outputs - 1)
        places = np.log(knots) if in_logs else knots
        low_slope = _steady_slope(places[::-1], heights[::-1])
        high_slope = _steady_slope(places, heights)
        if at == examples.time_column:
            high_slope = drift_share * unit * _slope_in_time(curves, at, examples.values[:, at])
        lines.append((at, in_logs, knots[0], knots[-1], low_slope, high_slope))
    return Tails.of(lines)


def drift(examples: Examples, curves: Curves, fold: Fold) -> np.ndarray:
    """For each held-out row, the rise of the fold's trend since its latest training row."""
    if (column := examples.time_column) is None:
        return np.zeros(len(fold.held_out))
    known, asked = (examples.values[rows, column] for rows in fold)
    return _slope_in_time(curves, column, known) * np.fmax(asked - np.fmax.reduce(known), 0)


def share_that_held(drifts: np.ndarray, errors: np.ndarray) -> float:
    """How much of the drifts the held-out rows showed, from 0 to 1."""
    return float(np.clip(drifts @ errors / (drifts @ drifts), 0, 1)) if drifts.any() else 0.0


def _steady_slope(places: np.ndarray, heights: np.ndarray) -> float:
    """The gentler of a curve's whole slope and that of its last part; 0 if they disagree."""
    start = -1 - max(1, round(OUTER_SHARE * (len(places) - 1)))
    with np.errstate(all="ignore"):
        whole, outer = (
            (heights[-1] - heights[at]) / (places[-1] - places[at]) for at in (0, start)
        )
    slope = min(whole, outer, key=abs)
    return float(slope) if np.sign(whole) == np.sign(outer) and np.isfinite(slope) else 0.0


def _slope_in_time(curves: Curves, column: int, times: np.ndarray) -> float:
    """Of the straight line that best follows the trend's curve over these times."""
    times = times[~np.isnan(times)]
    if not len(times) or not np.ptp(times):
        return 0.0
    heights = curves.heights_of(column, curves.n_outputs - 1)
    centred = times - times.mean()
    return float(centred @ np.interp(times, curves.knots_of(column), heights) / (centred @ centred))
