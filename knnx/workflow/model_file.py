"""What a saved model holds, inside knnx.storage's container. docs/file-format.md specifies it.

Loading builds the index again from the rows, so the file owes nothing to the processor.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from knnx.predict import Classify, Regress
from knnx.search import thread_count
from knnx.settings import Settings
from knnx.storage import Container, ContainerError, FilePath, read_container, write_container
from knnx.tables import (
    Places,
    Schema,
    Table,
    contents_from_arrays,
    contents_to_arrays,
    has_fields,
    require,
)
from knnx.workflow.display import json_values
from knnx.workflow.fitting.kinds import pipeline_type
from knnx.workflow.fitting.pipeline import Pipeline
from knnx.workflow.fitting.targets import Classes, Measurements, Targets
from knnx.workflow.intervals import Calibration, Intervals, calibration_of, count_groups
from knnx.workflow.saved_splits import splits_to_state, with_saved_splits

KIND = "model"
LEARNED_PREFIX, CONTENTS_PREFIX = "learned.", "contents."
LABEL_TYPES = {
    "text": str,
    "bool": bool,
    **{f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": float for bits in (16, 32, 64)},
}


def write_pipeline(pipeline: Pipeline, parameters: list[str], path: FilePath) -> None:
    """`parameters` names those of the table's choices that the model has as parameters too."""
    table, targets = pipeline.table, pipeline.targets
    splits, split_arrays = splits_to_state(table)
    description = {
        "settings": pipeline.settings.to_state(),
        "schema": table.schema.to_state(),
        "task": targets.task_name,
        "source": table.places.source,
        "unit": table.places.unit,
        "ids": None if table.ids is None else json_values(table.ids),
        "parameters": parameters,
        **splits,
    }
    arrays = {
        "columns": table.values.T,
        "targets": targets.values,
        "numbers": np.asarray(table.places.numbers, np.int64),
        **split_arrays,
    }
    if table.weights is not None:
        arrays["weights"] = table.weights
    arrays |= _prefixed(CONTENTS_PREFIX, contents_to_arrays(table.contents))
    arrays |= _prefixed(LEARNED_PREFIX, pipeline.saved_arrays())
    if isinstance(targets, Classes):
        description |= {
            "label_type": _label_type(targets.classes),
            "classes": targets.classes.tolist(),
        }
    else:
        calibration = calibration_of(pipeline)
        arrays |= {"errors": calibration.errors, "spreads": calibration.spreads}
        description["independent_errors"] = calibration.n_groups
    _require_unicode(description)
    write_container(path, KIND, description, arrays)


def read_pipeline(path: FilePath, n_jobs: int | None) -> tuple[Pipeline, list[str]]:
    thread_count(n_jobs)  # A bad value is no fault of the file.
    saved = read_container(path, KIND)
    try:
        if saved.format == 1:
            saved = _from_format_1(saved)
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused
            pipeline = _pipeline(saved.description, saved.arrays, n_jobs)
        return pipeline, list(saved.description.get("parameters", ()))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ContainerError(f"{Path(path).name} does not hold a valid model. {error}") from None
    except KeyError as key:
        raise ContainerError(
            f"{Path(path).name} does not hold a valid model. It lacks {key}."
        ) from None


def _from_format_1(saved: Container) -> Container:
    """Format 1 held classes only, and three unnamed arrays of 8-byte cells."""
    n_rows = saved.description["n_rows"]
    require(type(n_rows) is int and n_rows > 0, "rows")
    cells = saved.arrays["bytes"].view("<i8").astype(np.int64, copy=False).reshape(-1, n_rows)
    require(len(cells) > 2, "rows")
    arrays = {"columns": cells[:-2].view(np.float64), "targets": cells[-2], "numbers": cells[-1]}
    added_in_format_2 = {"task": Classify.name, "ids": None, "in_order": False}
    return Container(1, saved.description | added_in_format_2, arrays)


def _pipeline(state: Any, arrays: dict[str, np.ndarray], n_jobs: int | None) -> Pipeline:
    """Anyone can compute a digest, so everything is checked."""
    types: dict[str, Any] = {
        "settings": dict,
        "source": str,
        "unit": str,
        "ids": list | None,
    }
    require(has_fields({key: state[key] for key in types}, **types), "model")
    _require_unicode(state)
    settings, schema = Settings.from_state(state["settings"]), Schema.from_state(state["schema"])
    values, numbers = arrays["columns"].T, arrays["numbers"]
    schema.check(values)
    require(len(values) > 0 and numbers.shape == arrays["targets"].shape == (len(values),), "rows")
    require(numbers.dtype == np.int64 and state["unit"] in ("line", "row"), "rows")
    weights = _weights(arrays.get("weights"), len(values))
    targets = replace(_targets(state, arrays["targets"]), weights=weights)
    labels = targets.decode(targets.values)
    places = Places(state["source"], state["unit"], numbers)
    table = Table(
        schema,
        values,
        places,
        {},
        pd.Series(labels, dtype=labels.dtype, name=schema.label),
        [],
        task=targets.task_name,
        ids=_ids(state["ids"], len(values)),
        weights=weights,
        contents=contents_from_arrays(schema, values, _under(CONTENTS_PREFIX, arrays)),
    )
    table = with_saved_splits(table, state, arrays)
    learned = _under(LEARNED_PREFIX, arrays)
    pipeline = pipeline_type(settings)(table, targets, settings, n_jobs, arrays=learned)
    if isinstance(targets, Measurements):
        n_groups = state.get("independent_errors", count_groups(table))  # Format 2 lacks it.
        calibration = _calibration(arrays["errors"], arrays["spreads"], n_groups)
        pipeline.intervals = Intervals(pipeline, calibration)
    return pipeline


def _prefixed(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in arrays.items()}


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): it for name, it in arrays.items() if name.startswith(prefix)}


def _weights(weights: np.ndarray | None, n_rows: int) -> np.ndarray | None:
    if weights is not None:
        require(weights.dtype == np.float64 and weights.shape == (n_rows,), "weights")
        require(bool(((weights > 0) & (weights < np.inf)).all()), "weights")
    return weights


def _targets(state: dict[str, Any], values: np.ndarray) -> Targets:
    if state["task"] == Regress.name:
        require(values.dtype == np.float64 and bool(np.isfinite(values).all()), "labels")
        return Measurements(values)
    name, labels = state["label_type"], state["classes"]
    require(state["task"] == Classify.name and isinstance(labels, list), "labels")
    require(set(map(type, labels)) == {LABEL_TYPES.get(name)}, "labels")
    with np.errstate(over="ignore"):
        classes = np.array(labels, object).astype(object if name == "text" else name)
    require(classes.tolist() == labels == sorted(set(labels)), "labels")
    require(values.dtype.kind == "i" and 0 <= values.min() <= values.max() < len(labels), "labels")
    return Classes(values.astype(np.intp), classes)


def _ids(ids: list | None, n_rows: int) -> np.ndarray | None:
    if ids is None:
        return None
    kinds = set(map(type, ids))
    require(len(ids) == n_rows and not kinds & {list, dict}, "IDs")
    return pd.Series(ids, dtype=None if kinds in ({int}, {float}) else object).to_numpy()


def _calibration(errors: np.ndarray, spreads: np.ndarray, n_groups: int) -> Calibration:
    require(type(n_groups) is int and n_groups > 0, "intervals")
    for each in errors, spreads:
        require(each.dtype == np.float64 and each.shape == (errors.size,), "intervals")
        require(bool(((each >= 0) & (each < np.inf)).all()), "intervals")
    return Calibration(errors, spreads, n_groups)


def _require_unicode(description: dict[str, Any]) -> None:
    """JSON can spell half a surrogate pair, which pandas cannot hold as text."""
    texts = [
        description.get(key) for key in ("schema", "classes", "ids", "groups", "time", "choices")
    ]
    json.dumps(texts, ensure_ascii=False).encode()


def _label_type(classes: np.ndarray) -> str:
    name = "text" if all(isinstance(label, str) for label in classes) else classes.dtype.name
    if name not in LABEL_TYPES:
        raise TypeError(
            f"A saved model's labels must be text, numbers or booleans, unlike {classes[0]!r}. "
            "Fit on y.astype(str)."
        )
    return name
