"""Decide what kind of column some cells make."""

import re
from collections import Counter
from dataclasses import replace
from math import isfinite, isnan

import pandas as pd

from knnx.tables.infer.columns import Category, Quantity
from knnx.tables.notes import counted, listed, quoted
from knnx.tables.read import quantities, units
from knnx.tables.read.quantities import read_date, read_number
from knnx.tables.read.source import HEAD_ROWS, BadCells, Cells, Source
from knnx.tables.read.text import fold, marks_among_text, text_of

FEW_ROWS = 20  # below this, chance alone makes a column distinct, consecutive or like the label
MAX_LEVELS = 100  # different values in a category
MAX_STEPS = 30  # numbers in a scale such as 0, 1, 2, 3+
UNITS = re.compile(  # Other letters after a few whole numbers make codes, as in 7A.
    r"|.*\W.*"  # none, or one with a sign or a space in it
    rf"|{units.CURRENCY_WORDS}|[kmcnμ]?[mgls][23]?|[kMGT](?:B|W|Wh|Hz|Pa)|Hz|Pa|[khd]"
    r"|in|ft|mi|lb|oz|cc|hp|mph|rpm|min|sec|hr|hour|day|week|month|year|yr|kcal"
)
PADDED_CODE = re.compile(r"0\d\d+")  # 02139, but not the hour 07
LIST = re.compile(r"\d+,[1-9]\d*")  # 1,3, but not 1,05
SPACE_BEFORE_UNIT = re.compile(r"\d\s+[^\d\s]")
COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")  # perhaps with a time
MIN_COMPACT_DATES = 5  # One such number in 27 is a date by chance.
SHORT_DATE = re.compile(r"([0-9]{2})[-/.][01][0-9][-/.]([0-9]{2})\b")


def as_quantity(
    cells: Cells, source: Source, holds_codes: bool = False, is_label: bool = False
) -> Quantity | None:
    """The column as numbers or dates, or None if it is text. Stray words go to `bad_cells`."""
    name = cells.name
    number = Quantity(name, "number", source.marks_for(name))
    if cells.stores_numbers:
        if not (is_label or holds_codes) and source.kind != "array" and _are_compact_dates(cells):
            return replace(number, kind="date")
        return replace(number, unit=units.SHARE) if cells.shows_percent else number
    if not (sample := cells.sample).text_counts:  # It found only gaps.
        sample = cells
    if _is_categorical(cells, source) or pd.api.types.infer_dtype(sample.distinct) == "boolean":
        return None
    if (tally := _Tally(sample, number)).is_mostly_words:
        return _as_dates(cells, sample, source)
    if tally.words or tally.are_whole:  # Then any one cell may change the verdict.
        tally = _Tally(cells, number)
    if tally.are_whole:
        odd = tally.codes(cells) or tally.category_words(holds_codes, may_be_scale=not is_label)
        if odd:
            fact = f"Read {quoted(name)} as text, since it holds {listed(odd, 3)}."
            source.note("reading", name, fact)
            return None
    if tally.words:
        problem = f"is not a number{units.in_words(tally.unit)}."
        faulty = cells.rows_with(tally.words)
        source.bad_cells[name] = BadCells(cells, faulty, problem, may_be_left_out=not is_label)
    elif not (is_label or holds_codes or tally.unit) and _are_compact_dates(cells):
        return replace(number, kind="date")
    return replace(number, unit=tally.unit)


def _are_compact_dates(cells: Cells) -> bool:
    """True for 20140916, 20141002 and so on, where every number is a day, in several months."""
    first = cells.array[0] if cells.stores_numbers else read_number(cells.texts[0]).value
    if not pd.isna(first) and isfinite(first) and not COMPACT_DATE.fullmatch(text_of(first)):
        return False
    texts = list(map(text_of, pd.unique(cells.sample.numbers).tolist()))
    texts = [text for text in texts if text]
    months = {text[: len("201409")] for text in texts}
    if len(texts) < MIN_COMPACT_DATES or len(months) == 1:
        return False
    return all(COMPACT_DATE.fullmatch(it) and isfinite(read_date(it).us) for it in texts)


def _is_categorical(cells: Cells, source: Source) -> bool:
    """Whether the user's own table has the column as categories, which settles its spellings."""
    return source.has_types and isinstance(cells.array, pd.Categorical)


def as_category(cells: Cells, source: Source) -> Category:
    missing, texts = source.marks_for(cells.name), cells.text_counts.keys()
    marks = marks_among_text(texts) if missing is None else set(missing)
    if missing is None and max(map(len, texts - marks), default=0) == 2:
        marks -= {"NA", "Na"}  # beside EU and AS, or K and Ca
    levels = set(levels_of(cells, source, marks).values())
    return Category(cells.name, tuple(sorted(levels)), missing)


def levels_of(
    cells: Cells, source: Source, marks: set[str], is_label: bool = False
) -> dict[str, str]:
    """Each text's value. A stray `yes` among many `Yes` is merged; `Aa` beside `AA` is not."""
    counts, rule = cells.text_counts, source.options.spellings
    level_of, commonest = {}, dict[str, str]()
    for text in sorted(counts.keys() - marks, key=lambda text: (-counts[text], text)):
        level = text if rule == "keep" else commonest.setdefault(fold(text), text)
        # A slip needs enough cells in the usual spelling: 1 beside 2, 2 beside 8, 3 beside 30.
        n_usual = {1: 1 if len(cells) > FEW_ROWS else 2, 2: 8}.get(counts[text], 10 * counts[text])
        is_doubtful = level != text and not rule and counts[level] < n_usual
        if is_doubtful and not _is_categorical(cells, source):
            if is_label:
                advice = 'Say which they are with {spellings:"merge"} or {spellings:"keep"}.'
                problem = f"and {quoted(level)} are both common."
                raise cells.error(cells.rows_with({text}), problem, advice)
            fact = f"Kept {listed([level, text])} apart in {quoted(cells.name)}: both are common."
            source.note("spellings", cells.name, fact, '{spellings:"merge"} makes them one.')
        level_of[text] = text if is_doubtful else level
    n_spellings = Counter(map(level_of.get, cells.texts))
    for cell, text, count in zip(cells.distinct, cells.texts, cells.counts, strict=True):
        if (value := level_of.get(text)) and cell != value and n_spellings[value] > 1:
            read = f"Read {quoted(cell)} as {quoted(value)} in {quoted(cells.name)}"
            source.note("spellings", cells.name, f"{read} ({counted(count, 'cell')}).", count=count)
    return level_of


def require_no_lists(cells: Cells, source: Source) -> None:
    """Beside a column with 70.25, 1,3 is as likely a list as a number. 1,05 or 1,3 € is not."""
    commas = {text for text in cells.texts if "," in text}
    if commas and all(map(LIST.fullmatch, commas)) and not source.options.decimal:
        first_cells = (cell for column in source.head for cell in column[:HEAD_ROWS])
        if any(quantities.read_number(text_of(cell)).proof < 0 for cell in first_cells):
            problem = "has a comma, where other columns have points."
            advice = 'Name a column of lists in {categorical}, or say {decimal:","}.'
            raise cells.error(cells.rows_with(commas), problem, advice)


def _as_dates(cells: Cells, sample: Cells, source: Source) -> Quantity | None:
    column = Quantity(cells.name, "date", source.marks_for(cells.name))
    if _Tally(sample, column).is_mostly_words:
        return None
    # 24-03-15 reads as a day in 2015, but not above 24-03-28: years vary less than days.
    short = [match for text in sample.text_counts if (match := SHORT_DATE.match(text))]
    firsts, lasts = ({int(match[part]) for match in short} for part in (1, 2))
    if source.options.dayfirst is None and len(firsts) < len(lasts) and lasts <= {*range(1, 32)}:
        problem = "may start or end with its year. Write years in four digits,"
        advice = "or say that they come last with {dayfirst:True} or {dayfirst:False}."
        raise sample.error(sample.rows_with({short[0].string}), problem, advice)
    return replace(column, first_year=_first_year(cells))


def _first_year(cells: Cells) -> int:
    """The first of the 100 years that pack the dates closest: 58 is 1958 beside 71, not 41."""
    for part in (cells.sample, cells):
        written = {quantities.date_parts(cell).get("year", "") for cell in part.distinct} - {""}
        if all(len(year) == 4 for year in written):
            break  # The sample will do.

    def packing(first_year: int) -> tuple[int, int, int]:
        """The span of the years, how far their middle is from 2000, and the last of them."""
        years = [quantities.full_year(year, first_year) for year in written] or [2000]
        return max(years) - min(years), abs(max(years) + min(years) - 2 * 2000), max(years)

    latest = quantities.POSIX_FIRST_YEAR
    span, _, last = min(map(packing, range(latest - 200, latest + 1)))
    return min(last - 99 + max(99 - span, 0) // 2, latest)  # leaves room on both sides


class _Tally:
    """A column's cells, gaps aside: quantities in its commonest unit, and words."""

    def __init__(self, cells: Cells, column: Quantity) -> None:
        readings = list(map(column.reading, cells.distinct))
        written, self.numbers, self.words = Counter[str](), Counter[float](), Counter[str]()
        for reading, count in zip(readings, cells.counts, strict=True):
            written[reading.unit] += count * (isfinite(reading.value) and reading.value != 0)
        with_unit = [cell for cell, it in zip(cells.distinct, readings, strict=True) if it.unit]
        n_spaced = sum(bool(SPACE_BEFORE_UNIT.search(str(cell))) for cell in with_unit)
        self.are_spaced = 2 * n_spaced > len(with_unit)
        self.unit = (
            units.SHARE if cells.shows_percent else units.common_unit(written, self.are_spaced)
        )
        self.was_converted = self.unit not in written
        for cell, reading, count in zip(cells.distinct, readings, cells.counts, strict=True):
            value = 0.0 if reading.value == 0 else reading.converted(self.unit).value
            if isfinite(value):
                self.numbers[value] += count
            elif not isnan(reading.us):
                self.words[text_of(cell)] += count
        self.are_whole = all(number.is_integer() for number in self.numbers)
        self.n_limits = sum(map(_is_limit, self.words))
        # Varied numbers stay numbers even when "pending", or limits such as <5, outnumber them.
        n_words = len(self.words) - (self.n_limits if len(self.numbers) > MAX_STEPS else 0)
        words_lead = self.words.total() > self.numbers.total() and len(self.numbers) <= 3 * n_words
        self.is_mostly_words = words_lead or not self.numbers

    def codes(self, cells: Cells) -> list[str]:
        """Cells such as 02139 or 7A, which only look like amounts."""
        is_shared_word = len(self.unit) > 1 and not self.words
        is_unit = self.are_spaced or is_shared_word or self.was_converted
        if not (is_unit or UNITS.fullmatch(self.unit)) and len(self.numbers) <= MAX_LEVELS:
            return list(cells.text_counts)
        return list(filter(PADDED_CODE.fullmatch, cells.texts))

    def category_words(self, among_codes: bool, may_be_scale: bool) -> list[str]:
        """The words, unless they are slips: 3+ beside 0, 1, 2, or PC 17599; not <5 beside 12."""
        n_cells = self.numbers.total() + self.words.total()
        repeats = max(self.words.values(), default=0)
        is_common = repeats >= 5 or (repeats >= 2 and 20 * repeats >= n_cells)
        has_few_steps = len(self.numbers) <= min(MAX_STEPS, self.numbers.total() / 2)
        is_scale = may_be_scale and is_common and has_few_steps and self.n_limits <= 2
        are_varied = len(self.words) - self.n_limits >= max(3, len(self.numbers) / 10)
        are_serials = are_varied and 10 * self.words.total() >= n_cells
        return list(self.words) if among_codes or is_scale or are_serials else []


def _is_limit(word: str) -> bool:
    """True for what stands in for a measurement: <5, <LOD, 90+, about 3 or 500 g; not for 12B."""
    reading = quantities.read_number(re.sub(r"^[a-z.]+ |[+*]$", "", word))
    return word[0] in "<>≤≥~≈" or (isfinite(reading.value) and bool(UNITS.fullmatch(reading.unit)))
