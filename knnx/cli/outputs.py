"""Refuse, before any work, an output that cannot be written or that would destroy an input."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from knnx.storage import FilePath, is_container, kind_of_container, require_writable


def check_outputs(outputs: list[str | None], inputs: list[FilePath | None]) -> None:
    if inputs.count("-") > 1:
        raise ValueError("Standard input can be read only once. Give one of the tables as a file.")
    targets = [Path(output).expanduser() for output in outputs if output is not None]
    if len({target.resolve() for target in targets}) < len(targets):
        raise ValueError(f"{targets[0]} is named for two outputs. Give each its own name.")
    for target in targets:
        if target == Path("-"):
            raise ValueError("A model or a plot cannot go to standard output. Name a file.")
        require_writable(target)
        if target.is_file() and any(_is_same(target, source) for source in inputs if source):
            raise ValueError(
                f"{target} is also an input, and would be overwritten. Choose another name."
            )


def check_model_output(output: str | None) -> None:
    """`knnx tune -o data.csv` is what a user types who forgets to name the model."""
    if output is None or not (target := Path(output).expanduser()).is_file():
        return
    if target.stat().st_size and kind_of_container(target) != "model":
        raise ValueError(
            f"{target} exists and is not a model, so it would be lost. Choose another name."
        )


def check_other_output(output: str | None) -> None:
    """A table or a plot never takes the place of what knnx saved."""
    if output is not None and is_saved(output):
        raise ValueError(
            f"{output} is a saved model or index, and would be lost. Choose another name."
        )


def is_saved(path: str) -> bool:
    """Whether the file is a saved model or index."""
    if not (file := Path(path).expanduser()).is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return is_container(stream.peek())


def _is_same(target: Path, source: FilePath) -> bool:
    with suppress(OSError):
        found = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
        return os.path.samestat(target.stat(), found)
    return False
