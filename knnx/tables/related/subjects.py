"""The column that says whose row each is: a patient's, a customer's, one car's.

New rows will be of other subjects, so the column is no feature, and a subject's rows are never
split. A town or a car's model is no subject: new rows will have the same ones.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from knnx.tables.infer.category import Category
from knnx.tables.infer.contents import LIST_TYPES
from knnx.tables.infer.limits import MAX_LEVELS
from knnx.tables.notes import listed, quoted, refusal
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.related.time import find_time, quantity_of
from knnx.tables.screen import signs
from knnx.tables.screen.roles import Roles

# In their values, 400 customers and 400 towns can be just alike. Only then does the name decide.
SUBJECT_NAME = re.compile(
    r"(patient|subject|participant|respondent|person|customer|client|user|member|student|employee"
    r"|player|speaker|account|household|device|vin|mrn|ssn|e.?mail|phone)"
    r".?(name|no|nr|num|number|code|key|address)?\W?",
    re.IGNORECASE,
)
KIND_NAME = re.compile(
    r"town|city|village|suburb|district|neighbou?rhood|county|state|region|country|zip|post.?code"
    r"|municipal|borough|localit|location|province|commune|ville|stadt|ciudad"
    r"|store|shop|branch|model|make|brand|category|type|product",
    re.IGNORECASE,
)
MIN_GROUPS, MIN_UNNAMED_GROUPS = 20, 50
FEW_ROWS_EACH = 16
MAX_WORDS = 4  # in a person's name; more make a text
# How much labels differ within a subject, as a share of how much they do between any two rows.
ALIKE = 0.4  # about one odd label in ten
SAME = 0.15
# Rows that are drawn one by one give sizes whose variance is about their mean less 1, or more.
EVEN_SIZES = 0.6  # as a share of that
CLEAR = 3.0  # standard errors
COLUMNS_COMPARED = 12
EDGE_COLUMNS = 16  # Farther from both ends, whole numbers are pixels or counts and no IDs.
MAX_PLAIN_SUBJECTS = 1000  # as a feature; a plain distance spends a column on each


def find_subjects(roles: Roles, table: list[Cells], targets: np.ndarray) -> Cells | None:
    """The column that an option names, or else the one found. Either stops being a feature."""
    if roles.source.options.groups is False:
        return None
    has_labels = targets.any()
    candidates = {
        at: Candidate(cells, targets, roles.source)
        for at, cells in enumerate(table)
        if at != roles.label and has_labels and _may_name_subjects(cells, min(at, len(table) - at))
    }
    found = [at for at, candidate in candidates.items() if candidate.is_id_with_one_label]
    if len(chosen := roles.groups or found) > 1:
        names = listed([table[at].name for at in chosen])
        advice = "Name the one to keep together with {groups}, or say {groups:False}."
        raise refusal(f"{names} each mark groups of rows.", advice)
    others = _other_subjects(roles, table, candidates)
    if not chosen and others and _are_known_later(roles, table, candidates[others[0]].groups):
        _keep_as_feature(roles, others[0], len(candidates[others[0]].sizes))
        return None
    if not (chosen := chosen or others[:1]):
        return None
    cells = table[chosen[0]]
    groups = group_codes(cells)
    aliases = [at for at in others if not _count_odd_ones(groups, candidates[at].groups)]
    # An array keeps every column, since later rows are matched by position.
    marks = roles.groups if roles.source.kind == "array" else [*chosen, *found, *aliases]
    for at in set(marks).difference(roles.asked_for, roles.id):
        roles.left_out.setdefault(at, "it marks groups of rows")
    fact = f"Rows with the same {quoted(cells.name)} stay on one side of every split."
    roles.source.note("groups", cells.name, fact, count=cells.n_distinct)
    return cells


def group_codes(cells: Cells) -> np.ndarray:
    """A number for each row's group, whatever the rows' order. A gap is a group of its own."""
    ranks = np.unique(cells.texts, return_inverse=True)[1]
    return np.where(cells.rows_with({""}), len(ranks) + np.arange(len(cells)), cells.per_row(ranks))


def group_codes_like(cells: Cells, training: Cells, source: Source) -> np.ndarray:
    """A test table's groups, numbered as in training. Those that training lacked come later."""
    known = Category(cells.name, tuple(np.unique(training.texts).tolist()), missing=())
    codes, n_taken = known.read(cells, source), len(training.texts) + len(training)
    is_known = (codes >= 0) & ~cells.rows_with({""})
    return np.where(is_known, codes, n_taken + group_codes(cells)).astype(np.intp)


@dataclass(eq=False)
class Candidate:
    """A column whose values repeat, and what they prove."""

    cells: Cells
    targets: np.ndarray
    source: Source

    @cached_property
    def groups(self) -> np.ndarray:
        """From 0, with none unused. A gap is a group of its own."""
        cells = self.cells
        is_gap = cells.codes < 0 if cells.stores_numbers else cells.rows_with({""})
        codes = np.where(is_gap, len(cells) + np.arange(len(cells)), cells.codes)
        return (np.bincount(codes) > 0).cumsum()[codes] - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups)

    @cached_property
    def repeats(self) -> bool:
        """Whether enough values have several rows, and are not just the classes' other names."""
        names_classes = self.targets.dtype.kind != "f" and len(self.sizes) <= self.targets.max() + 1
        is_distinct = self.cells.n_distinct > 0.95 * len(self.cells)
        return not (names_classes or is_distinct) and (self.sizes > 1).sum() >= MIN_GROUPS

    @cached_property
    def spread(self) -> float:
        """How much labels differ within a value, as a share of how much they do overall."""
        variance = _variance_share(self.targets, self.groups)
        return variance**0.5 if self.targets.dtype.kind == "f" else variance

    @property
    def is_id_with_one_label(self) -> bool:
        """True for a patient_id whose visits share a diagnosis; not for stores with mixed sales."""
        return signs.holds_ids(self.cells) and self.repeats and self.spread < ALIKE

    def is_subject(self, other_columns: Iterator[Cells]) -> bool:
        name = str(self.cells.name)
        if KIND_NAME.search(name) or not self.repeats:
            return False
        is_id = signs.name_hint(name) == "id" and signs.holds_ids(self.cells)
        has_many = len(self.sizes) > MAX_LEVELS
        if SUBJECT_NAME.fullmatch(name) or self._holds_email_addresses:
            return has_many or self._tells_the_label
        if is_id:
            return has_many or (self._has_few_rows_each and self._tells_the_label)
        return (
            len(self.sizes) >= MIN_UNNAMED_GROUPS
            and self._has_few_rows_each
            and (self._has_even_sizes or self._has_one_label_each)
            and self._tells_the_label
            and self._holds_names
            and self._has_different_rows(other_columns)
        )

    @property
    def _holds_email_addresses(self) -> bool:
        texts = [] if self.cells.stores_numbers else list(self.cells.sample.text_counts)
        return 2 * sum(bool(re.fullmatch(r"\S+@\S+\.\w+", text)) for text in texts) > len(texts)

    @property
    def _has_few_rows_each(self) -> bool:
        """For most rows, their value has a few rows: more than one, and not dozens."""
        sizes, n_rows = self.sizes, len(self.groups)
        return bool(2 * (sizes == 1).sum() < n_rows and sizes @ sizes <= FEW_ROWS_EACH * n_rows)

    @property
    def _tells_the_label(self) -> bool:
        by_chance = (2 / (len(self.groups) - len(self.sizes))) ** 0.5
        return _variance_share(self.targets, self.groups) < 1 - CLEAR * by_chance

    @property
    def _has_even_sizes(self) -> bool:
        """True for eight months of each customer; not for the towns of houses sold."""
        return bool(self.sizes.var() < EVEN_SIZES * (self.sizes.mean() - 1))

    @property
    def _has_one_label_each(self) -> bool:
        n_repeats = len(self.groups) - len(self.sizes)
        if _count_odd_ones(self.targets, self.groups) > SAME * n_repeats:  # the quicker test
            return False
        labels = np.unique(self.targets, return_inverse=True)[1]
        return _variance_share(labels, self.groups) < SAME

    @property
    def _holds_names(self) -> bool:
        """Not dates, sentences, or amounts, of which near ones have near labels."""
        if (column := quantity_of(self.cells, self.source)) is None:
            n_words = [len(text.split()) for text in self.cells.sample.text_counts]
            return bool(np.mean(n_words) <= MAX_WORDS)
        if column.kind == "date" or column.unit or (self.cells.numbers % 1 > 0).any():
            return False
        _, rows = np.unique(self.cells.numbers, return_index=True)
        neighbors = _variance_share(self.targets[rows], np.arange(len(rows)) // 2)
        return neighbors > 1 - CLEAR * (2 / len(rows)) ** 0.5

    def _has_different_rows(self, other_columns: Iterator[Cells]) -> bool:
        """In a table that lists each row twice, every column has a few rows for each value."""
        compared = list(islice(other_columns, COLUMNS_COMPARED))
        n_varied = sum(_count_odd_ones(it.codes, self.groups) > 0 for it in compared)
        return n_varied >= min(2, max(len(compared), 1))


def _may_name_subjects(cells: Cells, from_edge: int) -> bool:
    """A quick look. It clears measurements, columns of a few values, and a wide table's middle."""
    if signs.name_hint(cells.name):
        return True
    is_named = SUBJECT_NAME.fullmatch(str(cells.name))
    if cells.stores_numbers and from_edge > EDGE_COLUMNS and not is_named:
        return False
    if len(cells) < 2 * MIN_GROUPS or cells.array.dtype.kind in "bmM":
        return False
    first_cells = cells.array[:MIN_GROUPS].tolist()
    if not cells.stores_numbers:
        has_lists = any(isinstance(cell, LIST_TYPES) for cell in first_cells)
        return not has_lists and len(cells.distinct) > MIN_GROUPS
    if any(isinstance(cell, float) and cell % 1 > 0 for cell in first_cells):
        return False
    numbers = cells.as_floats()
    n_possible = float(np.fmax.reduce(numbers)) - float(np.fmin.reduce(numbers)) + 1
    n_needed = max(MIN_UNNAMED_GROUPS, len(cells) / FEW_ROWS_EACH)
    return n_possible >= n_needed or bool(is_named)


def _other_subjects(roles: Roles, table: list[Cells], found: dict[int, Candidate]) -> list[int]:
    """The `id` column if it repeats, then those that pass for subjects, the likeliest first."""
    ids = [at for at in roles.id if MIN_GROUPS <= table[at].n_distinct < len(table[at])]
    for at in ids:
        found.setdefault(at, Candidate(table[at], np.zeros(len(table[at])), roles.source))
    features = [at for at in range(len(table)) if at != roles.label and at not in roles.id]
    subjects = [
        at
        for at, candidate in found.items()
        if at not in roles.id
        and at not in (*roles.categorical, *roles.text, *roles.asked_for)
        and candidate.is_subject(table[other] for other in features if other != at)
    ]
    repeated_ids = [at for at in ids if found[at].sizes.max() > 1]
    return repeated_ids + sorted(subjects, key=lambda at: found[at].spread)


def _are_known_later(roles: Roles, table: list[Cells], groups: np.ndarray) -> bool:
    """Whether the table is dated, and most of its latest fifth is of subjects seen before."""
    if (time := find_time(roles, table)) is None:
        return False
    is_late = time.values >= np.quantile(time.values, 0.8)
    return bool(np.isin(groups[is_late], groups[~is_late]).mean() > 0.5)


def _keep_as_feature(roles: Roles, at: int, n_subjects: int) -> None:
    is_offered = roles.source.options.features is None and at < len(roles.source.names)
    is_affordable = roles.source.options.with_text or n_subjects <= MAX_PLAIN_SUBJECTS
    if is_offered and is_affordable and at not in (*roles.left_out, *roles.id):
        roles.categorical.append(at)


def _count_odd_ones(codes: np.ndarray, groups: np.ndarray) -> int:
    """The rows whose code differs from that of their group's last row."""
    of_group = np.empty(groups.max() + 1, codes.dtype)
    of_group[groups] = codes
    return int(np.count_nonzero(of_group[groups] != codes))


def _variance_share(targets: np.ndarray, groups: np.ndarray) -> float:
    overall = _variance(targets, np.zeros_like(groups))
    return _variance(targets, groups) / overall if overall else 1.0


def _variance(targets: np.ndarray, groups: np.ndarray) -> float:
    """Within the groups. For classes, it is the chance that two rows of a group differ."""
    sizes = np.bincount(groups)
    if targets.dtype.kind == "f":
        errors = targets - np.bincount(groups, targets)[groups] / sizes[groups]
        return float(errors @ errors / (len(groups) - np.count_nonzero(sizes)))
    alike = np.unique(groups * (targets.max() + 1) + targets, return_counts=True)[1]
    return float(1 - alike @ (alike - 1) / (sizes @ (sizes - 1)))
