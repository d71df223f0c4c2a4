"""A progress bar on standard error for each search that takes seconds."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

DELAY = 1  # seconds
ALL_DONE = 1 - 1e-9  # A search's shares add up to 1, but for their rounding.


class SearchBar:
    """Of the latest search. Its threads may all advance it."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.bar: tqdm[NoReturn] | None = None
        self.started = self.share_done = 0.0

    def begin(self) -> Callable[[float], None]:
        self.close()
        self.started, self.share_done = time.monotonic(), 0.0
        return self.advance

    def advance(self, share: float) -> None:
        with self.lock:
            self.share_done += share
            if self.share_done >= ALL_DONE:
                self.close()
            elif self.bar is not None:
                self.bar.update(share)
            elif time.monotonic() - self.started >= DELAY:
                from tqdm import tqdm

                layout = "searching: {percentage:3.0f}%|{bar}| {remaining} left"
                self.bar = tqdm(total=1, initial=self.share_done, leave=False, bar_format=layout)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
            self.bar = None


@contextmanager
def search_bars() -> Iterator[None]:
    """Only a terminal gets them."""
    if not sys.stderr.isatty():
        yield
        return
    from knnx.search.progress import watching  # Only now, so that --help need not wait for it.

    bar = SearchBar()
    try:
        with watching(bar.begin):
            yield
    finally:
        bar.close()
