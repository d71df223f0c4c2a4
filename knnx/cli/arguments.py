"""The options and their help.

Each option is stored under its Python name, and only if it is given, so the defaults are the
library's own.
"""

import csv
import re
from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from fractions import Fraction
from textwrap import indent
from typing import Any, NoReturn

from knnx import __version__
from knnx.escaping import printable

FILE_HELP = "a table: CSV or other delimited text, Excel or Parquet; - for standard input"
METRIC_HELP = "euclidean, manhattan, chebyshev, minkowski, cosine or hamming"
MAX_CANDIDATES = 100_000
EXAMPLES = """\
knnx evaluate
knnx evaluate flowers.csv --label species -k 5 --seed 42
knnx evaluate train.csv --test test.csv --plot report.png
knnx tune flowers.csv -o flowers.knnx
knnx tune flowers.csv -k 1-15,25 --metric manhattan --cv loo --plot k.png
knnx fit flowers.csv -o flowers.knnx
knnx fit people.xlsx --label plan --drop name,phone -k 7 -o plans.knnx
knnx predict flowers.knnx new.csv
knnx predict flowers.knnx - --keep id --proba -o predictions.csv < new.csv
knnx explain flowers.knnx new.csv --row 0
knnx info --json
""".splitlines()


class Parser(ArgumentParser):
    def __init__(self, examples: list[str], **options: Any) -> None:
        super().__init__(
            epilog="examples:\n" + indent("\n".join(examples), "  "),
            formatter_class=RawDescriptionHelpFormatter,
            argument_default=SUPPRESS,
            allow_abbrev=False,  # a later option would break the scripts that rely on it
            **options,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"knnx: error: {printable(message)}. See {self.prog} --help.\n")


def make_parser() -> Parser:
    first_examples = {line.split()[1]: line for line in reversed(EXAMPLES)}
    parser = Parser(
        list(reversed(first_examples.values())),
        prog="knnx",
        description="Exact k-nearest-neighbour classification of tables.",
    )
    parser.add_argument("--version", action="version", version=f"knnx {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add_command in (_evaluate, _tune, _fit, _predict, _explain, _info):
        add_command(commands)
    return parser


def _command(commands: Any, run: str, usage: str, summary: str) -> Parser:
    name = run.partition(":")[2]
    parser = commands.add_parser(
        name,
        prog=f"knnx {name}",
        usage=f"knnx {name} {usage}[options]",
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        examples=[line for line in EXAMPLES if line.split()[1] == name],
    )
    parser.set_defaults(run=f"knnx.cli.{run}")
    parser.add_argument("--json", dest="as_json", action="store_true", help="write JSON")
    return parser


def _evaluate(commands: Any) -> None:
    summary = "hold out some rows, and report the accuracy on them"
    parser = _command(commands, "commands:evaluate", "[FILE] ", summary)
    _add_trial(parser).add_argument(
        "--stratify", action="store_true", help="keep the classes' proportions in the test rows"
    )
    _add_model(parser)
    _add_reading(parser, training=True)


def _tune(commands: Any) -> None:
    summary = "choose k, the metric and the weights by cross-validation"
    parser = _command(commands, "commands:tune", "[FILE] ", summary)
    parser.add_argument(
        "-o", "--output", metavar="MODEL", help="save the best model, fitted on all"
    )
    _add_trial(parser).add_argument(
        "--cv", type=_folds, metavar="N|loo", help="folds, or leave-one-out (default: 5)"
    )
    add = parser.add_argument_group("settings to try").add_argument
    add("-k", dest="n_neighbors", type=_ranges, metavar="LIST", help="as 1,5,9-12 (default: 1-30)")
    add("--metric", **_LIST, help=f"of {METRIC_HELP} (default: the first two)")
    add("--weights", **_LIST, help="of uniform and distance (default: both)")
    _add_fixed_settings(add)
    _add_reading(parser, training=True)


def _fit(commands: Any) -> None:
    summary = "fit a model on every row, and save it"
    parser = _command(commands, "commands:fit", "FILE -o MODEL ", summary)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    _add_model(parser)
    _add_reading(parser, training=True)


def _predict(commands: Any) -> None:
    summary = "write a prediction for each row, as CSV"
    parser = _command(commands, "predict:predict", "MODEL FILE ", summary)
    _add_saved_model(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help="the file to write (default: standard output)")
    add("--proba", action="store_true", help="add each class's share of the vote")
    add("--keep", **_LIST, help="columns to copy to the output, such as an ID")
    _add_threads(add)


def _explain(commands: Any) -> None:
    summary = "show the neighbours behind one row's prediction"
    parser = _command(commands, "commands:explain", "MODEL FILE --row N ", summary)
    _add_saved_model(parser)
    parser.add_argument("--row", type=int, metavar="N", help="counted from 0 (default: 0)")


def _info(commands: Any) -> None:
    _command(commands, "info:info", "", "show the version, instruction set and threads")


def _add_saved_model(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from knnx fit or knnx tune")
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    _add_reading(parser, training=False)


def _add_trial(parser: Parser) -> Any:
    default = "(default: the bundled wine table)"
    parser.add_argument("file", metavar="FILE", nargs="?", help=f"{FILE_HELP} {default}")
    parser.add_argument("--plot", metavar="OUT", help="draw accuracy against k, and the confusions")
    group = parser.add_argument_group("test rows")
    group.add_argument("--seed", dest="random_state", type=int, metavar="N", help="(default: 0)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--test-size", type=_size, metavar="F", help="a fraction or a number of rows (default: 0.2)"
    )
    add("--test", metavar="FILE", help="a separate table to test on")
    return group


def _add_model(parser: Parser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("-k", dest="n_neighbors", type=int, metavar="N", help="neighbours that vote (default: 3)")
    add("--metric", type=str.lower, metavar="M", help=f"{METRIC_HELP} (default: euclidean)")
    add("--weights", metavar="W", help="uniform, or distance for 1/distance (default: uniform)")
    _add_fixed_settings(add)


def _add_fixed_settings(add: Any) -> None:
    add("--p", type=float, help="the power of minkowski (default: 2)")
    add("--ties", metavar="T", help="first or nearest: who wins a tied vote (default: first)")
    _add_threads(add)


def _add_threads(add: Any) -> None:
    add("--threads", dest="n_jobs", type=int, metavar="N", help="(default: every core)")


def _add_reading(parser: Parser, training: bool) -> None:
    add = parser.add_argument_group(
        "reading", "Columns go by name, or by position from 0. Lists are separated by commas."
    ).add_argument
    if training:
        add("--label", metavar="COL", help="the column to predict (default: the last)")
        add("--features", **_LIST, help="use just these columns, whatever they look like")
        add("--drop", **_LIST, help="columns to leave out")
        add("--categorical", **_LIST, help="columns of categories, even if they hold numbers")
        add("--spellings", metavar="S", help="merge or keep values that differ only in case")
    add("--missing", **_LIST, help='marks for a missing value; "" for none')
    add("--sep", metavar="C", help="the separator: one character, tab or space")
    add("--decimal", metavar="C", help="the decimal mark: . or ,")
    add("--header", type=_header, metavar="H", help="yes, no, or the number of lines above it")
    add("--dayfirst", action=BooleanOptionalAction, help="whether 04/03/2024 is in March")
    add("--encoding", metavar="E", help="of the text, such as cp1252 (default: UTF-8)")
    add("--sheet", metavar="S", help="of the workbook, by name or position")


def _items(text: str) -> list[str]:
    """A list, in which an item with a comma is quoted as in CSV."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]


_LIST: dict[str, Any] = {"type": _items, "action": "extend", "metavar": "LIST"}


def _ranges(text: str) -> list[int]:
    values: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"\s*(\d+)(?:-(\d+))?\s*", item)
        if not match or not 0 <= int(match[2] or match[1]) - int(match[1]) < MAX_CANDIDATES:
            raise ArgumentTypeError(f"{item!r} is not a number, or a range such as 1-30")
        values += range(int(match[1]), int(match[2] or match[1]) + 1)
    return values


def _folds(text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()


def _size(text: str) -> float:
    if text.isdecimal():
        return int(text)
    try:
        return float(Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text))
    except (ValueError, ArithmeticError):
        raise ArgumentTypeError(f"{text!r} is not a size such as 0.2, 1/3, 25% or 50") from None


def _header(text: str) -> int:
    answers = {"yes": True, "true": True, "no": False, "false": False}
    if not text.isdecimal() and text.lower() not in answers:
        raise ArgumentTypeError(f"{text!r} is not yes, no or a number of lines")
    return int(text) if text.isdecimal() else answers[text.lower()]
