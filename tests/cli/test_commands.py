import json
import shlex
import sys
from pathlib import Path

import pytest

from knnx import __version__, load_model, workflow
from knnx.cli.arguments import make_parser
from knnx.cli.flags import as_flag
from knnx.core.dispatch import chosen_target
from knnx.errors import Option
from knnx.settings import SETTINGS
from knnx.tables import RED_WINE_QUALITY, WINE
from workflow_cases import houses, noise, visits


def test_evaluate_defaults_to_wine(knnx):
    result = knnx("evaluate")
    assert (result.status, result.err) == (0, "")
    for fact in ("178 rows", "k=3", "euclidean", "seed 0", "97.14%", "34 of 35", "Confusion"):
        assert fact in result.out


@pytest.mark.parametrize(
    ("flags", "n_correct"), [("--seed 42", 171), ("--seed 0 --metric Manhattan -k 3", 180)]
)
def test_evaluate_as_json(knnx, flags, n_correct):
    facts = json.loads(
        knnx("evaluate", RED_WINE_QUALITY, "--json", "--no-groups", *flags.split()).out
    )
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
    ("option", "flag"),
    [
        (Option("sep"), "--sep"),
        (Option("n_neighbors"), "-k"),
        (Option("test_size", 0.01), "--test-size 0.01"),
        (Option("decimal", ","), '--decimal ","'),
        (Option("drop", ["a b", 3]), '--drop "a b,3"'),
        (Option("dayfirst", True), "--dayfirst"),
        (Option("groups", False), "--no-groups"),
        (Option("header", False), "--header no"),
    ],
)
def test_options_are_spelled_as_flags(option, flag):
    assert as_flag(option) == flag


def test_a_users_text_is_never_taken_for_an_option(knnx):
    assert "n_jobs.csv: No such file" in knnx("evaluate", "n_jobs.csv").err
    assert "'sep=;'" in knnx("evaluate", "--metric", "sep=;").err


def test_every_setting_has_a_flag_that_reaches_the_saved_model(knnx):
    flags = "-k 2 --metric minkowski --p 3 --weights kernel --ties nearest --no-include-ties"
    flags += " --scaling rank --column-weights weight=2,colour=0.5 --class-weight apple=3"
    flags += " --costs apple=2"
    knnx("fit", "fruit.csv", "-o", "m", "--task", "classification", *flags.split())
    settings = load_model("m").pipeline.settings
    assert settings.changed().keys() == SETTINGS.keys()
    assert settings.column_weights == {"weight": 2, "colour": 0.5}
    assert json.loads(knnx("info", "m", "--json").out).items() >= settings.as_dict().items()
    assert 'Classes: "apple", "banana"' in knnx("info", "m").out


def test_score(knnx):
    Path("new.csv").write_text("weight,colour,fruit\n155,red,apple\n115,yellow,apple\n")
    assert "1 of 2 correct" in knnx("score", "fruit.knnx", "new.csv").out
    knnx("fit", "fruit.csv", "-o", "m", "-k", "5")
    assert (
        json.loads(knnx("score", "m", "fruit.csv", "--leave-one-out", "--json").out)["score"] == 0
    )


def score_of(knnx, *arguments):
    report = json.loads(knnx(*arguments, "--json").out)
    return report["n_correct"], report["n_test"]


@pytest.mark.parametrize("settings", [["-k", "1"], ["--metric", "learned", "--weights", "kernel"]])
def test_a_model_of_noise_scores_chance_on_its_training_rows(knnx, settings):
    X, y = noise(150, 4)
    table = X.assign(y=y)
    for name, rows in {"train": table[:120], "part": table[50:10:-1], "all": table}.items():
        rows.to_csv(name, index=False)
    knnx("fit", "train", "-o", "m", *settings)
    expected = score_of(knnx, "evaluate", "train", "--cv", "5", *settings)
    assert expected[0] < 75 and "cross-validated" in knnx("score", "m", "train").out
    assert score_of(knnx, "score", "m", "part") == expected
    table[120:].to_csv("new", index=False)
    assert score_of(knnx, "score", "m", "all") == score_of(knnx, "score", "m", "new")
    assert score_of(knnx, "score", "m", "train", "--no-leave-one-out")[0] > 85


def test_new_rows_that_equal_training_rows_by_chance_are_scored(knnx):
    Path("train").write_text("tier,renewed\n" + "low,no\nhigh,yes\nlow,no\nlow,yes\n" * 5)
    Path("new").write_text("tier,renewed\nlow,no\nhigh,yes\nlow,yes\n")
    knnx("fit", "train", "-o", "m")
    assert score_of(knnx, "score", "m", "new") == (2, 3)


@pytest.mark.parametrize("rule", [[], ["--no-groups", "--no-shuffle"]])
def test_a_saved_model_remembers_how_its_rows_may_be_split(knnx, rule):
    visits().sort_values("patient_id").to_csv("visits", index=False)
    knnx("tune", "visits", "-k", "1", "--metric", "euclidean", "-o", "m", *rule)
    expected = score_of(knnx, "evaluate", "visits", "-k", "1", "--cv", "5", *rule)
    assert score_of(knnx, "score", "m", "visits") == expected and expected[0] < 140


def test_score_leaves_out_new_rows_of_the_groups_that_trained(knnx):
    table = visits()
    table[:120].query("patient_id < 300").to_csv("first", index=False)  # 29 of the 40 patients
    table[120:].to_csv("later", index=False)
    table[120:].query("patient_id < 300").to_csv("known", index=False)
    knnx("fit", "first", "-o", "m")
    assert "Left out 58 rows whose group" in knnx("score", "m", "later").out
    assert "--no-groups" in knnx("score", "m", "known").err
    assert "58 of 58 correct" in knnx("score", "m", "known", "--no-groups").out


def test_from_a_table_of_prices_to_an_explained_estimate(knnx):
    houses(150).rename(index="h{}".format).to_csv("houses.csv", index_label="ref")
    assert "--label" in knnx("tune", "houses.csv").err
    out = knnx("tune", "houses.csv", "--label", "price", "--id", "ref", "-o", "m").out
    assert "regression" in out and "Coverage" in out
    header, first, *_ = knnx("predict", "m", "houses.csv", "--interval").out.splitlines()
    estimate, low, high = map(float, first.split(","))
    assert header == "prediction,low,high" and low < estimate < high
    facts = json.loads(knnx("explain", "m", "houses.csv", "--json").out)
    assert (facts["id"], facts["prediction"], facts["interval"]) == ("h0", estimate, [low, high])
    assert (facts["neighbors"][0]["id"], facts["neighbors"][0]["exact"]) == ("h0", True)
    assert "exact" in knnx("explain", "m", "houses.csv").out


def test_groups_and_order_have_flags(knnx):
    facts = json.loads(knnx("evaluate", "--no-shuffle", "--json").out)
    assert [each["n_test"] for each in facts["per_class"]] == [0, 0, 35] and facts["seed"] is None
    flags = "--groups colour --cv loo -k 1"
    assert "by 3 folds" in knnx("evaluate", "fruit.csv", *flags.split()).out


def test_neighbors(knnx):
    flags = "--id id --label fruit --drop colour -k 1 --scaling none"
    lines = knnx("neighbors", "fruit.csv", *flags.split()).out.splitlines()
    assert lines[:3] == ["row,rank,neighbor,distance", "a1,1,a3,10.0", "a2,1,a3,10.0"]
    new = "id,weight\nz,112\n"
    result = knnx("neighbors", "fruit.csv", "--of", "-", *flags.split(), stdin=new)
    assert result.out.splitlines()[1:] == ["z,1,b2,2.0"]
    assert knnx("neighbors", "fruit.knnx", "-k", "2").out.splitlines()[1].startswith("2,1,4,")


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
    assert result.status == 1 and 'pip install "matplotlib>=' in result.err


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


@pytest.mark.parametrize(
    "command", ["", "evaluate", "tune", "fit", "predict", "score", "explain", "neighbors", "info"]
)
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
        ("evaluate fruit.knnx", 1, "model"),
        ("evaluate -k 0", 1, "-k must be a whole number from 1 to 143"),
        ("evaluate --seed -1", 1, "--seed must be"),
        ("evaluate --metric near", 1, "'euclidean'"),
        ("evaluate --label size", 1, 'no column "size", which --label names'),
        ("evaluate --threads 0", 1, "--threads must be"),
        ("evaluate --plot plot.txt", 1, "must end in .png"),
        ("tune --cv some", 1, "--cv must be"),
        ("tune -o same.png --plot same.png", 1, "two outputs"),
        ("fit fruit.csv -o ./fruit.csv", 1, "also an input"),
        ("tune -o fruit.csv", 1, "fruit.csv exists and is not a model"),
        ("fit - -o fruit.csv", 1, "fruit.csv exists and is not a model"),
        ("fit fruit.csv -o absent/model", 1, f"{Path('absent/model')}: No such file"),
        ("fit fruit.csv -o -", 1, "cannot go to standard output"),
        ("predict fruit.knnx fruit.csv -o fruit.csv", 1, "also an input"),
        ("predict fruit.knnx fruit.csv -o fruit.knnx", 1, "also an input"),
        ("predict fruit.csv fruit.knnx", 1, "fruit.csv is not a knnx model"),
        ("predict fruit.knnx fruit.csv --keep size", 1, '"size"'),
        (f"predict fruit.knnx {shlex.quote(str(WINE))}", 1, "lacks 2 columns"),
        ("predict fruit.knnx fruit.csv -o out.xls", 1, "cannot write .xls"),
        ("predict fruit.knnx fruit.csv -o out.xlsx --json", 1, "--json cannot be"),
        ("predict fruit.knnx fruit.csv --interval", 1, "Intervals are for regression"),
        ("fit fruit.csv -o m --column-weights weight=x", 2, "is not a list such as"),
        ("neighbors fruit.csv -k 6", 1, "no row is its own neighbour"),
        ("neighbors fruit.knnx --scaling rank", 1, "Omit --scaling"),
        ("explain fruit.knnx fruit.csv --row 6", 1, "has 6 rows, counted from 0"),
        ("explain fruit.knnx fruit.csv --row -1", 2, "is not a number"),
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


@pytest.mark.parametrize("options", [["--id", "colour"], ["--drop", "weight", "--of", "fruit.csv"]])
def test_neighbors_refuses_an_option_that_a_saved_model_would_ignore(knnx, options):
    assert f"Omit {options[0]}." in knnx("neighbors", "fruit.knnx", *options).err
