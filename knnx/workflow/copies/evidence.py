"""Whether some clumps are copies or subjects, or just the grain of the table.

Houses cluster in towns and cars in models, and new rows will fall into the same clusters.
"""

from dataclasses import dataclass

import numpy as np

from knnx.tables.related.subjects import CLEAR, EVEN_SIZES, FEW_ROWS_EACH
from knnx.workflow.copies.clumps import (
    MARGIN,
    MIN_NEAREST,
    Clumps,
    columns_that_differ,
    equal_clumps,
    near_clumps,
    radii_if_scattered,
    radii_if_shuffled,
)
from knnx.workflow.copies.points import Points
from knnx.workflow.copies.views import View

MIN_PAIRS = 5
# How much a sibling's label differs, as a share of how much an outsider's does.
SAME, CLOSE, ALIKE = 0.15, 0.6, 0.8
UNRELATED = 0.85  # Labels that differ by this share of what any two do say nothing of each other.
MOST_ROWS = 0.6
MAX_KEPT = 0.6  # the share of near copies that may still be near once their columns are shuffled


@dataclass(frozen=True, eq=False)
class Evidence:
    """`labels` are class numbers, or the ranks of measurements as floats."""

    points: Points
    view: View
    labels: np.ndarray
    is_dated: bool

    def shows_equal_copies(self) -> bool:
        clumps = equal_clumps(self.points)
        if clumps is None or not self._beat_chance(clumps):
            return False
        # Where most points have many rows, they are kinds, of which new rows will be too. But a
        # listing may be scraped on any number of days.
        if not self.is_dated and np.median(clumps.n_siblings) >= FEW_ROWS_EACH:
            return False
        of_siblings, of_outsiders = self._label_gaps(clumps)
        are_repeats = self.view.is_whole and of_siblings.mean() <= SAME * of_outsiders.mean()
        return are_repeats or self._flatter(clumps)

    def near_copies(self) -> Clumps | None:
        if self.view.is_exact or self.points.k < MIN_NEAREST:
            return None
        return self._tight() or self._overlapping()

    def _tight(self) -> Clumps | None:
        points = self.points
        clumps = near_clumps(points, radii_if_scattered(points))
        if not (clumps and self._beat_chance(clumps) and self._flatter(clumps)):
            return None
        # Without a gap around them, clumps that the wider neighbourhood agrees with are clusters.
        if not clumps.are_apart and self._label_gaps(clumps)[1].mean() < self._usual_gap / 2:
            return None
        differs = columns_that_differ(points, np.flatnonzero(clumps.n_siblings))
        n_anyway = np.count_nonzero(radii_if_shuffled(points, differs) <= clumps.reach)
        return clumps if n_anyway < MAX_KEPT * clumps.n_siblings.sum() else None

    def _overlapping(self) -> Clumps | None:
        """Subjects that overlap leave no gaps between them, but still show in their labels."""
        points = self.points
        if self.is_dated or not self.view.is_whole or not self._do_only_the_nearest_tell():
            return None
        if (differs := columns_that_differ(points, np.arange(len(points.probed[0])))).mean() < 0.5:
            return None
        clumps = near_clumps(points, radii_if_shuffled(points, differs))
        return clumps if clumps and self._beat_chance(clumps) else None

    def _beat_chance(self, clumps: Clumps) -> bool:
        n_errors = 2 * CLEAR if clumps.reach else CLEAR  # The reach was the best of many.
        needed = MARGIN * clumps.n_by_chance + n_errors * clumps.n_by_chance**0.5
        if clumps.n_found < max(MIN_PAIRS, needed):
            return False
        # Some prices repeat in any market, so an equal label proves little unless most do.
        return not self.view.with_label or bool(np.mean(clumps.n_siblings > 0) >= MOST_ROWS)

    def _flatter(self, clumps: Clumps) -> bool:
        """Whether a sibling gives a row's label away, as no kindred row among new ones would."""
        of_siblings, of_outsiders = self._label_gaps(clumps)
        gains = of_outsiders - of_siblings
        if gains.mean() <= CLEAR * gains.std() / len(gains) ** 0.5:
            return False
        # Five visits of each patient are even; the sales of each model are not.
        are_even = clumps.n_siblings.var() < EVEN_SIZES * clumps.n_siblings.mean()
        are_subjects = are_even or (self.view.is_whole and clumps.are_apart)
        # In a dated table, a known subject's later rows are what the model is for.
        share = ALIKE if are_subjects and not self.is_dated else SAME
        return bool(of_siblings.mean() <= share * of_outsiders.mean())

    def _do_only_the_nearest_tell(self) -> bool:
        """Whether the nearest row says much of a label, and those a little farther nothing."""
        rows, nearest = self.points.rows, self.points.probed[1]
        probes = rows[: len(nearest)]
        near, farther = (
            self._gaps(probes, rows[nearest[:, rank]]).mean() for rank in (0, self.points.k // 2)
        )
        noise = CLEAR * (farther / len(probes)) ** 0.5
        is_unrelated = farther > UNRELATED * self._usual_gap
        return bool(is_unrelated and near < min(CLOSE * farther, farther - noise))

    @property
    def _usual_gap(self) -> float:
        """Between the labels of any two rows."""
        return float(self._gaps(self.points.rows[1:], self.points.rows[:-1]).mean())

    def _label_gaps(self, clumps: Clumps) -> tuple[np.ndarray, np.ndarray]:
        """For each probe that has a sibling, from that and from an outsider."""
        linked = clumps.n_siblings > 0
        rows = clumps.rows[linked]
        return self._gaps(rows, clumps.siblings[linked]), self._gaps(rows, clumps.outsiders[linked])

    def _gaps(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        gaps = np.abs(self.labels[rows] - self.labels[others])
        return gaps if self.labels.dtype.kind == "f" else np.sign(gaps)
