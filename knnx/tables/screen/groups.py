"""Subjects with several rows, which must stay on one side of every split."""

import numpy as np

from knnx.tables.infer.columns import Category
from knnx.tables.notes import Note, listed, quoted, refusal
from knnx.tables.read.cells import Cells, Chunk
from knnx.tables.read.source import Source
from knnx.tables.roles import Roles
from knnx.tables.screen.identifiers import hint_of, holds_ids

MIN_GROUPS = 20
# How much labels may differ within a group, as a share of how much they do between any two rows.
MAX_SPREAD = 0.4  # about one odd label in ten


def find_groups(source: Source, chunk: Chunk, roles: Roles, targets: np.ndarray) -> Cells | None:
    """The column that the option names, or else the one found. Leaves all such out of `roles`."""
    if source.options.groups is False:
        return None
    named_as_ids = {at for name, at in source.finder.exact.items() if hint_of(name)} - {roles.label}
    found = [at for at in sorted(named_as_ids) if _holds_groups(chunk.columns[at], targets)]
    for at in {*found, *roles.groups}.difference(roles.asked_for):
        roles.left_out.setdefault(at, "it marks groups of rows")
    groups = [chunk.columns[at] for at in roles.groups or found]
    if len(groups) > 1:
        advice = "Name the one to keep together with {groups}, or say {groups:False}."
        raise refusal(f"{listed([it.name for it in groups])} each mark groups of rows.", advice)
    for cells in groups:
        message = f"Rows with the same {quoted(cells.name)} stay on one side of every split."
        source.notes.append(Note("groups", message, cells.name, cells.n_distinct))
    return groups[0] if groups else None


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


def _holds_groups(cells: Cells, targets: np.ndarray) -> bool:
    """True for a patient_id whose visits share a diagnosis; not for a store_id with mixed sales."""
    if not targets.any():  # a table without labels
        return False
    if not holds_ids(cells) or not MIN_GROUPS <= cells.n_distinct <= 0.95 * len(cells):
        return False
    groups = group_codes(cells)
    names_classes = targets.dtype.kind != "f" and cells.n_distinct <= targets.max() + 1
    if names_classes or np.count_nonzero(np.bincount(groups) > 1) < MIN_GROUPS:
        return False
    return _spread(targets, groups) < MAX_SPREAD * _spread(targets, np.zeros_like(groups))


def _spread(targets: np.ndarray, groups: np.ndarray) -> float:
    """How much rows of one group differ: the chance of two classes, or the standard deviation."""
    sizes = np.bincount(groups)
    if targets.dtype.kind == "f":
        errors = targets - np.bincount(groups, targets)[groups] / sizes[groups]
        return float(np.sqrt(errors @ errors / (len(groups) - np.count_nonzero(sizes))))
    alike = np.unique(groups * (targets.max() + 1) + targets, return_counts=True)[1]
    return float(1 - alike @ (alike - 1) / (sizes @ (sizes - 1)))
