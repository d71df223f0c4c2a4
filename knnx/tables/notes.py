"""What the reader has to say: notes for the report, and errors."""

from ast import literal_eval
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from string import Formatter

from knnx.errors import InputError, Option, Part
from knnx.escaping import printable

Name = str | int  # columns without a header are named by position

LONGEST_QUOTE = 60  # characters
ONE_LABEL = (
    "A model predicts one column. For several, wrap it in scikit-learn's MultiOutputClassifier "
    "or MultiOutputRegressor."
)


class TableError(InputError):
    """A table that cannot be read, or that can be read in more than one way."""


@dataclass(frozen=True)
class Note:
    """One fact about a table, in whole sentences. `count` counts rows or cells."""

    kind: str  # such as "left out", "rows dropped", "gaps", "groups" or "leak"
    parts: Sequence[Part]  # or just a string
    column: Name | None = None
    count: int = 0

    @property
    def message(self) -> str:
        return self.parts if isinstance(self.parts, str) else "".join(map(str, self.parts))

    def spelled(self, spell: Callable[[Option], str]) -> "Note":
        """The note with its options spelled another way, such as the command's flags."""
        return replace(self, parts=TableError(*self.parts).message(spell))

    def prefixed(self, text: str) -> "Note":
        return replace(self, parts=(f"{text} ", *self.parts))


def advised(fact: str, advice: str, /, **values: object) -> list[Part]:
    """A message's parts, with the options that `advice` names in braces as `Option`s.

    {sep} shows as sep=, and {header:True} as header=True. `values` gives those that vary.
    """
    parts: list[Part] = [f"{fact} " if advice else fact]
    for text, option, written_value, _ in Formatter().parse(advice):
        parts.append(text)
        if option:
            value = literal_eval(written_value) if written_value else values.get(option, ...)
            parts.append(Option(option, value))
    return parts


def refusal(fact: str, advice: str, /, **values: object) -> TableError:
    return TableError(*advised(fact, advice, **values))


@contextmanager
def library_errors(name: str, form: str) -> Iterator[None]:
    """The libraries behind pandas raise errors of every type for a damaged file."""
    try:
        yield
    except (MemoryError, TableError):
        raise
    except Exception as error:
        raise TableError(f"{name} cannot be read as {form}: {error}") from None


def quoted(value: object) -> str:
    """A name or a cell as messages show it: short, on one line, without control characters."""
    if not isinstance(value, str):
        return str(value)
    text = printable(value[:LONGEST_QUOTE])
    return f'"{text}..."' if len(value) > LONGEST_QUOTE else f'"{text}"'


def listed(values: Sequence[object], limit: int = 8) -> str:
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
