"""What each column of a training table is for: label, ID, groups, a feature, or nothing."""

import re
from dataclasses import replace
from itertools import compress
from math import isnan
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from knnx.errors import warn
from knnx.tables.features import Features, features_of_cells
from knnx.tables.infer.columns import Column, Quantity
from knnx.tables.infer.contents import Text, as_embedding
from knnx.tables.infer.kinds import as_category, as_quantity, require_no_lists
from knnx.tables.infer.task import FEW_CLASSES
from knnx.tables.notes import Name, TableError, advised, quoted, refusal
from knnx.tables.read.source import Cells, Source
from knnx.tables.screen import signs
from knnx.tables.screen.codes import holds_names, holds_unique_codes
from knnx.tables.screen.numbers import blank_marks, with_scales

NO_LABELS = object()  # in place of given labels, for a table that needs none
LABEL_NAME = re.compile("labels?|class|target", re.IGNORECASE)
DISGUISE = "the label in disguise, since its values map one to one onto the labels"
CODES = "an identifier, with a different code in nearly every row"
EMBEDDINGS = "a list of numbers in each row"
MAX_WITNESSES = 100  # columns from which the task is judged
MAX_REASONS = 5  # in the error for a table without features


class Roles:
    """Columns by position: first as the options say, then as their values prove.

    `given` is the labels if they were passed separately, None if a column has them, or NO_LABELS.
    Without `with_text`, texts and embeddings are features only where the option `text` names them.
    """

    def __init__(self, source: Source, given: Any) -> None:
        self.source, options = source, source.options
        if options.label is not None and given is not None and given is not NO_LABELS:
            raise refusal("The labels were passed separately.", "Give them or {label}, not both.")
        dropped = self._named("drop") + (self._named("label") if given is NO_LABELS else [])
        self.left_out = dict.fromkeys(dropped, "as asked")  # with the reason
        if not is_list_like(options.sample_weight):
            self.left_out |= dict.fromkeys(self._named("sample_weight"), "it weighs the rows")
        self.id, self.categorical = self._named("id"), self._named("categorical")
        self.groups = [] if is_list_like(options.groups) else self._named("groups")
        self.asked_for = dict.fromkeys(self._named("features") + self._named("include"))
        self.text, self.with_text = self._named("text"), options.with_text
        self.is_for_matching = self.with_text and given is NO_LABELS
        self.as_written = {*self.categorical, *self.text, *self.id, *self.groups}
        self.label = self._find_label() if given is None else None
        self.marks: dict[Name, list[float]] = {}  # the numbers found to stand for gaps, by column

    def _named(self, option: str) -> list[int]:
        if (value := getattr(self.source.options, option)) is None or value is False:
            return []
        names = value if isinstance(value, tuple) else [value]
        return [self.source.position(name, option) for name in names]

    def _find_label(self) -> int:
        source, options = self.source, self.source.options
        free = sorted(set(range(source.used_width)) - {*self.left_out, *self.id, *self.groups})
        if not free or (source.used_width == 1 and not source.has_types):
            advice = "Name the separator with {sep}, or remove quotes that enclose whole lines."
            raise refusal(f"{source.name} has no feature columns.", advice)
        # `label,px1,px2` and `id,class,age` put it first; `class,age,target` does not.
        names = [str(source.names[at]) for at in free]
        first, last = next((name for name in names if not signs.name_hint(name)), ""), names[-1]
        if options.label is None and LABEL_NAME.fullmatch(first) and not LABEL_NAME.fullmatch(last):
            fact = f"{source.name}: the label may be {quoted(first)} or {quoted(last)}."
            raise refusal(fact, "Say which with {label}.")
        if (label := (self._named("label") or free)[-1]) in self.asked_for:
            fact = f"{quoted(source.names[label])} is the label."
            raise refusal(fact, "Leave it out of {features} and {include}.")
        if label in self.categorical and options.task is None:
            options.task = "classification"
        # Classes must stay as written, but measurements are far quicker to read as numbers.
        is_varied = not source.has_types and len(set(source.head[label])) > FEW_CLASSES
        if options.task == "classification" or not (options.task or is_varied):
            self.as_written.add(label)
        return label

    def witnesses(self, table: list[Cells]) -> list[Cells]:
        """The likely features, before any is read. Row numbers would only show the file's order."""
        likely = self._candidates()
        likely = likely[:: len(likely) // MAX_WITNESSES + 1]
        unused = {*self.left_out, *self.groups, *self.text}
        return [
            table[at]
            for at in likely
            if at not in unused and not signs.numbers_the_rows(table[at], is_first=at == 0)
        ]

    def _candidates(self) -> list[int]:
        if self.source.options.features is None:
            others = set(range(len(self.source.names))) - {self.label, *self.id}
            return sorted(others.union(self.asked_for))
        # Without a header, later rows can only be matched by position.
        return list(self.asked_for) if self.source.has_header else sorted(self.asked_for)

    def read_features(self, table: list[Cells], targets: np.ndarray) -> tuple[dict, Features]:
        """The features by position, and their values."""
        source, candidates = self.source, self._candidates()
        columns: dict = {at: it for at in candidates if (it := self._column(at, table[at]))}
        features = features_of_cells([*columns.values()], [table[at] for at in columns], source)
        for at, column in columns.items():
            european = source.is_european.get(column.name)
            if isinstance(column, Quantity):
                known = source.conventions[column.kind] if european is None else european
                columns[at] = column if known is None else replace(column, european=known)
            if european:
                require_no_lists(table[at], source)
        if columns:
            self._screen_values(columns, features.values, targets)
        for at, reason in sorted(self.left_out.items()):
            self._note_left_out(at, table[at].name, reason)
        if not any(kept := [at not in self.left_out for at in columns]):
            raise self._no_features()
        if not all(kept):
            features = features.select(np.flatnonzero(kept).tolist())
        return dict(compress(columns.items(), kept)), features

    def _no_features(self) -> TableError:
        notes = [note for note in self.source.notes if note.kind == "left out"]
        why = [part for note in notes[:MAX_REASONS] for part in (" ", *note.parts)]
        advice = advised("", "Name them with {features}, or set {sep} if that was misjudged.")
        return TableError(f"{self.source.name} has no feature columns.", *why, *advice)

    def _column(self, at: int, cells: Cells) -> Column | None:
        """The column's kind, or None if it is left out. An array keeps every column."""
        if at in self.left_out:
            return None
        if at in self.categorical:
            return as_category(cells, self.source)
        if self.with_text or at in self.text:
            if embedding := as_embedding(cells, self.source):
                return embedding
            if at in self.text:
                return Text(cells.name, self.source.marks_for(cells.name))
        is_screened = at not in self.asked_for and self.source.kind != "array"
        holds_ids = bool(hint := signs.name_hint(cells.name)) and signs.holds_ids(cells)
        if is_screened and holds_ids and (reason := signs.identifier_reason(cells)):
            self.left_out[at] = reason
        elif quantity := as_quantity(cells, self.source, holds_codes=holds_ids or hint == "code"):
            return quantity
        elif (is_screened or self.with_text) and (reason := signs.free_text_reason(cells)):
            if as_embedding(cells, self.source):
                self.left_out[at] = EMBEDDINGS
            elif is_screened and holds_unique_codes(cells):
                self.left_out[at] = CODES
            elif self.with_text:
                return Text(cells.name, self.source.marks_for(cells.name))
            else:
                self.left_out[at] = reason
        elif self.is_for_matching and holds_names(cells):
            return Text(cells.name, self.source.marks_for(cells.name))
        return None if at in self.left_out else as_category(cells, self.source)

    def _screen_values(self, columns: dict, values: np.ndarray, targets: np.ndarray) -> None:
        """Blank marks such as -999. Leave out empty columns, row numbers and disguised labels."""
        lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
        read, self.marks = blank_marks(list(columns.values()), values, lows, highs, self.source)
        columns.update(zip(list(columns), with_scales(read, values), strict=True))
        if self.source.kind == "array":
            return
        like_label, disguises, row_numbers = signs.disguised_labels(values, targets), {}, {}
        ranges = zip(columns, lows.tolist(), highs.tolist(), strict=True)
        for place, (at, low, high) in enumerate(ranges):
            each = values[:, place]
            if at in self.asked_for:
                continue
            if isnan(low):
                self.left_out[at] = "empty"
            elif place in like_label:
                disguises[at] = DISGUISE
            elif signs.is_row_number(each, low, high, is_first=at == 0):
                row_numbers[at] = "a row number"
        for found in row_numbers, disguises:
            if columns.keys() - self.left_out.keys() - found.keys():  # Some feature must remain.
                self.left_out |= found

    def _note_left_out(self, at: int, name: Name, reason: str) -> None:
        source, fact = self.source, f"Left out {quoted(name)}: {reason}."
        if reason == DISGUISE and source.kind == "frame":
            warn(fact)
        advice = "{include} adds it back." if reason in (DISGUISE, CODES) else ""
        if reason == EMBEDDINGS:
            advice = 'tune would use it, as would {metric:"learned"}.'
        elif "text" in reason:
            advice = "tune would use it; here, {include} adds it back."
        # Trailing separators and the levels of an index were never columns to the user.
        if at < (source.used_width if reason == "empty" else len(source.names)):
            source.note("left out", name, fact, advice, include=name)
