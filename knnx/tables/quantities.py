"""Numbers and dates, as people write them.

Both have two conventions: a decimal point or a decimal comma, and month first or day first. So
a cell is read under both, and its column decides between them.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from math import inf, isfinite, nan
from numbers import Real
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from knnx.tables.spellings import is_mark, text_of


class Reading(NamedTuple):
    """A cell's value under each convention: NaN for a gap, infinity where it makes no sense."""

    usual: float  # decimal point, month first
    other: float  # decimal comma, day first
    unit: str = ""


GAP = Reading(nan, nan)
UNREADABLE = Reading(inf, inf)

CURRENCIES = "$€£¥₹₩₽₺₪₫₴₦₱฿"
NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>(?:[A-Z]{{1,2}}\$|[{CURRENCIES}]|USD|EUR|GBP|CHF)?) ?"
    r"(?P<inner_sign>-?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    r"(?P<exponent>(?:[eE][-+]?[0-9]+)?)(?P<last_sign>-?) ?"
    rf"(?!(?:st|nd|rd|th)$)(?P<unit>[%‰°{CURRENCIES}]|°?[^\W\d_]{{1,12}}(?:/[^\W\d_]+)?[23]?|)"
)
# Thousands come in threes, or as in 12,34,567.
DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?{lakhs})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, group, lakhs in [(".", ",", r"(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", "")]
}
TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")
LONGEST_QUANTITY = 400  # characters: the largest float64, written out, has 309 digits


def read_number(cell: Any) -> Reading:
    if isinstance(cell, str):
        return _number_from_text(cell)
    if not isinstance(cell, Real | Decimal | np.bool_):
        return UNREADABLE
    try:
        return Reading(float(cell), float(cell))
    except (OverflowError, TypeError, ValueError):
        return UNREADABLE


def _number_from_text(text: str) -> Reading:
    text = normalize("NFKC", text).translate(TYPOGRAPHY)
    if text.startswith("(") and text.endswith(")"):  # an accountant's negative
        text = "-" + text[1:-1]
    if len(text) > LONGEST_QUANTITY or not (match := NUMBER.fullmatch(text)):
        return UNREADABLE
    sign = match["sign"] + match["inner_sign"] + match["last_sign"]
    if len(sign) > 1:
        return UNREADABLE

    def under(mark: str) -> float:
        if not DIGITS[mark].fullmatch(match["digits"]):
            return inf
        digits = re.sub(f"[^0-9{mark}]", "", match["digits"]).replace(",", ".")
        return float(sign + digits + match["exponent"])

    point, comma = under("."), under(",")
    if match["currency"] in ("$", "£", "¥", "₹") and isfinite(point):  # $1,234 is no fraction
        comma = point if comma == point else inf
    return Reading(point, comma, match["currency"] + match["unit"])


MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, month in enumerate(MONTHS.split(), 1)
    for spelling in (month, month[:3], month[:4])
}
DAY, MONTH, YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"\d{4}|\d\d"
TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
DATE_FORMS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}{TIME}", re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?|[a-z]{3})[-/.月] ?(?P<day>\d\d?)日?",
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)"  # 1.2.10 is a version
        rf"(?P<either>\d\d?)(?P<by>[-/.]) ?(?P<day>\d\d?)(?P=by) ?(?P<year>{YEAR})",
        rf"{DAY}\.?[-/ ]?{MONTH},?[-/ ]?(?P<year>{YEAR})",
        rf"{MONTH}[-/ ]{DAY},?[-/ ](?P<year>{YEAR})",
        rf"{MONTH}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
    )
]
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][01]\d:\d\d:\d\d)?", re.ASCII)
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def read_date(cell: Any) -> Reading:
    """Microseconds since 1970. A time without a zone is taken as UTC."""
    if isinstance(cell, date | np.datetime64):
        cell = str(cell)
    if not isinstance(cell, str) or len(cell) > LONGEST_QUANTITY:
        return UNREADABLE
    if ISO_DATE.fullmatch(cell):  # the commonest form, read several times faster
        with suppress(ValueError):
            moment = _since_epoch(datetime.fromisoformat(cell).replace(tzinfo=timezone.utc))
            return Reading(moment, moment)
    text = " ".join(normalize("NFKC", cell).lower().split())
    match = next(filter(None, (form.fullmatch(text) for form in DATE_FORMS)), None)
    if not match:
        return UNREADABLE
    parts = {name: part for name, part in match.groupdict().items() if part}
    day = int(parts.get("day", 1))
    if "either" in parts:
        either = int(parts["either"])
        return Reading(_microseconds(parts, either, day), _microseconds(parts, day, either))
    month = int(parts["month"]) if parts["month"].isdigit() else MONTH_NUMBERS.get(parts["month"])
    moment = _microseconds(parts, month, day) if month else inf
    return Reading(moment, moment)


def _microseconds(parts: dict[str, str], month: int, day: int) -> float:
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    minute, second = int(parts.get("minute", 0)), int(parts.get("second", 0))
    fraction = int(parts.get("fraction", "")[:6].ljust(6, "0"))
    zone = parts.get("zone", "+0")
    offset = timedelta(hours=int(zone), minutes=int(zone[0] + parts.get("zone_minutes", "0")))
    try:
        moment = datetime(year, month, day, hour, minute, second, fraction, timezone(offset))
    except ValueError:
        return inf
    return _since_epoch(moment)


def _since_epoch(moment: datetime) -> float:
    return float((moment - EPOCH) // timedelta.resolution)


READERS: dict[str, Callable[[Any], Reading]] = {"number": read_number, "date": read_date}


def read_cell(cell: Any, kind: str, missing: tuple[str, ...] | None = None) -> Reading:
    """Read a cell that should be a number or a date, or else a mark for a missing one."""
    text = text_of(cell)
    if missing and text in missing:
        return GAP
    reading = READERS[kind](text if isinstance(cell, str) else cell)
    if missing and kind == "number" and reading.usual in missing_numbers(missing):
        return GAP
    return GAP if reading is UNREADABLE and is_mark(text) else reading


def missing_numbers(missing: tuple[str, ...] | None) -> list[float]:
    """The marks that are numbers, so that -999 also matches -999.0."""
    readings = map(read_number, missing or ())
    return [reading.usual for reading in readings if isfinite(reading.usual)]


def is_quantity(text: str) -> bool:
    return any(
        isfinite(reading.usual) or isfinite(reading.other)
        for reading in (read(text) for read in READERS.values())
    )
