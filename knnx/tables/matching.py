"""Find the training table's columns in another source: by name, or else by position."""

from collections.abc import Sequence
from dataclasses import replace

from knnx.tables.features import features_of_cells
from knnx.tables.infer.category import Category
from knnx.tables.infer.columns import Column
from knnx.tables.notes import Name, TableError, counted, listed, quoted
from knnx.tables.read.cells import Cells
from knnx.tables.read.names import NameFinder
from knnx.tables.read.quantities import is_quantity
from knnx.tables.read.source import Source
from knnx.tables.schema import Schema
from knnx.tables.table import Rows

Keep = Sequence[Name] | bool  # the columns to return as written too; True for all


class Match:
    """The positions in `source` of the features, the ID and the columns to keep."""

    def __init__(self, source: Source, schema: Schema, keep: Keep = ()) -> None:
        self.source, self.schema = source, schema
        self.finder = _finder_for(source, schema)
        self.positions = self.finder.find_all(schema.names, source.name)
        source.require_marked_columns([*schema.source_names, schema.label, "labels"])
        pairs = zip(schema.columns, self.positions, strict=True)
        self.columns = [self._with_more_marks(column, at) for column, at in pairs]

        if source.options.id is None:
            self.id = self.finder.find(schema.id)
        else:
            self.id = self._position(source.options.id, "id")
        if keep is True:
            keep = self.finder.names[: source.used_width]
        self.kept = {name: self._position(name, "keep") for name in keep or ()}

    @property
    def as_written(self) -> set[int]:
        """The columns whose text must not be turned into numbers while it is parsed."""
        pairs = zip(self.columns, self.positions, strict=True)
        positions = {at for column, at in pairs if column.kind != "number"}
        positions.update(self.kept.values())
        if self.id is not None:
            positions.add(self.id)
        return positions

    def rows(self, table: list[Cells]) -> Rows:
        in_order = [table[at] for at in self.positions]
        features = features_of_cells(self.columns, in_order, self.source)
        pairs = zip(self.columns, in_order, strict=True)
        return Rows(
            self.schema,
            features.values,
            table[0].places,
            {column.name: cells for column, cells in pairs if column.kind == "category"},
            ids=None if self.id is None else table[self.id].array,
            kept={name: table[at].array for name, at in self.kept.items()},
            contents=features.contents,
        )

    def _position(self, name: Name, option: str) -> int:
        """Training's names come first, since a file without a header goes by them."""
        position = self.finder.find(name)
        return self.source.position(name, option) if position is None else position

    def _with_more_marks(self, column: Column, at: int) -> Column:
        marks = self.source.marks_for(column.name, self.source.finder.names[at])
        return replace(column, missing=(column.missing or ()) + marks) if marks else column


def is_known_header(schema: Schema, cells: list[str]) -> bool | None:
    """True for the training table's header, False for a row of its data, None for neither."""
    finder, names = NameFinder(cells), schema.names
    found = [name for name in names if isinstance(name, str) and finder.find(name) is not None]
    n_words_found = sum(not is_quantity(name) for name in found)
    if len(found) == len(names) or 2 * n_words_found > len(names):
        return True
    if cells == list(map(str, range(len(cells)))):  # as pandas heads unnamed columns
        return None
    categories = (column for column in schema.columns if isinstance(column, Category))
    levels = {level for category in categories for level in category.levels}
    return False if any(map(is_quantity, cells)) or levels.intersection(cells) else None


def _finder_for(source: Source, schema: Schema) -> NameFinder:
    if not _goes_by_name(source, schema):
        return NameFinder(_names_by_position(source, schema))
    if source.names != schema.names:
        for name in schema.names:
            repeat = f"{name}.1"  # as pandas renames one
            if repeat in source.finder.exact and repeat not in schema.source_names:
                raise TableError(f"{source.name} has two columns {quoted(name)}. Remove one.")
    return source.finder


def _goes_by_name(source: Source, schema: Schema) -> bool:
    trained = schema.source_names
    if any(isinstance(name, str) for name in trained):
        return source.has_header
    # After training on a DataFrame with the columns 1, 2, 5, those of 0, 1, 2 are names too.
    had_numbers = trained != tuple(range(len(trained)))
    is_named = source.has_header or (source.kind == "frame" and had_numbers)
    return is_named and None not in map(source.finder.find, schema.names)


def _names_by_position(source: Source, schema: Schema) -> list[Name]:
    """Its width tells whether a source has all training's columns, or no label, or the features."""
    every_column = list(schema.source_names)
    without_label = [name for name in every_column if name != schema.label]
    # At equal widths the later wins: an array is like the features, a file like the training file.
    if source.has_types:
        forms = [without_label, every_column, schema.names]
    else:
        forms = [schema.names, without_label, every_column]
    by_width = {len(names): names for names in forms}

    # A blank last column may be a column, or just a trailing separator. The two must agree.
    narrow, wide = by_width.get(source.used_width), by_width.get(len(source.names))
    names = wide or narrow
    if names is None or (narrow and names[: len(narrow)] != narrow):
        raise TableError(
            f"{source.name} has {counted(len(source.names), 'column')} and no names to match by. "
            f"Add a header, or give just these: {listed(schema.names)}."
        )
    if len(names) == len(schema.names):
        schema.require_one_order(source.name)
    return names
