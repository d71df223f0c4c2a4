"""Decide whether some cells make a column of numbers, one of dates, or neither."""

from dataclasses import replace

import pandas as pd

from knnx.tables.infer.date_columns import are_compact_dates, as_dates
from knnx.tables.infer.quantity import Quantity
from knnx.tables.infer.tally import Tally
from knnx.tables.notes import listed, quoted
from knnx.tables.read import units
from knnx.tables.read.cells import BadCells, Cells
from knnx.tables.read.source import Source

EXAMPLES_SHOWN = 3


def as_quantity(
    cells: Cells, source: Source, holds_codes: bool = False, is_label: bool = False
) -> Quantity | None:
    """The column as numbers or dates, or None if it is text. Stray words go to `bad_cells`.

    `holds_codes` says that its name suggests codes, among which a word is just one more.
    """
    number = Quantity(cells.name, "number", source.marks_for(cells.name))
    may_be_days = not (is_label or holds_codes) and source.kind != "array"
    if cells.stores_numbers:
        if may_be_days and are_compact_dates(cells):
            return replace(number, kind="date")
        return replace(number, unit=units.SHARE) if cells.shows_percent else number

    sample = cells.sample
    if not sample.text_counts:  # It found only gaps.
        sample = cells
    if source.declares_categories(cells) or pd.api.types.infer_dtype(sample.distinct) == "boolean":
        return None
    tally = Tally(sample, number)
    if tally.is_mostly_words:
        return as_dates(cells, sample, source)
    if tally.words or tally.are_whole:  # Then any one cell may change the verdict.
        tally = Tally(cells, number)

    if examples := _signs_of_text(tally, holds_codes, is_label):
        fact = (
            f"Read {quoted(cells.name)} as text, since it holds {listed(examples, EXAMPLES_SHOWN)}."
        )
        source.note("reading", cells.name, fact)
        return None
    if tally.words:
        faulty, problem = (
            cells.rows_with(tally.words),
            f"is not a number{units.in_words(tally.unit)}.",
        )
        source.bad_cells[cells.name] = BadCells(
            cells, faulty, problem, may_be_left_out=not is_label
        )
    elif may_be_days and not tally.unit and are_compact_dates(cells):
        return replace(number, kind="date")
    return replace(number, unit=tally.unit)


def _signs_of_text(tally: Tally, holds_codes: bool, is_label: bool) -> list[str]:
    """The cells which show that a column of mostly numbers holds no amounts, if any do."""
    if not tally.are_whole:
        return []
    if codes := tally.codes:
        return codes
    if holds_codes or tally.are_serials or (tally.is_scale and not is_label):
        return list(tally.words)
    return []
