"""An index as named arrays, from which it comes back without being built again."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from knnx.search.backends import choose_backend
from knnx.search.backends.sparse import fastest_form
from knnx.search.finite import NOT_FINITE, cell_error
from knnx.search.fitting import fitted_settings
from knnx.search.layout import Layout
from knnx.search.limits import require_size
from knnx.search.segments import RowSettings, Segment
from knnx.search.sparse import Rows
from knnx.storage import MappedFile

CHUNK_CELLS = 1 << 21  # of rows on their way from one file to another


def layout_to_arrays(
    layout: Layout, numbers: np.ndarray, n_jobs: int | None, folder: Path
) -> tuple[Rows, dict[str, np.ndarray]]:
    """The rows with these rising numbers, and the arrays of one backend of them all.

    Rows that are in a file may not fit in memory, so they are gathered in another, in `folder`.
    """
    first = layout.segments[:1]
    # A metric that learns may transform the rows quite differently on another machine.
    can_arrange = len(numbers) > 0 and not layout.settings.metric.learns_from_extremes
    if len(layout.parts) == 1 and len(numbers) == first[0].n_rows:
        table = first[0].rows()
        return table[:], first[0].backend.arrays() if can_arrange else {}
    if layout.n_mapped and len(numbers) and not layout.settings.is_sparse:
        rows: Rows = _gathered_on_disk(layout, numbers, folder)
    else:
        rows = layout.read(numbers, n_jobs)
    if not can_arrange or not first[0].backend.arrays():
        return rows, {}
    return rows, layout.of_own(rows, n_jobs, first[0].file).segments[0].backend.arrays()


def layout_from_arrays(
    settings: RowSettings,
    rows: Rows,
    arrays: Mapping[str, np.ndarray],
    n_jobs: int | None,
    file: MappedFile | None,
) -> Layout:
    """It keeps the rows and the arrays. Without arrays, the rows are indexed again."""
    if not rows.shape[1]:
        return Layout(settings)
    try:
        require_size(*rows.shape)
        rows = fastest_form(rows, settings.metric)
        settings = fitted_settings(settings, rows, settings.is_sparse)
        settings = settings._replace(metric=settings.metric.for_saved(rows))
        if not arrays or not rows.shape[0]:
            return Layout.of(settings, rows, n_jobs, file)
        transformed = settings.transformed(rows, n_jobs)
        kind = choose_backend(transformed, settings.metric)
        backend = kind.from_arrays(transformed, settings.metric, arrays, n_jobs)
    except NOT_FINITE as error:
        raise cell_error(error, settings.metric, rows) from None
    return Layout(settings, [Segment(backend, rows, file)])


def _gathered_on_disk(layout: Layout, numbers: np.ndarray, folder: Path) -> np.ndarray:
    n_columns = layout.settings.n_columns
    dtype = np.result_type(*(table.dtype for table, _ in layout.pieces(numbers)))
    height = CHUNK_CELLS // n_columns + 1
    with TemporaryFile(dir=folder) as stream:
        for start in range(0, len(numbers), height):
            chunk = layout.read(numbers[start : start + height], 1)
            stream.write(np.ascontiguousarray(chunk, dtype).data)
        stream.flush()
        return np.memmap(stream, dtype, "r", shape=(len(numbers), n_columns))
