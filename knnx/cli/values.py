"""The text of an option, read as a value."""

import csv
import re
from argparse import Action, ArgumentTypeError, Namespace
from fractions import Fraction
from typing import Any

MAX_CANDIDATES = 100_000


def items(text: str) -> list[str]:
    """A list, in which an item with a comma is quoted as in CSV."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]


class AddMarks(Action):
    """`NA,?` for every column, or `rating=NEW,Closed` for one. `rating=` has none at all."""

    def __call__(self, parser: Any, options: Namespace, text: Any, flag: str | None = None) -> None:
        by_column = vars(options).setdefault(self.dest, {})
        column = "*"
        for item in items(text) or [""]:
            name, equals, mark = item.partition("=")
            if name and equals:
                column, item = name, mark
            by_column.setdefault(column, []).extend([item] if item else [])


def lowercase_items(text: str) -> list[str]:
    return items(text.lower())


def weights(text: str) -> dict[str, float] | str:
    """`area=3,age=0.5`, or one word such as `balanced`."""
    if "=" not in text:
        return text.lower()
    pairs = (item.rpartition("=") for item in items(text))
    try:
        return {name: float(weight) for name, _, weight in pairs}
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a list such as area=3,age=0.5") from None


def ranges(text: str) -> list[int]:
    values: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", item)
        if not match or not 0 <= int(match[2] or match[1]) - int(match[1]) < MAX_CANDIDATES:
            raise ArgumentTypeError(f"{item!r} is not a number, or a range such as 1-30")
        values += range(int(match[1]), int(match[2] or match[1]) + 1)
    return values


def folds(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()


def size(text: str) -> float:
    if text.isdecimal():
        return int(text)
    try:
        return float(Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text))
    except (ValueError, ArithmeticError):
        raise ArgumentTypeError(f"{text!r} is not a size such as 0.2, 1/3, 25% or 50") from None


def header(text: str) -> int:
    answers = {"yes": True, "true": True, "no": False, "false": False}
    if not text.isdecimal() and text.lower() not in answers:
        raise ArgumentTypeError(f"{text!r} is not yes, no or a number of lines")
    return int(text) if text.isdecimal() else answers[text.lower()]
