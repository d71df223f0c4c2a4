"""What the reader has to say: notes for the report, and errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from knnx.errors import InputError, Option
from knnx.escaping import printable

Name = str | int  # columns without a header are named by position


class TableError(InputError):
    """A table that cannot be read, or that can be read in more than one way."""


@dataclass(frozen=True)
class Note:
    """One fact about a table. `message` is a whole sentence; `count` counts rows or cells."""

    kind: Literal[
        "read", "skipped", "left out", "rows dropped", "gaps", "spellings", "reading", "unseen"
    ]
    message: str
    column: Name | None = None
    count: int = 0

    def spelled(self, spell: Callable[[Option], str]) -> "Note":
        """The note with its options spelled another way, such as the command's flags."""
        return self

    def prefixed(self, text: str) -> "Note":
        return replace(self, message=f"{text} {self.message}")


def quoted(value: object) -> str:
    """A name or a cell as messages show it: short, on one line, without control characters."""
    if not isinstance(value, str):
        return str(value)
    text = printable(value[:60])
    return f'"{text}..."' if len(value) > 60 else f'"{text}"'


def listed(values: Sequence[object], limit: int = 8) -> str:
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
