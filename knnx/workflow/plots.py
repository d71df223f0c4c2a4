"""Accuracy against k, and the confusion matrix. matplotlib is imported on first use."""

import re
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knnx.storage import FilePath, atomic_file
from knnx.workflow.display import cell_text
from knnx.workflow.settings import Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
# matplotlib's own font lacks Chinese, Japanese and Korean; these fill in where installed.
WIDE_FONTS = re.compile("CJK|YaHei|PingFang|Hiragino|WenQuanYi|Arial Unicode")


def require_drawable(path: FilePath | None) -> None:
    """Raise now what `draw` would raise after the work."""
    if path is not None and _format(path) not in FORMATS:
        raise ValueError(f"The name of a plot must end in .png, .svg, .pdf or .jpg, unlike {path}.")
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib.") from None


def _format(path: FilePath) -> str:
    return Path(path).suffix[1:].lower()


def draw(
    path: FilePath | None, scores: pd.DataFrame, chosen: Settings, confusion: pd.DataFrame | None
) -> "Figure":
    """One figure, which pyplot does not track. It is saved if there is a `path`."""
    require_drawable(path)
    from matplotlib import font_manager, rc_context, rcParams
    from matplotlib.figure import Figure

    fallbacks = sorted(filter(WIDE_FONTS.search, font_manager.get_font_names()))
    fonts = [*rcParams["font.family"], *fallbacks]
    # Labels are the user's text: `$x^$` must not be read as mathematics.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts}):
        side = 4.5 if confusion is None else max(4.5, 0.33 * len(confusion) + 1.5)
        widths = [6.5] if confusion is None else [6.5, side]
        figure = Figure((sum(widths) + 1, side), layout="constrained")
        (panels,) = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)
        _draw_curves(panels[0], scores, chosen)
        if confusion is not None:
            _draw_confusion(panels[1], confusion, chosen.n_neighbors)
        if path is not None:
            with atomic_file(path) as stream:
                figure.savefig(stream, format=_format(path), dpi=150)
    # A notebook shows a figure by itself only once pyplot has been loaded.
    figure._repr_png_ = partial(_as_png, figure)  # type: ignore[attr-defined]
    return figure


def _as_png(figure: "Figure") -> bytes:
    figure.savefig(stream := BytesIO(), format="png")
    return stream.getvalue()


def _draw_curves(axes: "Axes", scores: pd.DataFrame, chosen: Settings) -> None:
    metrics = list(scores["metric"].unique())
    for (metric, weights), curve in scores.groupby(["metric", "weights"], sort=False):
        curve = curve.sort_values("n_neighbors")
        axes.plot(
            curve["n_neighbors"],
            100 * curve["accuracy"],
            ".-" if weights == "uniform" else ".--",
            color=f"C{metrics.index(metric)}",
            label=f"{metric}, {weights}",
        )
    axes.axvline(chosen.n_neighbors, color="0.4", linestyle=":", label=f"k={chosen.n_neighbors}")
    axes.set(title="Cross-validation on the training rows", xlabel="k", ylabel="Accuracy (%)")
    axes.locator_params("x", integer=True)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")


def _draw_confusion(axes: "Axes", confusion: pd.DataFrame, k: int) -> None:
    counts, names = confusion.to_numpy(), list(map(cell_text, confusion.index))
    # Shading by the share of each actual class keeps rare classes visible.
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1)
    size = "medium" if len(names) <= 6 else "x-small"
    for row, column in np.argwhere(counts):
        color = "white" if shades[row, column] > 0.6 else "black"
        axes.text(
            column, row, f"{counts[row, column]}", ha="center", va="center", color=color, size=size
        )
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **(slanted if max(map(len, names)) > 3 else {}))
    axes.set_yticks(range(len(names)), names)
    axes.set(title=f"Test rows, k={k}", xlabel="Predicted", ylabel="Actual")
