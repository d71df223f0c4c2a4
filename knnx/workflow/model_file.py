"""The saved model. docs/models.md specifies format 1, which every later version must read.

    start        the magic bytes, the format number and the length of the description
    description  JSON: the settings, the columns and the classes
    arrays       the training rows' values, classes and row numbers, uncompressed
    digest       SHA-256 of all that comes before

Loading fits again from the rows, so the file owes nothing to the index or the processor.
"""

import json
import struct
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import pandas as pd

from knnx.storage import FilePath, atomic_file
from knnx.tables import Places, Schema, Table
from knnx.tables.schema import has_fields, require
from knnx.workflow.pipeline import Pipeline
from knnx.workflow.settings import Settings

MAGIC = b"\x89KNNX\r\n\x1a"  # not text, and spoilt by any transfer that takes it for text
FORMAT = 1
START = struct.Struct("<8sIQ")
DIGEST_BYTES = 32
LABEL_TYPES = {
    "text": str,
    "bool": bool,
    **{f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": float for bits in (16, 32, 64)},
}


class ModelFileError(ValueError):
    """A file that is not a model, is damaged, or comes from a later version of knnx."""


def write_pipeline(pipeline: Pipeline, path: FilePath) -> None:
    table = pipeline.table
    description = {
        "settings": asdict(pipeline.settings),
        "schema": table.schema.to_state(),
        "label_type": _label_type(pipeline.classes),
        "classes": pipeline.classes.tolist(),
        "n_rows": len(table),
        "source": table.places.source,
        "unit": table.places.unit,
    }
    _require_unicode(description)
    text = json.dumps(description, allow_nan=False).encode()
    text += b" " * (-(START.size + len(text)) % 8)  # aligns the arrays
    parts: list[Any] = [
        START.pack(MAGIC, FORMAT, len(text)),
        text,
        np.ascontiguousarray(table.values.T, "<f8").data,
        np.array([pipeline.codes, table.places.numbers], "<i8").data,
    ]
    digest = sha256()
    with atomic_file(path) as stream:
        for part in parts:
            digest.update(part)
            stream.write(part)
        stream.write(digest.digest())


def _require_unicode(description: dict[str, Any]) -> None:
    """JSON can spell half a surrogate pair, which pandas cannot hold as text."""
    json.dumps([description["schema"], description["classes"]], ensure_ascii=False).encode()


def _label_type(classes: np.ndarray) -> str:
    name = "text" if all(isinstance(label, str) for label in classes) else classes.dtype.name
    if name not in LABEL_TYPES:
        raise TypeError(
            f"A saved model's labels must be text, numbers or booleans, unlike {classes[0]!r}. "
            "Fit on y.astype(str)."
        )
    return name


def read_pipeline(path: FilePath, n_jobs: int | None) -> Pipeline:
    text, arrays = _verified_parts(Path(path).expanduser())
    try:
        return Pipeline(*_contents(json.loads(text), arrays), n_jobs)
    except (ValueError, OverflowError, RecursionError) as error:
        raise ModelFileError(f"{Path(path).name} does not hold a valid model. {error}") from None


def _verified_parts(path: Path) -> tuple[bytes, memoryview]:
    """The description and the arrays. No size that the file claims is ever allocated."""
    damaged = ModelFileError(f"{path.name} is damaged or cut short. Copy it again, or fit again.")
    with path.open("rb") as stream:
        start = stream.read(START.size)
        if not MAGIC.startswith(start[: len(MAGIC)]):
            raise ModelFileError(
                f"{path.name} is not a knnx model. Make one with knnx fit or Model.save."
            )
        if len(start) < START.size:
            raise damaged
        _, version, n_text_bytes = START.unpack(start)
        if version > FORMAT:
            raise ModelFileError(
                f"{path.name} is in model format {version}, and this knnx reads up to format "
                f"{FORMAT}. Upgrade to a newer knnx."
            )
        rest = memoryview(stream.read())
    body, digest = rest[:-DIGEST_BYTES], sha256(start)
    digest.update(body)
    if digest.digest() != rest[-DIGEST_BYTES:] or version < 1 or n_text_bytes > len(body):
        raise damaged
    return bytes(body[:n_text_bytes]), body[n_text_bytes:]


def _contents(state: Any, arrays: memoryview) -> tuple[Table, Settings]:
    """Anyone can compute a digest, so everything is checked."""
    types = {"label_type": str, "classes": list, "n_rows": int, "source": str, "unit": str}
    require(has_fields(state, settings=dict, schema=dict, **types), "model")
    require(has_fields(state["settings"], **get_type_hints(Settings)), "settings")
    _require_unicode(state)
    schema, classes = Schema.from_state(state["schema"]), _classes(state)
    n_rows, n_columns = int(state["n_rows"]), len(schema.columns)
    require(n_rows > 0 and len(arrays) == 8 * n_rows * (n_columns + 2), "rows")
    values = np.frombuffer(arrays, "<f8", n_rows * n_columns).reshape(n_columns, n_rows).T
    codes, numbers = np.frombuffer(arrays, "<i8", offset=values.nbytes).reshape(2, n_rows)
    values = values.astype(np.float64, copy=False)
    schema.check(values)
    require(0 <= codes.min() <= codes.max() < len(classes), "labels")
    require(state["unit"] in ("line", "row"), "rows")
    places = Places(state["source"], state["unit"], numbers)
    labels = pd.Series(classes[codes], dtype=classes.dtype, name=schema.label)
    return Table(schema, values, places, {}, labels, []), Settings(**state["settings"])


def _classes(state: dict[str, Any]) -> np.ndarray:
    name, labels = state["label_type"], state["classes"]
    require(set(map(type, labels)) == {LABEL_TYPES.get(name)}, "labels")
    with np.errstate(over="ignore"):
        classes = np.array(labels, object).astype(object if name == "text" else name)
    require(classes.tolist() == labels, "labels")
    return classes
