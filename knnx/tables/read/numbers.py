"""Numbers as people write them: with thousands marks, currencies, units and signs."""

import re
from contextlib import suppress
from datetime import time, timedelta
from decimal import Decimal
from math import inf
from numbers import Real
from unicodedata import normalize

import numpy as np

from knnx.tables.read import durations, units
from knnx.tables.read.arrays import Array
from knnx.tables.read.reading import LONGEST_QUANTITY, UNREADABLE, Reading
from knnx.tables.read.units import CURRENCIES, MONEY

WORD = r"[^\W\d_]{1,12}"
SHORT_UNIT = rf"[%‰°{CURRENCIES}]|°?(?:(?:sq|cu|fl)\.? )?{WORD}(?:/{WORD})?[23]?"
SCALE = rf"(?:[KMB]|(?<![A-Za-z])k|(?i:{'|'.join(units.SCALE_WORDS)})s?)"
SCALED_UNIT = rf"{SCALE}\.?(?: ?[{CURRENCIES}]| {WORD})"  # M€, or k miles
# After a space, any word will do, such as mmH2O or L/100km. One that ends in a year is a date.
SPACED_UNIT = rf"(?<= )(?:[^\W\d_]|[%°{CURRENCIES}])[^\s,;|]{{0,23}}?(?<!\d\d)"
NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?"
    rf"(?P<currency>(?:{MONEY.pattern})?) *"
    r"(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    r"(?P<exponent>(?:(?:[eE][-+]?|D[-+])[0-9]+)?)"  # D is Fortran's
    r"(?P<last_sign>-?) ?"
    r"(?!(?:st|nd|rd|th)$)"  # 1st is a rank
    rf"(?P<unit>{SHORT_UNIT}|{SCALED_UNIT}|{SPACED_UNIT}|)"
    r"(?:(?<=[^\W\d_A-Z])\.)?"  # the point of an abbreviation
)
# How spreadsheets export some numbers, and how to write each plainly.
EXPORTED_FORMS = [
    (re.compile(r"""'([^']+)'?|="([^"]+)\""""), r"\1\2"),  # kept from being reformatted
    (re.compile(rf"([{CURRENCIES}]?) *\((.+)\)"), r"-\1\2"),  # an accountant's negative
    (re.compile(rf"([{CURRENCIES}]) *-|- +([{CURRENCIES}])"), r"0\1\2"),  # and zero
]
# By the decimal mark: the digits that are valid, and how to strip them for `float`.
# Thousands come in threes, or as in 12,34,567.
DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?", re.ASCII),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?", re.ASCII),
}
PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
POINT_CURRENCIES = ("$", "£", "¥", "₹")  # $1,234 is no fraction
# A power or a footnote mark, which normalising would turn into one more digit. m² is a unit.
SMALL_DIGIT = re.compile(r"[⁰¹²³⁴-⁹₀-₉](?<![^\W\d_⁰¹²³⁴-⁹₀-₉].)")
TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")


def read_number(cell: object) -> Reading:
    if isinstance(cell, (str, time)):
        return _read_text(str(cell))
    if isinstance(cell, timedelta):
        return Reading(cell.total_seconds(), cell.total_seconds(), durations.LONG_CLOCK)
    if isinstance(cell, Real | Decimal | np.bool_):
        with suppress(OverflowError, TypeError, ValueError):
            return Reading(float(cell), float(cell))
    return UNREADABLE


def _read_text(text: str) -> Reading:
    if len(text) > LONGEST_QUANTITY or SMALL_DIGIT.search(text):
        return UNREADABLE
    if not text.isascii():
        text = normalize("NFKC", text).translate(TYPOGRAPHY)
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)  # those of other scripts
    if match := NUMBER.fullmatch(text):
        return _read_match(match)
    for form, plain in EXPORTED_FORMS:
        if exported := form.fullmatch(text):
            text = exported.expand(plain)
    if match := NUMBER.fullmatch(text):
        return _read_match(match)
    return durations.read_duration(text)


def _read_match(match: re.Match[str]) -> Reading:
    sign = match["sign"] + match["inner_sign"] + match["last_sign"]
    if len(sign) > 1:
        return UNREADABLE
    digits, exponent = match["digits"], match["exponent"].replace("D", "e")
    with_point = _value(sign, digits, exponent, ".")
    with_comma = _value(sign, digits, exponent, ",")
    if match["currency"] in POINT_CURRENCIES and "," in digits and with_point != inf:
        with_comma = inf
    return Reading(with_point, with_comma, match["currency"] + units.singular(match["unit"]))


def _value(sign: str, digits: str, exponent: str, decimal_mark: str) -> float:
    if not DIGITS[decimal_mark].fullmatch(digits):
        return inf
    return float(sign + digits.translate(PLAIN[decimal_mark]) + exponent)


def read_usual_numbers(cells: Array, unit: str, european: bool | None) -> np.ndarray:
    """Reads 1.5, $1,234.50 or 39 mm many times as fast as `read_number`. Other forms are NaN."""
    mark = "," if european else "."
    texts = [
        cell if isinstance(cell, str) else str(cell).replace(".", mark) for cell in cells.tolist()
    ]
    if european is False and "_" not in "".join(texts):  # float() takes 2_5 for 25
        with suppress(ValueError):
            return np.array(texts, np.float64)
    digits = "[0-9]+" if european is None else DIGITS[mark].pattern
    prefix = re.escape(unit) if unit in CURRENCIES and not european else ""
    suffix = f" ?{re.escape(unit)}" if unit else "e[-+]?[0-9]+"
    form = re.compile(f"-?(?:{prefix})?(?=[0-9]){digits}(?:{suffix})?", re.ASCII)
    # All the cells are stripped as one text, which saves two calls for each.
    usual = "\n".join(text if form.fullmatch(text) else "?" for text in texts)
    plain = usual.replace(unit, "").translate(PLAIN[mark]).replace("?", "nan")
    return np.array(list(map(float, plain.split("\n"))))
