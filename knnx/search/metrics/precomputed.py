"""Distances that the caller has already computed."""

from collections.abc import Mapping
from typing import Any

from knnx.errors import InputError, Option
from knnx.search.metrics.base import Metric
from knnx.search.sparse import Rows


class Precomputed(Metric):
    """A row holds the distances to the training rows, and those are its keys."""

    names = ("precomputed",)
    options = None
    term = "given"
    is_precomputed = True
    is_symmetric = False
    needs_whole_table = True

    @classmethod
    def from_options(cls, p: Any, options: Mapping[str, Any]) -> Metric:
        """Options are ignored, as in scikit-learn: they belong to whatever made the distances."""
        return cls()

    def fit(self, rows: Rows) -> Metric:
        if rows.shape[0] != rows.shape[1]:
            raise InputError(
                "With ",
                Option("metric", self.name),
                ", fit takes the square matrix of distances between the training rows, but X has "
                f"shape {rows.shape}.",
            )
        return self
