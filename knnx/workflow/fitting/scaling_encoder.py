"""The encoder of the plain metrics."""

from functools import cached_property
from itertools import accumulate
from math import log10
from typing import Any

import numpy as np

from knnx.errors import InputError, Option
from knnx.search import Metric, resolve_metric
from knnx.settings import Settings
from knnx.tables import (
    UNKNOWN,
    Embedding,
    Features,
    NameFinder,
    Quantity,
    Schema,
    Table,
    TableError,
    Text,
    listed,
    quoted,
)
from knnx.workflow.fitting.encoder import GAP, Encoder, level_codes
from knnx.workflow.fitting.scaling import SCALINGS, median

MAX_CATEGORY_COLUMNS = 10_000
# A category takes a column for each level, so a small table or model file could ask for any
# amount of memory. Categories that the reader accepts by default never grow this much.
MAX_GROWTH, ALWAYS_ALLOWED_CELLS = 128, 1 << 29
MANY_LEVELS = 100  # the most that the reader makes a category of, unless it is asked to
CHEAP_CELLS = 1 << 24  # 128 MB


class ScalingEncoder(Encoder):
    """Fills a gap with the training median, scales numbers and dates, and encodes categories.

    Two rows that differ in one category are 1 apart, like the two ends of a min-max scaled
    column. Texts and embeddings take no part.
    """

    unseen_treatment = "taken as equally far from every known value"

    def __init__(self, schema: Schema, values: np.ndarray, settings: Settings) -> None:
        super().__init__(schema, values)
        self.metric = resolve_metric(settings.metric, settings.p)
        self._training_values = values
        quantities = {
            at: each for at, each in enumerate(schema.columns) if isinstance(each, Quantity)
        }
        self._quantities = list(quantities)
        self._scaling = SCALINGS[settings.scaling](
            list(quantities.values()), self._quantities_of(values)
        )
        self.column_weights = weights_by_position(schema, settings.column_weights)
        for at, column in enumerate(schema.columns):
            if isinstance(column, Text | Embedding):
                self.column_weights[at] = 0.0
        self._categories = {
            at: _CategoryCode(seen, len(getattr(schema.columns[at], "levels", ())), self.metric)
            for at, seen in self.seen_levels.items()
            if self.column_weights[at] or len(seen) <= MANY_LEVELS
        }
        widths = [int(at in quantities) for at in range(len(schema.columns))]
        for at, code in self._categories.items():
            widths[at] = code.width
        *self._starts, self._width = accumulate(widths, initial=0)
        self._quantity_starts = [self._starts[at] for at in self._quantities]
        if self._categories:
            self._require_room(widths, len(values))
        # Scaled rows are up to width ** (1 / p) apart.
        if log10(self._width) > 300 * self.metric.p:
            power = Option("p", self.metric.p)
            raise InputError("At ", power, ", distances overflow float64. Use a larger power.")
        if settings.column_weights:
            weights = {"w": np.take(self.column_weights, self.sources)}
            self.metric = resolve_metric(settings.metric, settings.p, weights)

    @cached_property
    def sources(self) -> np.ndarray:
        """The table's column for each column of the matrix."""
        return np.repeat(np.arange(len(self._starts)), np.diff([*self._starts, self._width]))

    def encode(self, features: Features) -> np.ndarray:
        values = features.values
        quantities = self._quantities_of(values)
        scaled = self._scaling.apply(quantities)
        if not np.isfinite(scaled).all():
            np.copyto(scaled, self._scaled_medians, where=np.isnan(quantities))
            self._require_finite(scaled, quantities)
        if not self._categories:
            return scaled
        matrix, rows = np.zeros((len(values), self._width)), np.arange(len(values))
        matrix[:, self._quantity_starts] = scaled
        for at, code in self._categories.items():
            levels = level_codes(values[:, at])
            matrix[rows, self._starts[at] + code.offsets[levels]] = code.heights[levels]
        return matrix

    def column_shares(self, row: Features, others: Features) -> np.ndarray:
        shares = np.zeros(others.values.shape)
        of_encoded = self.metric.column_shares(
            self.encode(row)[0], self.encode(others), self.sources
        )
        shares[:, np.unique(self.sources)] = of_encoded
        return shares

    @cached_property
    def _scaled_medians(self) -> np.ndarray:
        medians = [median(self._training_values[:, at]) for at in self._quantities]
        return self._scaling.apply(np.array([medians]))

    def _quantities_of(self, values: np.ndarray) -> np.ndarray:
        return values if len(self._quantities) == values.shape[1] else values[:, self._quantities]

    def _require_finite(self, scaled: np.ndarray, quantities: np.ndarray) -> None:
        if (overflows := np.isinf(scaled)).any():
            row, at = np.argwhere(overflows)[0]
            raise TableError(
                f"Column {quoted(self.schema.names[self._quantities[at]])}: a value of magnitude "
                f"{abs(quantities[row, at]):.3g} overflows when it is scaled. It lies far outside "
                "the training range."
            )

    def _require_room(self, widths: list[int], n_rows: int) -> None:
        n_columns, widest = self._width, self.schema.names[widths.index(max(widths))]
        if (n_encoded := n_columns - len(self._quantities)) > MAX_CATEGORY_COLUMNS:
            raise TableError(
                f"The categories need {n_encoded:,} encoded columns, and the limit is "
                f"{MAX_CATEGORY_COLUMNS:,}. Leave out {quoted(widest)}, which needs "
                f"{max(widths):,}, or others like it, with ",
                Option("drop"),
                ".",
            )
        if n_rows * n_columns > max(ALWAYS_ALLOWED_CELLS, MAX_GROWTH * n_rows * len(widths)):
            raise TableError(
                f"Encoded, the categories of these {n_rows:,} rows would take "
                f"{8 * n_rows * n_columns / 1e9:,.0f} GB. Leave out {quoted(widest)} with ",
                Option("drop"),
                ", or merge its rare values.",
            )


class _CategoryCode:
    """Each level's column (`offsets`) and its value there (`heights`).

    GAP and UNKNOWN index both arrays from the end. An unseen level is equally far from all others.
    """

    def __init__(self, seen: list[int], n_levels: int, metric: Metric) -> None:
        self.width = 1
        self.offsets = np.zeros(n_levels - min(GAP, int(UNKNOWN)), np.intp)
        self.heights = np.zeros(len(self.offsets))
        if metric.is_categorical or len(seen) <= 2:
            self.heights[:] = -1 if metric.is_categorical else (len(seen) - 1) / 2
            self.heights[seen] = range(len(seen))
        else:
            # One column for each level. Two levels differ in two columns, so 2 * height**p = 1.
            self.width = len(seen)
            self.offsets[seen], self.heights[seen] = range(len(seen)), 0.5 ** (1 / metric.p)


def costly_categories(table: Table) -> list[int]:
    """The categories of many levels that do not fit in a cheap matrix beside the narrower ones."""
    n_levels = [len(getattr(column, "levels", ())) for column in table.schema.columns]
    room, costly = min(MAX_CATEGORY_COLUMNS, CHEAP_CELLS // len(table)), []
    for at in np.argsort(n_levels, kind="stable").tolist():
        room -= n_levels[at]
        if room < 0 and n_levels[at] > MANY_LEVELS:
            costly.append(at)
    return costly


def weights_by_position(schema: Schema, by_name: dict[Any, float] | None) -> list[float]:
    weights, finder = [1.0] * len(schema.columns), NameFinder(schema.names)
    for name, weight in (by_name or {}).items():
        if (at := finder.find(name)) is None:
            raise InputError(
                Option("column_weights"),
                f" names {quoted(name)}, but the features are {listed(schema.names, 30)}.",
            )
        weights[at] = weight
    if not any(weights):
        raise InputError(Option("column_weights"), " must leave some column a weight above 0.")
    return weights
