"""A figure of panels, and its file."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO
from math import ceil, isqrt
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from knnx.optional import require
from knnx.storage import FilePath, atomic_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Panel: TypeAlias = Callable[["Axes"], None]

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
PANEL_INCHES = 6.2, 5.0
GREY = "0.4"  # for what a result is compared with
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
    n_rows = isqrt(len(panels)) or 1
    n_columns = ceil(len(panels) / n_rows) or 1
    width, height = np.array(PANEL_INCHES) * max(1, n_classes_shown / 15)
    # Labels are the user's text: `$x^$` must not be read as mathematics.
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.family": fonts}):
        figure = Figure((n_columns * width, n_rows * height), layout="constrained")
        for place, panel in enumerate(panels, start=1):
            panel(figure.add_subplot(n_rows, n_columns, place))
        if path is not None:
            with atomic_file(path) as stream:
                figure.savefig(stream, format=_format(path), dpi=120)
    # A notebook shows a figure by itself only once pyplot has been loaded.
    figure._repr_png_ = partial(_as_png, figure)  # type: ignore[attr-defined]
    return figure


def _as_png(figure: "Figure") -> bytes:
    figure.savefig(stream := BytesIO(), format="png")
    return stream.getvalue()


def write_in_full(axis: "Axis") -> None:
    """Ticks such as 1,200,000, with no power of ten in the corner."""
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
