"""Class labels and regression targets."""

from numbers import Real
from typing import Any

import numpy as np

from knnx.core.distinct import number_distinct
from knnx.errors import InputError, Place, warn
from knnx.inputs.features import as_array, as_floats
from knnx.inputs.interop import (
    DataConversionWarning,
    is_instance,
    is_missing,
    sklearn_twin,
)
from knnx.search import is_sparse


def as_targets(y: Any, n_rows: int | None = None, name: str = "y") -> np.ndarray:
    """`y` as an array with one value a row, or one column an output."""
    if y is None:
        raise ValueError(f"{name} should be a 1d array, or have one column an output, not None.")
    targets = y if type(y) is np.ndarray else _labels_as_given(y, name)
    if targets.ndim not in (1, 2) or targets.shape[1:] == (0,):
        raise ValueError(
            f"{name} must have one value a row, or one column an output; its shape is "
            f"{targets.shape}."
        )
    if n_rows is not None and len(targets) != n_rows:
        raise ValueError(f"{name} has {len(targets)} rows, but {n_rows} are needed: one a row.")
    return targets


def _labels_as_given(y: Any, name: str) -> np.ndarray:
    if is_sparse(y):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if is_instance(y, "numpy.ma", "MaskedArray") and y.mask.any():
        return np.where(y.mask, np.array(None), y.data)
    if is_instance(y, "pandas", "Series"):
        if isinstance(y.dtype, np.dtype):
            return y.to_numpy()
        if y.dtype.name in ("category", "str", "string"):
            # Make one Python object for each distinct label, not one for each row.
            numbers, distinct = y.factorize(use_na_sentinel=False)
            return np.asarray(distinct).take(numbers)
    targets = as_array(y, name)
    if targets.dtype.kind in "Uf" and (isinstance(y, list | tuple) or _mixes_dtypes(y)):
        given = y.to_numpy(object) if hasattr(y, "to_numpy") else np.array(y, dtype=object)
        return _unless_changed(targets, given)
    return targets


def _mixes_dtypes(y: Any) -> bool:
    return is_instance(y, "pandas", "DataFrame") and len(set(y.dtypes)) > 1


def _unless_changed(converted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`converted`, or the objects that it was made from if a value has changed.

    NumPy turns [1, "a"] into text, and [-1, 2**63 + 1] into floats, in which labels would merge.
    """
    is_changed = (converted.astype(object) != given) & (converted == converted)  # NaN stays NaN.
    return given if is_changed.any() else converted


def joined_labels(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One array after the other, in a dtype that keeps every label exact."""
    labels = np.concatenate([first, second])
    if labels.dtype.kind != "f":
        return labels
    return _unless_changed(labels, np.concatenate([first, second], dtype=object))


def as_numbers(y: Any, n_rows: int | None = None, name: str = "y") -> np.ndarray:
    """A finite float64 copy of regression targets."""
    numbers = as_floats(as_targets(y, n_rows, name), name)
    finite = np.isfinite(numbers)
    if not finite.all():
        place = Place(*np.argwhere(~finite)[0].tolist())
        raise InputError(f"{name} is NaN or infinite at ", place, ". Drop or fill that row.")
    return numbers


def as_row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = as_numbers(sample_weight, n_rows, "sample_weight")
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must be one number a row, none negative and not all zero.")
    return weights


def encode_labels(labels: np.ndarray, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """(classes, codes) of a 1-D array: the classes are sorted and `classes[codes]` is `labels`."""
    distinct, numbers = number_distinct(labels)
    if distinct.dtype.kind not in "iubUS":
        missing = np.array([is_missing(label) for label in distinct], dtype=bool)
        if missing.any():
            place = Place(int(missing[numbers].argmax()))
            raise InputError(f"{name} has no label (NaN or None) at ", place, ". Drop that row.")
    if distinct.dtype.kind not in "iuUSO":  # Equal values may differ in bytes, as 0.0 and -0.0 do.
        classes, ranks = np.unique(distinct, return_inverse=True)
        return classes, ranks.take(numbers)
    try:
        order = distinct.argsort()
    except TypeError:
        types = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise TypeError(f"{name} mixes {types}, which have no order. Use one type.") from None
    return distinct.take(order), order.argsort().take(numbers)


def encode_outputs(labels: np.ndarray, name: str = "y") -> list[tuple[np.ndarray, np.ndarray]]:
    """The (classes, codes) of each output of a classifier's `y`."""
    outputs = []
    for column in labels.T if labels.ndim == 2 else [labels]:
        classes, codes = encode_labels(column, name)
        require_discrete(classes, name)
        outputs.append((classes, codes))
    return outputs


def require_outputs(targets: np.ndarray, n_outputs: int) -> None:
    if (given := targets.shape[1] if targets.ndim == 2 else 1) != n_outputs:
        raise ValueError(f"y has {given} outputs, but the model was fitted on {n_outputs}.")


def merge_classes(known: np.ndarray, more: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted classes of both, and the codes among them of `known` and of `more`."""
    if not len(more):
        more = known[:0]
    elif label_family(more[0]) != label_family(known[0]):
        raise TypeError(
            f"The new labels are {label_family(more[0])}, but the model's classes are "
            f"{label_family(known[0])}. Use one type."
        )
    classes, codes = encode_labels(joined_labels(known, more))
    return classes, codes[: len(known)], codes[len(known) :]


def warn_of_column_vector(labels: np.ndarray) -> None:
    if labels.shape[1:] == (1,):
        warn(
            "A column-vector y was passed when a 1d array was expected; y.ravel() is used.",
            sklearn_twin(DataConversionWarning),
        )


def require_discrete(labels: np.ndarray, name: str = "y") -> None:
    """Refuse fractions, NaN and infinity: they are measurements, not classes."""
    if labels.dtype.kind == "O":
        labels = np.array([x for x in labels.flat if isinstance(x, float | np.floating)])
    if labels.dtype.kind in "fc":
        whole = np.isfinite(labels) & (labels == np.floor(labels.real))
        if not whole.all():
            raise ValueError(
                f"{name} looks continuous: it holds {labels[~whole][0]}. Use a regressor for "
                "measurements, or give the classes as whole numbers or text."
            )


def label_family(label: Any) -> str:
    """Labels of different families are never equal, so comparing them is a mistake."""
    if isinstance(label, Real | np.bool_):
        return "numbers"
    return "text" if isinstance(label, str) else "bytes" if isinstance(label, bytes) else "objects"
