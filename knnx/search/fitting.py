"""The first segment of an index, from rows as the caller holds them."""

import numpy as np

from knnx.search.backends import IN_PLACE, choose_backend
from knnx.search.backends.sparse import fastest_form
from knnx.search.finite import require_span
from knnx.search.layout import Layout
from knnx.search.prepare import copied, prepare
from knnx.search.scaling import column_extremes
from knnx.search.segments import RowSettings, Segment
from knnx.search.sparse import Rows, is_sparse, to_sparse
from knnx.storage import MappedFile


def first_layout(
    given: Rows,
    settings: RowSettings,
    n_jobs: int | None,
    path: str | None = None,
    may_keep: bool = False,
    checks_span: bool = False,
) -> Layout:
    """The rows are copied, unless the index `may_keep` them or they are a read-only memory map."""
    rows = to_sparse(given) if settings.is_sparse else given
    rows = fastest_form(rows, settings.metric, may_densify=path is None)
    settings = fitted_settings(settings, rows, is_sparse(given))
    if not rows.shape[0]:
        return Layout(settings)
    metric, file = settings.metric, MappedFile.behind(given)
    may_keep = may_keep or file is not None or rows is not given
    if settings.keeps_given and not (may_keep and _is_plain(rows)):
        rows, may_keep, file = _copy(rows, n_jobs), True, None
    transformed = prepare(rows, metric, n_jobs)
    kind = choose_backend(transformed, metric, path)
    path = path or (IN_PLACE if file else None)
    backend = kind(transformed, metric, n_jobs, path, may_keep or transformed is not rows)
    if checks_span and metric.min_span and not settings.is_sparse:
        require_span(np.asarray(transformed), metric)
    return Layout(settings, [Segment(backend, rows if settings.keeps_given else None, file)])


def fitted_settings(settings: RowSettings, rows: Rows, came_sparse: bool) -> RowSettings:
    metric, extremes = settings.metric.fit(rows), None
    if settings.keeps_given and metric.learns_from_extremes and rows.shape[0]:
        metric.check_cells(metric.dense(rows))
        extremes = column_extremes(np.asarray(rows))
        metric = metric.for_extremes(extremes)
    any_sparse = settings.is_sparse or came_sparse
    return RowSettings(metric, rows.shape[1], settings.keeps_given, any_sparse, extremes)


def _is_plain(rows: Rows) -> bool:
    if not isinstance(rows, np.ndarray):
        return True
    return rows.flags.c_contiguous and rows.flags.aligned and rows.dtype.isnative


def _copy(rows: Rows, n_jobs: int | None) -> Rows:
    if not isinstance(rows, np.ndarray):
        return rows.copy()
    return copied(rows, rows.dtype.newbyteorder("="), n_jobs)
