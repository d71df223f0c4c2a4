"""A label of measurements: its numbers, and those among them that cannot be meant."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from knnx.tables.infer.kinds import as_quantity
from knnx.tables.infer.outliers import gap_marks, lone_negative_peak, wild_rows
from knnx.tables.infer.quantity import Quantity
from knnx.tables.notes import counted, listed, quoted
from knnx.tables.read.cells import BadCells, Cells
from knnx.tables.read.numbers import read_number
from knnx.tables.read.source import Source
from knnx.tables.read.text import text_of


def read_measurements(cells: Cells, unit: str, source: Source) -> np.ndarray:
    """Cells that cannot be read go to `bad_cells`, to be refused with those of the features."""
    column = Quantity(cells.name, "number", unit=unit)
    values = column.read(cells, source)
    if (faulty := ~np.isfinite(values)).any():
        source.bad_cells.setdefault(cells.name, BadCells(cells, faulty, column.complaint))
        return np.where(faulty, 0.0, values)
    return values


def read_test_measurements(
    cells: Cells, trained: pd.Series, trained_unit: str | None, source: Source
) -> np.ndarray:
    """Every row of a test table is scored, so a wild label is only named."""
    values = read_measurements(cells, _unit_of_test_labels(cells, trained_unit, source), source)
    if not source.bad_cells and (values.min() < trained.min() or values.max() > trained.max()):
        is_wild = find_wild(cells, values, source, "Scored")
        require_no_marks(cells[~is_wild], values[~is_wild], (), source)
    return values


def _unit_of_test_labels(cells: Cells, trained: str | None, source: Source) -> str:
    """Training's unit if it had one. A model of format 2 took the digits, whatever followed."""
    if trained or cells.stores_numbers:
        return trained or ""
    if trained is None:
        return Counter(read_number(text).unit for text in cells.texts).most_common(1)[0][0]
    column = as_quantity(cells, source, is_label=True)
    return column.unit if column else ""


def require_no_marks(
    cells: Cells, values: np.ndarray, proven: Collection[float], source: Source
) -> None:
    """Refuse -999 among the labels. Rows are lost if it is a mark, so the user must say."""
    marks = gap_marks(values, proven) or lone_negative_peak(values)
    if not marks or source.marks_for(cells.name) == ():
        return
    faulty = np.isin(values, marks)
    problem = f"looks like a mark for a missing label ({counted(int(faulty.sum()), 'row')})."
    advice = "Say which it is: {missing} leaves such rows out, and {missing:[]} keeps them."
    raise cells.error(faulty, problem, advice, missing={cells.name: list(map(text_of, marks))})


def find_wild(cells: Cells, values: np.ndarray, source: Source, verb: str) -> np.ndarray:
    """Which labels are wild. A note that starts with `verb` names them."""
    if source.marks_for(cells.name) == () or source.bad_cells:
        return np.zeros(len(values), bool)
    is_wild = wild_rows(values)
    if is_wild.any():
        low_marks = [mark for mark in gap_marks(values) if mark < 0]  # which are refused instead
        is_wild &= ~np.isin(values, low_marks)
    if count := int(is_wild.sum()):
        wild = cells[is_wild]
        fact = (
            f"{verb} {counted(len(wild), 'row')} whose {quoted(cells.name)} lies far beyond all "
            f"the others: {listed(list(wild.text_counts), 5)} ({wild.places})."
        )
        advice = "If that is no slip, say {missing}."
        source.note("wild", cells.name, fact, advice, missing={cells.name: []}, count=count)
    return is_wild
