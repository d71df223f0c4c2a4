"""Count a column's numbers and its words, to tell measurements with slips from codes or text."""

import re
from collections import Counter
from math import isfinite, isnan

from knnx.tables.infer.limits import MAX_LEVELS
from knnx.tables.infer.quantity import Quantity
from knnx.tables.read import units
from knnx.tables.read.cells import Cells
from knnx.tables.read.numbers import read_number
from knnx.tables.read.reading import Reading

COMMON_UNITS = re.compile(
    r"|.*\W.*"  # none, or one with a sign or a space in it
    rf"|{units.CURRENCY_WORDS}|[kmcnμ]?[mgls][23]?|[kMGT](?:B|W|Wh|Hz|Pa)|Hz|Pa|[khd]"
    r"|in|ft|mi|lb|oz|cc|hp|mph|rpm|min|sec|hr|hour|day|week|month|year|yr|kcal"
)
SPACE_BEFORE_UNIT = re.compile(r"\d\s+[^\d\s]")
PADDED_CODE = re.compile(r"0\d\d+")  # 02139, but not the hour 07
LIMIT_SIGNS = "<>≤≥~≈"
AROUND_A_LIMIT = re.compile(r"^[a-z.]+ |[+*]$")  # about 3, or 90+

NUMBERS_FOR_A_WORD = 3  # distinct ones, to stay numbers where words fill most rows

# A scale, such as 0, 1, 2, 3+, has few steps, and a word that is too common to be a slip.
MAX_STEPS = 30
MAX_LIMITS = 2  # one at each end
COMMON_WORD_CELLS = 5
COMMON_WORD_SHARE = 1 / 20  # in a small table

# Serials, such as tickets, have many different words, in many of the cells.
MIN_SERIAL_WORDS = 3
SERIAL_SHARE = 1 / 10


class Tally:
    """A column's cells, gaps aside: `numbers` in the column's `unit`, and `words`."""

    def __init__(self, cells: Cells, column: Quantity) -> None:
        self.cells = cells
        readings = list(map(column.reading, cells.distinct))
        self._choose_unit(readings)
        self.numbers: Counter[float] = Counter()
        self.words: Counter[str] = Counter()
        for text, reading, count in zip(cells.texts, readings, cells.counts, strict=True):
            value = 0.0 if reading.value == 0 else reading.converted(self.unit).value
            if isfinite(value):
                self.numbers[value] += count
            elif not isnan(reading.us):
                self.words[text] += count
        self.are_whole = all(number.is_integer() for number in self.numbers)
        self.n_limits = sum(map(_is_limit, self.words))

    def _choose_unit(self, readings: list[Reading]) -> None:
        cells = self.cells
        written: Counter[str] = Counter()
        for reading, count in zip(readings, cells.counts, strict=True):
            if isfinite(reading.value) and reading.value != 0:  # A zero often goes without.
                written[reading.unit] += count
        pairs = zip(cells.texts, readings, strict=True)
        spaced = [bool(SPACE_BEFORE_UNIT.search(text)) for text, reading in pairs if reading.unit]
        self.is_spaced = 2 * sum(spaced) > len(spaced)
        if cells.shows_percent:
            self.unit = units.SHARE
        else:
            self.unit = units.common_unit(written, self.is_spaced)
        self.was_converted = self.unit not in written

    @property
    def is_mostly_words(self) -> bool:
        """Varied numbers stay numbers even when "pending", or limits such as <5, outnumber them."""
        if not self.numbers:
            return True
        n_words = len(self.words)
        if len(self.numbers) > MAX_STEPS:
            n_words -= self.n_limits
        are_varied = len(self.numbers) > NUMBERS_FOR_A_WORD * n_words
        return self.words.total() > self.numbers.total() and not are_varied

    @property
    def codes(self) -> list[str]:
        """Cells such as 02139 or 7A, which only look like amounts."""
        is_shared_word = len(self.unit) > 1 and not self.words
        is_unit = self.is_spaced or is_shared_word or self.was_converted
        if not (is_unit or COMMON_UNITS.fullmatch(self.unit)) and len(self.numbers) <= MAX_LEVELS:
            return list(self.cells.text_counts)
        return list(filter(PADDED_CODE.fullmatch, self.cells.texts))

    @property
    def is_scale(self) -> bool:
        """True for 0, 1, 2, 3+; not for <5 beside 12."""
        repeats = max(self.words.values(), default=0)
        share = repeats / self._n_cells
        is_common = repeats >= COMMON_WORD_CELLS or (repeats > 1 and share >= COMMON_WORD_SHARE)
        has_few_steps = len(self.numbers) <= min(MAX_STEPS, self.numbers.total() / 2)
        return is_common and has_few_steps and self.n_limits <= MAX_LIMITS

    @property
    def are_serials(self) -> bool:
        """True for tickets such as 113803 and PC 17599."""
        n_words = len(self.words) - self.n_limits
        are_varied = n_words >= MIN_SERIAL_WORDS and n_words / len(self.numbers) >= SERIAL_SHARE
        return are_varied and self.words.total() / self._n_cells >= SERIAL_SHARE

    @property
    def _n_cells(self) -> int:
        return self.numbers.total() + self.words.total()


def _is_limit(word: str) -> bool:
    """True for what stands in for a measurement: <5, <LOD, 90+, about 3 or 500 g; not for 12B."""
    if word[0] in LIMIT_SIGNS:
        return True
    reading = read_number(AROUND_A_LIMIT.sub("", word))
    return isfinite(reading.value) and bool(COMMON_UNITS.fullmatch(reading.unit))
