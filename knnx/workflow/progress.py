"""One count of progress over several stages of work."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], object]  # takes the work done and the work in all


class Stages:
    """Hands each stage in turn a `Progress` that reports as its part of `total` rows."""

    def __init__(self, progress: Progress | None, total: int) -> None:
        self.progress, self.total, self.n_begun = progress, total, 0

    def next(self, n_rows: int) -> Progress | None:
        start, progress = self.n_begun, self.progress
        self.n_begun += n_rows
        if progress is None:
            return None
        return lambda done, whole: progress(start + n_rows * done // whole, self.total)
