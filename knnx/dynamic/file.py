"""An index as plain data, and its file. docs/file-format.md specifies the format."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import knnx
from knnx.core.dispatch import chosen_target
from knnx.dynamic.inputs import MAX_ID, MetricChoice, require_distinct, require_not_negative
from knnx.inputs.features import as_features
from knnx.search import Rows
from knnx.storage import (
    ContainerError,
    FilePath,
    MappedFile,
    map_container,
    read_container,
    write_container,
)

KIND = "index"
OPTION_PREFIX, LAYOUT_PREFIX = "metric.", "layout."
SPARSE_ARRAYS = "sparse.cells", "sparse.columns", "sparse.starts"
# The bulk of a file. No damage in it can crash a search, so a mapped file opens without reading it.
UNCHECKED = "rows", LAYOUT_PREFIX + "bulk."


class Contents(NamedTuple):
    """The rows that remain, in order. Before the first rows, `rows` has no columns."""

    metric: MetricChoice
    rows: Rows
    ids: np.ndarray
    next_id: int
    column_names: list[str] | None
    layout: dict[str, np.ndarray]  # the arrays of the rows' backend, or none
    file: MappedFile | None = None  # that holds the rows and the layout, if they are mapped


def write_contents(path: FilePath, contents: Contents) -> None:
    rows = contents.rows
    description = {
        "metric": contents.metric.name,
        "next_id": contents.next_id,
        "columns": contents.column_names,
        "layout": _layout_maker() if contents.layout else None,
    }
    arrays = {"ids": contents.ids}
    arrays |= {OPTION_PREFIX + name: np.asarray(x) for name, x in contents.metric.options.items()}
    arrays |= {LAYOUT_PREFIX + name: array for name, array in contents.layout.items()}
    if isinstance(rows, np.ndarray):
        arrays["rows"] = rows
    else:
        description["n_columns"] = rows.shape[1]
        arrays |= zip(SPARSE_ARRAYS, (rows.data, rows.indices, rows.indptr), strict=True)
    write_container(path, KIND, description, arrays)


def read_contents(path: FilePath, mmap: bool) -> Contents:
    """Checked, but for the cells' values and the layout. The arrays are read-only."""
    saved, file = (
        map_container(path, KIND, UNCHECKED) if mmap else (read_container(path, KIND), None)
    )
    try:
        return _checked(saved.description, saved.arrays)._replace(file=file)
    except KeyError as error:
        raise invalid_file(path, f"It lacks {error}.") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise invalid_file(path, str(error)) from None


def invalid_file(path: FilePath, reason: str) -> ContainerError:
    return ContainerError(f"{Path(path).name} does not hold a valid index. {reason}")


def _layout_maker() -> dict[str, str]:
    """A layout suits only the kernels that made it."""
    return {"version": knnx.__version__, "target": chosen_target()}


def _checked(description: Any, arrays: dict[str, np.ndarray]) -> Contents:
    next_id, names, ids = description["next_id"], description["columns"], arrays["ids"]
    ids = np.require(ids, requirements="A")
    rows = _dense_rows(arrays["rows"]) if "rows" in arrays else _sparse_rows(description, arrays)
    if ids.shape != rows.shape[:1] or ids.dtype != np.int64:
        raise ValueError("It needs one int64 ID for each row.")
    require_not_negative(ids, "ids")
    require_distinct(ids)
    if type(next_id) is not int or not int(ids.max(initial=-1)) < next_id <= MAX_ID + 1:
        raise ValueError("Its next ID must be above all of its IDs.")
    is_named = type(names) is list and all(type(name) is str for name in names)
    if names is not None and not (is_named and len(names) == rows.shape[1] > 0):
        raise ValueError("It needs one name for each column, or none.")
    options = {name: value[()] for name, value in _with_prefix(OPTION_PREFIX, arrays).items()}
    metric = MetricChoice.of(description["metric"], 2, options)
    is_usable = description.get("layout") == _layout_maker()
    layout = _with_prefix(LAYOUT_PREFIX, arrays) if is_usable else {}
    return Contents(metric, rows, ids, next_id, names, layout)


def _with_prefix(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _dense_rows(rows: np.ndarray) -> np.ndarray:
    if rows.ndim != 2 or (len(rows) and not rows.shape[1]):
        raise ValueError("It needs a table of rows and columns.")
    _require_booleans(rows)
    return rows


def _sparse_rows(description: Any, arrays: dict[str, np.ndarray]) -> Rows:
    from scipy.sparse import csr_array

    cells, columns, starts = (arrays[name] for name in SPARSE_ARRAYS)
    n_columns = description["n_columns"]
    if type(n_columns) is not int or columns.dtype.kind != "i" or starts.dtype.kind != "i":
        raise ValueError("Its sparse rows need whole numbers for their columns.")
    _require_booleans(cells)
    return as_features(csr_array((cells, columns, starts), (len(starts) - 1, n_columns)), "rows")


def _require_booleans(cells: np.ndarray) -> None:
    if cells.dtype == bool and cells.view(np.uint8).max(initial=0) > 1:
        raise ValueError("A boolean cell is neither 0 nor 1.")
