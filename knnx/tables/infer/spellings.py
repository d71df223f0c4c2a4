"""Which spellings are one value. A stray `yes` among many `Yes` is; `Aa` beside `AA` may not be."""

from collections import Counter

from knnx.tables.infer.limits import FEW_ROWS
from knnx.tables.notes import counted, listed, quoted
from knnx.tables.read.cells import Cells
from knnx.tables.read.source import Source
from knnx.tables.read.text import fold

# How many cells the usual spelling needs before another counts as a slip.
USUAL_FOR_ONE_SLIP = 2  # in a tiny table; in a larger one, a lone cell is always a slip
USUAL_FOR_TWO_SLIPS = 8
USUAL_FOR_EACH_SLIP = 10


def levels_of(
    cells: Cells, source: Source, marks: set[str], is_label: bool = False
) -> dict[str, str]:
    """Each text's value, for all but the `marks`."""
    counts, rule = cells.text_counts, source.options.spellings
    commonest_first = sorted(counts.keys() - marks, key=lambda text: (-counts[text], text))
    level_of: dict[str, str] = {}
    usual_spellings: dict[str, str] = {}
    for text in commonest_first:
        usual = usual_spellings.setdefault(fold(text), text)
        if text == usual or rule == "keep":
            level_of[text] = text
        elif rule == "merge" or _is_slip(counts[text], counts[usual], len(cells)):
            level_of[text] = usual
        else:
            level_of[text] = text
            if not source.declares_categories(cells):
                _report_both_common(text, usual, cells, source, is_label)
    _note_merged(level_of, cells, source)
    return level_of


def _is_slip(count: int, usual_count: int, n_rows: int) -> bool:
    if count == 1:
        return n_rows > FEW_ROWS or usual_count >= USUAL_FOR_ONE_SLIP
    if count == 2:
        return usual_count >= USUAL_FOR_TWO_SLIPS
    return usual_count >= USUAL_FOR_EACH_SLIP * count


def _report_both_common(
    text: str, usual: str, cells: Cells, source: Source, is_label: bool
) -> None:
    """A feature loses little by keeping both. A label's classes are the question itself."""
    if is_label:
        advice = 'Say which they are with {spellings:"merge"} or {spellings:"keep"}.'
        raise cells.error(cells.rows_with({text}), f"and {quoted(usual)} are both common.", advice)
    fact = f"Kept {listed([usual, text])} apart in {quoted(cells.name)}: both are common."
    source.note("spellings", cells.name, fact, '{spellings:"merge"} makes them one.')


def _note_merged(level_of: dict[str, str], cells: Cells, source: Source) -> None:
    """Outer spaces are worth a note only where the same value also comes without them."""
    n_spellings = Counter(map(level_of.get, cells.texts))
    for cell, text, count in zip(cells.distinct, cells.texts, cells.counts, strict=True):
        level = level_of.get(text)
        if level and cell != level and n_spellings[level] > 1:
            read = f"Read {quoted(cell)} as {quoted(level)} in {quoted(cells.name)}"
            source.note("spellings", cells.name, f"{read} ({counted(count, 'cell')}).", count=count)
