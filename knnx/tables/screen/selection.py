"""Choose the features among the candidates: by their cells, and then by the values read from them.

An array keeps every column, and so does a column that was asked for.
"""

from dataclasses import replace
from math import isnan
from typing import NamedTuple

import numpy as np

from knnx.errors import warn
from knnx.tables.features import Features, features_of_cells
from knnx.tables.infer.category import as_category
from knnx.tables.infer.columns import Column
from knnx.tables.infer.contents import Text, as_embedding
from knnx.tables.infer.conventions import require_no_lists
from knnx.tables.infer.kinds import as_quantity
from knnx.tables.infer.quantity import Quantity
from knnx.tables.notes import Name, TableError, advised, quoted
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.screen import signs
from knnx.tables.screen.codes import holds_common_ids, holds_names, holds_unique_codes
from knnx.tables.screen.disguises import disguised_labels
from knnx.tables.screen.numbers import blank_marks, blank_wild, with_scales
from knnx.tables.screen.roles import Roles

# Reasons to leave a column out.
EMPTY = "empty"
ROW_NUMBER = "a row number"
DISGUISE = "the label in disguise, since its values map one to one onto the labels"
CODES = "an identifier, with a different code in nearly every row"
EMBEDDINGS = "a list of numbers in each row"
ADVICE = {
    DISGUISE: "{include} adds it back.",
    CODES: "{include} adds it back.",
    EMBEDDINGS: 'tune would use it, as would {metric:"learned"}.',
    signs.FREE_TEXT: "tune would use it; here, {include} adds it back.",
    signs.MANY_LEVELS: "tune would use it; here, {include} adds it back.",
}
REASONS_SHOWN = 5  # in the error for a table without features


class Chosen(NamedTuple):
    columns: dict[int, Column]  # by their position in the source
    features: Features
    marks: set[float]  # the numbers that were found to stand for gaps


def choose_features(roles: Roles, table: list[Cells], targets: np.ndarray) -> Chosen:
    source = roles.source
    kinds = _kinds(roles, table)
    positions, columns = list(kinds), list(kinds.values())
    cells = [table[at] for at in positions]
    features = features_of_cells(columns, cells, source)
    marks: set[float] = set()
    if columns:
        columns = [_with_convention(*pair, source) for pair in zip(columns, cells, strict=True)]
        ranges = np.fmin.reduce(features.values), np.fmax.reduce(features.values)
        columns, marks = blank_marks(columns, features.values, *ranges, source)
        columns = with_scales(columns, features.values)
        if source.kind != "array":
            columns = blank_wild(columns, features.values, *ranges, cells[0].places, source)
            _screen_values(roles, positions, features.values, *ranges, targets)

    for at, reason in sorted(roles.left_out.items()):
        _note_left_out(at, table[at].name, reason, source)
    kept = [place for place, at in enumerate(positions) if at not in roles.left_out]
    if not kept:
        raise _no_features(source)
    if len(kept) < len(positions):
        features = features.select(kept)
    return Chosen({positions[place]: columns[place] for place in kept}, features, marks)


def _kinds(roles: Roles, table: list[Cells]) -> dict[int, Column]:
    """Each candidate's kind. Those that get a reason in its place are left out."""
    kinds = {}
    for at in roles.candidates:
        if at not in roles.left_out:
            found = _kind_or_reason(roles, at, table[at])
            if isinstance(found, str):
                roles.left_out[at] = found
            else:
                kinds[at] = found
    return kinds


def _kind_or_reason(roles: Roles, at: int, cells: Cells) -> Column | str:
    """Without `with_text`, texts and embeddings are features only where `text` names them."""
    source, with_text = roles.source, roles.source.options.with_text
    if at in roles.categorical:
        return as_category(cells, source)
    if (with_text or at in roles.text) and (embedding := as_embedding(cells, source)):
        return embedding
    if at in roles.text:
        return _as_text(cells, source)

    is_screened = at not in roles.asked_for and source.kind != "array"
    holds_ids = signs.holds_ids(cells)
    if is_screened and holds_ids and (reason := signs.identifier_reason(cells)):
        is_category = with_text and roles.needs_labels and holds_common_ids(cells)
        return _as_text(cells, source) if is_category else reason
    holds_codes = holds_ids or signs.name_hint(cells.name) == "code"
    if quantity := as_quantity(cells, source, holds_codes):
        return quantity

    if (is_screened or with_text) and (reason := signs.free_text_reason(cells)):
        if as_embedding(cells, source):
            return EMBEDDINGS
        if is_screened and holds_unique_codes(cells):
            return CODES
        return _as_text(cells, source) if with_text else reason
    is_for_matching = with_text and not roles.needs_labels
    if is_for_matching and holds_names(cells):
        return _as_text(cells, source)
    return as_category(cells, source)


def _as_text(cells: Cells, source: Source) -> Text:
    return Text(cells.name, source.marks_for(cells.name))


def _with_convention(column: Column, cells: Cells, source: Source) -> Column:
    """Record how 1,234 and 04/03/2024 were read, for later rows that prove nothing themselves."""
    if not isinstance(column, Quantity):
        return column
    european = source.is_european.get(column.name)
    if european:
        require_no_lists(cells, source)
    if european is None:
        european = source.conventions[column.kind]
    return column if european is None else replace(column, european=european)


def _screen_values(
    roles: Roles,
    positions: list[int],
    values: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Leave out empty columns, row numbers and the label in disguise."""
    like_label = disguised_labels(values, targets)
    row_numbers, disguises = {}, {}
    ranges = zip(positions, lows.tolist(), highs.tolist(), strict=True)
    for place, (at, low, high) in enumerate(ranges):
        if at in roles.asked_for:
            continue
        if isnan(low):
            roles.left_out[at] = EMPTY
        elif place in like_label:
            disguises[at] = DISGUISE
        elif signs.is_row_number(values[:, place], low, high, is_first=at == 0):
            row_numbers[at] = ROW_NUMBER
    for found in row_numbers, disguises:
        if set(positions) - roles.left_out.keys() - found.keys():  # Some feature must remain.
            roles.left_out |= found


def _note_left_out(at: int, name: Name, reason: str, source: Source) -> None:
    fact = f"Left out {quoted(name)}: {reason}."
    if reason == DISGUISE and source.kind == "frame":
        warn(fact)
    # Trailing separators and the levels of an index were never columns to the user.
    n_columns = source.used_width if reason == EMPTY else len(source.names)
    if at < n_columns:
        source.note("left out", name, fact, ADVICE.get(reason, ""), include=name)


def _no_features(source: Source) -> TableError:
    notes = [note for note in source.notes if note.kind == "left out"]
    why = [part for note in notes[:REASONS_SHOWN] for part in (" ", *note.parts)]
    advice = advised("", "Name them with {features}, or set {sep} if that was misjudged.")
    return TableError(f"{source.name} has no feature columns.", *why, *advice)
