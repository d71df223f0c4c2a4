"""Choose between the US and the European reading of 1,234 or 04/03/2024, or refuse to."""

import re
from dataclasses import dataclass
from math import isfinite

from knnx.tables.notes import TableError
from knnx.tables.read import units
from knnx.tables.read.cells import Cells
from knnx.tables.read.numbers import read_number
from knnx.tables.read.reading import Reading
from knnx.tables.read.source import HEAD_ROWS, Source
from knnx.tables.read.text import text_of

LAST_ZERO = re.compile(r"\.\d\d0(?!\d)")  # 1.250
LIST = re.compile(r"\d+,[1-9]\d*")  # 1,3, but not 1,05


@dataclass(frozen=True)
class Doubt:
    """Some distinct cells of a column, of which at least one depends on the convention."""

    kind: str  # "number" or "date"
    readings: list[Reading]
    counts: list[int]
    whole_column: Cells | None = None

    def settle(self, trained: bool | None, source: Source) -> bool | None:
        """Whether the column is European, or None if nothing tells.

        An option decides, or else the column's cells, the other columns, the training table.
        """
        pairs = zip(self.readings, self.counts, strict=True)
        proof = sum(reading.proof * count for reading, count in pairs)
        if self.kind == "number" and proof < 0:
            return False  # 2.5 is never 25, whatever the option says.
        if (said := source.options.says_european(self.kind)) is not None:
            return said
        if proof:
            return proof > 0
        elsewhere = source.conventions[self.kind]
        if not any(reading.is_ambiguous for reading in self.readings):
            return bool(elsewhere)  # The proofs cancel out. Either way, some cells are unreadable.
        if self.kind == "date":
            return trained if elsewhere is None else elsewhere
        if self._has_commas:
            return _settle_commas(elsewhere, trained, source)
        return self._settle_points(elsewhere, trained, source)

    def error(self, cells: Cells) -> TableError:
        faulty = cells.per_row([reading.is_ambiguous for reading in self.readings])
        if self.kind == "date":
            advice = "Say which with {dayfirst:True} or {dayfirst:False}."
            return cells.error(faulty, "may be day first or month first.", advice)
        advice = 'Say which with {decimal:"."} or {decimal:","}.'
        return cells.error(faulty, "may have a decimal mark or a thousands mark.", advice)

    @property
    def _has_commas(self) -> bool:
        """True for 1,234, whose US reading is the larger."""
        ambiguous = (reading for reading in self.readings if reading.is_ambiguous)
        return any(abs(reading.us) > abs(reading.european) for reading in ambiguous)

    def _settle_points(
        self, elsewhere: bool | None, trained: bool | None, source: Source
    ) -> bool | None:
        """For 1.234, which is a fraction unless something suggests thousands."""
        if elsewhere:
            return True
        if trained is None and self._may_be_thousands(beside_points=elsewhere is False):
            return None
        if elsewhere is False:
            return bool(trained) and self._may_be_thousands(beside_points=True)
        if trained is not None:
            return trained
        return None if source.has_semicolons else False

    def _may_be_thousands(self, beside_points: bool) -> bool:
        """True for 1.250 beside 900, or for 15.250 €.

        Where other columns have decimal points, it takes a last zero, as in 1.250: a program that
        writes 900 would write the fraction as 1.25.
        """
        if self.whole_column is None:
            return False
        texts = [text_of(cell) for cell in self.whole_column.distinct if isinstance(cell, str)]
        if beside_points and not any(map(LAST_ZERO.search, texts)):
            return False
        readings = [reading for reading in map(read_number, texts) if isfinite(reading.value)]
        if any(units.is_money(reading.unit) for reading in readings):
            return True
        whole_numbers = [reading.value for reading in readings if not reading.differs]
        return any(whole_numbers) if beside_points else bool(whole_numbers)  # Many write a bare 0.


def _settle_commas(elsewhere: bool | None, trained: bool | None, source: Source) -> bool | None:
    if elsewhere is not None:
        return elsewhere
    if source.has_semicolons and not trained:
        return None  # Here 1,234 may be a fraction even if training had decimal points.
    return trained


def require_no_lists(cells: Cells, source: Source) -> None:
    """Beside a column with 70.25, 1,3 is as likely a list as a number. 1,05 or 1,3 € is not."""
    with_commas = {text for text in cells.texts if "," in text}
    if source.options.decimal or not with_commas or not all(map(LIST.fullmatch, with_commas)):
        return
    first_cells = (cell for column in source.head for cell in column[:HEAD_ROWS])
    if any(read_number(text_of(cell)).proof < 0 for cell in first_cells):
        problem = "has a comma, where other columns have points."
        advice = 'Name a column of lists in {categorical}, or say {decimal:","}.'
        raise cells.error(cells.rows_with(with_commas), problem, advice)
