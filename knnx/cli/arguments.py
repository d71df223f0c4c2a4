"""The options and their help.

Each option is stored under its Python name, and only if it is given, so the defaults are the
library's own.
"""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Iterable
from textwrap import indent
from typing import Any, NoReturn

from knnx import __version__
from knnx.cli import values
from knnx.cli.flags import flag_name
from knnx.escaping import printable
from knnx.settings import DISTANCE_SETTINGS, SETTINGS

FILE_HELP = "a table: CSV or other delimited text, Excel or Parquet; - for standard input"
MODEL_HELP = "a file from knnx fit or knnx tune"
OUTPUT_HELP = "a .csv, .tsv, .json, .xlsx or .parquet file (default: CSV on standard output)"
VERBATIM_HELP = "for a program: put no apostrophe before text that a spreadsheet would run"
SCORING_HELP = (
    "accuracy, balanced_accuracy, f1, roc_auc, average_precision or log_loss; "
    "r2, mae, rmse or median_percentage_error"
)
WEIGHT_HELP = "the column that says how much each row counts"
LIST: dict[str, Any] = {"type": values.items, "action": "extend", "metavar": "LIST"}
NAMES: dict[str, Any] = LIST | {"type": values.lowercase_items}
BY_KIND: dict[type, dict[str, Any]] = {
    int: {"type": int, "metavar": "N"},
    float: {"type": float, "metavar": "X"},
    str: {"type": str.lower, "metavar": "NAME"},
    bool: {"action": BooleanOptionalAction},
    dict: {"type": values.weights, "metavar": "NAME=W,..."},
}
EXAMPLES = """\
knnx evaluate
knnx evaluate flowers.csv --label species -k 5 --seed 42
knnx evaluate train.csv --test test.csv --plot report.png
knnx evaluate visits.csv --groups patient --cv 5
knnx tune houses.csv --label price -o houses.knnx
knnx tune loans.csv --scoring balanced_accuracy --plot loans.png
knnx tune flowers.csv -k 1-15,25 --metric manhattan --cv loo
knnx fit flowers.csv -o flowers.knnx
knnx fit people.xlsx --label plan --drop name,phone -k 7 -o plans.knnx
knnx predict flowers.knnx new.csv
knnx predict flowers.knnx - --keep id --proba -o predictions.csv < new.csv
knnx predict houses.knnx new.csv --keep-all --interval -o estimates.xlsx
knnx score flowers.knnx test.csv
knnx explain flowers.knnx new.csv --row 0
knnx neighbors products.csv --id sku -k 3
knnx neighbors products.csv --of new.csv --id sku -o similar.csv
knnx info flowers.knnx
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
        description="Exact k-nearest-neighbour prediction and search on tables.",
    )
    parser.add_argument("--version", action="version", version=f"knnx {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add_command in (_evaluate, _tune, _fit, _predict, _score, _explain, _neighbors, _info):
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
    summary = "hold out some rows, and report how well they are predicted"
    parser = _command(commands, "commands:evaluate", "[FILE] ", summary)
    add = _add_testing(parser).add_argument
    add("--cv", type=values.folds, metavar="N|loo", help="cross-validate instead")
    add("--stratify", action="store_true", help="keep the classes' proportions in the test rows")
    _add_settings(parser, "model", SETTINGS)
    _add_reading(parser, training=True)


def _tune(commands: Any) -> None:
    summary = "learn the distance, and choose the best model by cross-validation"
    parser = _command(commands, "commands:tune", "[FILE] ", summary)
    parser.add_argument("-o", "--output", metavar="MODEL", help="save it, fitted on every row")
    add = _add_testing(parser).add_argument
    add("--cv", type=values.folds, metavar="N|loo", help="folds, or leave-one-out (default: 5)")
    add = parser.add_argument_group(
        "settings to try", "With --metric or --weights, just that grid is searched."
    ).add_argument
    add("-k", dest="n_neighbors", type=values.ranges, metavar="LIST", help="such as 1,5,9-12")
    for name in "metric", "weights":
        choices = ", ".join(SETTINGS[name].metadata["choices"])
        add(flag_name(name), **NAMES, help=f"any of {choices}")
    fixed = [name for name in SETTINGS if name not in ("n_neighbors", "metric", "weights")]
    _add_settings(parser, "fixed settings", fixed)
    _add_reading(parser, training=True)


def _fit(commands: Any) -> None:
    summary = "fit a model on every row, and save it"
    parser = _command(commands, "commands:fit", "FILE -o MODEL ", summary)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    _add_settings(parser, "model", SETTINGS)
    _add_reading(parser, training=True)


def _predict(commands: Any) -> None:
    summary = "write a prediction for each row"
    parser = _command(commands, "predict:predict", "MODEL FILE ", summary)
    _add_saved_model(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help=OUTPUT_HELP)
    add("--verbatim", action="store_true", help=VERBATIM_HELP)
    add("--proba", action="store_true", help="add each class's share of the vote")
    add("--interval", action="store_true", help="add the ends of each estimate's interval")
    add("--coverage", type=values.size, metavar="F", help="of those intervals (default: 0.9)")
    add("--leave-one-out", action="store_true", help="keep a training row from voting on itself")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--keep", **LIST, help="columns to copy to the output, such as an ID")
    add("--keep-all", dest="keep", action="store_const", const=True, help="copy every column")


def _score(commands: Any) -> None:
    summary = "report how well a saved model predicts a table that has its label"
    parser = _command(commands, "commands:score", "MODEL FILE ", summary)
    _add_saved_model(parser)
    _add_scoring(parser)
    parser.add_argument("--sample-weight", metavar="COL", help=WEIGHT_HELP)
    parser.add_argument(
        "--leave-one-out",
        action=BooleanOptionalAction,
        help="score training rows without, or with, their own votes (default: cross-validate them)",
    )
    parser.add_argument(
        "--no-groups",
        dest="groups",
        action="store_false",
        help="also score copies of the rows, and new rows of the groups, that the model trained on",
    )


def _explain(commands: Any) -> None:
    summary = "show the neighbours behind a row's prediction"
    parser = _command(commands, "explain:explain", "MODEL FILE --row N ", summary)
    _add_saved_model(parser)
    parser.add_argument("--plot", metavar="OUT", help="draw one row as .png, .svg or .pdf")
    parser.add_argument(
        "--row",
        dest="wanted",
        type=values.ranges,
        action="extend",
        metavar="N",
        help="counted from 0; or several, as in 0,3,5-9 (default: 0)",
    )


def _neighbors(commands: Any) -> None:
    summary = "list the rows most like each row; no label is needed"
    parser = _command(commands, "neighbors:neighbors", "FILE ", summary)
    add = parser.add_argument
    add("file", metavar="FILE", help=f"{FILE_HELP}; or a saved model")
    add("--of", metavar="ROWS", help="a table of rows to find neighbours for (default: FILE's own)")
    add("-k", dest="n_neighbors", type=int, metavar="N", help="for each row (default: 5)")
    add("-o", "--output", metavar="OUT", help=OUTPUT_HELP)
    add("--verbatim", action="store_true", help=VERBATIM_HELP)
    _add_settings(parser, "distance", DISTANCE_SETTINGS)
    _add_reading(parser, training=True, has_label=False)


def _info(commands: Any) -> None:
    summary = "show what a model holds, or the version, instruction set and threads"
    parser = _command(commands, "info:info", "[MODEL] ", summary)
    parser.add_argument("model", metavar="MODEL", nargs="?", help=MODEL_HELP)


def _add_saved_model(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    _add_threads(parser)
    _add_reading(parser, training=False)


def _add_testing(parser: Parser) -> Any:
    default = "(default: the bundled wine table)"
    parser.add_argument("file", metavar="FILE", nargs="?", help=f"{FILE_HELP} {default}")
    _add_scoring(parser)
    group = parser.add_argument_group("test rows")
    add = group.add_mutually_exclusive_group().add_argument
    add("--test-size", type=values.size, metavar="F", help="a fraction or a count (default: 0.2)")
    add("--test", metavar="FILE", help="a separate table to test on")
    add = group.add_argument
    add("--seed", dest="random_state", type=int, metavar="N", help="(default: 0)")
    add(
        "--shuffle",
        action=BooleanOptionalAction,
        help="--no-shuffle is for undated rows in time order",
    )
    return group


def _add_scoring(parser: Parser) -> None:
    parser.add_argument("--scoring", type=str.lower, metavar="NAME", help=SCORING_HELP)
    parser.add_argument("--plot", metavar="OUT", help="draw the results as .png, .svg or .pdf")


def _add_settings(parser: Parser, title: str, names: Iterable[str]) -> None:
    group = parser.add_argument_group(title)
    for name in names:
        default, facts = SETTINGS[name].default, SETTINGS[name].metadata
        summary = facts["summary"]
        if facts["choices"]:
            summary += f": {', '.join(facts['choices'])}"
        if default is not None:
            summary += f" (default: {default})"
        group.add_argument(flag_name(name), dest=name, help=summary, **BY_KIND[facts["kind"]])
    _add_threads(group)


def _add_threads(group: Any) -> None:
    group.add_argument(
        "--threads", dest="n_jobs", type=int, metavar="N", help="(default: all cores)"
    )


def _add_reading(parser: Parser, training: bool, has_label: bool = True) -> None:
    add = parser.add_argument_group(
        "reading", "Columns go by name, or by position from 0. Lists are separated by commas."
    ).add_argument
    if training and has_label:
        add("--label", metavar="COL", help="the column to predict (default: the last)")
        add("--groups", metavar="COL", help="the subject of each row, whose rows are never split")
        add(
            "--no-groups",
            dest="groups",
            action="store_false",
            help="look for no subjects or copies",
        )
        add("--time", metavar="COL", help="whose latest rows are tested (default: the first date)")
        add("--no-time", dest="time", action="store_false", help="split a dated table at random")
        add("--sample-weight", metavar="COL", help=WEIGHT_HELP)
    elif training:
        add("--label", metavar="COL", help="a label column, to leave out")
    if training:
        add("--id", metavar="COL", help="the column that names each row; it is no feature")
        add("--features", **LIST, help="use only these columns, whatever they look like")
        add("--include", **LIST, help="use these columns too, although they would be left out")
        add("--drop", **LIST, help="columns to leave out")
        add("--categorical", **LIST, help="columns of categories, even if they hold numbers")
        add("--text", **LIST, help="columns of text, even if they look like codes or categories")
        add("--spellings", metavar="S", help="merge or keep values that differ only in case")
    add(
        "--missing",
        action=values.AddMarks,
        metavar="LIST",
        help='marks for a missing value, or COL=LIST for one column; "" for none',
    )
    add("--sep", metavar="C", help="the separator: one character, tab or space")
    add("--quote", metavar="C", help="the quotation mark, or none")
    add("--decimal", metavar="C", help="the decimal mark: . or ,")
    add(
        "--header", type=values.header, metavar="H", help="yes, no, or the number of lines above it"
    )
    add("--skip", type=int, metavar="N", help="rows of details between the header and the data")
    add("--dayfirst", action=BooleanOptionalAction, help="whether 04/03/2024 is in March")
    add("--encoding", metavar="E", help="of the text, such as cp1252 (default: UTF-8)")
    add("--sheet", metavar="S", help="of the workbook, by name or position")
