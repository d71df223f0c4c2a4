"""Dates as people write them, read as microseconds since 1970. A time without a zone is in UTC."""

import re
from datetime import date
from math import inf, nan
from unicodedata import normalize

import numpy as np
import pandas as pd

from knnx.tables.read.arrays import Array
from knnx.tables.read.durations import hour_of_day
from knnx.tables.read.reading import LONGEST_QUANTITY, UNREADABLE, Reading
from knnx.tables.read.text import text_of

POSIX_FIRST_YEAR = 1969  # of the hundred years that two digits stand for

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH = rf"(?P<month>{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
YEAR = r"(?P<year>\d{4}|\d\d)"
TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
NO_VERSION = r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)"  # such as 1.2.10
DAYS = (
    r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?|[a-z]{3})[-/.月] ?(?P<day>\d\d?)日?",  # 2024-03-04
    rf"{NO_VERSION}(?P<either>\d\d?)(?P<by>[-/.]) ?(?P<day>\d\d?)(?P=by) ?{YEAR}",  # 4/3/2024
    rf"{DAY}\.?[-/ ]?{MONTH},?[-/ ]?{YEAR}",  # 4 Mar 2024
    rf"{MONTH}[-/ ]{DAY},?[-/ ]{YEAR}",  # March 4, 2024
    rf"{MONTH}[- ](?P<year>\d{{4}})",  # Mar 2024
    rf"{MONTH}-(?P<year>\d\d)",  # Mar-24, as Excel writes a month
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",  # 2024-03
    r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)",  # 03/2024
    r"(?P<year>(?:19|20)\d\d)[- ]?q(?P<quarter>[1-4])",  # 2024Q1
    r"q(?P<quarter>[1-4])[-/ ]?(?P<year>(?:19|20)\d\d)",  # Q1 2024
)
FORMS = [re.compile(WEEKDAY + day + TIME, re.ASCII) for day in DAYS]
COMPACT_FORM = re.compile(  # 20140916T103000, or just its day
    r"(\d{4})-?(\d\d)-?(\d\d)(?:(?:[t _]|(?=\d{6}$))(\d\d):?(\d\d)(?::?(\d\d))?(\D.*)?)?", re.ASCII
)
ISO_FORM = r"\d{4}-\d\d?-\d\d?([T ]\d\d?:\d\d(:\d\d)?)?|\d{8}(T\d{6})?"  # which pandas reads
YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
TO_THE_MICROSECOND = len(":00:00.000000")

DateParts = dict[str, str]  # by the names of the groups above


def read_date(cell: object, first_year: int = POSIX_FIRST_YEAR) -> Reading:
    if not (parts := date_parts(cell)):
        return UNREADABLE
    year, day = full_year(parts["year"], first_year), parts.get("day", "1")
    if either := parts.get("either"):  # the first of two numbers: the month or the day
        return Reading(_moment(year, either, day, parts), _moment(year, day, either, parts))
    month = parts.get("month") or str(3 * int(parts["quarter"]) - 2)
    moment = _moment(year, month, day, parts)
    return Reading(moment, moment)


def date_parts(cell: object) -> DateParts:
    """The year, month and so on as they are written; none if the cell is no date."""
    if isinstance(cell, pd.Period):
        cell = cell.start_time
    if isinstance(cell, date | np.datetime64):
        cell = str(cell)
    elif isinstance(cell, int | float | np.number):  # such as 20140916
        cell = text_of(cell)
    if not isinstance(cell, str) or len(cell) > LONGEST_QUANTITY:
        return {}
    text = _with_separators(" ".join(normalize("NFKC", cell).lower().split()))
    for form in FORMS:
        if match := form.fullmatch(text):
            return {name: part for name, part in match.groupdict().items() if part}
    return {}


def _with_separators(text: str) -> str:
    if not (compact := COMPACT_FORM.fullmatch(text)):
        return text
    year, month, day, hour, minute, second, rest = compact.groups("")
    clock = f"t{hour}:{minute}:{second or '00'}{rest}" if hour else ""
    return f"{year}-{month}-{day}{clock}"


def full_year(written: str, first_year: int) -> int:
    if len(written) > 2:
        return int(written)
    return first_year + (int(written) - first_year) % 100


def _moment(year: int, month: str, day: str, parts: DateParts) -> float:
    hour = hour_of_day(int(parts.get("hour", 0)), parts.get("half"))
    minutes = parts.get("minutes", ":00").replace(",", ".")[:TO_THE_MICROSECOND]
    try:
        midnight = date(year, MONTHS.index(month) + 1 if month in MONTHS else int(month), int(day))
        moment = pd.Timestamp(f"{midnight}T{hour:02}{minutes}{parts.get('zone', '')}")
    except ValueError:
        return inf
    return float(moment.to_datetime64().astype("datetime64[us]").view(np.int64))


def read_usual_dates(cells: Array, european: bool | None) -> np.ndarray:
    """Reads 2024-03-04 or 04/03/2024 12:00 far faster than `read_date`. Other forms are NaN."""
    column = pd.Series(cells, copy=False)
    if cells.dtype.kind != "M":
        column = column.astype(str)
        if european is not None:
            year_first = r"\3-\2-\1" if european else r"\3-\1-\2"
            column = column.str.replace(YEAR_LAST, year_first, regex=True)
        column = column.where(column.str.fullmatch(ISO_FORM))
    moments = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
    stamps = moments.to_numpy("datetime64[us]")
    return np.where(np.isnat(stamps), nan, stamps.view(np.int64))
