import json
import shlex
import sys
from pathlib import Path

import pytest

from knnx import __version__, load_model, workflow
from knnx.cli.arguments import make_parser
from knnx.cli.terminal import with_flags
from knnx.core.dispatch import chosen_target
from knnx.tables import RED_WINE_QUALITY, WINE


def test_evaluate_defaults_to_wine(knnx):
    result = knnx("evaluate")
    assert (result.status, result.err) == (0, "")
    for fact in ("178 rows", "k=3", "euclidean", "seed 0", "97.14%", "34 of 35", "Confusion"):
        assert fact in result.out


@pytest.mark.parametrize(
    ("flags", "n_correct"), [("--seed 42", 171), ("--seed 0 --metric Manhattan -k 3", 180)]
)
def test_evaluate_as_json(knnx, flags, n_correct):
    facts = json.loads(knnx("evaluate", RED_WINE_QUALITY, "--json", *flags.split()).out)
    assert (facts["n_correct"], facts["n_test"]) == (n_correct, 319)
    assert facts["accuracy"] == n_correct / 319


@pytest.mark.parametrize(("size", "n_test"), [("0.5", 89), ("1/3", 59), ("10%", 17), ("40", 40)])
def test_test_sizes(knnx, size, n_test):
    assert json.loads(knnx("evaluate", "--json", "--test-size", size).out)["n_test"] == n_test


def test_a_test_file_from_standard_input(knnx):
    result = knnx(
        "evaluate", "fruit.csv", "--test", "-", stdin="fruit,colour,weight\napple,red,155"
    )
    assert "1 of 1 correct" in result.out


def test_reading_options_reach_the_reader(knnx):
    Path("odd.txt").write_bytes("Title\nkind|a, b|c|d\nx|1,5|7|é\ny|-9|8|é\n".encode("cp1252"))
    flags = "--header 1 --sep | --decimal , --encoding cp1252 --label 0 --missing -9 -k 1"
    result = knnx("fit", "odd.txt", "-o", "m", "--json", "--features", '"a, b",c', *flags.split())
    facts = json.loads(result.out)
    assert (facts["features"], facts["classes"]) == (["a, b", "c"], ["x", "y"])
    assert 'Column "a, b" has 1 gap.' in facts["notes"]


def test_an_ambiguity_names_the_flags_that_settle_it(knnx):
    table = "x,region\n" + "1,NA\n2,EU\n3,AS\n" * 2
    result = knnx("fit", "-", "-o", "m", stdin=table)
    assert '--missing "NA"' in result.err and '--missing ""' in result.err
    for marks, classes in (("NA", ["AS", "EU"]), ("", ["AS", "EU", "NA"])):
        knnx("fit", "-", "-o", "m", "--missing", marks, stdin=table)
        assert load_model("m").classes_.tolist() == classes


@pytest.mark.parametrize(
    ("message", "spelled"),
    [
        ("Set sep= or header=.", "Set --sep or --header."),
        ("dayfirst=True or dayfirst=False.", "--dayfirst or --no-dayfirst."),
        ('with decimal="." or ",".', 'with --decimal "." or ",".'),
        ("test_size=0.01, and test_size must", "--test-size 0.01, and --test-size must"),
        ('"label=x" is not a number', '"label=x" is not a number'),
    ],
)
def test_options_are_spelled_as_flags(message, spelled):
    assert with_flags(message) == spelled


def test_tune_saves_the_best_model(knnx):
    flags = "-k 1-3,9 --metric manhattan,cosine --weights distance --cv loo -o best.knnx --json"
    facts = json.loads(knnx("tune", *flags.split()).out)
    assert [row["n_neighbors"] for row in facts["table"]] == [1, 2, 3, 9] * 2
    assert facts["best_params"].items() <= load_model("best.knnx").get_params().items()
    assert f"{facts['n_correct']} of 35" in knnx("tune", *flags.split()[:-1]).out


@pytest.mark.parametrize("command", ["evaluate", "tune"])
def test_plot(knnx, command):
    pytest.importorskip("matplotlib")
    assert knnx(command, "--plot", "plot.pdf").status == 0
    assert Path("plot.pdf").read_bytes().startswith(b"%PDF")


def test_plot_without_matplotlib(knnx, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = knnx("evaluate", "--plot", "plot.png")
    assert result.status == 1 and "pip install matplotlib" in result.err


def test_explain(knnx):
    arguments = ("explain", "fruit.knnx", "fruit.csv", "--row", 3)
    assert 'Row 3 (fruit.csv, line 5)\n\nPrediction: "banana" (k=3' in knnx(*arguments).out
    neighbors = json.loads(knnx(*arguments, "--json").out)["neighbors"]
    assert {each["line"]: each["features"]["weight"] for each in neighbors} == {
        5: 120,
        6: 110,
        7: 130,
    }


def test_info_and_version(knnx):
    assert knnx("--version").out == f"knnx {__version__}\n"
    assert f"Instruction set  {chosen_target()}" in knnx("info").out
    assert json.loads(knnx("info", "--json").out)["threads"] >= 1


@pytest.mark.parametrize("command", ["", "evaluate", "tune", "fit", "predict", "explain", "info"])
def test_the_examples_in_the_help_parse(knnx, command):
    examples = knnx(*command.split(), "--help").out.split("examples:\n")[1].splitlines()
    for example in examples:
        assert make_parser().parse_args(shlex.split(example.partition("<")[0])[1:]).run


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("", 2, "COMMAND"),
        ("evaluate -k x", 2, "-k"),
        ("evaluate --test-size 1/0", 2, "is not a size"),
        ("evaluate --test-size 0.5 --test fruit.csv", 2, "not allowed with"),
        ("evaluate --header maybe", 2, "not yes, no"),
        ("tune -k 9-1", 2, "a range such as"),
        ("tune -k 1-99999999999", 2, "a range such as"),
        ("evaluate absent.csv", 1, "absent.csv: No such file"),
        ("evaluate .", 1, "error: .: "),
        ("evaluate -", 1, "standard input"),
        ("evaluate - --test -", 1, "only once"),
        ("evaluate fruit.knnx", 1, "fruit.knnx"),
        ("evaluate -k 0", 1, "-k must be a whole number from 1 to 143"),
        ("evaluate --seed -1", 1, "--seed must be"),
        ("evaluate --metric near", 1, "'euclidean'"),
        ("evaluate --label size", 1, 'no column "size", which --label names'),
        ("evaluate --threads 0", 1, "--threads must be"),
        ("evaluate --plot plot.txt", 1, "must end in .png"),
        ("tune --cv some", 1, "cv must be"),
        ("tune -o same.png --plot same.png", 1, "two outputs"),
        ("fit fruit.csv -o ./fruit.csv", 1, "also an input"),
        ("tune -o fruit.csv", 1, "fruit.csv exists and is not a model"),
        ("fit - -o fruit.csv", 1, "fruit.csv exists and is not a model"),
        ("fit fruit.csv -o absent/model", 1, "absent/model: No such file"),
        ("fit fruit.csv -o -", 1, "cannot go to standard output"),
        ("predict fruit.knnx fruit.csv -o fruit.csv", 1, "also an input"),
        ("predict fruit.knnx fruit.csv -o fruit.knnx", 1, "also an input"),
        ("predict fruit.csv fruit.knnx", 1, "fruit.csv is not a knnx model"),
        ("predict fruit.knnx fruit.csv --keep size", 1, '"size"'),
        (f"predict fruit.knnx {shlex.quote(str(WINE))}", 1, "lacks 2 columns"),
        ("explain fruit.knnx fruit.csv --row 6", 1, "has 6 rows, counted from 0"),
        ("explain fruit.knnx fruit.csv --row -1", 1, "no row -1"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(knnx, command, status, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = knnx(*shlex.split(command))
    assert (result.status, result.out) == (status, "")
    assert result.err.startswith("knnx: error: ") and result.err.count("\n") == 1
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [(MemoryError, 1, "out of memory"), (KeyboardInterrupt, 130, "interrupted")],
)
def test_memory_and_ctrl_c(knnx, monkeypatch, fault, status, message):
    def fail(*arguments, **options):
        raise fault

    monkeypatch.setattr(workflow, "evaluate", fail)
    result = knnx("evaluate")
    assert result.status == status and message in result.err
