"""The two tables that come with knnx."""

from pathlib import Path

import pandas as pd

from knnx.tables.loading import load_table

# A wheel holds the tables inside the package; a checkout holds them beside it.
_PACKAGE = Path(__file__).parents[1]
_FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"
WINE = _FOLDER / "wine.csv"
RED_WINE_QUALITY = _FOLDER / "winequality-red.csv"


def load_wine() -> tuple[pd.DataFrame, pd.Series]:
    """13 measurements of 178 Italian wines, and which of three cultivars each came from."""
    return load_table(WINE)


def load_red_wine_quality() -> tuple[pd.DataFrame, pd.Series]:
    """11 measurements of 1,599 Portuguese red wines, and each one's score from 3 to 8."""
    return load_table(RED_WINE_QUALITY)
