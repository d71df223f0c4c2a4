"""An index as plain data, and its file. docs/file-format.md specifies the format."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from knnx.dynamic.inputs import MAX_ID, MetricChoice, require_distinct, require_not_negative
from knnx.storage import ContainerError, FilePath, read_container, write_container

KIND = "index"
OPTION_PREFIX = "metric."


class Contents(NamedTuple):
    """The rows that remain, in order. Before the first rows, `rows` has no columns."""

    metric: MetricChoice
    rows: np.ndarray
    ids: np.ndarray
    next_id: int
    column_names: list[str] | None


def write_contents(path: FilePath, contents: Contents) -> None:
    metric, rows, ids, next_id, column_names = contents
    description = {"metric": metric.name, "next_id": next_id, "columns": column_names}
    options = {OPTION_PREFIX + name: np.asarray(each) for name, each in metric.options.items()}
    write_container(path, KIND, description, {"ids": ids, "rows": rows} | options)


def read_contents(path: FilePath) -> Contents:
    """Checked, but for the cells' values. The arrays are read-only."""
    _, description, arrays = read_container(path, KIND)
    try:
        return _checked(description, arrays)
    except KeyError as error:
        raise invalid_file(path, f"It lacks {error}.") from None
    except (TypeError, ValueError) as error:
        raise invalid_file(path, str(error)) from None


def invalid_file(path: FilePath, reason: str) -> ContainerError:
    return ContainerError(f"{Path(path).name} does not hold a valid index. {reason}")


def _checked(description: Any, arrays: dict[str, np.ndarray]) -> Contents:
    rows, ids = arrays.pop("rows"), arrays.pop("ids")
    next_id, names = description["next_id"], description["columns"]
    if rows.ndim != 2 or ids.shape != rows.shape[:1] or ids.dtype != np.int64:
        raise ValueError("It needs a table of rows, and one int64 ID for each.")
    if len(rows) and not rows.shape[1]:
        raise ValueError("Its rows have no columns.")
    if rows.dtype == bool and rows.view(np.uint8).max(initial=0) > 1:
        raise ValueError("A boolean cell is neither 0 nor 1.")
    require_not_negative(ids, "ids")
    require_distinct(ids)
    if type(next_id) is not int or not int(ids.max(initial=-1)) < next_id <= MAX_ID + 1:
        raise ValueError("Its next ID must be above all of its IDs.")
    is_named = type(names) is list and all(type(name) is str for name in names)
    if names is not None and not (is_named and len(names) == rows.shape[1] > 0):
        raise ValueError("It needs one name for each column, or none.")
    options = {name.removeprefix(OPTION_PREFIX): value[()] for name, value in arrays.items()}
    metric = MetricChoice.of(description["metric"], 2, options)
    return Contents(metric, rows, ids, next_id, names)
