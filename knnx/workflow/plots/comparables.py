"""The panels of one explanation: its comparable rows, and the columns and words that moved it."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from knnx.tables import Name
from knnx.workflow.display import amount, cell_text
from knnx.workflow.intervals import DEFAULT_COVERAGE
from knnx.workflow.plots.figure import GREY, Panel, write_in_full

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from knnx.workflow.explanation import Explanation

MAX_ROWS, MAX_BARS = 15, 10
MAX_LABEL_LENGTH = 24  # of a cell, beside its column's name
SMALLEST_DOT, LARGEST_DOT = 15, 200  # square points
UP, DOWN = "C0", "C1"


def explanation_panels(explanation: "Explanation") -> list[Panel]:
    comparables = draw_estimate if explanation.votes.empty else draw_voters
    panels: list[Panel] = [
        partial(comparables, explanation=explanation),
        partial(draw_effects, explanation=explanation),
    ]
    if any(words.any() for words in explanation.words.values()):
        panels.append(partial(draw_words, explanation=explanation))
    return panels


def draw_estimate(axes: "Axes", *, explanation: "Explanation") -> None:
    """The estimate and its interval, across the labels of the heaviest rows."""
    rows = _list_heaviest(axes, explanation)
    places, weights = np.arange(len(rows)), rows["vote"].abs()
    sizes = SMALLEST_DOT + (LARGEST_DOT - SMALLEST_DOT) * weights / (weights.max() or 1)
    if "adjusted" in rows:
        axes.hlines(places, rows["label"], rows["adjusted"], color=GREY, linewidth=1)
        axes.scatter(rows["label"], places, 25, "white", edgecolors=GREY, zorder=3, label="label")
        axes.scatter(rows["adjusted"], places, sizes, UP, zorder=3, label="adjusted to this row")
    else:
        axes.scatter(rows["label"], places, sizes, UP, zorder=3, label="label")
    axes.axvline(explanation.prediction, color=DOWN, label="estimate")
    if explanation.interval:
        label = f"{DEFAULT_COVERAGE:.0%} interval"
        axes.axvspan(*explanation.interval, color=DOWN, alpha=0.12, linewidth=0, label=label)
    write_in_full(axes.xaxis)
    axes.locator_params("x", nbins=5)
    axes.set_title(f"An estimate of {amount(explanation.prediction)}")
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.07), ncols=2)


def draw_voters(axes: "Axes", *, explanation: "Explanation") -> None:
    rows = _list_heaviest(axes, explanation)
    classes = rows["label"].unique()
    bars = []
    for each in classes:
        (places,) = np.nonzero(rows["label"].to_numpy() == each)
        bars.append(axes.barh(places, 100 * rows["vote"].iloc[places]))
    axes.axvline(0, color=GREY, linewidth=1)
    # Given like this, a name that starts with an underscore is not hidden.
    axes.legend(bars, [f" {cell_text(each)}" for each in classes], fontsize="small")
    chance = explanation.votes.loc[explanation.prediction]
    title = f"{cell_text(explanation.prediction)}, with a probability of {chance:.0%}"
    axes.set(title=title, xlabel="Share of the vote (%)")


def _list_heaviest(axes: "Axes", explanation: "Explanation") -> pd.DataFrame:
    """Name them down the side, the heaviest on top."""
    rows = explanation.neighbors.sort_values("vote", key=abs, ascending=False, kind="stable")
    rows = rows.head(MAX_ROWS)
    names = rows["id"] if "id" in rows else [f"{rows.index.name} {it}" for it in rows.index]
    pairs = zip(names, rows["vote"], strict=True)
    _list_down_the_side(axes, [f"{cell_text(name)} ({vote:.1%})" for name, vote in pairs])
    part = f": the top {len(rows)} of {n:,}" if len(rows) < (n := explanation.n_voters) else ""
    axes.set_ylabel(f"Comparable rows, by weight{part}")
    return rows


def draw_effects(axes: "Axes", *, explanation: "Explanation") -> None:
    """A waterfall from the average to the total."""
    effects = explanation.effects
    shown = effects.head(MAX_BARS)
    names, amounts = [_named(name, explanation.row) for name in shown.index], shown.tolist()
    if n_others := len(effects) - len(shown):
        names, amounts = [*names, f"{n_others:,} more"], [*amounts, effects[len(shown) :].sum()]
    ends = explanation.average + np.cumsum([0, *amounts])
    if explanation.scale == "log":
        ends = np.exp(ends) - explanation.shift
    axes.barh(range(len(names)), np.diff(ends), left=ends[:-1], color=_colors(np.diff(ends)))
    axes.axvline(ends[0], color=GREY, linewidth=1, label=f"average, {amount(ends[0])}")
    axes.axvline(ends[-1], color=GREY, linestyle="--", label=f"this row, {amount(ends[-1])}")
    axes.use_sticky_edges = False
    _list_down_the_side(axes, names)
    write_in_full(axes.xaxis)
    axes.locator_params("x", nbins=5)
    axes.set_title("What moves it from the average")
    if not explanation.votes.empty:
        axes.set_xlabel(f"The {explanation.scale} of {cell_text(explanation.prediction)}")
    axes.legend(fontsize="small")


def draw_words(axes: "Axes", *, explanation: "Explanation") -> None:
    words = pd.concat(explanation.words.values()).groupby(level=0).sum()
    shown = words[words != 0].sort_values(key=abs, ascending=False, kind="stable").head(MAX_BARS)
    axes.barh(range(len(shown)), shown, color=_colors(shown.to_numpy()))
    axes.axvline(0, color=GREY, linewidth=1)
    _list_down_the_side(axes, list(map(cell_text, shown.index)))
    axes.locator_params("x", nbins=5)
    scale = "" if explanation.scale == "label" else f" to the {explanation.scale}"
    axes.set(title="The words that counted", xlabel=f"What each adds{scale}")


def _named(name: Name, row: pd.Series) -> str:
    """A column with this row's cell, unless that is long."""
    cell = cell_text(row[name]) if name in row else ""
    return cell_text(name) + (f": {cell}" if 0 < len(cell) <= MAX_LABEL_LENGTH else "")


def _colors(changes: np.ndarray) -> list[str]:
    return [UP if change >= 0 else DOWN for change in changes]


def _list_down_the_side(axes: "Axes", names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(alpha=0.3, axis="x")
    axes.set_axisbelow(True)
