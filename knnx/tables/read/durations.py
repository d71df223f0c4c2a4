"""Times of day and durations. Each is counted in its last part: 1:30 and 1h 30m are 90."""

import re

from knnx.tables.read import units
from knnx.tables.read.reading import UNREADABLE, Reading, scaled

CLOCK = re.compile(
    r"(?:(?P<days>\d+) days?,? )?"  # as pandas and Python write a duration
    r"(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)?",
    re.ASCII | re.IGNORECASE,
)
# 59:10 may be minutes and seconds, so it is a unit of its own beside 1:02:03.
SHORT_CLOCK, LONG_CLOCK = "h:mm", "h:mm:ss"

# One part of 2h 50m, or of 1 year and 6 months.
PART = re.compile(r"(?<!\d)(\d+(?:\.\d+)?) ?([a-z]+)\.?(?:,? (?:and )?)?", re.ASCII)
ISO_START = re.compile(r"^p(\d+d)?t(?=\d)")  # of PT2H50M
BARE_MINUTES = re.compile(r"\dh ?[0-5]\d$")  # 2h50


def read_duration(text: str) -> Reading:
    return _read_clock(text) if ":" in text else _read_parts(text)


def hour_of_day(hour: int, half: str | None) -> int:
    """`half` is "am" or "pm", if the cell has one."""
    if not half:
        return hour
    return hour % 12 + (12 if half.lower() == "pm" else 0)


def _read_clock(text: str) -> Reading:
    if not (match := CLOCK.fullmatch(text)):
        return UNREADABLE
    hours = 24 * float(match["days"] or 0) + hour_of_day(int(match["hours"]), match["half"])
    minutes = 60 * hours + int(match["minutes"])
    if not match["seconds"]:
        return Reading(minutes, minutes, SHORT_CLOCK)
    seconds = 60 * minutes + float(match["seconds"])
    return Reading(seconds, seconds, LONG_CLOCK)


def _read_parts(text: str) -> Reading:
    """Each part must have a smaller unit than the one before."""
    text = ISO_START.sub(r"\1", text.lower())
    if not text[:1].isdigit():
        return UNREADABLE
    text = BARE_MINUTES.sub(r"\g<0>m", text)
    if PART.sub("", text):
        return UNREADABLE
    total, last_unit = 0.0, ""
    for digits, written in PART.findall(text):
        unit = "min" if written == "m" else units.singular(written)
        if not units.duration_of(unit):
            return UNREADABLE
        if last_unit:
            ratio = units.ratio(last_unit, unit)
            if ratio is None or ratio <= 1:
                return UNREADABLE
            total = scaled(total, ratio)
        total += float(digits)
        last_unit = unit
    return Reading(total, total, last_unit)
