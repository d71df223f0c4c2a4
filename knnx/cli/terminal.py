"""Results on standard output; messages and the progress bar on standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from knnx.escaping import printable

QUOTED = r'"[^"]*"'
SHARED_NAMES = (
    "label|features|drop|categorical|missing|spellings|sep|decimal|header|dayfirst|encoding|sheet"
    "|keep|metric|p|test|test_size"
)
FLAGS = {
    "n_neighbors": "-k",
    "random_state": "--seed",
    "n_jobs": "--threads",
    "test_size": "--test-size",
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--no-dayfirst",
    "header=True": "--header yes",
    "header=False": "--header no",
    "missing=[]": '--missing ""',
}
PYTHON_OPTION = re.compile(
    rf"{QUOTED}|\b(?P<name>{SHARED_NAMES})=(?:\[(?P<item>{QUOTED})?\]|(?P<value>{QUOTED}|\w+|(?=')))?"
    r"|\b(?:n_neighbors|random_state|n_jobs|test_size)\b"
)


def with_flags(message: str) -> str:
    """Spell options as flags: `sep=` becomes `--sep`. Quoted text is the user's, and stays."""

    def as_flag(match: re.Match[str]) -> str:
        if match[0] in FLAGS or not match["name"]:
            return FLAGS.get(match[0], match[0])
        value = match["item"] or match["value"]
        return f"--{match['name'].replace('_', '-')}{'' if value is None else f' {value}'}"

    return PYTHON_OPTION.sub(as_flag, message)


def tell(message: str) -> None:
    print(f"knnx: {printable(message)}", file=sys.stderr)


def show(text: str) -> None:
    """Print, whatever the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_json(facts: dict[str, Any]) -> None:
    print(json.dumps(facts, allow_nan=False))


@contextmanager
def progress_bar(wanted: bool = True) -> Iterator[Callable[[int, int | None], None]]:
    """A function of the rows done and the rows in all. A terminal gets a bar after a second."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda n_done, n_rows: None
        return
    from tqdm import tqdm

    with tqdm(unit=" rows", unit_scale=True, delay=1, leave=False) as bar:

        def advance(n_done: int, n_rows: int | None) -> None:
            bar.total = n_rows
            bar.update(n_done - bar.n)

        yield advance
