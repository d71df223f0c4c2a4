"""Recognise optional libraries' objects without importing those libraries.

An object of a library, or a handler for one of its errors, can exist only once it is loaded.
"""

import sys
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


class DataConversionWarning(UserWarning):
    """Input was reshaped to what the estimator expects."""


def sklearn_twin(ours: type[Exception]) -> Any:
    """scikit-learn's error or warning of the same name if it is loaded, and otherwise ours.

    Programs written for scikit-learn catch its classes.
    """
    return getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, ours)


def sklearn_setting(name: str, default: str) -> str:
    """A value of `sklearn.set_config`."""
    sklearn = sys.modules.get("sklearn")
    return sklearn.get_config().get(name, default) if sklearn else default


def is_instance(value: object, module: str, *class_names: str) -> bool:
    """Whether `value` is of one of a module's classes."""
    loaded = sys.modules.get(module)
    if loaded is not None:
        for name in class_names:
            if isinstance(value, getattr(loaded, name, ())):
                return True
    return False


def is_arrow(value: object) -> bool:
    return is_instance(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")


def is_missing(value: Any) -> bool:
    """Whether one value is None, NaN, NaT or pandas' NA."""
    pandas_na = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is pandas_na or bool(value != value)
