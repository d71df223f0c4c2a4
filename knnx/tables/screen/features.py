"""Give each column of a training table its role, and read those that are features."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from math import isnan

import numpy as np
from pandas.api.types import is_list_like

from knnx.errors import Part
from knnx.tables.infer.columns import Column, Quantity, read_values
from knnx.tables.infer.kinds import FEW_ROWS, Inference
from knnx.tables.notes import Note, advised, listed, quoted, refusal
from knnx.tables.options import Options
from knnx.tables.read.cells import Cells, Chunk
from knnx.tables.read.source import Source
from knnx.tables.screen import identifiers, leaks

SENTINELS = (-99, -999, -9999, -99999)
DISGUISE = "the label in disguise, since its values map one to one onto the label's"


class Features:
    """Positions of columns by role. `reasons` says why each of the others is no feature."""

    def __init__(self, source: Source, options: Options, label: int | None) -> None:
        def named(option: str) -> list[int]:
            names = getattr(options, option)
            names = names if isinstance(names, tuple) else () if names is None else [names]
            return [source.position(name, option) for name in names]

        self.source, self.options = source, options
        self.categorical, self.ids = set(named("categorical")), named("id")
        self.groups = (
            [] if options.groups is False or is_list_like(options.groups) else named("groups")
        )
        self.asked_for = dict.fromkeys(named("features") + named("include"))
        if label in self.asked_for:
            fact = f"{quoted(source.names[label or 0])} is the label."
            raise refusal(fact, "Leave it out of {features} and {include}.")
        self.others = [at for at in range(len(source.names)) if at != label]
        self.reasons = dict.fromkeys(named("drop"), "as asked")

    def find_groups(self, chunk: Chunk, targets: np.ndarray, notes: list[Note]) -> Cells | None:
        """The column whose rows must stay together, as named or as found."""
        found = []
        if self.options.groups is not False and self.source.kind != "array":
            in_index = range(len(self.source.names), len(self.source.finder.exact))
            candidates = [*self.others, *in_index]
            found = [at for at in candidates if leaks.holds_groups(chunk.columns[at], targets)]
        if self.options.groups is None and len(found) > 1:
            names = listed([chunk.columns[at].name for at in found])
            fact = f"{self.source.name}: {names} each mark groups of rows with like labels."
            raise refusal(
                fact, "Name the one to keep together with {groups}, or say {groups:False}."
            )
        for at in {*found, *self.groups} - self.asked_for.keys():
            self.reasons.setdefault(at, "it marks groups of rows")
        self.groups = found if self.options.groups is None else self.groups
        for cells in (chunk.columns[at] for at in self.groups):
            message = f"Rows with the same {quoted(cells.name)} stay on one side of every split."
            notes.append(Note("groups", message, cells.name, cells.n_distinct))
            return cells
        return None

    def read(
        self, chunk: Chunk, inference: Inference, targets: np.ndarray | None
    ) -> tuple[dict[int, Column], np.ndarray]:
        """The features by position, and their values. An array keeps every column."""
        positions = list(self.asked_for)
        if self.options.features is None:
            positions = sorted({*self.others, *self.asked_for} - (set(self.ids) - set(positions)))
        elif not self.source.has_header:
            positions.sort()  # Later rows can only be matched by position.
        described = (self._describe(at, chunk.columns[at], inference) for at in positions)
        columns = {at: column for at, column in zip(positions, described, strict=True) if column}
        cells = [chunk.columns[at] for at in columns]
        values = read_values(list(columns.values()), cells, inference.conventions)
        for at in columns if inference.conventions.settled else ():
            columns[at] = inference.as_settled(columns[at], chunk.columns[at])
        if self.source.kind != "array":
            self._screen(columns, values, targets, inference.notes)
        kept = [at not in self.reasons for at in columns]
        self._note_left_out(chunk, inference.notes)
        if not any(kept):
            told = "".join(
                f" {note.message}" for note in inference.notes if note.kind == "left out"
            )
            advice = "Name them with {features}, or set {sep} if the columns were not told apart."
            raise refusal(f"{self.source.name} has no feature columns.{told[:400]}", advice)
        columns = {at: column for at, column in columns.items() if at not in self.reasons}
        return columns, values if all(kept) else values[:, kept]

    def _describe(self, at: int, cells: Cells, inference: Inference) -> Column | None:
        if at in self.reasons:
            return None
        if at in self.categorical:
            return inference.category(cells)
        is_screened = at not in self.asked_for and self.source.kind != "array"
        reason = is_screened and identifiers.identifier(cells)
        if not reason and (quantity := inference.quantity(cells, identifiers.holds_ids(cells))):
            return quantity
        if reason := reason or (is_screened and identifiers.free_text(cells)):
            self.reasons[at] = reason
            return None
        return inference.category(cells)

    def _screen(
        self,
        columns: dict[int, Column],
        values: np.ndarray,
        targets: np.ndarray | None,
        notes: list[Note],
    ) -> None:
        """Judge the values. Each column's two ends clear nearly all of them at once."""
        lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        disguised = [] if targets is None else leaks.disguised_labels(values, targets)
        disguises, counters, n_rows = {}, {}, len(values)
        for place, (at, column) in enumerate(columns.items()):
            if lows[place] in SENTINELS and isinstance(column, Quantity) and column.missing is None:
                columns[at] = _without_sentinel(column, values[:, place], lows[place], notes)
            may_count = FEW_ROWS <= n_rows <= highs[place] - lows[place] + 1 < 5 * n_rows
            if at in self.asked_for:
                continue
            if isnan(lows[place]):
                self.reasons[at] = "empty"
            elif place in disguised:
                disguises[at] = DISGUISE
            elif may_count and identifiers.is_row_number(values[:, place], is_first=at == 0):
                counters[at] = "a row number"
        if columns.keys() - {*self.reasons, *disguises, *counters}:
            self.reasons |= disguises | counters
        elif disguises:  # With nothing else, they are the features.
            self.reasons |= counters

    def _note_left_out(self, chunk: Chunk, notes: list[Note]) -> None:
        for at, reason in sorted(self.reasons.items()):
            if at >= (self.source.used_width if reason == "empty" else len(self.source.names)):
                continue  # a trailing separator, or a level of an index
            name = chunk.columns[at].name
            parts: Sequence[Part] = f"Left out {quoted(name)}: {reason}."
            if reason == DISGUISE or "text" in reason:
                parts = advised(str(parts), "Add it back with {include}.", include=name)
            notes.append(Note("left out", parts, name))
            if reason == DISGUISE and self.source.kind == "frame":
                warnings.warn(notes[-1].message, stacklevel=6)


def _without_sentinel(
    column: Quantity, values: np.ndarray, low: float, notes: list[Note]
) -> Column:
    """Make gaps of -999 beside 1.5 and -3, where it would squash the scale; not beside -800."""
    is_low = values == low
    if is_low.all() or (values[~is_low] < low / 5).any():
        return column
    values[is_low], count = np.nan, int(is_low.sum())
    fact = f"Read {low:g}, far below the rest of {quoted(column.name)}, as a gap."
    notes.append(Note("reading", advised(fact, "{missing:[]} keeps it."), column.name, count))
    return replace(column, missing=(f"{low:g}",))
