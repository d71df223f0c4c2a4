"""Panels for either task: how the score depends on k, on each column, and on time."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from knnx.predict import Scoring
from knnx.workflow.display import cell_text
from knnx.workflow.plots.figure import GREY, write_in_full
from knnx.workflow.validation.uncertainty import Z_95

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BARS = 20
MAX_PERIODS, MIN_PERIOD_ROWS = 20, 30


def draw_k_curves(
    axes: "Axes", *, table: pd.DataFrame, scoring: Scoring, baseline: float, chosen_k: int
) -> None:
    factor, unit = (100, " (%)") if scoring.is_percentage else (1, "")
    metrics = list(table["metric"].unique())
    if "costs" in table:  # Of several costs, the best at each k is drawn.
        table = table.sort_values(scoring.name, ascending=not scoring.greater_is_better)
        table = table.drop_duplicates(["metric", "weights", "n_neighbors"]).sort_index()
    for (metric, weights), curve in table.groupby(["metric", "weights"], sort=False):
        curve = curve.sort_values("n_neighbors")
        style = "*" if len(curve) == 1 else ".-" if weights == "uniform" else ".--"
        axes.plot(
            curve["n_neighbors"],
            factor * curve[scoring.name],
            style,
            markersize=14 if len(curve) == 1 else 6,
            color=f"C{metrics.index(metric)}",
            label=f"{metric}, {weights}",
        )
    axes.axhline(factor * baseline, color=GREY, linewidth=1, label="baseline")
    axes.axvline(chosen_k, color=GREY, linestyle=":", label=f"k={chosen_k}")
    axes.set(title="Cross-validation on the training rows", xlabel="k")
    axes.set_ylabel(scoring.title + unit)
    if table["n_neighbors"].max() > 50:
        axes.set_xlim(0.8, 1.3 * table["n_neighbors"].max())
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.locator_params("x", integer=True)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def draw_importance(axes: "Axes", *, importance: pd.DataFrame, scoring: Scoring) -> None:
    factor, unit = (100, " (points)") if scoring.is_percentage else (1, "")
    shown = factor * importance.head(MAX_BARS)
    axes.barh(range(len(shown)), shown["loss"], xerr=Z_95 * shown["error"], ecolor=GREY)
    axes.set_yticks(range(len(shown)), list(map(cell_text, shown.index)))
    axes.invert_yaxis()
    axes.axvline(0, color=GREY, linewidth=1)
    part = f", top {len(shown)} of {len(importance):,}" if len(shown) < len(importance) else ""
    change = "lost" if scoring.greater_is_better else "added"
    axes.set_title(f"Without each column{part}")
    axes.set_xlabel(f"{scoring.title} {change}{unit}, with its 95% interval")
    write_in_full(axes.xaxis)
    axes.locator_params("x", nbins=5)
    axes.grid(alpha=0.3, axis="x")
    axes.set_axisbelow(True)


def periods_of(times: np.ndarray) -> np.ndarray:
    """Each row's period, from 0. Periods have about equally many rows, and part no equal times."""
    n_periods = min(MAX_PERIODS, len(times) // MIN_PERIOD_ROWS)
    n_earlier = np.sort(times).searchsorted(times)
    return np.unique(n_earlier * n_periods // len(times), return_inverse=True)[1]


def draw_errors_over_time(
    axes: "Axes", *, times: pd.Series, errors: pd.DataFrame, weights: np.ndarray | None
) -> None:
    """A line for each column of `errors`, through its mean in each period."""
    periods = periods_of(times.to_numpy())
    weights = np.ones(len(times)) if weights is None else weights
    middles = times.groupby(periods).median()
    for name, each in errors.items():
        means = np.bincount(periods, weights * each) / np.bincount(periods, weights)
        axes.plot(middles, means, ".-", label=name)
    axes.axhline(0, color=GREY, linewidth=1)
    if times.dtype.kind == "M":
        axes.tick_params("x", labelrotation=30)
    write_in_full(axes.yaxis)
    axes.set(
        title="Error over time, on the test rows",
        xlabel=cell_text(times.name),
        ylabel=errors.columns.name,
    )
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
