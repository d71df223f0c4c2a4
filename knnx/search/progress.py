"""How far a search has come, for a caller who shows that."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# It is told of each new search, and returns what to call with each further share that is done.
Watcher = Callable[[], Callable[[float], object]]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Report the searches that this thread starts meanwhile."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def progress_of(total: float) -> Callable[[float], object]:
    """Begin a search of this much work. Any thread may call the result with an amount done."""
    watcher = _watcher.get()
    if watcher is None:
        return lambda amount: None
    advance = watcher()
    return lambda amount: advance(amount / total)
