"""Choose the feature columns of a training table, and read them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from knnx.tables import screening
from knnx.tables.columns import Category, Column, Conventions, Quantity
from knnx.tables.grid import Block, Cells, Grid
from knnx.tables.inference import infer_category, infer_quantity
from knnx.tables.notes import Name, Note, TableError, quoted
from knnx.tables.options import Options


def conventions_of(grid: Grid, options: Options) -> Conventions:
    comma = None if options.decimal is None else options.decimal == ","
    given = {"number": comma, "date": options.dayfirst}
    return Conventions(given, grid.conventions, grid.points_may_group)


@dataclass
class FeatureReader:
    """`known` holds the columns that `load_table` has already read and chosen."""

    grid: Grid
    options: Options
    label: int | None
    known: dict[Name, Column]
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.conventions = conventions_of(self.grid, self.options)
        self.categorical = set(self._positions("categorical"))
        chosen, self.dropped = self._positions("features"), set(self._positions("drop"))
        if self.label in chosen:
            name = quoted(self.grid.names[self.label or 0])
            raise TableError(f"features= names {name}, which is the label. Leave it out.")
        if self.options.features is None:
            chosen = [at for at in range(len(self.grid.names)) if at != self.label]
        elif not self.grid.has_header:
            chosen.sort()  # Later rows can only be matched by position.
        self.positions = [at for at in dict.fromkeys(chosen) if at not in self.dropped]

    def _positions(self, option: str) -> list[int]:
        return [self.grid.position(name, option) for name in getattr(self.options, option) or ()]

    def read(self, block: Block, labels: pd.Series) -> tuple[list[Column], list[np.ndarray]]:
        """The columns to use, and the values of each."""
        kept, disguised, counters = {}, {}, {}
        reasons = dict.fromkeys(sorted(self.dropped), "named in drop=")
        classes = screening.Classes(labels)
        for at in self.positions:
            cells = block.cells(at, self.grid.names[at])
            screened = self.options.features is None and cells.name not in self.known
            column = self._column(cells, at in self.categorical, screened)
            if isinstance(column, str):
                reasons[at] = column
                continue
            values = column.read(cells, self.conventions)
            if isinstance(column, Quantity):
                column = replace(column, other_convention=self._convention(column))
            if screened and np.isnan(values[0]) and np.isnan(values).all():
                reasons[at] = "empty"
            elif screened and (reason := classes.disguised_by(values)):
                disguised[at], reasons[at] = (column, values), reason
            elif screened and (reason := screening.row_number(column, values, is_first=at == 0)):
                counters[at], reasons[at] = (column, values), reason
            else:
                kept[at] = column, values
        kept = kept or disguised or counters  # with nothing else, they are the features
        self._note_left_out({at: reasons[at] for at in sorted(reasons.keys() - kept.keys())})
        if not kept:
            raise TableError(
                f"{self.grid.source} has no feature columns. "
                + "".join(f"{note.message} " for note in self.notes[-5:])
                + "Name them with features=, or set sep= if the columns were not told apart."
            )
        for column, values in kept.values():
            self.notes += screening.sentinel_notes(column, values)
        return [column for column, _ in kept.values()], [values for _, values in kept.values()]

    def _column(self, cells: Cells, categorical: bool, screened: bool) -> Column | str:
        """The column, or the reason to leave it out."""
        known = self.known.get(cells.name)
        if known and not categorical and self.options.missing is None and _still_fits(known, cells):
            return known
        if not categorical:
            if screened and (reason := screening.named_as_identifier(cells)):
                return reason
            declared = self.grid.is_typed and isinstance(cells.series.dtype, pd.CategoricalDtype)
            if not declared and (quantity := infer_quantity(cells, self.options, self.notes)):
                return quantity
            if screened and (reason := screening.free_text(cells)):
                return reason
        return infer_category(cells, self.options, self.notes)

    def _convention(self, column: Quantity) -> bool | None:
        verdicts = (
            self.conventions.chosen.get(column.name),
            self.conventions.given[column.kind],
            column.other_convention,
            self.conventions.seen[column.kind],
        )
        return next((verdict for verdict in verdicts if verdict is not None), None)

    def _note_left_out(self, reasons: dict[int, str]) -> None:
        for at, reason in reasons.items():
            name = self.grid.names[at]
            if reason != "empty" or at < self.grid.used_width:  # else a trailing separator
                self.notes.append(Note("left out", f"Left out {quoted(name)}: {reason}.", name))


def _still_fits(column: Column, cells: Cells) -> bool:
    if isinstance(column, Category):
        return cells.text_counts.keys() <= set(column.levels)
    return cells.series.dtype.kind == {"number": "f", "date": "M"}[column.kind]
