"""What a cell says as a number or a date, before its column has chosen a convention.

The US convention has a decimal point and the month first; the European one has a decimal comma and
the day first. A cell is read under both.
"""

from decimal import Decimal
from fractions import Fraction
from math import inf, isfinite, nan
from typing import NamedTuple

from knnx.tables.read import units

LONGEST_QUANTITY = 400  # characters: the largest float64, written out, has 309 digits
STEM_LETTERS = 3  # that a unit's singular shares with its plural


class Reading(NamedTuple):
    """A cell's value under each convention: NaN for a gap, infinity where it makes no sense."""

    us: float
    european: float
    unit: str = ""

    @property
    def value(self) -> float:
        """Under whichever convention makes sense, for judging what a column holds."""
        return self.us if isfinite(self.us) else self.european

    @property
    def proof(self) -> int:
        """1 for a cell that can only be European, such as 2,5; -1 for 2.5; 0 for 25 or 2,500."""
        return isfinite(self.european) - isfinite(self.us)

    @property
    def differs(self) -> bool:
        return self.us < self.european or self.us > self.european  # `!=` would be true for a gap

    @property
    def is_ambiguous(self) -> bool:
        """True for 2,500 or 04/03/2024, which make sense both ways and mean different things."""
        return self.differs and not self.proof

    def converted(self, unit: str) -> "Reading":
        """The same amount in another unit. It is unreadable if the two do not convert."""
        if self.unit == unit:
            return self
        if (ratio := units.ratio(self.unit, unit)) is not None:
            return Reading(scaled(self.us, ratio), scaled(self.european, ratio), unit)
        return self._replace(unit=unit) if self._is_singular_of(unit) else UNREADABLE

    def _is_singular_of(self, unit: str) -> bool:
        """True for 1 inch among inches."""
        is_word = len(unit) > STEM_LETTERS and unit.isalpha()
        return self.value == 1 and is_word and self.unit[:STEM_LETTERS] == unit[:STEM_LETTERS]


GAP = Reading(nan, nan)
UNREADABLE = Reading(inf, inf)


def scaled(number: float, ratio: Fraction) -> float:
    """A product in decimal digits, so that 1.10 crore is 11,000,000 to the last bit."""
    return float(Decimal(str(number)) * ratio.numerator / ratio.denominator)
