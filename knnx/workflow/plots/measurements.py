"""The panel of a regressor."""

from typing import TYPE_CHECKING

import pandas as pd

from knnx.workflow.display import amount
from knnx.workflow.plots.figure import GREY, write_in_full

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 5000


def draw_predicted_against_actual(axes: "Axes", *, predictions: pd.DataFrame, r2: float) -> None:
    shown = predictions[:: -(-len(predictions) // MAX_POINTS)]
    axes.scatter(shown["actual"], shown["predicted"], s=12, alpha=0.7 if len(shown) < 500 else 0.3)
    ends = [shown[["actual", "predicted"]].agg(end).agg(end) for end in ("min", "max")]
    axes.plot(ends, ends, color=GREY, linewidth=1, label="predicted = actual")
    for axis in axes.xaxis, axes.yaxis:
        write_in_full(axis)
    axes.locator_params(nbins=5)
    axes.set(title=f"Test rows, R² {amount(r2)}", xlabel="Actual", ylabel="Predicted")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
