"""Inputs that are worked out from a table's columns, and are then treated as columns too."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knnx.learning.examples import Examples

DAY = 86_400e6  # in microseconds
YEAR = 365.2425 * DAY
THURSDAY, SATURDAY = 3, 5  # counted from Monday; dates are counted from a Thursday
# A cycle must have come round, or nearly, to be told from the trend.
MIN_SPAN_FOR_MONTHS, MIN_SPAN_FOR_YEARS = 56 * DAY, 270 * DAY
MAX_DISTINCT_SHARE = 0.8  # Texts that repeat less than this make no category.
# Numbers that repeat this much, such as postcodes or fees, may each have an effect of their own.
MIN_ROWS_PER_VALUE, MIN_VALUES = 20, 10
MAX_NUMBERS_AS_LEVELS = 64
LATITUDE, LONGITUDE = re.compile(r"lat(t?itude?)?"), re.compile(r"lng|long?(t?itude?)?")


class Derived(NamedTuple):
    """`reads` are earlier inputs, of which the table's columns are the first."""

    formula: str
    reads: tuple[int, ...]
    constants: np.ndarray = np.empty(0)


def _weekday(dates: np.ndarray) -> np.ndarray:
    return (dates // DAY + THURSDAY) % 7


def _whole_units(dates: np.ndarray, unit: str, within: str) -> np.ndarray:
    """For example, the days since the start of the month."""
    moments = np.nan_to_num(dates).astype(np.int64).view("M8[us]").astype(f"M8[{unit}]")
    elapsed = (moments - moments.astype(f"M8[{within}]")).astype(np.float64)
    return np.where(np.isnan(dates), np.nan, elapsed)


def _level(cells: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A cell's place among the sorted `levels`; -1 if it has none."""
    places = np.minimum(levels.searchsorted(cells), len(levels) - 1)
    return np.where(levels[places] == cells, places, np.where(np.isnan(cells), np.nan, -1))


# Each takes the inputs that it reads, and then its constants. Saved models number them in order.
FORMULAS: dict[str, Callable[..., np.ndarray]] = {
    "level": _level,
    "diagonal": lambda north, east, slope: north + slope[0] * east,
    "weekday": lambda dates, _: _weekday(dates),
    "weekend": lambda dates, _: _weekday(dates) // SATURDAY,
    "time of day": lambda dates, _: dates % DAY,
    "day of month": lambda dates, _: _whole_units(dates, "D", "M"),
    "month": lambda dates, _: _whole_units(dates, "M", "Y"),
    "sine": lambda dates, period: np.sin(dates % period[0] / period[0] * 2 * np.pi),
    "cosine": lambda dates, period: np.cos(dates % period[0] / period[0] * 2 * np.pi),
}
INEXACT = ("diagonal", "sine", "cosine")  # Their results cannot be looked up as levels.


def with_derived(values: np.ndarray, derived: Sequence[Derived]) -> np.ndarray:
    """The table's columns, and then the derived inputs."""
    if not derived:
        return values
    inputs = np.empty((values.shape[1] + len(derived), len(values)))
    inputs[: values.shape[1]] = values.T
    for at, (formula, reads, constants) in enumerate(derived, values.shape[1]):
        inputs[at] = FORMULAS[formula](*(inputs[each] for each in reads), constants)
    return inputs.T


def choose_derived(examples: Examples) -> tuple[list[Derived], list[str]]:
    """Also the kind of every input. "values" are the levels of a number, for the trend alone."""
    values, kinds = examples.values, list(examples.kinds)
    dates = (at for at, kind in enumerate(kinds) if kind == "date")
    derived = [each for at in dates for each in _calendar(at, values[:, at])]
    derived += _diagonals(examples)
    formulas = [""] * len(kinds) + [each.formula for each in derived]
    kinds += ["category" if each.formula == "weekday" else "number" for each in derived]

    inputs = with_derived(values, derived)
    has_few_numbers = kinds.count("number") <= MAX_NUMBERS_AS_LEVELS
    for at, (kind, formula) in enumerate(zip(kinds.copy(), formulas, strict=True)):
        if kind == "text":
            fewest, most, new_kind = 1, MAX_DISTINCT_SHARE * len(values), "category"
        elif kind == "number" and has_few_numbers and formula not in INEXACT:
            fewest, most, new_kind = MIN_VALUES, len(values) / MIN_ROWS_PER_VALUE, "values"
        else:
            continue
        if fewest <= len(levels := np.unique(_present(inputs[:, at]))) <= most:
            derived.append(Derived("level", (at,), levels))
            kinds.append(new_kind)
    return derived, kinds


def _calendar(column: int, dates: np.ndarray) -> Iterator[Derived]:
    def waves(period: float) -> list[Derived]:
        return [Derived(wave, (column,), np.array([period])) for wave in ("sine", "cosine")]

    if not len(dates := _present(dates)):
        return
    yield from (Derived(formula, (column,)) for formula in ("weekday", "weekend"))
    if np.ptp(dates % DAY) > 0:
        yield from [Derived("time of day", (column,)), *waves(DAY)]
    if np.ptp(dates) > MIN_SPAN_FOR_MONTHS:
        yield Derived("day of month", (column,))
    if np.ptp(dates) > MIN_SPAN_FOR_YEARS:
        yield from [Derived("month", (column,)), *waves(YEAR)]


def _diagonals(examples: Examples) -> Iterator[Derived]:
    """North-east and north-west. With them, Manhattan distance is nearly that on the map."""
    latitudes, longitudes = _angles(examples, LATITUDE, 90), _angles(examples, LONGITUDE, 360)
    for place, north in latitudes.items():
        if (east := longitudes.get(place)) is not None:
            narrowing = np.cos(np.radians(np.nanmedian(examples.values[:, north])))
            for slope in narrowing, -narrowing:
                yield Derived("diagonal", (north, east), np.array([slope]))


def _angles(examples: Examples, word: re.Pattern[str], limit: float) -> dict[str, int]:
    """The columns of degrees that have the word in their name, by the rest of the name."""
    found = {}
    for at, (name, kind) in enumerate(zip(examples.names, examples.kinds, strict=True)):
        words = [each.lower() for each in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", str(name))]
        others = [each for each in words if not word.fullmatch(each)]
        if kind == "number" and len(others) < len(words):
            degrees = _present(examples.values[:, at])
            if len(degrees) and np.abs(degrees).max() <= limit:
                found[" ".join(others)] = at
    return found


def _present(cells: np.ndarray) -> np.ndarray:
    return cells[~np.isnan(cells)]
