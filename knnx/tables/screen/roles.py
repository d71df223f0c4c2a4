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
from knnx.tables.infer.columns import Column
from knnx.tables.infer.contents import Text, as_embedding
from knnx.tables.infer.kinds import as_category, as_quantity, require_no_lists
from knnx.tables.infer.labels import FEW_CLASSES
from knnx.tables.notes import Name, quoted, refusal
from knnx.tables.read.source import Cells, Source
from knnx.tables.screen import signs
from knnx.tables.screen.codes import holds_unique_codes

NO_LABELS = object()  # in place of given labels, for a table that needs none
LABEL_NAME = re.compile("labels?|class|target", re.IGNORECASE)
DISGUISE = "the label in disguise, since its values map one to one onto the labels"
CODES = "an identifier, with a different code in nearly every row"
EMBEDDINGS = "a list of numbers in each row"
SENTINELS = (-99, -999, -9999, -99999)  # which some programs write for a gap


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
        self.id, self.categorical = self._named("id"), self._named("categorical")
        self.groups = [] if is_list_like(options.groups) else self._named("groups")
        self.asked_for = dict.fromkeys(self._named("features") + self._named("include"))
        self.text, self.with_text = self._named("text"), options.with_text
        self.as_written = {*self.categorical, *self.text, *self.id, *self.groups}
        self.label = self._find_label() if given is None else None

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
        # Classes must stay as written, but measurements are far quicker to read as numbers.
        is_varied = not source.has_types and len(set(source.head[label])) > FEW_CLASSES
        if options.task == "classification" or not (options.task or is_varied):
            self.as_written.add(label)
        return label

    def read_features(self, table: list[Cells], targets: np.ndarray) -> tuple[dict, Features]:
        """The features by position, and their values."""
        source, candidates = self.source, list(self.asked_for)
        if source.options.features is None:
            others = set(range(len(source.names))) - {self.label, *self.id}
            candidates = sorted(others.union(candidates))
        elif not source.has_header:
            candidates.sort()  # Later rows can only be matched by position.
        columns: dict = {at: it for at in candidates if (it := self._column(at, table[at]))}
        features = features_of_cells([*columns.values()], [table[at] for at in columns], source)
        for at, column in columns.items():
            if (european := source.is_european.get(column.name)) is not None:
                columns[at] = replace(column, european=european)
            if european:
                require_no_lists(table[at], source)
        if columns and source.kind != "array":
            self._screen_values(columns, features.values, targets)
        for at, reason in sorted(self.left_out.items()):
            self._note_left_out(at, table[at].name, reason)
        if not any(kept := [at not in self.left_out for at in columns]):
            why = [f" {note.message}" for note in source.notes if note.kind == "left out"]
            fact = f"{source.name} has no feature columns.{''.join(why[:5])}"
            raise refusal(fact, "Name them with {features}, or set {sep} if that was misjudged.")
        if not all(kept):
            features = features.select(np.flatnonzero(kept).tolist())
        return dict(compress(columns.items(), kept)), features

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
                return Text(cells.name, self.source.options.missing)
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
                return Text(cells.name, self.source.options.missing)
            else:
                self.left_out[at] = reason
        return None if at in self.left_out else as_category(cells, self.source)

    def _screen_values(self, columns: dict, values: np.ndarray, targets: np.ndarray) -> None:
        """Leave out empty columns, row numbers and the label in disguise. Point out -999."""
        lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        like_label, disguises, row_numbers = signs.disguised_labels(values, targets), {}, {}
        for place, (at, low, high) in enumerate(zip(columns, lows, highs, strict=True)):
            each, name = values[:, place], columns[at].name
            if low in SENTINELS and not ((low < each) & (each < low / 5)).any():  # such as -800
                fact = f"Column {quoted(name)} has {low:g} far below the rest."
                advice = "If it marks a gap, say {missing}."
                self.source.note("reading", name, fact, advice, missing=[f"{low:g}"])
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
            advice = "tune would use it."
        elif "text" in reason:
            advice = "tune would use it; here, {include} adds it back."
        # Trailing separators and the levels of an index were never columns to the user.
        if at < (source.used_width if reason == "empty" else len(source.names)):
            source.note("left out", name, fact, advice, include=name)
