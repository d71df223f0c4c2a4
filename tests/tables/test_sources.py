"""What workbooks, Arrow and Polars store beside their cells."""

import io

import pandas as pd
import pytest

import knnx
from knnx.tables import read_rows, read_table

FRAME = pd.DataFrame({"size": [1.5, 9.5, 2.5], "kind": ["p", "q", "p"], "y": ["a", "b", "a"]})


def percent_workbook(shares, number_format="0%"):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["A title"])
    book.active.append(["n", "rate", "y"])
    for at, share in enumerate(shares):
        book.active.append([at % 2, share, "ab"[at // 2 % 2]])
        book.active.cell(at + 3, 2).number_format = number_format
    book.save(stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


def text_file(rates):
    rows = (f"{at % 2},{rate},{'ab'[at // 2 % 2]}\n" for at, rate in enumerate(rates))
    return io.StringIO("n,rate,y\n" + "".join(rows))


@pytest.mark.parametrize(
    ("trained", "expected"),
    [(["55%", "7%"], [55, 7, 100]), ([55, 7], [55, 7, 100]), ([0.55, 0.07], [0.55, 0.07, 1])],
)
@pytest.mark.parametrize("gaps", [[], ["n/a"]])
def test_a_percentage_takes_the_scale_of_training(trained, expected, gaps):
    schema = read_table(text_file(trained)).schema
    rows = read_rows(percent_workbook([0.55, 0.07, 1, *gaps]), schema)
    assert rows.values[:3, 1].tolist() == expected
    only_shown = read_rows(percent_workbook([55, 7], '0"%"'), schema)
    assert only_shown.values[:, 1].tolist() == [55, 7]


def test_a_workbook_of_percentages_reads_them_in_later_text():
    table = read_table(percent_workbook([0.55, 0.07, 1]))
    assert table.values[:, 1].tolist() == [0.55, 0.07, 1]
    assert read_rows(text_file(["55%", "0.07"]), table.schema).values[:, 1].tolist() == [0.55, 0.07]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        pd.concat([FRAME] * 9).to_excel(writer, sheet_name="lists", index=False)
        FRAME.to_excel(writer, sheet_name="data", index=False)
        writer.book.active = 1
        writer.book["lists"].sheet_state = state
    assert (len(read_table(path)), len(read_table(path, sheet="lists"))) == (3, 27)


def test_a_stored_range_of_another_length_is_dropped(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow.parquet import write_table

    whole = pyarrow.table(FRAME.set_axis(pd.RangeIndex(1001, 1004, name="customer")))
    filtered = whole.take([1, 2])
    write_table(filtered, path := tmp_path / "rows.parquet")
    assert list(knnx.load_table(whole)[0]) == ["customer", "size", "kind"]
    assert list(knnx.load_table(filtered)[0]) == list(knnx.load_table(path)[0]) == ["size", "kind"]


def test_string_views(tmp_path):
    pyarrow = pytest.importorskip("pyarrow", "21")
    from pyarrow.parquet import write_table

    view = pyarrow.string_view()
    table = pyarrow.table(FRAME).replace_schema_metadata()
    table = table.cast(pyarrow.schema([("size", "float64"), ("kind", view), ("y", view)]))
    write_table(table, path := tmp_path / "rows.parquet")
    encoded = table.set_column(1, "kind", table["kind"].dictionary_encode())
    arrow_frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    for source in (table, path, encoded, arrow_frame, table.to_reader()):
        X, y = knnx.load_table(source)
        assert X.assign(y=y).to_numpy().tolist() == FRAME.to_numpy().tolist()
    assert read_table(table.select([0]), table["y"]).labels.tolist() == ["a", "b", "a"]


def test_polars_lazy_frames_and_single_rows():
    polars = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    frame = polars.DataFrame(FRAME.to_dict("list"))
    model = knnx.Model(n_neighbors=1).fit(frame.lazy())
    assert model.predict(frame.lazy()).tolist() == ["a", "b", "a"]
    row = frame.select("y", "kind", "size")[1]
    assert model.predict_one(row) == model.explain(row).prediction == "b"
