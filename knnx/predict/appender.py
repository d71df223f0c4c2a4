"""Append to an array in amortised constant time a row. Arrays returned earlier do not change."""

from typing import Any

import numpy as np

from knnx.search import ProcessLock


class Appender:
    """Owns the spare room behind the array that it returned last."""

    def __init__(self) -> None:
        self._appending = ProcessLock()
        self._buffer = self._last = np.empty(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Appender, ()

    def appended(self, array: np.ndarray, more: np.ndarray) -> np.ndarray:
        """`np.concatenate([array, more])`, in the dtype of `array`."""
        length = len(array) + len(more)
        with self._appending.lock:
            if array is not self._last or length > len(self._buffer):
                self._buffer = np.empty((length + length // 2, *array.shape[1:]), array.dtype)
                self._buffer[: len(array)] = array
            self._buffer[len(array) : length] = more
            self._last = self._buffer[:length]
            return self._last
