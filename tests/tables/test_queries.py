"""Test files and rows to predict."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import Schema, TableError, read_chunks, read_rows, read_table, read_test_table
from knnx.tables.read import delimited

TRAINING = (
    "id,y,body mass,colour,day\n"
    "1,Yes,1.5,red,25/03/2024\n2,No,2.5,blue,01/02/2024\n3,Yes,0.5,green,02/02/2024\n"
)
MARCH_4 = pd.Timestamp(2024, 3, 4)


@pytest.fixture
def table():
    return read_table(io.StringIO(TRAINING), label="y")


@pytest.mark.parametrize(
    "source",
    [
        "id,y,body mass,colour,day\n9,,3.5,red,04/03/2024\n",
        "Day;Extra;BODY_MASS;Colour\n4 Mar 2024;x;3,5; RED\n",
        "New birds\n\nbody mass\tcolour\tday\n3.5\tred\t2024-03-04\n",
        "9,No,3.5,red,04/03/2024\n",
        "9,3.5,red,04/03/2024\n",
        "3.5,red,04/03/2024\n",
        "9,No,3.5,red,04/03/2024,\n",
        pd.DataFrame({"colour": ["Red"], "day": [MARCH_4], "body mass": ["3.5"]}),
        {"colour": "red", "day": MARCH_4.date(), "body mass": 3.5},
        pd.Series({"colour": "red", "day": "2024-03-04", "body mass": 3.5}),
        [[3.5, "red", MARCH_4.tz_localize("UTC").tz_convert("+09:00")]],
    ],
)
def test_rows_are_read_as_training_was(table, source):
    rows = read_rows(io.StringIO(source) if isinstance(source, str) else source, table.schema)
    assert table.schema.frame(rows.values).to_numpy().tolist() == [[3.5, "red", MARCH_4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("body mass,day\n1,2024-03-04\n", 'lacks 1 column of the training table: "colour"'),
        ("1.5,red\n", "2 columns and no names"),
        ("3.5,red,04/03/2024,\n", "4 columns and no names"),
        ("body mass,colour,day\nheavy,red,\n", 'line 2, column "body mass": "heavy"'),
        ("body mass;colour;day\n1,234;red;\n", "decimal="),
        ("body mass,colour,day\n3 kg,red,\n", '"3 kg" is not'),
        ("body mass,colour,day\n3,red,45000\n", '"45000" is not a date'),
    ],
)
def test_rows_that_do_not_fit_are_refused(table, text, message):
    with pytest.raises(TableError, match=message):
        read_rows(io.StringIO(text), table.schema)


def test_every_row_is_kept_and_the_empty_ones_are_marked(table):
    text = "body mass,colour,day\n,,\n1,,\n\nNA,?,\n,pink,\n"
    (rows,) = read_chunks(io.StringIO(text), table.schema)
    assert rows.places.numbers.tolist() == [2, 3, 5, 6]
    assert rows.empty.tolist() == [True, False, True, False]
    assert read_rows(io.StringIO("body mass,colour,day\n"), table.schema).values.shape == (0, 3)


@pytest.mark.parametrize("first", [",,", ",red,", "1,,"])
def test_a_sparse_first_row_is_no_title(table, first):
    text = f"{first}\n2,blue,2024-03-04\n3,green,2024-03-05\n"
    assert read_rows(io.StringIO(text), table.schema).places.numbers.tolist() == [1, 2, 3]


def test_a_file_of_one_column():
    schema = read_table(io.StringIO(TRAINING), label="y", features="body mass").schema
    rows = read_rows(io.StringIO("body mass\n1,5\n\n2\n"), schema)
    np.testing.assert_array_equal(rows.values, [[1.5], [np.nan], [2]])


def test_a_table_without_a_header_matches_by_position():
    X, y = knnx.load_table(io.StringIO("p,1.5,7\nq,2.5,3\np,0.5,4\n"), label=0)
    schema = read_table(X, y).schema
    for source in (
        io.StringIO("q,1.5,7\n"),
        io.StringIO("a,b\n1.5,7\n"),
        X[[2, 1]][:1],
        [[1.5, 7]],
    ):
        assert read_rows(source, schema).values.tolist() == [[1.5, 7]]


def test_a_test_table_takes_the_training_tables_classes(table):
    text = "7,yes.,1,red,\n8,,1,red,\n9,Maybe,2,red,2024-01-01\n"
    assert read_test_table(io.StringIO(text), table).labels.tolist() == ["Yes", "Maybe"]
    with pytest.raises(TableError, match="lacks the label"):
        read_test_table(io.StringIO("1,red,2024-01-01\n"), table)
    coded = read_table(io.StringIO("x,y\n1,01\n2,10\n"))
    assert read_test_table(io.StringIO("x,y\n1,10\n"), coded).labels.tolist() == ["10"]


def test_a_stream_keeps_one_reading_of_its_dates(table, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 64)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 256)
    text = "body mass,colour,day\n" + "1,red,04/03/2024\n" * 200 + "1,red,03/25/2024\n"
    with pytest.raises(TableError, match="line 202"):
        list(read_chunks(io.StringIO(text), table.schema))


def test_memory_does_not_grow_with_the_file(table, monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 1 << 16)
    path, n_rows = tmp_path / "rows.csv", 100_000
    path.write_text("body mass,colour,day,note\n" + f"1.5,red,2024-03-04,{'x' * 200}\n" * n_rows)
    tracemalloc.start()
    try:
        assert sum(map(len, read_chunks(path, table.schema))) == n_rows
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_ids_and_every_column_are_kept_as_written():
    schema = read_table(io.StringIO(TRAINING), label="y", id="id").schema
    assert Schema.from_state(schema.to_state()) == schema
    text = "ID,body mass,colour,day,remark\n007,1.50,red,,NA\n"
    (rows,) = read_chunks(io.StringIO(text), schema, keep=True)
    assert {name: cells[0] for name, cells in rows.kept.items()} == {
        "ID": "007",
        "body mass": "1.50",
        "colour": "red",
        "day": "",
        "remark": "NA",
    }
    assert (list(rows.ids), rows.values[0, 0]) == (["007"], 1.5)


def test_a_long_kept_column_has_the_values_of_one_that_is_not_kept(table):
    cells = [*map(repr, np.random.RandomState(0).randn(1500).tolist()), "NA", "$5", ""]
    text = "body mass,colour,day\n" + "".join(f"{cell},red,\n" for cell in cells)
    (rows,) = read_chunks(io.StringIO(text), table.schema, keep=True)
    np.testing.assert_array_equal(rows.values[:, 0], [*map(float, cells[:-3]), np.nan, 5, np.nan])


def test_the_century_of_training_holds_for_prediction():
    schema = read_table(io.StringIO("born,y\n03/25/58,a\n07/19/71,b\n05/30/1984,a\n")).schema
    old = {"name": "born", "kind": "date", "missing": None, "unit": "", "other_convention": False}
    format_1 = {"columns": [old], "source_names": ["born", "y"], "label": "y"}
    for state, year in ((schema.to_state(), 1949), (format_1, 2049)):
        loaded = Schema.from_state(state)
        rows = read_rows(io.StringIO("born\n01/02/49\n"), loaded)
        assert loaded.frame(rows.values)["born"][0] == pd.Timestamp(year, 1, 2)
        assert loaded.columns[0].read_one("01/02/49") == rows.values[0, 0]


def test_a_format_1_column_keeps_any_unit():
    old = {"name": "seat", "kind": "number", "missing": None, "unit": "A", "other_convention": True}
    schema = Schema.from_state({"columns": [old], "source_names": ["seat"], "label": None})
    assert read_rows({"seat": ["7A", "1.200A"]}, schema).values.tolist() == [[7], [1200]]
