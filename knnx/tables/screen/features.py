"""Read the features of a training table, and leave out the columns that would mislead."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from math import isnan

import numpy as np

from knnx.tables.infer.columns import Column, Quantity, read_values
from knnx.tables.infer.kinds import FEW_ROWS, as_category, as_quantity, require_no_lists
from knnx.tables.notes import Name, Note, advised, quoted, refusal
from knnx.tables.read.cells import Chunk
from knnx.tables.read.source import Source
from knnx.tables.roles import Roles
from knnx.tables.screen.identifiers import free_text, holds_codes, identifier, is_row_number
from knnx.tables.screen.leaks import disguised_labels

DISGUISE = "the label in disguise, since its values map one to one onto the labels"
SENTINELS = (-99, -999, -9999, -99999)  # which some programs write for a gap


class FeatureScreen:
    """`reasons` holds the columns that are left out, and why. An array keeps every column."""

    def __init__(self, source: Source, chunk: Chunk, roles: Roles) -> None:
        self.source, self.cells, self.roles = source, chunk.columns, roles
        self.reasons = dict(roles.left_out)
        self.exempt = set(roles.features if source.kind == "array" else roles.asked_for)

    def read(self, targets: np.ndarray) -> tuple[dict[int, Column], np.ndarray]:
        """The features by position, and their values."""
        columns = {at: column for at in self.roles.features if (column := self._describe(at))}
        values = read_values([*columns.values()], [self.cells[at] for at in columns], self.source)
        for at, column in columns.items():
            european = self.source.is_european.get(column.name)
            if european is not None and isinstance(column, Quantity):
                columns[at] = replace(column, european=european)
            if european:
                require_no_lists(self.cells[at], self.source)
        if columns and self.source.kind != "array":
            self._judge_values(columns, values, targets)
        self.source.notes += (notes := list(self._left_out_notes()))
        if not any(kept := [at not in self.reasons for at in columns]):
            why = "".join(f" {note.message}" for note in notes[:5])
            fact = f"{self.source.name} has no feature columns.{why}"
            raise refusal(fact, "Name them with {features}, or set {sep} if that was misjudged.")
        columns = dict(compress(columns.items(), kept))
        return columns, values if all(kept) else values[:, kept]

    def _describe(self, at: int) -> Column | None:
        """The column's kind, or None if it is left out for its name or its text."""
        if at in self.reasons:
            return None
        cells, is_screened = self.cells[at], at not in self.exempt
        if at not in self.roles.categorical:
            reason = is_screened and identifier(cells)
            if not reason and (quantity := as_quantity(cells, self.source, holds_codes(cells))):
                return quantity
            if reason := reason or (is_screened and free_text(cells)):
                self.reasons[at] = reason
                return None
        return as_category(cells, self.source)

    def _judge_values(self, columns: dict, values: np.ndarray, targets: np.ndarray) -> None:
        """Leave out empty columns, row numbers and the label in disguise."""
        lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        disguised, disguises, row_numbers = disguised_labels(values, targets), {}, {}
        for place, (at, low, high) in enumerate(zip(columns, lows, highs, strict=True)):
            if low in SENTINELS:
                self._note_sentinel(columns[at].name, values[:, place], low)
            if at in self.exempt:
                continue
            may_be_row_number = FEW_ROWS <= len(values) <= high - low + 1 < 5 * len(values)
            if isnan(low):
                self.reasons[at] = "empty"
            elif place in disguised:
                disguises[at] = DISGUISE
            elif may_be_row_number and is_row_number(values[:, place], is_first=at == 0):
                row_numbers[at] = "a row number"
        if columns.keys() - {*self.reasons, *disguises, *row_numbers}:
            self.reasons |= disguises | row_numbers
        elif disguises:  # With no other feature, these must stay.
            self.reasons |= row_numbers

    def _note_sentinel(self, name: Name, values: np.ndarray, low: float) -> None:
        """Points out -999 beside 1.5 and -3, but not beside -800. It stays a number."""
        if not ((low < values) & (values < low / 5)).any():
            fact = f"Column {quoted(name)} has {low:g} far below the rest."
            parts = advised(fact, "If it marks a gap, say {missing}.", missing=[f"{low:g}"])
            self.source.notes.append(Note("reading", parts, name))

    def _left_out_notes(self) -> Iterator[Note]:
        for at, reason in sorted(self.reasons.items()):
            name = self.cells[at].name
            fact = f"Left out {quoted(name)}: {reason}."
            if reason == DISGUISE and self.source.kind == "frame":
                warnings.warn(fact, stacklevel=6)
            if reason == DISGUISE or "text" in reason:
                yield Note("left out", advised(fact, "{include} adds it back.", include=name), name)
            # Trailing separators and the levels of an index were never columns to the user.
            elif at < (self.source.used_width if reason == "empty" else len(self.source.names)):
                yield Note("left out", fact, name)
