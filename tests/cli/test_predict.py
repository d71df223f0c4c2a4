import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest

from knnx import Model
from knnx.cli import predict
from knnx.tables.read import delimited


def predicted(knnx, table, *flags):
    result = knnx("predict", "fruit.knnx", "-", *flags, stdin=table)
    assert result.status == 0, result.err
    return list(csv.reader(io.StringIO(result.out))), result.err


@pytest.mark.parametrize(
    "table",
    [
        "id,weight,colour,fruit\nx,155,red,\ny,115,yellow,apple\n",
        "colour;weight\nred;155\nyellow;115\n",
        "x,155,red\ny,115,yellow\n",
    ],
)
def test_with_or_without_labels_and_header(knnx, table):
    assert predicted(knnx, table) == ([["prediction"], ["apple"], ["banana"]], "")


@pytest.mark.filterwarnings("default")
def test_a_footer_gets_a_warning_and_no_prediction(knnx):
    rows, messages = predicted(knnx, "id,weight,colour\nx,155,red\n\nWeighed in May\n")
    assert rows == [["prediction"], ["apple"]] and "Skipped line 4" in messages


def test_no_rows(knnx):
    assert predicted(knnx, "weight,colour\n") == ([["prediction"]], "")


def test_a_row_with_nothing_to_go_on_keeps_its_place(knnx):
    rows, messages = predicted(knnx, "weight,colour\n155,red\n?,\n115,pink\n")
    assert rows == [["prediction"], ["apple"], [""], ["banana"]]
    assert "No prediction for 1 row with every feature missing" in messages
    assert "line 3" in messages and '"pink", which training lacked' in messages


def test_kept_columns_and_shares(knnx):
    table = "ID,weight,colour\n007,155,red\n008,,\n"
    rows, _ = predicted(knnx, table, "--keep", "id,weight", "--proba")
    assert rows == [
        ["id", "weight", "prediction", "probability_apple", "probability_banana"],
        ["007", "155", "apple", "1.0", "0.0"],
        ["008", "", "", "", ""],
    ]


@pytest.mark.parametrize("column", ["id", "0"])
def test_a_kept_column_of_a_file_without_a_header(knnx, column):
    assert predicted(knnx, "x,155,red\n", "--keep", column)[0][1] == ["x", "apple"]


def test_json_has_one_object_a_row(knnx):
    result = knnx("predict", "fruit.knnx", "-", "--json", stdin="weight,colour\n155,red\n,\n")
    answers = list(map(json.loads, result.out.splitlines()))
    assert answers == [{"prediction": "apple"}, {"prediction": None}]


def test_text_stays_text_in_a_spreadsheet(knnx):
    defused = ["=1+1", "+a", "-2+3", "@sum", "\t=x"]
    unchanged = ["-1.5", "+3", "-", "+", 'a,"b"\nc', "<b>é</b>"]
    labels = defused + unchanged
    Model(1).fit([[at] for at in range(len(labels))], labels).save("fruit.knnx")
    rows, _ = predicted(knnx, "\n".join(map(str, range(len(labels)))))
    assert [label for (label,) in rows[1:]] == [f"'{label}" for label in defused] + unchanged


def test_many_chunks(knnx, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 20_000)
    monkeypatch.setattr(predict, "OUTPUT_CELLS", 1000)
    table = "id,weight,colour\n" + "".join(f"{n},155,red\n{n},115,pink\n" for n in range(6000))
    rows, messages = predicted(knnx, table, "--keep", "id")
    assert rows[1:] == [[str(n), fruit] for n in range(6000) for fruit in ("apple", "banana")]
    assert messages.count("\n") == 2

    Path("out.csv").write_text("old")
    result = knnx("predict", "fruit.knnx", "-", "-o", "out.csv", stdin=table + "9,heavy,red\n")
    assert result.status == 1 and 'line 12002, column "weight"' in result.err
    assert Path("out.csv").read_text() == "old" and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    ("name", "package", "read"),
    [
        ("out.xlsx", "openpyxl", lambda name: pd.read_excel(name, dtype=object, na_filter=False)),
        ("out.PARQUET", "pyarrow", pd.read_parquet),
    ],
)
def test_a_typed_format_stores_text_as_text_and_numbers_as_numbers(knnx, name, package, read):
    pytest.importorskip(package)
    table = "id,weight,colour\n007,155,red\n=1+1,115.5,yellow\nx,,\n"
    assert knnx("predict", "fruit.knnx", "-", "--keep-all", "-o", name, stdin=table).status == 0
    assert read(name).astype(object).fillna("").to_dict("list") == {
        "id": ["007", "=1+1", "x"],
        "weight": [155, 115.5, ""],
        "colour": ["red", "yellow", ""],
        "prediction": ["apple", "banana", ""],
    }
    before = Path(name).read_bytes()
    assert knnx("predict", "fruit.knnx", "-", "-o", name, stdin=table + "y,heavy,red\n").status == 1
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.tsv", pd.read_table),
        ("out.csv.gz", pd.read_csv),
        ("out.json", pd.read_json),
        ("out.jsonl", lambda name: pd.read_json(name, lines=True)),
    ],
)
def test_the_name_of_the_output_sets_its_format(knnx, name, read):
    knnx("predict", "fruit.knnx", "fruit.csv", "--keep", "fruit", "-o", name)
    fruits = ["apple"] * 3 + ["banana"] * 3
    assert read(name).to_dict("list") == {"fruit": fruits, "prediction": fruits}


def test_leave_one_out(knnx):
    Model(5).fit("fruit.csv").save("fruit.knnx")
    rows, _ = predicted(knnx, Path("fruit.csv").read_text(), "--leave-one-out")
    assert rows[1:] == [["banana"]] * 3 + [["apple"]] * 3


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_a_kept_feature_of_long_integers_keeps_every_digit(knnx, name):
    pytest.importorskip("openpyxl" if name.endswith("xlsx") else "pyarrow")
    barcodes = ["464096655839375478", "622299147388165635", "122299147388165631"]
    pd.DataFrame({"bar": barcodes, "size": [1.5, 4, 2], "y": list("aab")}).to_csv("t", index=False)
    knnx("fit", "t", "-o", "m")
    knnx("predict", "m", "t", "--keep-all", "-o", name)
    out = pd.read_excel(name, dtype=object) if name.endswith("xlsx") else pd.read_parquet(name)
    assert out["bar"].tolist() == barcodes and out["size"].tolist() == [1.5, 4, 2]
