"""The pictures. Each `draw_` function fills one panel. matplotlib is imported on first use."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from knnx.optional import require
from knnx.predict import Scoring, roc_curve
from knnx.storage import FilePath, atomic_file
from knnx.workflow.display import amount, cell_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panel: TypeAlias = Callable[["Axes"], None]

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
PANEL_INCHES = 6.2, 5.0
MAX_BARS, MAX_POINTS, MAX_ROC_CURVES = 20, 5000, 8
# matplotlib's own font lacks Chinese, Japanese and Korean; these fill in where installed.
WIDE_FONTS = re.compile("CJK|YaHei|PingFang|Hiragino|WenQuanYi|Arial Unicode")


def require_drawable(path: FilePath | None) -> None:
    """Raise now what `draw` would raise after the work."""
    if path is not None and _format(path) not in FORMATS:
        raise ValueError(f"The name of a plot must end in .png, .svg, .pdf or .jpg, unlike {path}.")
    require("matplotlib", "3.6", "Plots")


def _format(path: FilePath) -> str:
    return Path(path).suffix[1:].lower()


def draw(path: FilePath | None, panels: Sequence[Panel], n_classes_shown: int = 0) -> "Figure":
    """One figure, which pyplot does not track. It is saved if there is a `path`."""
    require_drawable(path)
    from matplotlib import font_manager, rc_context, rcParams
    from matplotlib.figure import Figure

    fallbacks = sorted(filter(WIDE_FONTS.search, font_manager.get_font_names()))
    fonts = [*rcParams["font.family"], *fallbacks]
    n_rows, n_columns = (2, 2) if len(panels) == 4 else (1, len(panels))
    width, height = np.array(PANEL_INCHES) * max(1, n_classes_shown / 15)
    # Labels are the user's text: `$x^$` must not be read as mathematics.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts}):
        figure = Figure((n_columns * width, n_rows * height), layout="constrained")
        for panel, axes in zip(
            panels, figure.subplots(n_rows, n_columns, squeeze=False).flat, strict=True
        ):
            panel(axes)
        if path is not None:
            with atomic_file(path) as stream:
                figure.savefig(stream, format=_format(path), dpi=120)
    # A notebook shows a figure by itself only once pyplot has been loaded.
    figure._repr_png_ = partial(_as_png, figure)  # type: ignore[attr-defined]
    return figure


def _as_png(figure: "Figure") -> bytes:
    figure.savefig(stream := BytesIO(), format="png")
    return stream.getvalue()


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
    axes.axhline(factor * baseline, color="0.4", linewidth=1, label="baseline")
    axes.axvline(chosen_k, color="0.4", linestyle=":", label=f"k={chosen_k}")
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


def draw_confusion(axes: "Axes", *, confusion: pd.DataFrame, k: int) -> None:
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
    axes.set(title=f"Test rows, k={k}", xlabel="Predicted", ylabel="Actual")


def draw_roc(
    axes: "Axes", *, truth: np.ndarray, shares: np.ndarray, names: dict[int, Any], area: float
) -> None:
    """One curve for each code in `names`, against the other classes."""
    lines = [axes.plot(*roc_curve(truth == code, shares[:, code]))[0] for code in names]
    lines += axes.plot([0, 1], [0, 1], color="0.4", linewidth=1)
    # Given like this, a name that starts with an underscore is not hidden.
    labels = [f" {cell_text(name)}" for name in (*names.values(), "chance")]
    axes.legend(lines, labels, fontsize="small", loc="lower right")
    axes.set(title=f"ROC curve of the test rows, area {area:.2%}", aspect="equal")
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    axes.grid(alpha=0.3)


def draw_predicted_against_actual(axes: "Axes", *, predictions: pd.DataFrame, r2: float) -> None:
    shown = predictions[:: -(-len(predictions) // MAX_POINTS)]
    axes.scatter(shown["actual"], shown["predicted"], s=12, alpha=0.7 if len(shown) < 500 else 0.3)
    ends = [shown[["actual", "predicted"]].agg(end).agg(end) for end in ("min", "max")]
    axes.plot(ends, ends, color="0.4", linewidth=1, label="predicted = actual")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.locator_params(nbins=5)
    axes.set(title=f"Test rows, R² {amount(r2)}", xlabel="Actual", ylabel="Predicted")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def draw_column_weights(axes: "Axes", *, weights: dict[Any, float]) -> None:
    heaviest = pd.Series(weights).sort_values(ascending=False, kind="stable")[:MAX_BARS]
    axes.barh(range(len(heaviest)), 100 * heaviest)
    axes.set_yticks(range(len(heaviest)), list(map(cell_text, heaviest.index)))
    axes.invert_yaxis()
    part = f", top {len(heaviest)} of {len(weights):,}" if len(heaviest) < len(weights) else ""
    axes.set(title=f"Learned column weights{part}", xlabel="Share of the weight (%)")
    axes.grid(alpha=0.3, axis="x")
    axes.set_axisbelow(True)
