"""Files whose bytes are used where they lie, through a memory map."""

import os
import weakref
from pathlib import Path

import numpy as np

from knnx.errors import InputError


class MappedFile:
    """Notices a write to a mapped file, which would change answers or, if it cuts the file short,
    end the process at the next read.

    It follows the file and not its name: one that is deleted or replaced lives on unchanged.
    """

    def __init__(self, name: str, descriptor: int) -> None:
        self.name, self._descriptor = name, os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)
        self._stamp = self._size_and_time()

    @classmethod
    def behind(cls, rows: object) -> "MappedFile | None":
        """The file of a read-only `numpy.memmap`, or of a view of one."""
        while isinstance(rows, np.ndarray):
            if isinstance(rows, np.memmap) and rows.mode == "r" and rows.filename is not None:
                path = Path(rows.filename)
                if not path.is_file():
                    return None
                with path.open("rb") as stream:
                    return cls(path.name, stream.fileno())
            rows = rows.base
        return None

    def require_unchanged(self) -> None:
        if self._size_and_time() != self._stamp:
            raise InputError(
                f"{self.name} has changed since its rows were indexed, and they are read from it. "
                "Fit or load it again."
            )

    def _size_and_time(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns
