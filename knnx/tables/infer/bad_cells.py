"""One error for all the cells that cannot be read, so that one more run is enough."""

from knnx.tables.notes import TableError, listed, quoted
from knnx.tables.read.cells import BadCells
from knnx.tables.read.source import Source

MAX_MARKS = 30  # More different words than this are no marks for a gap.
MAX_COLUMNS_NAMED = 8


def refuse_bad_cells(source: Source) -> None:
    """Raise if any column has reported some. The error gives the place of the first."""
    if source.bad_cells:
        raise _error(list(source.bad_cells.values()))


def _error(found: list[BadCells]) -> TableError:
    words = {it.cells.name: list(it.cells[it.faulty].text_counts) for it in found}
    first, *others = found
    problem = first.problem
    if more := words[first.cells.name][1:]:
        problem += f" Nor {'are' if len(more) > 1 else 'is'} {listed(more, MAX_MARKS)}."
    for other in others[:MAX_COLUMNS_NAMED]:
        name = other.cells.name
        problem += f" Column {quoted(name)} has {listed(words[name], MAX_MARKS)}."

    are_few = all(len(each) <= MAX_MARKS for each in words.values())
    them = "them" if more or others else "it"
    advice = f"Mend {them}, or read {them} as missing with {{missing}}."
    if any(it.may_be_left_out for it in found):
        advice += " A feature can also be named in {categorical} or {drop}."
    if first.faulty[0]:
        advice += " If the row is not data, set {header} or {skip}."
    return first.cells.error(first.faulty, problem, advice, missing=words if are_few else ...)
