"""Whether a text is a number or a date at all. That tells headers from data, and separators."""

from math import isfinite

from knnx.tables.read import units
from knnx.tables.read.dates import read_date
from knnx.tables.read.numbers import read_number


def form_of(text: str) -> str | None:
    """A number's base unit, which may be empty; "date" for a date; None for other text."""
    number = read_number(text)
    if isfinite(number.value):
        multiple = units.scale_of(number.unit) or units.duration_of(number.unit)
        return multiple.base if multiple else number.unit
    return "date" if isfinite(read_date(text).value) else None


def is_quantity(text: str) -> bool:
    return form_of(text) is not None
