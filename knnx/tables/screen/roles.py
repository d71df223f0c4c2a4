"""What the options say each column of a training table is for, and which one is the label."""

import re

from pandas.api.types import is_list_like

from knnx.tables.infer.limits import FEW_CLASSES
from knnx.tables.notes import quoted, refusal
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.screen import signs

NO_LABELS = object()  # in place of given labels, for a table that needs none
LABEL_NAME = re.compile("labels?|class|target", re.IGNORECASE)
MAX_WITNESSES = 100  # columns from which the task is judged


class Roles:
    """Columns by position. Later steps add to `left_out`, which gives the reason for each.

    `given` is the labels if they were passed separately, None if a column has them, or NO_LABELS.
    """

    def __init__(self, source: Source, given: object) -> None:
        self.source, options = source, source.options
        self.needs_labels = given is not NO_LABELS
        if options.label is not None and given is not None and self.needs_labels:
            raise refusal("The labels were passed separately.", "Give them or {label}, not both.")

        dropped = self._named("drop") + ([] if self.needs_labels else self._named("label"))
        self.left_out = dict.fromkeys(dropped, "as asked")
        if not is_list_like(options.sample_weight):
            self.left_out |= dict.fromkeys(self._named("sample_weight"), "it weighs the rows")
        self.id = self._named("id")
        self.categorical = self._named("categorical")
        self.text = self._named("text")
        self.groups = [] if is_list_like(options.groups) else self._named("groups")
        self.asked_for = dict.fromkeys(self._named("features") + self._named("include"))  # in order
        self.label = self._find_label() if given is None else None
        if self.label in self.categorical and options.task is None:
            options.task = "classification"

    @property
    def as_written(self) -> set[int]:
        """The columns whose text must not be turned into numbers while it is parsed."""
        positions = {*self.categorical, *self.text, *self.id, *self.groups}
        if self.label is not None and self._may_hold_classes(self.label):
            positions.add(self.label)
        return positions

    @property
    def candidates(self) -> list[int]:
        """The columns that may become features, in the order that they would have."""
        if self.source.options.features is None:
            others = set(range(len(self.source.names))) - {self.label, *self.id}
            return sorted(others.union(self.asked_for))
        # Without a header, later rows can only be matched by position.
        return list(self.asked_for) if self.source.has_header else sorted(self.asked_for)

    def witnesses(self, table: list[Cells]) -> list[Cells]:
        """The likely features, before any is read. Row numbers would only show the file's order."""
        unused = {*self.left_out, *self.groups, *self.text}
        likely = [at for at in self.candidates if at not in unused]
        some = likely[:: len(likely) // MAX_WITNESSES + 1]
        return [table[at] for at in some if not signs.numbers_the_rows(table[at], is_first=at == 0)]

    def _named(self, option: str) -> list[int]:
        value = getattr(self.source.options, option)
        if value is None or value is False:
            return []
        names = value if isinstance(value, tuple) else [value]
        return [self.source.position(name, option) for name in names]

    def _find_label(self) -> int:
        source = self.source
        free = sorted(set(range(source.used_width)) - {*self.left_out, *self.id, *self.groups})
        if not free or (source.used_width == 1 and not source.has_types):
            advice = "Name the separator with {sep}, or remove quotes that enclose whole lines."
            raise refusal(f"{source.name} has no feature columns.", advice)
        if source.options.label is None:
            self._require_label_last([str(source.names[at]) for at in free])
            label = free[-1]
        else:
            label = source.position(source.options.label, "label")
        if label in self.asked_for:
            fact = f"{quoted(source.names[label])} is the label."
            raise refusal(fact, "Leave it out of {features} and {include}.")
        return label

    def _require_label_last(self, names: list[str]) -> None:
        """`label,px1,px2` and `id,class,age` put it first; `class,age,target` does not."""
        first = next((name for name in names if not signs.name_hint(name)), "")
        if LABEL_NAME.fullmatch(first) and not LABEL_NAME.fullmatch(names[-1]):
            fact = f"{self.source.name}: the label may be {quoted(first)} or {quoted(names[-1])}."
            raise refusal(fact, "Say which with {label}.")

    def _may_hold_classes(self, label: int) -> bool:
        """Classes must stay as written, but measurements are far quicker to read as numbers."""
        if task := self.source.options.task:
            return task == "classification"
        return self.source.has_types or len(set(self.source.head[label])) <= FEW_CLASSES
