"""From a table to its groups: judge each view on a sample, then link the whole table by it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knnx.hashing import row_hashes
from knnx.tables import Contents, Name, Note, Table, counted
from knnx.tables.notes import advised
from knnx.tables.related.subjects import EVEN_SIZES, FEW_ROWS_EACH, KIND_NAME, MIN_UNNAMED_GROUPS
from knnx.workflow.copies.clumps import Clumps
from knnx.workflow.copies.evidence import MIN_PAIRS, Evidence
from knnx.workflow.copies.linking import equal_links, linked_groups, near_links, with_subjects
from knnx.workflow.copies.points import Points
from knnx.workflow.copies.sample import sample_regions
from knnx.workflow.copies.sketch import sketch
from knnx.workflow.copies.views import View, mid_ranks, partial_views, views_without_one

ROWS_GLANCED_AT = 1000
LONG_TEXT = 30  # characters; longer texts do not repeat by chance
MOST = 0.8
MIN_CLUMPS = 30  # Fewer are the clusters of a table, and new rows will fall into the same ones.


def with_copies(table: Table, targets: np.ndarray, n_jobs: int | None) -> Table:
    """The table with its final groups, and a note on any copies. `targets` are codes or numbers."""
    if not table.seeks_copies:
        return table
    table = replace(table, seeks_copies=False)
    if (groups := copy_groups(table, table.values, targets, n_jobs, table.contents)) is None:
        return table
    n_copies = len(groups) - int(groups.max() + 1)
    if table.groups is not None and (groups := with_subjects(groups, table.groups)) is None:
        return table
    fact = (
        f"Found {counted(n_copies, 'row')} that copy or nearly copy another, as a repeated record "
        "or a subject's next visit does. Such rows stay on one side of every split."
    )
    note = Note("copies", advised(fact, "{groups:False} parts them."), count=n_copies)
    return replace(table, groups=groups, notes=[*table.notes, note])


def copy_groups(
    table: Table,
    values: np.ndarray,
    targets: np.ndarray,
    n_jobs: int | None,
    contents: Contents | None = None,
) -> np.ndarray | None:
    """A number for each row, from 0, that its copies share. None if there are none.

    `values` and `contents` have the columns of `table`, and may have more rows.
    """
    if len(values) < 2 * MIN_PAIRS:
        return None
    whole = Labelled(values, _are_categories(table), targets, n_jobs)
    glanced_at = values[:: len(values) // ROWS_GLANCED_AT + 1]
    undated = [at for at in _by_variety(glanced_at) if at != table.time_column]
    sample = whole.take(sample_regions(values, undated))
    equal, near = _find_copies(sample, table)
    links = [equal_links(whole.points(view)) for view in equal]
    if long := {at: it for at, it in (contents or {}).items() if not whole.is_category[at]}:
        links += _content_links(sketch(long), targets, table.times is not None, n_jobs)
    if near:
        # Each view links a few strangers, so only the clearest is used.
        view, clumps = max(near, key=lambda found: found[1].n_found - found[1].n_by_chance)
        points = whole.points(view)
        all_links = [*links, equal_links(points), near_links(points, clumps.reach)]
        groups = linked_groups(np.hstack(all_links), len(values))
        if groups.max() >= MIN_CLUMPS and _can_be_split(groups, targets):
            return groups
    if not links:
        return None
    if len(links) == 1:  # Equal rows are groups already, which spares a command SciPy's import.
        groups = pd.factorize(links[0][1])[0]
    else:
        groups = linked_groups(np.hstack(links), len(values))
    return groups if _can_be_split(groups, targets) else None


def _content_links(
    values: np.ndarray, targets: np.ndarray, is_dated: bool, n_jobs: int | None
) -> list[np.ndarray]:
    """Between rows whose sketches are equal or near, as those of an edited review are."""
    whole = Labelled(values, np.zeros(values.shape[1], bool), targets, n_jobs)
    view = View(list(range(values.shape[1])))
    sample = whole.take(sample_regions(values, view.columns))
    evidence = Evidence(sample.points(view), view, sample.labels(), is_dated)
    if not ((clumps := evidence.near_copies()) or evidence.shows_equal_copies()):
        return []
    points = whole.points(view)
    equal = equal_links(points)
    is_common = points.sizes[points.of_row] > FEW_ROWS_EACH  # a gap or a stock phrase
    equal[1, is_common] = equal[0, is_common]
    return [equal, near_links(points, clumps.reach)] if clumps else [equal]


def _can_be_split(groups: np.ndarray, targets: np.ndarray) -> bool:
    """Not if there is nothing to keep together, or if the clumps are just the classes."""
    if groups.max() + 1 == len(groups):
        return False
    if targets.dtype.kind == "f":
        return True
    largest = pd.Series(groups).groupby(targets).value_counts().groupby(level=0).max()
    return bool(largest.sum() < len(groups) / 2)


@dataclass(frozen=True, eq=False)
class Labelled:
    """Some rows, to be seen through one view after another."""

    values: np.ndarray
    is_category: np.ndarray
    targets: np.ndarray
    n_jobs: int | None

    def take(self, rows: np.ndarray) -> "Labelled":
        """In a shuffled order that owes nothing to the table's."""
        rows = rows[row_hashes(self.values[rows], self.targets[rows]).argsort()]
        return replace(self, values=self.values[rows], targets=self.targets[rows])

    def labels(self) -> np.ndarray:
        return mid_ranks(self.targets) if self.targets.dtype.kind == "f" else self.targets

    def points(self, view: View) -> Points:
        values, is_category = self.values[:, view.columns], self.is_category[view.columns]
        if view.with_label:
            values, is_category = np.c_[self.targets, values], np.r_[False, is_category]
        return Points(values, is_category, self.n_jobs)


def _find_copies(sample: Labelled, table: Table) -> tuple[list[View], list[tuple[View, Clumps]]]:
    """The views in which copies are equal, and those in which they are near."""
    labels, equal, near = sample.labels(), [], []
    for view in _views(sample, table):
        points = sample.points(view)
        if _is_a_kind(points, view, table.schema.names):
            continue
        evidence = Evidence(points, view, labels, is_dated=table.times is not None)
        if evidence.shows_equal_copies():
            equal.append(view)
        if clumps := evidence.near_copies():
            near.append((view, clumps))
    return equal, near


def _are_categories(table: Table) -> np.ndarray:
    is_category = np.array([it.kind in ("category", "text") for it in table.schema.columns])
    for at, cells in table.contents.items():
        if is_category[at]:
            lengths = [len(text) for text in cells[:: len(cells) // ROWS_GLANCED_AT + 1]]
            is_category[at] = np.mean(lengths) <= LONG_TEXT
    return is_category


def _by_variety(values: np.ndarray) -> list[int]:
    """The columns, from the one with most values."""
    ordered = np.sort(values[:ROWS_GLANCED_AT].T)
    return np.argsort(-(ordered[:, 1:] > ordered[:, :-1]).sum(axis=1), kind="stable").tolist()


def _views(sample: Labelled, table: Table) -> Iterator[View]:
    features, time_column = _by_variety(sample.values), table.time_column
    yield View(features, is_whole=True)
    if not (undated := [at for at in features if at != time_column]):
        return
    if time_column is not None:
        yield View(undated)
    yield from partial_views(sample.values, sample.is_category, undated)
    yield from views_without_one(sample.values, sample.targets, undated)
    if _label_tells_copies(sample, undated):
        yield View(undated, with_label=True)
    untitled = [at for at in undated if at not in table.contents]  # A copy may have a new title.
    if 0 < len(untitled) < len(undated):
        yield View(untitled, is_exact=True)
        if _label_tells_copies(sample, untitled):
            yield View(untitled, with_label=True)


def _label_tells_copies(sample: Labelled, columns: list[int]) -> bool:
    """Whether most measurements repeat, and not just because the features do."""
    sizes = np.unique(sample.targets, return_counts=True)[1]
    if sample.targets.dtype.kind != "f" or len(sizes) < MIN_UNNAMED_GROUPS:
        return False
    if sizes[sizes > 1].sum() < MOST * sizes.sum():
        return False
    values = sample.values[:, columns]
    n_cells, n_rows = (len(pd.unique(row_hashes(values, it))) for it in (None, sample.targets))
    return bool(sizes.var() < EVEN_SIZES * (sizes.mean() - 1) or n_cells < MOST * n_rows)


def _is_a_kind(points: Points, view: View, names: list[Name]) -> bool:
    """Whether some columns only describe a town or the like, as its coordinates do."""
    if view.is_whole or view.with_label:
        return False
    return any(
        KIND_NAME.search(str(names[at])) and len(pd.unique(column)) >= MOST * len(points.rows)
        for at, column in zip(view.columns, points.values.T, strict=False)
    )
