"""Units: which are money, which are multiples of another, and which one a column is read in.

Only scale words, durations and percentages are converted. 500 g among kilograms stays an error.
"""

import re
from collections import Counter
from collections.abc import Collection
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

CURRENCIES = "$€£¥₹₩₽₺₪₫₴₦₱฿"
CURRENCY_WORDS = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD|AED"
    r"|(?:Rs|Rp|kr|Fr)\.?"
)
MONEY = re.compile(rf"[A-Z]{{1,2}}\$|[{CURRENCIES}]|{CURRENCY_WORDS}")

PERCENT = "%"
SHARE = "parts of 1"  # the unit of a workbook's cell that shows 55% and stores 0.55
COUNT = "ones"  # the unit of a column such as 900, 1.2K, 3M

SCALE_WORDS = {
    **dict.fromkeys(["k", "thousand", "tsd", "千"], 10**3),
    **dict.fromkeys(["万", "萬"], 10**4),
    **dict.fromkeys(["lakh", "lac"], 10**5),
    **dict.fromkeys(["million", "mn", "mln", "mio"], 10**6),
    **dict.fromkeys(["crore", "cr"], 10**7),
    **dict.fromkeys(["亿", "億"], 10**8),
    **dict.fromkeys(["billion", "bn", "bln", "mrd"], 10**9),
    "trillion": 10**12,
}
# These are scales beside money. Alone they may be metres, litres or the letter of a seat.
SCALE_LETTERS = {"k": 10**3, "l": 10**5, "m": 10**6, "mm": 10**6, "b": 10**9, "t": 10**12}
SCALED = re.compile(
    rf"(?P<before>{MONEY.pattern})?(?P<scale>(?i:{'|'.join(SCALE_WORDS | SCALE_LETTERS)}))s?\.?"
    rf"(?: ?(?P<after>{MONEY.pattern})| (?P<noun>.+))?"
)

# Months have no fixed number of days, so they are a family of their own.
SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "second"], 1),
    **dict.fromkeys(["min", "minute"], 60),
    **dict.fromkeys(["h", "hr", "hour"], 60 * 60),
    **dict.fromkeys(["d", "day"], 24 * 60 * 60),
    **dict.fromkeys(["w", "wk", "week"], 7 * 24 * 60 * 60),
}
MONTHS_IN = {**dict.fromkeys(["mo", "month"], 1), **dict.fromkeys(["y", "yr", "year"], 12)}
CASE_MATTERS = re.compile(r".|[mM].{1,2}|.[bB](?:ps?|/s)?")  # mW is not MW, nor Mb MB


class Multiple(NamedTuple):
    """A unit as so many of a base unit: €M is 1,000,000 of €, and h is 3,600 of s."""

    size: int
    base: str


def is_money(unit: str) -> bool:
    return MONEY.fullmatch(unit) is not None


def singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit  # ms is not m


def in_words(unit: str) -> str:
    """For the end of "is not a number"."""
    return "" if unit in ("", COUNT, SHARE) else f" in {unit}"


def duration_of(unit: str) -> Multiple | None:
    name = unit.lower() if len(unit) > 1 else unit  # 5 H and 3D are no durations
    if name in SECONDS_IN:
        return Multiple(SECONDS_IN[name], "s")
    if name in MONTHS_IN:
        return Multiple(MONTHS_IN[name], "month")
    return None


@lru_cache(1 << 10)
def scale_of(unit: str) -> Multiple | None:
    """The scale in `€M`, `Lakh` or `K views`. The base of a bare letter is COUNT."""
    if not (match := SCALED.fullmatch(unit)):
        return None
    scale, money, noun = match["scale"], match["before"] or match["after"], match["noun"]
    size = (SCALE_WORDS | SCALE_LETTERS).get(scale.casefold())
    if size is None:
        return None
    if money:
        return Multiple(size, money)
    if scale != "K" and scale.casefold() in SCALE_WORDS:
        return Multiple(size, noun or "")
    if noun:
        return Multiple(size, noun) if scale in ("K", "M", "B") else None
    return Multiple(size, COUNT) if unit in ("K", "M", "B", "m", "b") else None


@lru_cache(1 << 10)
def ratio(unit: str, wanted: str) -> Fraction | None:
    """How many of `wanted` make one `unit`, or None if the two measure different things."""
    if _are_alike(unit, wanted):
        return Fraction(1)
    if (unit, wanted) == (PERCENT, SHARE):
        return Fraction(1, 100)
    if wanted_duration := duration_of(wanted):
        duration = duration_of("min" if unit == "m" else unit)
        if duration and duration.base == wanted_duration.base:
            return Fraction(duration.size, wanted_duration.size)
        return None
    if wanted in ("m", "b"):  # A column that was read in these holds no millions or billions.
        return None
    given = scale_of(unit) or Multiple(1, unit)
    target = scale_of(wanted) or Multiple(1, wanted)
    if scale_of(unit) is None and scale_of(wanted) and not is_money(unit):
        return None
    if given.base == COUNT:
        fits = target.base == COUNT or is_money(target.base)
    else:
        fits = _are_alike(given.base, target.base) or _may_go_unsaid(given.base, target.base)
    return Fraction(given.size, target.size) if fits else None


def _are_alike(unit: str, other: str) -> bool:
    """True for `Kg` and `kg`."""
    if unit == other:
        return True
    return unit.casefold() == other.casefold() and not CASE_MATTERS.fullmatch(unit)


def _may_go_unsaid(unit: str, other: str) -> bool:
    """A bare 5 among $5 is the same thing; among 5% or 5 kg it may not be."""
    if unit == "":
        return other in (COUNT, SHARE) or is_money(other)
    return other in ("", COUNT) and is_money(unit)


def common_unit(units: Counter[str], are_spaced: bool) -> str:
    """The unit to read a column in, from how many of its cells have each.

    `are_spaced` says that a space sets the units apart from the digits, as in 300 K.
    """
    commonest = max(units, key=units.__getitem__, default="")
    written = {unit for unit, count in units.items() if count}
    if durations := _durations_like(commonest, written):
        return min(durations, key=durations.__getitem__)
    scale = scale_of(commonest)
    if scale and scale.base not in ("", COUNT):
        return scale.base
    if _are_counts(+units, are_spaced):
        return COUNT
    return "" if scale and scale.base == "" else commonest


def _durations_like(commonest: str, written: Collection[str]) -> dict[str, int]:
    """The size of each duration in the commonest unit's family. Beside hours, m is minutes."""
    durations = {unit: found for unit in sorted(written) if (found := duration_of(unit))}
    if "m" in written and any(each.size == SECONDS_IN["h"] for each in durations.values()):
        durations["min"] = Multiple(SECONDS_IN["min"], "s")
        commonest = "min" if commonest == "m" else commonest
    if commonest not in durations:
        return {}
    family = durations[commonest].base
    return {unit: each.size for unit, each in durations.items() if each.base == family}


def _are_counts(written: Counter[str], are_spaced: bool) -> bool:
    """True for 900, 1.2K, 3M or 500k, 1.2m; not for 100m, 300 K, or the seats 12A, 12B, 12K."""
    scales = {unit: found for unit in written if (found := scale_of(unit))}
    letters = {unit for unit, scale in scales.items() if scale.base == COUNT}
    if not letters or any(len(unit) == 1 and unit.isalpha() for unit in written.keys() - scales):
        return False
    if len({scale.size for scale in scales.values()}) > 1:
        return True
    if "" in written or "k" in written:
        has_millions = letters == {"M"} and written["M"] > max(1, written.total() / 10)
        return letters == {"K"} or has_millions
    return letters <= {"K", "M"} and not are_spaced
