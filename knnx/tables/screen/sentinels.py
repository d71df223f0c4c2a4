"""Numbers that stand for a gap. Taken at their word, they would squash a column's scale."""

from dataclasses import replace

import numpy as np

from knnx.tables.notes import Note, advised, quoted
from knnx.tables.table import Table

SENTINELS = (-99, -999, -9999, -99999)


def without_sentinels(table: Table) -> Table:
    """Makes a gap of -999 beside 1.5 and -3, but not beside -800. Adds to the table's notes."""
    columns, is_gap = list(table.schema.columns), np.zeros(table.values.shape, bool)
    for at, low in enumerate(np.fmin.reduce(table.values).tolist()):
        if low in SENTINELS and columns[at].missing is None:
            values, name, mark = table.values[:, at], columns[at].name, f"{low:g}"
            if (values > low).any() and not ((values > low) & (values < low / 5)).any():
                fact = f"Column {quoted(name)} has {mark} far below the rest."
                advice = "A model takes that as {missing}, unless you say {missing:[]}."
                table.notes.append(Note("reading", advised(fact, advice, missing=[mark]), name))
                columns[at] = replace(columns[at], missing=(mark,))
                is_gap[:, at] = values == low
    if tuple(columns) == table.schema.columns:
        return table
    schema = replace(table.schema, columns=tuple(columns))
    return replace(table, schema=schema, values=np.where(is_gap, np.nan, table.values))
