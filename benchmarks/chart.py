"""Draw a race from the file that its --results option wrote."""

import argparse
import json
from pathlib import Path
from typing import Any


def draw_chart(record: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    cells = (
        (cell["theirs"] / cell["ours"], cell["name"], cell["peer"]) for cell in record["cells"]
    )
    ratios, names, peers = zip(*sorted(cells), strict=True)
    figure = Figure(figsize=(8, 1.2 + 0.24 * len(names)), layout="constrained")
    axes = figure.subplots()
    labels = [f" {ratio:.1f}x {peer}" for ratio, peer in zip(ratios, peers, strict=True)]
    axes.bar_label(axes.barh(names, ratios), labels, size=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.22, y=0.01)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("The fastest peer's time over knnx's")
    figure.suptitle(record["machine"], size=9)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    options = parser.parse_args()
    draw_chart(json.loads(options.results.read_text()), options.chart)


if __name__ == "__main__":
    main()
