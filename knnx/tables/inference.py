"""Decide what kind of column some cells make."""

import re
from collections import Counter
from dataclasses import dataclass
from math import isfinite, isnan

import numpy as np

from knnx.tables.columns import Category, Column, Quantity
from knnx.tables.grid import Cells
from knnx.tables.notes import Note, counted, listed, quoted
from knnx.tables.options import Options
from knnx.tables.quantities import CURRENCIES, LONG_CLOCK, SHORT_CLOCK, Reading, read_cell
from knnx.tables.spellings import is_stray, marks_among_text, spelling_groups, text_of

MAX_STEPS = 30  # numbers in a scale such as 0, 1, 2, 3+
REMEDY = "Mend it, name it in missing=, or name the column in categorical= or drop=."
CLOCK_STEPS = {SHORT_CLOCK: "numbers: 1:30 is 90", LONG_CLOCK: "seconds"}
SHORT_DATE = re.compile(r"([0-9]{2})[-/.][01][0-9][-/.]([0-9]{2})\b")


def infer_quantity(cells: Cells, options: Options, notes: list[Note]) -> Quantity | None:
    """The column as numbers or dates, or None if it is text."""
    stored = {"f": "number", "i": "number", "u": "number", "M": "date"}.get(cells.series.dtype.kind)
    if stored:
        return Quantity(cells.name, stored, options.missing)
    sample = cells.sample()
    if all(isinstance(cell, bool | np.bool_) for cell in sample.distinct[:-1] or [None]):
        return None
    for kind in ("number", "date"):
        tally = _Tally.of(sample, kind, options)
        if not tally.quantities and not tally.words:  # the sample saw only gaps
            tally = _Tally.of(cells, kind, options)
        if tally.is_mostly_words:
            continue
        if kind == "date":
            _require_years_last(cells, options)
            return Quantity(cells.name, kind, options.missing)
        tally = _Tally.of(cells, kind, options) if tally.words or tally.has_few_steps else tally
        if tally.words and tally.is_text:
            message = (
                f"Read {quoted(cells.name)} as text: beside numbers, it holds "
                f"{listed(list(tally.words), 3)}."
            )
            notes.append(Note("reading", message, cells.name, tally.words.total()))
            return None
        if tally.words:
            like = f" in {tally.unit}" if tally.unit else ""
            faulty = cells.rows_with(tally.words)
            hint = " If the row is not data, remove it or set header=." if faulty[0] else ""
            raise cells.error(faulty, f"is not a number{like}. {REMEDY}{hint}")
        if tally.unit in CLOCK_STEPS:
            message = f"Read the times in {quoted(cells.name)} as {CLOCK_STEPS[tally.unit]}."
            notes.append(Note("reading", message, cells.name))
        return Quantity(cells.name, kind, options.missing, tally.unit)
    return None


def _require_years_last(cells: Cells, options: Options) -> None:
    """24-03-15 reads as a day in 2015, but not if the "years" vary more than the "days"."""
    dates = [match for text in cells.sample().text_counts if (match := SHORT_DATE.match(text))]
    firsts, lasts = ({int(match[part]) for match in dates} for part in (1, 2))
    if options.dayfirst is None and len(firsts) < len(lasts) and lasts <= set(range(1, 32)):
        raise cells.error(
            cells.rows_with({dates[0].string}),
            "may start or end with its year. Write years in four digits or, if they come last, "
            "say so with dayfirst=True or dayfirst=False.",
        )


@dataclass
class _Tally:
    """A column's cells, gaps aside: quantities in its commonest unit, and anything else."""

    quantities: Counter[float]
    words: Counter[str]
    unit: str
    words_are_other_units: bool = True

    @classmethod
    def of(cls, cells: Cells, kind: str, options: Options) -> "_Tally":
        readings = [
            (cell, read_cell(cell, kind, options.missing), int(count))
            for cell, count in zip(cells.distinct, cells.counts, strict=True)
            if count
        ]
        units: Counter[str] = Counter()
        for _, reading, count in readings:
            units[reading.unit] += count * (isfinite(_value(reading)) and _value(reading) != 0)
        tally = cls(Counter(), Counter(), max(units, key=units.__getitem__, default=""))
        for cell, reading, count in readings:
            # A bare 5 among $5 is the same thing; among 5% or 5k it may not be.
            fits = reading.unit == tally.unit or reading.unit + tally.unit in CURRENCIES
            if _value(reading) == 0 or (fits and isfinite(_value(reading))):
                tally.quantities[_value(reading)] += count
            elif not isnan(reading.usual):
                tally.words[text_of(cell)] += count
                tally.words_are_other_units &= isfinite(_value(reading))
        return tally

    @property
    def is_mostly_words(self) -> bool:
        """Varied numbers stay numbers even when one word, such as "pending", outnumbers them."""
        few_kinds = len(self.quantities) <= 3 * len(self.words)
        return not self.quantities or (few_kinds and self.quantities.total() < self.words.total())

    @property
    def has_few_steps(self) -> bool:
        return len(self.quantities) <= MAX_STEPS

    @property
    def is_text(self) -> bool:
        """Whether the words are values in their own right, not slips among measurements."""
        n_cells = self.quantities.total() + self.words.total()
        if not all(number.is_integer() for number in self.quantities):
            return False
        repeats = max(self.words.values())
        is_common = repeats >= 5 or (repeats >= 2 and 20 * repeats >= n_cells)
        is_scale = (
            is_common and self.has_few_steps and 2 * len(self.quantities) <= self.quantities.total()
        )
        are_codes = len(self.words) >= 3 and 10 * self.words.total() >= n_cells
        return is_scale or (are_codes and not self.words_are_other_units)


def _value(reading: Reading) -> float:
    return reading.usual if isfinite(reading.usual) else reading.other


def infer_category(cells: Cells, options: Options, notes: list[Note]) -> Column:
    counts = cells.text_counts.copy()
    marks = marks_among_text(counts) if options.missing is None else set(options.missing)
    if options.missing is None and max(map(len, counts.keys() - marks), default=0) == 2:
        marks -= {"NA", "Na"}  # beside EU and AS, or K and Ca
    for mark in marks:
        del counts[mark]
    return Category(cells.name, merged_levels(cells, counts, options, notes), options.missing)


def merged_levels(
    cells: Cells, counts: Counter[str], options: Options, notes: list[Note]
) -> tuple[str, ...]:
    """The values in `counts`, sorted, each under its usual spelling."""
    usual = {text: text for text in counts}
    for first, *others in [] if options.spellings == "keep" else spelling_groups(counts):
        common = not is_stray(counts[others[0]], counts[first], len(cells.series))
        if common and options.spellings is None:
            raise cells.error(
                cells.rows_with({others[0]}),
                f"and {quoted(first)} are both common. Say whether they are one value with "
                'spellings="merge" or spellings="keep".',
            )
        usual |= dict.fromkeys(others, first)

    spellings: dict[str, list[int]] = {}
    distinct = cells.distinct
    for at in np.argsort(-cells.counts, kind="stable"):
        if cells.counts[at] and (text := cells.texts[at]) in usual:
            spellings.setdefault(usual[text], []).append(at)
    for level, found in spellings.items():
        if len(found) > 1 and (odd := [at for at in found if distinct[at] != level]):
            count = int(cells.counts[odd].sum())
            message = (
                f"Read {listed([distinct[at] for at in odd], 3)} as {quoted(level)} in "
                f"{quoted(cells.name)} ({counted(count, 'cell')})."
            )
            notes.append(Note("spellings", message, cells.name, count))
    return tuple(sorted(spellings))
