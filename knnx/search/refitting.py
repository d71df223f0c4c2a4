"""Keep a metric that learns from the columns' extremes as a fresh fit would leave it.

When rows come or go and the metric changes with them, every row is indexed again.
"""

import numpy as np

from knnx.search.layout import Layout
from knnx.search.scaling import column_extremes
from knnx.search.sparse import Rows

SAMPLE_ROWS = 32


def refitted_for(
    layout: Layout, added: Rows, remaining: np.ndarray | None, n_jobs: int | None
) -> Layout:
    """The layout with these rows last."""
    settings = layout.settings
    rows = settings.metric.dense(added)
    settings.metric.check_cells(rows)
    extremes = column_extremes(np.vstack([np.asarray(settings.extremes), column_extremes(rows)]))
    metric = settings.metric.for_extremes(extremes)
    changed = settings._replace(metric=metric, extremes=extremes)
    if metric is settings.metric:
        return Layout(changed, layout.segments, layout.tail).with_rows(rows, n_jobs, remaining)
    return Layout.of(changed, layout.read(layout.numbers(remaining), n_jobs, rows), n_jobs)


def refitted_to(layout: Layout, remaining: np.ndarray, n_jobs: int | None) -> Layout:
    """The layout once some rows have been removed."""
    settings, numbers = layout.settings, layout.numbers(remaining)
    if not len(numbers):
        return Layout(settings)
    sample = layout.read(numbers[:: len(numbers) // SAMPLE_ROWS + 1], n_jobs)
    if settings.metric.ignores_wider(column_extremes(np.asarray(sample))):
        return layout
    rows = layout.read(numbers, n_jobs)
    extremes = column_extremes(np.asarray(rows))
    changed = settings._replace(metric=settings.metric.for_extremes(extremes), extremes=extremes)
    if changed.metric is settings.metric:
        return Layout(changed, layout.segments, layout.tail)
    return Layout.of(changed, rows, n_jobs)
