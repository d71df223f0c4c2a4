"""Whether a column's numbers or dates are European: 1.234,5 and 31/12/2024."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from knnx.tables.notes import Name
from knnx.tables.options import Options
from knnx.tables.read.cells import Cells
from knnx.tables.read.quantities import Reading, read_number
from knnx.tables.read.source import HEAD_ROWS, Source
from knnx.tables.read.text import text_of

LIST = re.compile(r"\d+,[1-9]\d*")
DOUBTS = {
    "number": ("may have a decimal mark or a thousands mark.", '{decimal:"."} or {decimal:","}.'),
    "date": ("may be day first or month first.", "{dayfirst:True} or {dayfirst:False}."),
}


@dataclass
class Conventions:
    """What is known about one source. With no source, a cell is judged on its own."""

    source: Source | None = None
    options: Options = field(default_factory=Options)
    settled: dict[Name, bool] = field(default_factory=dict)  # so that all chunks agree

    def known(self, kind: str) -> bool | None:
        """What an option says, or else what the first rows of all columns prove."""
        if (given := self._given(kind)) is not None:
            return given
        proofs = self.source.proofs[kind] if self.source else set()
        return 1 in proofs if len(proofs) == 1 else None

    def _given(self, kind: str) -> bool | None:
        decimal = self.options.decimal
        return self.options.dayfirst if kind == "date" else decimal == "," if decimal else None

    def decide(self, column: Any, readings: list[Reading], counts: list[int]) -> bool | None:
        """An option decides, or else the column's cells, the other columns, the training table."""
        kind, ambiguous = column.kind, [each for each in readings if each.is_ambiguous]
        proof = sum(each.proof * count for each, count in zip(readings, counts, strict=True))
        has_comma = kind == "number" and any(abs(us) > abs(eu) for us, eu, _ in ambiguous)
        may_group = self.source is not None and self.source.points_may_group
        verdicts = (
            False if kind == "number" and proof < 0 else self._given(kind),  # 2.5 is never 25
            proof > 0 if proof else None,
            self.known(kind),
            # Between semicolons, 1,234 may be a fraction even if training had decimal points.
            None if may_group and has_comma and not column.european else column.european,
            None if ambiguous and (has_comma or may_group or kind == "date") else False,
        )
        return next((verdict for verdict in verdicts if verdict is not None), None)

    def settle(self, column: Any, cells: Cells, readings: list[Reading]) -> bool:
        """As `decide`, once for each column. `readings` are those of its distinct cells."""
        if column.name in self.settled or not any(each.differs for each in readings):
            return self.settled.get(column.name, False)
        verdict = self.decide(column, readings, cells.counts)
        if verdict is None:
            problem, options = DOUBTS[column.kind]
            faulty = cells.spread([each.is_ambiguous for each in readings])
            raise cells.error(faulty, problem, f"Say which with {options}")
        self.settled[column.name] = verdict
        return verdict

    def recorded(self, column: Any, cells: Cells) -> Any:
        """A training column with the convention that it was read by.

        Beside a column with 70.25, 1,3 is as likely a list as a number. 1,05 or 1,3 € is not.
        """
        if (european := self.settled.get(column.name)) and self.source and not self.options.decimal:
            commas = {text for text in cells.texts if "," in text}
            firsts = (cell for column in self.source.head for cell in column[:HEAD_ROWS])
            may_list = commas and all(map(LIST.fullmatch, commas))
            if may_list and any(read_number(text_of(cell)).proof < 0 for cell in firsts):
                problem = "has a comma, where other columns have points."
                advice = 'Name a column of lists in {categorical}, or say {decimal:","}.'
                raise cells.error(cells.rows_with(commas), problem, advice)
        return column if european is None else replace(column, european=european)
