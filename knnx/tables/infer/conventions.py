"""Whether a column's numbers or dates are European: 1.234,5 and 31/12/2024."""

import re
from typing import Any

from knnx.tables.options import Options
from knnx.tables.read.cells import Cells
from knnx.tables.read.quantities import Reading, read_number
from knnx.tables.read.source import HEAD_ROWS, Source
from knnx.tables.read.text import text_of

NO_SOURCE = Source("", Options())  # for a cell that is judged on its own
LIST = re.compile(r"\d+,[1-9]\d*")
DOUBTS = {
    "number": ("may have a decimal mark or a thousands mark.", '{decimal:"."} or {decimal:","}.'),
    "date": ("may be day first or month first.", "{dayfirst:True} or {dayfirst:False}."),
}


def _by_option(kind: str, options: Options) -> bool | None:
    if kind == "date":
        return options.dayfirst
    return options.decimal == "," if options.decimal else None


def by_source(kind: str, source: Source) -> bool | None:
    """What an option says, or else what the first rows of all columns prove."""
    if (given := _by_option(kind, source.options)) is not None:
        return given
    return 1 in proofs if len(proofs := source.proofs[kind]) == 1 else None


def decide(column: Any, readings: list[Reading], counts: list[int], source: Source) -> bool | None:
    """An option decides, or else the column's cells, the other columns, the training table."""
    kind, ambiguous = column.kind, [each for each in readings if each.is_ambiguous]
    proof = sum(each.proof * count for each, count in zip(readings, counts, strict=True))
    has_comma = kind == "number" and any(abs(us) > abs(eu) for us, eu, _ in ambiguous)
    verdicts = (
        False if kind == "number" and proof < 0 else None,  # 2.5 is never 25
        _by_option(kind, source.options),
        proof > 0 if proof else None,
        by_source(kind, source),
        # Between semicolons, 1,234 may be a fraction even if training had decimal points.
        None if source.has_semicolons and has_comma and not column.european else column.european,
        # Failing all that, 1.234 is a fraction, unless it stands between semicolons.
        None if ambiguous and (has_comma or source.has_semicolons or kind == "date") else False,
    )
    return next((verdict for verdict in verdicts if verdict is not None), None)


def settle(column: Any, cells: Cells, readings: list[Reading], source: Source) -> bool:
    """As `decide`, once for each column of a source. `readings` are those of the distinct cells."""
    if column.name not in source.is_european and any(each.differs for each in readings):
        verdict = decide(column, readings, cells.counts, source)
        if verdict is None:
            problem, options = DOUBTS[column.kind]
            faulty = cells.per_row([each.is_ambiguous for each in readings])
            raise cells.error(faulty, problem, f"Say which with {options}")
        source.is_european[column.name] = verdict
    return source.is_european.get(column.name, False)


def require_no_lists(cells: Cells, source: Source) -> None:
    """Beside a column with 70.25, 1,3 is as likely a list as a number. 1,05 or 1,3 € is not."""
    commas = {text for text in cells.texts if "," in text}
    if commas and all(map(LIST.fullmatch, commas)) and not source.options.decimal:
        first_cells = (cell for column in source.head for cell in column[:HEAD_ROWS])
        if any(read_number(text_of(cell)).proof < 0 for cell in first_cells):
            problem = "has a comma, where other columns have points."
            advice = 'Name a column of lists in {categorical}, or say {decimal:","}.'
            raise cells.error(cells.rows_with(commas), problem, advice)
