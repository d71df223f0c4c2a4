"""Minus the inner product, so that the largest products are the nearest."""

import numpy as np

from knnx.search.metrics.base import Metric


class InnerProduct(Metric):
    names = ("inner_product",)
    options = ()
    term = sparse_kind = "product"
    allows_negative_keys = True

    def column_terms(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return -rows * query
