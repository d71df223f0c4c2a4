"""The panels of a classifier."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.predict import precision_recall_curve, roc_curve
from knnx.workflow.display import cell_text
from knnx.workflow.plots.figure import GREY
from knnx.workflow.validation.scorecard import Scorecard
from knnx.workflow.validation.uncertainty import wilson_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MAX_CURVES = 8
N_BINS = 10  # of equal width, since bins of equally many rows crowd near 0 for a rare class
WHOLE_RANGE = -0.02, 1.02


def draw_confusion(axes: "Axes", *, confusion: pd.DataFrame) -> None:
    counts, names = confusion.to_numpy(), list(map(cell_text, confusion.index))
    # Shading by the share of each actual class keeps rare classes visible.
    shades = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shades, cmap="Blues", vmin=0, vmax=100)
    key = axes.inset_axes((1.04, 0, 0.05, 1))
    axes.figure.colorbar(image, cax=key, label="Share of the actual class (%)")
    size = "medium" if len(names) <= 6 else "x-small"
    for row, column in np.argwhere(counts):
        color = "white" if shades[row, column] > 60 else "black"
        axes.text(
            column, row, f"{counts[row, column]}", ha="center", va="center", color=color, size=size
        )
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **(slanted if max(map(len, names)) > 3 else {}))
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Test rows", xlabel="Predicted", ylabel="Actual")


def draw_roc(axes: "Axes", *, card: Scorecard, names: dict[int, Any]) -> None:
    """One curve for each code in `names`, against the other classes."""
    curves = (roc_curve(card.truth == code, card.answers[:, code], card.weights) for code in names)
    lines = [axes.plot(*curve)[0] for curve in curves]
    chance = axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    _add_legend(axes, lines + chance, [*names.values(), "chance"])
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    _make_square(axes, f"ROC curve of the test rows, area {card.score:.2%}")


def draw_precision_recall(axes: "Axes", *, card: Scorecard, names: dict[int, Any]) -> None:
    lines, labels = [], list(names.values())
    for code in names:
        is_positive = card.truth == code
        recall, precision = precision_recall_curve(is_positive, card.answers[:, code], card.weights)
        # In steps, the area under the curve is the average precision.
        lines += axes.step(np.append(0, recall), np.append(precision[0], precision), where="pre")
    if len(names) == 1:
        lines.append(axes.axhline(precision[-1], color=GREY, linewidth=1))
        labels.append("chance")
    _add_legend(axes, lines, labels)
    axes.set(xlabel="Recall: the share of the class that is found")
    axes.set(ylabel="Precision: the share of finds that are right")
    _make_square(axes, f"Precision against recall, average {card.score:.2%}")


def draw_calibration(axes: "Axes", *, card: Scorecard, names: dict[int, Any]) -> None:
    """How often the one class of `names` comes true, or of several, each row's likeliest."""
    if len(names) == 1:
        ((code, name),) = names.items()
        shares, came_true, what = card.answers[:, code], card.truth == code, cell_text(name)
    else:
        shares, came_true = card.answers.max(axis=1), card.truth == card.answers.argmax(axis=1)
        what = "the likeliest class"
    bins = np.minimum(shares * N_BINS, N_BINS - 1).astype(int)
    points = []
    for rows in (bins == each for each in np.unique(bins)):
        part = card.take(rows)
        said, found = (np.average(it[rows], weights=part.weights) for it in (shares, came_true))
        low, high = wilson_interval(came_true[rows], part.clusters, part.weights)
        points.append((said, found, max(found - low, 0), max(high - found, 0)))
    probabilities, frequencies, *margins = np.transpose(points)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, label="as predicted")
    axes.errorbar(
        probabilities, frequencies, margins, fmt="o", elinewidth=1, label="found, with 95% interval"
    )
    axes.legend(fontsize="small")
    axes.set(xlabel=f"Predicted probability of {what}", ylabel="Share that came true")
    _make_square(axes, "Calibration on the test rows")


def _add_legend(axes: "Axes", lines: list["Line2D"], names: list[Any]) -> None:
    # Given like this, a name that starts with an underscore is not hidden.
    axes.legend(lines, [f" {cell_text(name)}" for name in names], fontsize="small", loc="best")


def _make_square(axes: "Axes", title: str) -> None:
    axes.set(title=title, aspect="equal", xlim=WHOLE_RANGE, ylim=WHOLE_RANGE)
    axes.grid(alpha=0.3)
