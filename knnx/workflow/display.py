"""One layout for each result, shown as terminal text or as notebook HTML.

Labels, names and cells are the user's text. Everything here keeps them from acting as terminal
commands, markup or mathematics.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from html import escape
from math import floor, isfinite, isnan, log10
from typing import Any, TypeAlias

import pandas as pd

from knnx.errors import Option
from knnx.escaping import printable
from knnx.predict import Scoring
from knnx.tables import Note

MAX_CELL_LENGTH = 40
MAX_NOTES = 30
MAX_DECIMALS = 12
MAX_COLUMNS_RANKED = 10

Block: TypeAlias = list[str] | pd.DataFrame  # lines of text, or a table
Spell: TypeAlias = Callable[[Option], str]  # `str` gives `sep=`, and the command gives `--sep`


class Displayed(ABC):
    """A result that lays itself out as blocks."""

    @abstractmethod
    def blocks(self, spell: Spell = str) -> list[Block]: ...

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        parts = (
            f"<pre>{escape(as_text([block]))}</pre>"
            if isinstance(block, list)
            else _tidy(block).to_html(border=0, index=block.index.name is not None)
            for block in self.blocks()
        )
        # MathJax pairs dollar signs only within one element.
        page = "\n".join(parts).replace("$", "<span>$</span>")
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{page}\n</div>'


def as_text(blocks: Iterable[Block]) -> str:
    with pd.option_context("display.unicode.east_asian_width", True):
        return "\n\n".join(
            "\n".join(map(printable, block))
            if isinstance(block, list)
            else _tidy(block, " ").to_string(index=block.index.name is not None)
            for block in blocks
        )


def _tidy(table: pd.DataFrame, margin: str = "") -> pd.DataFrame:
    """Every cell as safe text, with the index's name in the corner."""
    cells = [[margin + cell_text(cell) for cell in row] for row in table.to_numpy(object)]
    columns = pd.Index([margin + cell_text(name) for name in table], name=table.index.name)
    return pd.DataFrame(cells, list(map(cell_text, table.index)), columns)


def cell_text(value: Any) -> str:
    if pd.isna(value) is True:
        return "-"
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    if isinstance(value, pd.Timestamp):
        text = text.removesuffix(" 00:00:00")
    return printable(text if len(text) <= MAX_CELL_LENGTH else f"{text[: MAX_CELL_LENGTH - 3]}...")


def percent(fraction: float) -> str:
    return "-" if isnan(fraction) else f"{fraction:.2%}"


def amount(value: float) -> str:
    """Four digits, or all the whole ones: 0.1234, 12.35, 1,234,568."""
    if isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def messages(notes: Iterable[Note], spell: Spell) -> list[str]:
    return [note.spelled(spell).message for note in notes]


def note_lines(notes: list[Note], spell: Spell) -> list[str]:
    """The notes, indented. In a long list, one line sums up the columns' gaps."""
    gaps, summary = [note.count for note in notes if note.kind == "gaps"], []
    if gaps and len(notes) > MAX_NOTES:
        notes = [note for note in notes if note.kind != "gaps"]
        summary = [f"There are {sum(gaps):,} gaps in {len(gaps):,} of the columns."]
    return [f"  {line}" for line in messages(notes, spell) + summary]


def weight_blocks(weights: dict[Any, float]) -> list[Block]:
    """The heaviest columns of a learned distance, if there is one."""
    if not weights:
        return []
    heaviest = pd.Series(weights).sort_values(ascending=False, kind="stable")[:MAX_COLUMNS_RANKED]
    part = f" (the top {len(heaviest)} of {len(weights):,})" if len(heaviest) < len(weights) else ""
    table = heaviest.map(percent).to_frame("weight").rename_axis("column")
    return [[f"Learned column weights{part}:"], table]


def importance_blocks(importance: pd.DataFrame | None, scoring: Scoring) -> list[Block]:
    """The columns without which the score suffers most."""
    if importance is None or importance["loss"].isna().all():
        return []
    top = importance.head(MAX_COLUMNS_RANKED)
    part = f" (the top {len(top)} of {len(importance):,})" if len(top) < len(importance) else ""
    if scoring.is_percentage:
        table = top.map(percent)
    else:  # Three digits of the largest, and the same decimals for all.
        largest = max(filter(isfinite, top.abs().to_numpy().flat), default=0) or 1
        decimals = min(max(2 - floor(log10(largest)), 0), MAX_DECIMALS)
        table = top.map(lambda value: f"{value:,.{decimals}f}")
    change = "lost" if scoring.greater_is_better else "added"
    heading = f"{scoring.title} {change} on the test rows without each column{part}:"
    return [[heading], table.set_axis([change, "standard error"], axis=1)]


def json_number(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None


def json_values(values: Any) -> list[Any]:
    """Numbers, text and booleans as they are, None for a gap, and anything else as text."""
    series = pd.Series(values, dtype=getattr(values, "dtype", object))
    return [
        None if is_gap else each if isinstance(each, int | float) else str(each)
        for each, is_gap in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]


def json_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(map(str, table.columns))
    columns = (json_values(column) for _, column in table.items())
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
