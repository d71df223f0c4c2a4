"""Whether a column holds dates, and which century its two-digit years are in."""

import re
from dataclasses import replace
from math import isfinite

import numpy as np
import pandas as pd

from knnx.tables.infer.quantity import Quantity
from knnx.tables.infer.tally import Tally
from knnx.tables.read.cells import Cells
from knnx.tables.read.dates import POSIX_FIRST_YEAR, date_parts, full_year, read_date
from knnx.tables.read.numbers import read_number
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of

COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")  # perhaps with a time
FIRST_COMPACT_DATE = 1900_01_01
MIN_COMPACT_DATES = 5  # One such number in 27 is a date by chance.
SHORT_DATE = re.compile(r"(?P<first>[0-9]{2})[-/.][01][0-9][-/.](?P<last>[0-9]{2})\b")
SHORT_MONTH = re.compile(r"[A-Za-z.]+-([0-9]{2})")
MANY_DAYS = 20
DAYS_OF_A_MONTH = set(range(1, 32))
CENTURY = 100
FIRST_YEARS = range(POSIX_FIRST_YEAR - 2 * CENTURY, POSIX_FIRST_YEAR + 1)
USUAL_YEAR = 2000  # Of equally close packings, that nearest to this wins.


def as_dates(cells: Cells, sample: Cells, source: Source) -> Quantity | None:
    column = Quantity(cells.name, "date", source.marks_for(cells.name))
    if Tally(sample, column).is_mostly_words or _lack_their_years(sample):
        return None
    if source.options.dayfirst is None:
        _require_year_last(sample)
    return replace(column, first_year=_first_year(_written_years(cells)))


def are_compact_dates(cells: Cells) -> bool:
    """True for 20140916, 20141002 and so on, where every number is a day, in several months."""
    first = cells.array[0] if cells.stores_numbers else read_number(cells.texts[0]).value
    if first is not pd.NA and first < FIRST_COMPACT_DATE:
        return False  # as for nearly every column, at little cost
    if np.fmin.reduce(cells.sample.numbers) < FIRST_COMPACT_DATE:
        return False
    texts = set(map(text_of, cells.sample.numbers.tolist())) - {""}
    months = {text[: len("201409")] for text in texts}
    if len(texts) < MIN_COMPACT_DATES or len(months) == 1:
        return False
    return all(COMPACT_DATE.fullmatch(text) and isfinite(read_date(text).us) for text in texts)


def _lack_their_years(cells: Cells) -> bool:
    """Mar-24 is a month of 2024, but not among Mar-01 to Mar-31."""
    lasts = {int(match[1]) for match in map(SHORT_MONTH.fullmatch, cells.text_counts) if match}
    return len(lasts) > MANY_DAYS and lasts <= DAYS_OF_A_MONTH


def _require_year_last(cells: Cells) -> None:
    """24-03-15 reads as a day in 2015, but not above 24-03-28: years vary less than days."""
    short_dates = list(filter(None, map(SHORT_DATE.match, cells.text_counts)))
    firsts = {int(match["first"]) for match in short_dates}
    lasts = {int(match["last"]) for match in short_dates}
    if len(firsts) < len(lasts) and lasts <= DAYS_OF_A_MONTH:
        problem = "may start or end with its year. Write years in four digits,"
        advice = "or say that they come last with {dayfirst:True} or {dayfirst:False}."
        raise cells.error(cells.rows_with({short_dates[0].string}), problem, advice)


def _written_years(cells: Cells) -> set[str]:
    """A sample will do, unless it has years of two digits."""
    for part in (cells.sample, cells):
        years = {date_parts(cell).get("year", "") for cell in part.distinct} - {""}
        if all(len(year) == 4 for year in years):
            break
    return years


def _first_year(written: set[str]) -> int:
    """The first of the 100 years that pack the dates closest: 58 is 1958 beside 71, not 41."""

    def packing(first_year: int) -> tuple[int, float, int]:
        years = [full_year(year, first_year) for year in written] or [USUAL_YEAR]
        first, last = min(years), max(years)
        return last - first, abs((first + last) / 2 - USUAL_YEAR), last

    span, _, last = min(map(packing, FIRST_YEARS))
    room_on_each_side = max(CENTURY - 1 - span, 0) // 2
    return min(last + room_on_each_side - (CENTURY - 1), POSIX_FIRST_YEAR)
