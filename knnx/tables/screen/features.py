"""Read the features of a training table, and leave out the columns that would mislead."""

import warnings
from collections.abc import Iterator
from itertools import compress
from math import isnan

import numpy as np

from knnx.tables.infer.columns import Column, read_values
from knnx.tables.infer.kinds import FEW_ROWS, Inference
from knnx.tables.notes import Name, Note, advised, listed, quoted, refusal
from knnx.tables.read.cells import Cells, Chunk
from knnx.tables.read.source import Source
from knnx.tables.roles import Roles
from knnx.tables.screen.identifiers import free_text, hint_of, holds_ids, identifier, is_row_number
from knnx.tables.screen.leaks import disguised_labels, holds_groups

DISGUISE = "the label in disguise, since its values map one to one onto the labels"
SENTINELS = (-99, -999, -9999, -99999)  # which some programs write for a gap


class FeatureScreen:
    """`reasons` says why each column that is left out is. An array keeps every column."""

    def __init__(self, source: Source, chunk: Chunk, roles: Roles, inference: Inference) -> None:
        self.source, self.roles, self.inference = source, roles, inference
        self.cells, self.reasons = chunk.columns, dict.fromkeys(roles.dropped, "as asked")
        self.exempt = set(roles.features if source.kind == "array" else roles.asked_for)

    def find_groups(self, targets: np.ndarray) -> list[Cells]:
        """The column whose rows must stay together, as named or as found, if there is one."""
        if (option := self.inference.options.groups) is False:
            return []
        named_as_ids = (at for name, at in self.source.finder.exact.items() if hint_of(name))
        candidates = (at for at in named_as_ids if at != self.roles.label)
        found = [at for at in candidates if holds_groups(self.cells[at], targets)]
        for at in {*found, *self.roles.groups}.difference(self.roles.asked_for):
            self.reasons.setdefault(at, "it marks groups of rows")
        groups = [self.cells[at] for at in (found if option is None else self.roles.groups)]
        if len(groups) > 1:
            advice = "Name the one to keep together with {groups}, or say {groups:False}."
            raise refusal(f"{listed([it.name for it in groups])} each mark groups of rows.", advice)
        for cells in groups:
            message = f"Rows with the same {quoted(cells.name)} stay on one side of every split."
            self.inference.notes.append(Note("groups", message, cells.name, cells.n_distinct))
        return groups

    def read(self, targets: np.ndarray) -> tuple[dict[int, Column], np.ndarray]:
        """The features by position, and their values."""
        columns = {at: column for at in self.roles.features if (column := self._describe(at))}
        cells, conventions = [self.cells[at] for at in columns], self.inference.conventions
        values = read_values(list(columns.values()), cells, conventions)
        for at in columns if conventions.settled else ():
            columns[at] = conventions.recorded(columns[at], self.cells[at])
        if columns and self.source.kind != "array":
            self._judge_values(columns, values, targets)
        self.inference.notes += (notes := list(self._left_out_notes()))
        if not any(kept := [at not in self.reasons for at in columns]):
            why = "".join(f" {note.message}" for note in notes[:5])
            fact = f"{self.source.name} has no feature columns.{why}"
            raise refusal(fact, "Name them with {features}, or set {sep} if that was misjudged.")
        columns = dict(compress(columns.items(), kept))
        return columns, values if all(kept) else values[:, kept]

    def _describe(self, at: int) -> Column | None:
        cells, is_screened = self.cells[at], at not in self.exempt
        if at not in self.reasons and at not in self.roles.categorical:
            are_ids = holds_ids(cells)
            reason = is_screened and are_ids and identifier(cells)
            if not reason and (quantity := self.inference.quantity(cells, are_ids)):
                return quantity
            if reason := reason or (is_screened and free_text(cells)):
                self.reasons[at] = reason
        return None if at in self.reasons else self.inference.category(cells)

    def _judge_values(self, columns: dict, values: np.ndarray, targets: np.ndarray) -> None:
        """Each column's two ends clear nearly all of them at once."""
        lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        disguised, disguises, counters = disguised_labels(values, targets), {}, {}
        for place, (at, low, high) in enumerate(zip(columns, lows, highs, strict=True)):
            if low in SENTINELS:
                self._note_sentinel(columns[at].name, values[:, place], low)
            if at in self.exempt:
                continue
            may_count = FEW_ROWS <= len(values) <= high - low + 1 < 5 * len(values)
            if isnan(low):
                self.reasons[at] = "empty"
            elif place in disguised:
                disguises[at] = DISGUISE
            elif may_count and is_row_number(values[:, place], is_first=at == 0):
                counters[at] = "a row number"
        if columns.keys() - {*self.reasons, *disguises, *counters}:
            self.reasons |= disguises | counters
        elif disguises:  # With nothing else, they are the features.
            self.reasons |= counters

    def _note_sentinel(self, name: Name, values: np.ndarray, low: float) -> None:
        """Points out -999 beside 1.5 and -3, but not beside -800. It stays a number."""
        if not ((low < values) & (values < low / 5)).any():
            fact = f"Column {quoted(name)} has {low:g} far below the rest."
            parts = advised(fact, "If it marks a gap, say {missing}.", missing=[f"{low:g}"])
            self.inference.notes.append(Note("reading", parts, name))

    def _left_out_notes(self) -> Iterator[Note]:
        for at, reason in sorted(self.reasons.items()):
            name = self.cells[at].name
            fact = f"Left out {quoted(name)}: {reason}."
            if reason == DISGUISE and self.source.kind == "frame":
                warnings.warn(fact, stacklevel=6)
            if reason == DISGUISE or "text" in reason:
                yield Note("left out", advised(fact, "{include} adds it back.", include=name), name)
            elif at < (self.source.used_width if reason == "empty" else len(self.source.names)):
                yield Note("left out", fact, name)  # It is no trailing separator or index level.
