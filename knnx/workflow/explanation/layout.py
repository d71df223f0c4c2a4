"""An explanation as lines and tables."""

from collections.abc import Callable
from math import floor, log10
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from knnx.tables import counted, quoted
from knnx.workflow.display import Block, Spell, amount, cell_text, note_lines, percent
from knnx.workflow.intervals import DEFAULT_COVERAGE

if TYPE_CHECKING:
    from knnx.workflow.explanation.result import Explanation

MAX_NEIGHBORS_SHOWN, MAX_NEIGHBORS_COMPARED = 10, 5
MAX_COLUMNS_SHOWN, MAX_EFFECTS_SHOWN, MAX_WORDS_SHOWN = 20, 8, 8
DIGITS = 4  # of the largest label or total; the other figures get as many decimals
LARGEST_EXPONENT = 700

Format = Callable[[float], str]


def explanation_blocks(explanation: "Explanation", spell: Spell) -> list[Block]:
    weights = explanation.grid["weight"].to_numpy()
    heaviest = np.argsort(-np.abs(weights), kind="stable")[:MAX_NEIGHBORS_SHOWN]
    figure = _figure_format(explanation, heaviest)
    compared = heaviest[:MAX_NEIGHBORS_COMPARED]
    return [
        _verdict(explanation) + note_lines(explanation.notes, spell),
        *_effects(explanation, figure),
        *_words(explanation, figure),
        *_grid(explanation, heaviest, figure),
        *_comparison(explanation, compared, figure),
    ]


def _figure_format(explanation: "Explanation", shown: np.ndarray) -> Format:
    """The same decimals for all that adds up, so that a reader can add it."""
    largest = max(abs(explanation.total), explanation.grid["label"].iloc[shown].abs().max()) or 1
    decimals = DIGITS - 1 - floor(log10(largest))
    if explanation.scale != "label":
        decimals = DIGITS - 1
    elif abs(decimals) > 12:
        return amount
    return lambda value: f"{round(value, max(decimals, 0)) + 0.0:,.{max(decimals, 0)}f}"


def _signed(text: str) -> str:
    return text if text.startswith("-") else f"+{text}"


def _verdict(explanation: "Explanation") -> list[str]:
    prediction, votes = explanation.prediction, explanation.votes
    answer = amount(prediction) if votes.empty else quoted(prediction)
    lines = [f"Prediction: {answer} ({explanation.settings.describe()})"]
    if not votes.empty:
        top = votes.head(MAX_NEIGHBORS_SHOWN).items()
        lines.append("Votes: " + ", ".join(f"{percent(it)} for {quoted(to)}" for to, it in top))
    if explanation.interval:
        low, high = map(amount, explanation.interval)
        lines.append(f"{DEFAULT_COVERAGE:.0%} prediction interval: {low} to {high}")
    return lines


def _scale_phrase(explanation: "Explanation") -> str:
    if explanation.scale == "label":
        return ""
    if explanation.scale == "log":
        return (
            f", as log(label + {amount(explanation.shift)})" if explanation.shift else ", in logs"
        )
    return f", as the {explanation.scale} of {quoted(explanation.prediction)}"


def _effects(explanation: "Explanation", figure: Format) -> list[Block]:
    effects, average = explanation.effects, explanation.average
    shown = effects.head(MAX_EFFECTS_SHOWN)
    names, amounts = list(shown.index), shown.tolist()
    cells = [explanation.row.get(name, "") for name in names]
    if n_others := len(effects) - len(shown):
        names, cells = [*names, f"{n_others} more"], [*cells, ""]
        amounts.append(effects.iloc[len(shown) :].sum())
    columns = {"this row": cells, "effect": [_signed(figure(each)) for each in amounts]}
    usual = figure(average)
    if explanation.scale == "log":
        steps = np.minimum(average + np.cumsum([0, *amounts]), LARGEST_EXPONENT)
        start, *estimates = np.exp(steps) - explanation.shift
        columns["making"] = list(map(amount, estimates))
        usual += f" (that is {amount(start)})"
    heading = f"What moves it from the average of {usual}{_scale_phrase(explanation)}:"
    return [[heading], pd.DataFrame(columns, pd.Index(names, name="column"))]


def _words(explanation: "Explanation", figure: Format) -> list[Block]:
    lines = [
        f"Words that counted in {quoted(name)}: "
        + ", ".join(f"{word} {_signed(figure(each))}" for word, each in top.items())
        for name, words in explanation.words.items()
        if len(top := words[words != 0].head(MAX_WORDS_SHOWN))
    ]
    return [lines] if lines else []


def _grid(explanation: "Explanation", shown: np.ndarray, figure: Format) -> list[Block]:
    """The heaviest rows, one line for all the others, and their total."""
    neighbors, grid = explanation.neighbors.iloc[shown], explanation.grid.iloc[shown]
    table = neighbors.filter(["id", "label"]).astype(object)
    if explanation.votes.empty:
        table["label"] = neighbors["label"].map(figure if explanation.scale == "label" else amount)
    table["distance"] = neighbors["distance"].map("{:.4g}".format)
    if neighbors["exact"].any():
        table["match"] = np.where(neighbors["exact"], "exact", "")
    if explanation.scale != "label":
        table["counts as"] = grid["label"].map(figure)
    if explanation.adjustments.to_numpy().any():
        table["adjustment"] = grid["adjustment"].map(figure).map(_signed)
        table["adjusted"] = grid["adjusted"].map(figure)
    table["vote"], table["amount"] = grid["weight"].map(percent), grid["amount"].map(figure)

    total, footer = explanation.total, {}
    if is_cut := len(shown) < explanation.n_voters or explanation.rest:
        footer["others"] = percent(1 - grid["weight"].sum()), figure(total - grid["amount"].sum())
    footer["total"] = percent(1), figure(total)
    lines = pd.DataFrame(footer, ["vote", "amount"]).T.reindex(columns=table.columns, fill_value="")
    part = f" ({len(shown)} of the {explanation.n_voters:,} that vote)" if is_cut else ""
    heading = f"Nearest rows of {explanation.source}{part}{_scale_phrase(explanation)}:"
    table = pd.concat([table, lines]).rename_axis(str(neighbors.index.name))
    return [[heading], table, *_conversion(explanation, figure)]


def _conversion(explanation: "Explanation", figure: Format) -> list[Block]:
    """From the total to the answer, where they differ."""
    total, prediction = figure(explanation.total), explanation.prediction
    if explanation.scale == "log":
        less = f" - {amount(explanation.shift)}" if explanation.shift else ""
        return [[f"exp({total}){less} gives {amount(prediction)}."]]
    if explanation.scale == "label" and explanation.total < 0 == prediction:
        return [["No training label is negative, so the estimate is 0."]]
    if explanation.scale in ("label", "share"):
        return []
    beside = " beside the other classes' scores" if explanation.scale == "score" else ""
    chance = percent(explanation.votes.loc[prediction])
    return [[f"A total of {total}{beside} is a probability of {chance}."]]


def _comparison(explanation: "Explanation", compared: np.ndarray, figure: Format) -> list[Block]:
    """The row beside its heaviest neighbours, with the columns that differ most on top."""
    totals = explanation.grid["weight"].abs().to_numpy() @ explanation.shares.to_numpy()
    shown = explanation.features.iloc[compared].astype(object)
    names = [f"{shown.index.name} {number}" for number in shown.index]
    if "id" in explanation.neighbors:
        names = list(map(cell_text, explanation.neighbors["id"].iloc[compared]))
    table = shown.set_axis(names).T
    table.insert(0, "this row", explanation.row, allow_duplicates=True)
    shares = [percent(each / (totals.sum() or 1)) for each in totals]
    table.insert(0, "share", shares, allow_duplicates=True)
    top = np.argsort(-totals, kind="stable")[:MAX_COLUMNS_SHOWN]
    part = f" (the top {len(top)} of {len(totals):,})" if len(top) < len(totals) else ""
    return [
        [f"Columns, by their share of the voters' distances{part}:"],
        table.iloc[top].rename_axis("column"),
        *_adjustments(explanation.adjustments.iloc[compared].set_axis(names).T, figure),
    ]


def _adjustments(by_column: pd.DataFrame, figure: Format) -> list[Block]:
    """`by_column` has a column for each neighbour."""
    sizes = by_column.abs().to_numpy().sum(axis=1)
    if not sizes.any():
        return []
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    top, others = order[:MAX_COLUMNS_SHOWN], order[MAX_COLUMNS_SHOWN:]
    sums = {counted(len(others), "other"): by_column.iloc[others].sum()} if len(others) else {}
    table = pd.concat([by_column.iloc[top], pd.DataFrame(sums | {"total": by_column.sum()}).T])
    heading = "Their adjustments, for how each differs from this row:"
    return [[heading], table.map(figure).map(_signed).rename_axis("column")]
