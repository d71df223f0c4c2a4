"""What is written holds the user's cells, opens, and destroys nothing."""

import csv
import gzip
import io
from pathlib import Path

import pandas as pd
import pytest

from knnx import Index, Model
from knnx.tables.read import delimited

TYPED = pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])


def keep_all(knnx, name, file="-", **options):
    pytest.importorskip("openpyxl" if ".xlsx" in name else "pyarrow")
    result = knnx("predict", "fruit.knnx", file, "--keep-all", "-o", name, **options)
    assert result.status == 0, result.err
    content = Path(name).read_bytes()
    stream = io.BytesIO(gzip.decompress(content) if name.endswith(".gz") else content)
    if ".xlsx" in name:
        return pd.read_excel(stream, dtype=object, na_filter=False)
    return pd.read_csv(stream) if ".csv" in name else pd.read_parquet(stream)


@pytest.mark.parametrize(
    "command",
    [
        "fit fruit.csv -o saved.png",
        "tune fruit.csv -o saved.png",
        "predict fruit.knnx fruit.csv -o saved.png",
        "neighbors fruit.csv -o saved.png",
        "evaluate fruit.csv --plot saved.png",
    ],
)
def test_a_saved_index_is_never_overwritten(knnx, command):
    index = Index()
    index.add([[1.0]])
    index.save("saved.png")
    before, result = Path("saved.png").read_bytes(), knnx(*command.split())
    assert result.status == 1 and "would be lost" in result.err
    assert Path("saved.png").read_bytes() == before


def test_a_damaged_model_can_be_saved_again(knnx):
    Path("fruit.knnx").write_bytes(Path("fruit.knnx").read_bytes()[:-20])
    assert knnx("fit", "fruit.csv", "-o", "fruit.knnx").status == 0


@TYPED
@pytest.mark.parametrize("cell", ["01", "1.10", "+7", "1e3", "1,234.5", "NA"])
def test_a_kept_cell_stays_as_written(knnx, name, cell):
    table = f'weight,colour\n155,red\n"{cell}",red\n'
    assert keep_all(knnx, name, stdin=table)["weight"].tolist() == ["155", cell]


def test_a_late_cell_makes_the_whole_column_text(knnx, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 20_000)
    table = "weight,colour\n" + "155,red\n" * 20_000
    assert set(keep_all(knnx, "out.parquet", stdin=table + "1,red\n")["weight"]) == {155, 1}
    assert set(keep_all(knnx, "out.parquet", stdin=table + "01,red\n")["weight"]) == {"155", "01"}


def written_labels(knnx, labels, *flags):
    Model(1).fit([[at] for at in range(len(labels))], labels).save("fruit.knnx")
    rows = "\n".join(map(str, range(len(labels))))
    output = knnx("predict", "fruit.knnx", "-", *flags, stdin=rows).out
    return [label for (label,) in csv.reader(io.StringIO(output, newline=""))][1:]


def test_a_number_gets_no_apostrophe(knnx):
    numbers = ["-1,234.50", "-1.234,5", "+1 234", "-$5", "-5 €", "+3%", "-2 °C", "-.5", "-1e-5"]
    formulas = ["-1+A1", "-1 A1", "-$A$1", "+1|cmd", "-1(2)", "+ve"]
    assert written_labels(knnx, numbers + formulas) == numbers + [f"'{it}" for it in formulas]


def test_a_program_can_have_the_cells_as_they_are(knnx):
    labels = ["+ve", "=1+1", "@home", "a\rb"]
    assert written_labels(knnx, labels, "--verbatim") == labels
    table = "name,size\n+a,1\n=b,2\n"
    found = knnx("neighbors", "-", "--id", "name", "-k", "1", "--verbatim", stdin=table)
    assert found.out.splitlines()[1] == "+a,1,=b,1.0"


@pytest.mark.parametrize("name", ["out.xlsx.gz", "out.parquet.gz"])
def test_a_typed_format_may_be_compressed(knnx, name):
    assert keep_all(knnx, name, "fruit.csv")["id"][0] == "a1"


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_kept_embedding_keeps_every_digit(knnx, name):
    pytest.importorskip("pyarrow")
    vector = [at / 7 for at in range(1100)]
    pd.DataFrame({"weight": 155, "colour": "red", "vector": [vector, None]}).to_parquet("in")
    assert keep_all(knnx, name, "in")["vector"][0] == str(vector)


def test_what_a_workbook_cannot_hold_is_spelled_out(knnx):
    pytest.importorskip("pyarrow")
    days = pd.to_datetime(["1899-12-31", "1900-01-01"])
    rows = {"weight": 155, "colour": "red", "remark": ["a\uffff", "\ufffe\x01"], "day": days}
    pd.DataFrame(rows).to_parquet("in.parquet")
    written = keep_all(knnx, "out.xlsx", "in.parquet")
    assert written["remark"].tolist() == [r"a\uffff", r"\ufffe\x01"]
    assert written["day"].tolist() == ["1899-12-31 00:00:00", days[1]]
