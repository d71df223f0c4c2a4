"""Numbers and dates, as people write them.

Both have two conventions. The US one has a decimal point and the month first; the European one has
a decimal comma and the day first. A cell is read under both, and its column decides between them.
"""

import re
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from math import inf, isfinite, nan
from numbers import Real
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from knnx.tables.read import units
from knnx.tables.read.text import text_of
from knnx.tables.read.units import CURRENCIES, MONEY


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

    def converted(self, unit: str) -> "Reading":
        """The same amount in another unit. It is unreadable if the two do not convert."""
        if self.unit == unit:
            return self
        is_singular = self.value == 1 and len(unit) > 3 and self.unit[:3] == unit[:3]  # 1 inch
        ratio = units.ratio(self.unit, unit)
        if ratio is None:
            return self._replace(unit=unit) if is_singular and " " not in self.unit else UNREADABLE
        return Reading(scaled(self.us, ratio), scaled(self.european, ratio), unit)


def scaled(number: float, ratio: Fraction) -> float:
    """A product in decimal digits, so that 1.10 crore is 11,000,000 to the last bit."""
    return float(Decimal(repr(number)) * ratio.numerator / ratio.denominator)


UNREADABLE = Reading(inf, inf)

WORD = r"[^\W\d_]{1,12}"
SHORT_UNIT = rf"[%‰°{CURRENCIES}]|°?(?:(?:sq|cu|fl)\.? )?{WORD}(?:/{WORD})?[23]?"
SCALE = rf"(?:[KMB]|(?<![A-Za-z])k|(?i:{'|'.join(units.SCALE_WORDS)})s?)"
SCALED_UNIT = rf"{SCALE}\.?(?: ?[{CURRENCIES}]| {WORD})"  # M€, or k miles
# After a space, any word will do, such as mmH2O or L/100km. One that ends in a year is a date.
SPACED_UNIT = rf"(?<= )(?:[^\W\d_]|[%°{CURRENCIES}])[^\s,;|]{{0,23}}?(?<!\d\d)"
NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>(?:{MONEY.pattern})?) *"
    r"(?P<inner_sign>-?)(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    r"(?P<exponent>(?:(?:[eE][-+]?|D[-+])[0-9]+)?)(?P<last_sign>-?) ?(?!(?:st|nd|rd|th)$)"
    rf"(?P<unit>{SHORT_UNIT}|{SCALED_UNIT}|{SPACED_UNIT}|)(?:(?<=[^\W\d_A-Z])\.)?"
)
# One part of 2h 50m, or of 1 year and 6 months.
DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+)\.?(?:,? (?:and )?)?", re.ASCII)
BARE_MINUTES = re.compile(r"\dh ?[0-5]\d$")  # 2h50
ISO_DURATION = re.compile(r"p(\d+d)?t(?=\d)")  # the start of PT2H50M
# How spreadsheets export some numbers, and how to write each plainly.
EXPORTED_FORMS = [
    (re.compile(r"""'([^']+)'?|="([^"]+)\""""), r"\1\2"),  # kept from being reformatted
    (re.compile(rf"([{CURRENCIES}]?) *\((.+)\)"), r"-\1\2"),  # an accountant's negative
    (re.compile(rf"([{CURRENCIES}]) *-|- +([{CURRENCIES}])"), r"0\1\2"),  # and zero
]
CLOCK = re.compile(  # perhaps after some days, as pandas and Python write a duration
    r"(?:(\d+) days?,? )?(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.ASCII | re.I
)
# 59:10 may be minutes and seconds, so it is a unit of its own beside 1:02:03.
SHORT_CLOCK, LONG_CLOCK = "h:mm", "h:mm:ss"
# Thousands come in threes, or as in 12,34,567.
DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?", re.ASCII),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?", re.ASCII),
}
PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
# A power or a footnote mark, which normalising would turn into one more digit. m² is a unit.
SMALL_DIGIT = re.compile(r"[⁰¹²³⁴-⁹₀-₉](?<![^\W\d_⁰¹²³⁴-⁹₀-₉].)")
TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")
LONGEST_QUANTITY = 400  # characters: the largest float64, written out, has 309 digits


def read_number(cell: Any) -> Reading:
    if isinstance(cell, (str, time)):
        return _number_from_text(str(cell))
    if isinstance(cell, timedelta):
        return Reading(cell.total_seconds(), cell.total_seconds(), LONG_CLOCK)
    if isinstance(cell, Real | Decimal | np.bool_):
        with suppress(OverflowError, TypeError, ValueError):
            return Reading(float(cell), float(cell))
    return UNREADABLE


def _number_from_text(text: str) -> Reading:
    if len(text) > LONGEST_QUANTITY or SMALL_DIGIT.search(text):
        return UNREADABLE
    if not text.isascii():
        text = normalize("NFKC", text).translate(TYPOGRAPHY)
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)  # those of other scripts
    if not (match := NUMBER.fullmatch(text)):
        for form, plain in EXPORTED_FORMS:
            text = found.expand(plain) if (found := form.fullmatch(text)) else text
        if not (match := NUMBER.fullmatch(text)):
            return _clock_reading(text) if ":" in text else _duration_reading(text)
    sign = match["sign"] + match["inner_sign"] + match["last_sign"]
    if len(sign) > 1:
        return UNREADABLE
    digits, exponent = match["digits"], match["exponent"].replace("D", "e")
    point, comma = (
        float(sign + digits.translate(PLAIN[mark]) + exponent) if form.fullmatch(digits) else inf
        for mark, form in DIGITS.items()
    )
    if match["currency"] in ("$", "£", "¥", "₹") and "," in digits and isfinite(point):
        comma = inf  # $1,234 is no fraction
    unit = _singular(match["unit"])
    return Reading(point, comma, match["currency"] + unit)


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit  # ms is not m


def _duration_reading(text: str) -> Reading:
    """Several parts, each in a smaller unit than the last, counted in the smallest: 2h 50m."""
    text = ISO_DURATION.sub(r"\1", text.lower(), count=1)
    text = BARE_MINUTES.sub(r"\g<0>m", text)
    if not text[:1].isdigit() or DURATION_PART.sub("", text):
        return UNREADABLE
    total, last_unit = 0.0, None
    for digits, written in DURATION_PART.findall(text):
        unit = "min" if written == "m" else _singular(written)
        ratio = units.ratio(last_unit or unit, unit)
        if not units.duration_of(unit) or ratio is None or (last_unit and ratio <= 1):
            return UNREADABLE
        total, last_unit = scaled(total, ratio) + float(digits), unit
    return Reading(total, total, last_unit or "")


def read_usual_numbers(cells: Any, unit: str, european: bool | None) -> np.ndarray:
    """Reads 1.5, $1,234.50 or 39 mm many times as fast as `read_number`. Other forms are NaN."""
    mark = "," if european else "."
    texts = [it if isinstance(it, str) else str(it).replace(".", mark) for it in cells.tolist()]
    if european is False and "_" not in "".join(texts):  # float() takes 2_5 for 25
        with suppress(ValueError):
            return np.array(texts, np.float64)
    digits = "[0-9]+" if european is None else DIGITS[mark].pattern
    prefix = re.escape(unit) if unit in CURRENCIES and not european else ""
    suffix = f" ?{re.escape(unit)}" if unit else "e[-+]?[0-9]+"
    form = re.compile(f"-?(?:{prefix})?(?=[0-9]){digits}(?:{suffix})?", re.ASCII)
    usual = "\n".join(text if form.fullmatch(text) else "?" for text in texts)
    plain = usual.replace(unit, "").translate(PLAIN[mark]).replace("?", "nan")
    return np.array(list(map(float, plain.split("\n"))))


def _clock_reading(text: str) -> Reading:
    """A time of day or a duration, counted in its last field: 1:30 is 90."""
    if not (match := CLOCK.fullmatch(text)):
        return UNREADABLE
    days, hours, minutes, seconds, half = match.groups()
    count = 60 * (24 * float(days or 0) + _hour(int(hours), half)) + int(minutes)
    count = 60 * count + float(seconds) if seconds else count
    return Reading(count, count, LONG_CLOCK if seconds else SHORT_CLOCK)


def _hour(hour: int, half: str | None) -> int:
    return hour % 12 + 12 * (half.lower() == "pm") if half else hour


MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?P<month>{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
DAY, YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
DATE_FORMS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}{TIME}", re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?|[a-z]{3})[-/.月] ?(?P<day>\d\d?)日?",
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)"  # 1.2.10 is a version
        rf"(?P<either>\d\d?)(?P<by>[-/.]) ?(?P<day>\d\d?)(?P=by) ?{YEAR}",
        rf"{DAY}\.?[-/ ]?{MONTH},?[-/ ]?{YEAR}",
        rf"{MONTH}[-/ ]{DAY},?[-/ ]{YEAR}",
        rf"{MONTH}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)",
    )
]
# 20140916T103000, or just its day
COMPACT_DATE = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)(?:(?:[t _]|(?=\d{6}$))(\d\d):?(\d\d)(?::?(\d\d))?(\D.*)?)?", re.ASCII
)
ISO_DATE = r"\d{4}-\d\d?-\d\d?([T ]\d\d?:\d\d(:\d\d)?)?|\d{8}(T\d{6})?"
POSIX_FIRST_YEAR = 1969  # of the hundred years that two digits stand for


def date_parts(cell: Any) -> dict[str, str]:
    """The year, month and so on as they are written; none if the cell is no date."""
    if isinstance(cell, date | np.datetime64 | pd.Period):
        cell = str(getattr(cell, "start_time", cell))
    elif isinstance(cell, int | float | np.number):
        cell = text_of(cell)  # such as 20140916
    if not isinstance(cell, str) or len(cell) > LONGEST_QUANTITY:
        return {}
    text = " ".join(normalize("NFKC", cell).lower().split())
    if compact := COMPACT_DATE.fullmatch(text):
        year, month, day, hour, minute, second, rest = compact.groups("")
        clock = f"t{hour}:{minute}:{second or '00'}{rest}" if hour else ""
        text = f"{year}-{month}-{day}{clock}"
    match = next(filter(None, (form.fullmatch(text) for form in DATE_FORMS)), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else {}


def full_year(written: str, first_year: int) -> int:
    return int(written) if len(written) > 2 else first_year + (int(written) - first_year) % 100


def read_date(cell: Any, first_year: int = POSIX_FIRST_YEAR) -> Reading:
    """Microseconds since 1970. A time without a zone is taken as UTC."""
    if not (parts := date_parts(cell)):
        return UNREADABLE
    year, day = full_year(parts["year"], first_year), parts.get("day", "1")
    if either := parts.get("either"):  # the first of two numbers: the month or the day
        return Reading(_moment(year, either, day, parts), _moment(year, day, either, parts))
    moment = _moment(year, parts["month"], day, parts)
    return Reading(moment, moment)


def _moment(year: int, month: str, day: str, parts: dict[str, str]) -> float:
    hour = _hour(int(parts.get("hour", 0)), parts.get("half"))
    minutes = parts.get("minutes", ":00").replace(",", ".")[:13]  # to the microsecond
    try:
        midnight = date(year, MONTHS.index(month) + 1 if month in MONTHS else int(month), int(day))
        moment = pd.Timestamp(f"{midnight}T{hour:02}{minutes}{parts.get('zone', '')}")
    except ValueError:
        return inf
    return float(moment.to_datetime64().astype("datetime64[us]").view(np.int64))


def read_usual_dates(cells: Any, european: bool | None) -> np.ndarray:
    """Reads 2024-03-04 or 04/03/2024 12:00 far faster than `read_date`. Other forms are NaN."""
    if cells.dtype.kind != "M":
        cells = pd.Series(cells).astype(str)
        if european is not None:
            as_iso = r"\3-\2-\1" if european else r"\3-\1-\2"
            cells = cells.str.replace(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", as_iso, regex=True)
        cells = cells.where(cells.str.fullmatch(ISO_DATE))
    moments = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    stamps = moments.to_numpy("datetime64[us]")
    return np.where(np.isnat(stamps), nan, stamps.view(np.int64))


def form_of(text: str) -> str | None:
    """A number's base unit, which may be empty; "date" for a date; None for other text."""
    if isfinite((number := read_number(text)).value):
        multiple = units.scale_of(number.unit) or units.duration_of(number.unit)
        return multiple.base if multiple else number.unit
    return "date" if isfinite(read_date(text).value) else None


def is_quantity(text: str) -> bool:
    return form_of(text) is not None
