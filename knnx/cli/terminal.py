"""Results on standard output; messages and the progress bar on standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from knnx.cli.flags import as_flag
from knnx.errors import KnnxError
from knnx.escaping import printable


def tell(message: str) -> None:
    print(f"knnx: {printable(message)}", file=sys.stderr)


def in_flags(problem: object) -> str:
    """The text of an error or a warning, with its options spelled as flags."""
    return problem.message(as_flag) if isinstance(problem, KnnxError) else str(problem)


def show(text: str) -> None:
    """Print, whatever the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_json(facts: dict[str, Any] | list[dict[str, Any]]) -> None:
    print(json.dumps(facts, allow_nan=False))


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[int, int | None], None]]:
    """A function of the work done and the work in all, or of the rows done and None.

    A terminal gets a bar after a second.
    """
    if not (wanted and sys.stderr.isatty()):
        yield lambda n_done, n_rows: None
        return
    from tqdm import tqdm

    with tqdm(unit=" rows", unit_scale=True, delay=1, leave=False) as bar:

        def advance(n_done: int, n_rows: int | None) -> None:
            bar.total, bar.bar_format = n_rows, "{l_bar}{bar}| {elapsed}" if n_rows else None
            bar.update(n_done - bar.n)

        yield advance
