"""What the options say that each column of a training table is for."""

import re
from typing import Any

from pandas.api.types import is_list_like

from knnx.tables.infer.labels import FEW_CLASSES
from knnx.tables.notes import quoted, refusal
from knnx.tables.read.source import Source
from knnx.tables.screen.identifiers import hint_of

NO_LABELS = object()  # in place of given labels, for a table that needs none
is_label_name = re.compile("labels?|class|target", re.IGNORECASE).fullmatch


class Roles:
    """Columns by position. `features` are the candidates, of which `asked_for` skip screening.

    `given` is the labels if they were passed separately, None if a column has them, or NO_LABELS.
    """

    def __init__(self, source: Source, given: Any) -> None:
        options = source.options

        def named(option: str) -> list[int]:
            value = getattr(options, option)
            if value is None or value is False or (option == "groups" and is_list_like(value)):
                return []
            names = value if isinstance(value, tuple) else [value]
            return [source.position(name, option) for name in names]

        if options.label is not None and given is not None and given is not NO_LABELS:
            raise refusal("The labels were passed separately.", "Give them or {label}, not both.")
        dropped = named("drop") + (named("label") if given is NO_LABELS else [])
        self.left_out = dict.fromkeys(dropped, "as asked")  # with the reason
        self.id, self.groups = named("id"), named("groups")
        self.categorical = named("categorical")
        self.asked_for = named("features") + named("include")
        self.as_written = {*self.categorical, *self.id, *self.groups}
        self.label = self._find_label(source) if given is None else None
        if self.label in self.asked_for:
            fact = f"{quoted(source.names[self.label or 0])} is the label."
            raise refusal(fact, "Leave it out of {features} and {include}.")
        self.features = list(dict.fromkeys(self.asked_for))
        if options.features is None:
            others = set(range(len(source.names))) - {self.label, *self.id}
            self.features = sorted(others.union(self.asked_for))
        elif not source.has_header:
            self.features.sort()  # Later rows can only be matched by position.

    def _find_label(self, source: Source) -> int:
        options = source.options
        free = sorted(set(range(source.used_width)) - {*self.left_out, *self.id, *self.groups})
        if not free or (source.used_width == 1 and not source.has_types):
            advice = "Name the separator with {sep}, or remove quotes that enclose whole lines."
            raise refusal(f"{source.name} has no feature columns.", advice)
        label = free[-1] if options.label is None else source.position(options.label, "label")
        # `label,px1,px2` and `id,class,age` put it first; `class,age,target` does not.
        names = [str(source.names[at]) for at in free]
        first, last = next((name for name in names if not hint_of(name)), ""), names[-1]
        if options.label is None and is_label_name(first) and not is_label_name(last):
            fact = f"{source.name}: the label may be {quoted(first)} or {quoted(last)}."
            raise refusal(fact, "Say which with {label}.")
        # Classes must stay as written, but measurements are far quicker to read as numbers.
        is_varied = not source.has_types and len(set(source.head[label])) > FEW_CLASSES
        if options.task == "classification" or not (options.task or is_varied):
            self.as_written.add(label)
        return label
