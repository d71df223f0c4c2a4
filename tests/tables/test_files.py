"""Formats, separators, headers and uneven rows."""

import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
from tempfile import NamedTemporaryFile
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
from knnx.tables import TableError, read_chunks, read_features, read_table
from knnx.tables.read import delimited

CLEAN = "a,b,y\n1.5,20,cat\n3.25,10,dog\n2.5,40,cat\n0.5,15,dog\n"
ROWS = [[1.5, 20], [3.25, 10], [2.5, 40], [0.5, 15]]
LABELS = ["cat", "dog", "cat", "dog"]
BODY = CLEAN.split("\n", 1)[1]
FRAME = pd.read_csv(io.StringIO(CLEAN))


def assert_clean(X, y, names=("a", "b")):
    assert (list(X), X.to_numpy().tolist(), y.tolist()) == (list(names), ROWS, LABELS)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 64)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 512)


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "runs of tabs": CLEAN.replace(",", "\t").replace("\t10", "\t\t10"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": FRAME.to_string(index=False),
    "padded": CLEAN.replace(",", " , "),
    "padded and quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing separator in rows": "a,b,y\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": "a,b,y,\n" + BODY,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "blank rows": "\n" + CLEAN.replace("dog\n", "dog\n\n  \n,,\n"),
    "title": "Pets, by weight\n\n" + CLEAN,
    "padded titles": "Pets,,\nRows,4,\n,,\n" + CLEAN,
    "comments": "# from, the, vet\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "details that fill a row": "Report,Q1,2024\nRows,4,\n\n" + CLEAN,
    "joined files": CLEAN.replace("dog\n", "dog\na,b,y\n"),
    "joined files with marks": CLEAN.replace("dog\n", 'dog\n\ufeff"a","b","y"\n'),
    "units": CLEAN.replace("y\n", "y\nkg,cm,\n"),
    "totals": CLEAN + "7.75,,Total\n",
    "means and spreads": CLEAN + "1.94,,Mean\n1.2,,SD\n",
    "footer": CLEAN + "\nSource: the vet\n",
    "footer below bare separators": CLEAN + ",,\nSource: the vet\n",
    "comments among the rows": CLEAN.replace("dog\n", "dog\n# next, the others\n"),
    "end-of-file mark": CLEAN + "\x1a",
    "Markdown": "|a|b|y|\n|--:|---|:-:|\n|" + BODY.replace(",", "|").replace("\n", "|\n|")[:-1],
    "database shell": "a | b | y\n---+---+---\n" + BODY.replace(",", " | ") + "(4 rows)\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "index": FRAME.to_csv(),
    "R's row names": "a b y\n" + FRAME.to_csv(sep=" ", header=False),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(load, form):
    assert_clean(*load(SAVED[form]))


@pytest.mark.parametrize("above", ["", "Pets\n", "# weighed, in May, by the vet, twice\n"])
def test_no_row_is_lost_without_a_header(load, above):
    assert_clean(*load(above + BODY), names=(0, 1))


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (
            "colour,size,y\nred,big,a\nblue,small,b\nred,small,a\nblue,big,b\n",
            ["colour", "size"],
            4,
        ),
        ("red,big,a\nblue,small,b\nred,small,a\nblue,big,b\nred,big,b\n", [0, 1], 5),
        ("Sold,by,Ann\n\ncolour,size,y\n" + "red,big,a\nblue,small,b\n" * 3, ["colour", "size"], 6),
        (",a,b,y\n0,,2,p\n1,5,3,q\n2,2,2,p\n3,7,1,q\n", ["a", "b"], 4),
        ("3+,red,a\n" + "1,red,a\n2,red,b\n1,blue,b\n3+,red,a\n" * 5, [0, 1], 21),
        ("1,5 2,5 0\n2,5 3,5 1\n3,5 1,1 0\n", [0, 1], 3),
        ("x,y\n1,y\n2,n\n3,y\n", ["x"], 3),
        ("?,2,a\n1,5,b\n3,4,a\n7,1,b\n", [0, 1], 4),
        (",2,a\n1,5,b\n3,4,a\n7,1,b\n", [0, 1], 4),
        ("1,2,a\n5,3,b\n2,2,b\n7,1,b\n", [0, 1], 4),
        ("2023,2024,y\n5,3,a\n2,2,b\n7,1,b\n1,1,a\n", ["2023", "2024"], 4),
        ("1,2,3,4\n.5,3,2,1\n.2,2,7,0\n.7,1,1,1\n", ["1", "2", "3"], 3),
        ("1,2,3,4\n.1,.2,.3,1\n.2,2,7,0\n.7,1,1,1\n", ["1", "2", "3"], 3),
        ("1,2,3,4\n5,6,7,8\n2,3,5,8\n", [0, 1, 2], 3),
        ("400 nm,450 nm,y\n5,3,a\n2,2,b\n7,1,b\n", ["400 nm", "450 nm"], 3),
        ("2024-01-01,08:00,y\n5,3,a\n2,2,b\n7,1,b\n", ["2024-01-01", "08:00"], 3),
        ("0,1,2,3\n.5,3,2,1\n.2,2,7,0\n.7,1,1,1\n", ["0", "1", "2"], 3),
        ('"a\nb",c,y\n1,2,p\n3,1,q\n', ["a\nb", "c"], 2),
        ("a,a,y\n1,2,p\n3,1,q\n", ["a", "a.1"], 2),
    ],
)
def test_the_header_is_told_from_data(load, text, names, n_rows):
    X, _ = load(text)
    assert (list(X), len(X)) == (names, n_rows)


@pytest.mark.parametrize("form", [form for form in SAVED if "trailing" in form])
def test_positions_from_the_end_pass_over_trailing_separators(load, form):
    assert_clean(*load(SAVED[form], label=-1, features=[-3, -2]))


def test_a_second_row_of_names_is_settled_by_the_option(load):
    with pytest.raises(TableError, match=r"line 2: .*skip=1, or titles with header="):
        load("size,size,kind\n" + CLEAN)
    assert_clean(*load("size,size,kind\n" + CLEAN, header=1))


def test_a_doubtful_header_is_settled_by_the_option(load):
    text = "7,size,3\n1,2,0\n5,3,1\n2,2,1\n"
    with pytest.raises(TableError, match="header=True"):
        load(text)
    assert list(load(text, header=True)[0]) == ["7", "size"]
    assert_clean(*load("x,z,w\n1,2,3\n" + CLEAN, header=2))
    assert len(load("p,q,r\ns,t,u\n", header=False)[0]) == 2


@pytest.mark.parametrize("row", ["1,cat", "1,2", "1,2,3,cat", "1,2,cat,", '"1,2",cat', 'x,"2,cat'])
@pytest.mark.parametrize("line", [2, 30, 400, 402])
def test_an_uneven_row_is_named_by_its_line(load, small_pieces, row, line):
    lines = ("a,b,y\n" + BODY * 100).splitlines()
    lines.insert(line - 1, row)
    with pytest.raises(TableError, match=f"line {line}: "):
        load("\n".join(lines))


def test_a_footer_is_reported_but_a_short_row_after_a_gap_is_none(load, small_pieces):
    assert "Skipped line 7: not part" in load(SAVED["footer"])[0].attrs["notes"]
    for below in ("\ncat\n" + BODY, "\ncat\n" + "\n" * 600 + BODY * 90, "\n1.5\n", "\nx,2\n"):
        with pytest.raises(TableError, match=r"line 7: \d field"):
            load(CLEAN + below)


def test_a_short_row_is_found_among_gaps_in_the_last_column(load):
    with pytest.raises(TableError, match="line 4: 2 fields"):
        load('y,a,b\n"p,q",1,\nr,2,5\nr,3\nr,4,\n', label="y")


def test_a_stray_quote_swallows_no_rows(load):
    with pytest.raises(TableError, match=r"line 3: a quote is not closed .* by line 5"):
        load('a,y\n1,p\n2,"q\n3,p\n4,"q"\n5,p\n')


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rows_keep_their_lines_across_pieces(small_pieces, line_end):
    kinds = ["plain", '"two\nlines"', "plain", '"a, b"'] * 60 + ["a late and much longer kind" * 3]
    text, lines = "x,kind,y\n", []
    for at, kind in enumerate(kinds):
        lines.append(text.count("\n") + 1)
        text += f"{at / 4},{kind},0{at % 3}\n" + "\n" * (at % 50 == 0)
    table = read_table(io.BytesIO(text.replace("\n", line_end).encode()))
    assert table.places.numbers.tolist() == lines
    X = table.schema.frame(table.values)
    assert X["x"].tolist() == [at / 4 for at in range(len(kinds))]
    assert X["kind"].tolist() == [kind.strip('"') for kind in kinds]
    assert table.labels.tolist() == [f"0{at % 3}" for at in range(len(kinds))]


def test_a_lone_return_and_a_cell_of_two_lines_do_not_cancel_out():
    table = read_table(io.BytesIO(b'x,t,y\r\n1,"p\nq",1\r2,r,0\r\n'))
    assert table.places.numbers.tolist() == [2, 4]


def test_late_cells_are_read_like_early_ones(load, small_pieces):
    text = "a;b;c;y\n" + "1,5;7;1;p\n2,5;8;2;q\n2,5;8;1;p\n" * 200 + "1.234;no data;3+;p\n" * 9
    X, _ = load(text, features=["a", "b", "c"])
    assert X["a"].iloc[-1] == 1234
    assert X["b"].isna().sum() == 9
    assert X["c"].cat.categories.tolist() == ["1", "2", "3+"]


@pytest.mark.parametrize("above", ["", "a,b,y\n", '\ufeff"Pets\n\n', 'Pets\n\n"a\na",b,y\n'])
@pytest.mark.parametrize(
    "late",
    [
        *["", "\n", "\r", "1,2\n", "1,2,\n", "1,2,cat,\n", "1,no data,cat\n", "1,2\x000,cat\n"],
        *['1,2,"two\nlines"\n', "1,2,a very long kind of cat\n", "1,true,cat\n", "1,2,\udcff\n"],
    ],
)
def test_a_large_file_reads_as_its_stream_does(tmp_path, small_pieces, above, late):
    def outcome(source):
        try:
            table = read_table(source)
        except TableError as error:
            return str(error)
        return table.values.tobytes(), table.labels.tolist(), table.places.numbers.tolist()

    path = tmp_path / "pets.gz"
    path.write_bytes((above + BODY * 70 + late + BODY).encode(errors="surrogateescape"))
    with path.open("rb") as stream:
        assert outcome(path) == outcome(stream)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=30))
def test_numbers_are_what_float_gives(numbers):
    texts = [*map(repr, numbers), *(f"{number:.20e}" for number in numbers)]
    text = "x,y\n" + "".join(f"{text},a\n" for text in texts)
    X, _ = knnx.load_table(io.StringIO(text), label="y")
    assert X["x"].tolist() == list(map(float, texts))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(tmp_path, module):
    path = tmp_path / "pets"
    path.write_bytes(module.compress(CLEAN.encode()))
    assert_clean(*knnx.load_table(path))
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(TableError, match="cut short"):
        knnx.load_table(path)


def test_a_zip_file_of_one_table(tmp_path):
    with ZipFile(tmp_path / "pets.zip", "w") as archive:
        archive.writestr("data/", "")
        archive.writestr("data/pets.csv", CLEAN)
    assert_clean(*knnx.load_table(tmp_path / "pets.zip"))
    assert_clean(*knnx.load_table(io.BytesIO((tmp_path / "pets.zip").read_bytes())))
    with ZipFile(tmp_path / "pets.zip", "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(TableError, match=r'"more\.csv"\. Unzip'):
        knnx.load_table(tmp_path / "pets.zip")


@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_a_long_stream_of_wide_characters(monkeypatch, encoding):
    monkeypatch.setattr(delimited, "PIECE_BYTES", io.DEFAULT_BUFFER_SIZE - 1)
    text = "x,y\n" + "1.5,好瓜\n2.5,🍉\n" * 6000
    stream = io.BytesIO(text.encode(encoding)) if encoding else io.StringIO(text)
    assert knnx.load_table(stream, encoding=encoding)[1].tolist() == ["好瓜", "🍉"] * 6000


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_clean(*knnx.load_table("-"))
    assert not sys.stdin.closed


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_an_encoding_is_never_guessed(encoding):
    data = CLEAN.replace("a,b", "色泽,b").encode(encoding)
    with pytest.raises(TableError, match="encoding="):
        knnx.load_table(io.BytesIO(data))
    assert_clean(*knnx.load_table(io.BytesIO(data), encoding=encoding), names=("色泽", "b"))


def test_workbooks(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "pets.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Notes": ["Weighed in May"]}).to_excel(
            writer, sheet_name="About", index=False
        )
        FRAME.to_excel(writer, sheet_name="Pets", index=False, startrow=2, startcol=1)
        writer.sheets["Pets"]["A1"] = "A title"
    assert_clean(*knnx.load_table(path))
    assert read_table(path).places.describe(0) == "pets.xlsx, row 4"

    with pd.ExcelWriter(path, mode="a") as writer:
        FRAME[::-1].to_excel(writer, sheet_name="More", index=False)
    with pytest.raises(TableError, match=r'"Pets", "More"\. Choose one with sheet='):
        knnx.load_table(path)
    assert_clean(*knnx.load_table(path, sheet="pets"))
    assert_clean(*knnx.load_table(path, sheet=1))


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    FRAME.to_parquet(tmp_path / "pets.parquet")
    assert_clean(*knnx.load_table(tmp_path / "pets.parquet"))
    assert_clean(*knnx.load_table(io.BytesIO((tmp_path / "pets.parquet").read_bytes())))


def test_a_dataframe_keeps_its_index_and_is_not_shared():
    frame = FRAME.set_axis([7, 7, 3, 1])
    X, y = knnx.load_table(frame)
    assert_clean(X, y)
    assert X.index.tolist() == y.index.tolist() == [7, 7, 3, 1]
    assert not np.shares_memory(X["a"].to_numpy(), frame["a"].to_numpy())


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b,y\n", {}, "no rows"),
        ("a,y,remark\n1,p,\n2,q,odd\n3,p,\n", {}, "does not look like classes"),
        ("a,b,y\n1,5,2,cat\n3,5,4,dog\n7,1,2,cat\n", {}, "line 2: 4 fields"),
        ("a,y,remark\n1,p,odd\n2,q,odd\n3,p,\n", {}, "does not look like classes"),
        ('"a,y"\n"1,p"\n"2,q"\n', {"label": "y"}, "enclose whole lines"),
        ("y\ncat\ndog\n", {}, "no feature columns"),
        ("% note\n@RELATION pets\n@attribute a numeric\n@data\n1\n", {}, "ARFF"),
        ('[{"a": 1, "y": 2}]', {}, "JSON"),
        ("PK\x03\x04 and no more", {}, "workbook"),
        (CLEAN.replace("10", "1\x000"), {}, "line 3: a NUL"),
        (CLEAN, {"label": "z"}, 'no column "z".*"a", "b", "y"'),
        (CLEAN, {"drop": [3]}, "no column 3, which drop="),
        (CLEAN, {"features": ["a", "y"]}, "is the label"),
        (CLEAN, {"sep": "::"}, "sep= must be"),
        (CLEAN, {"decimal": "x"}, "decimal= must be"),
        (CLEAN, {"header": -1}, "header= must be"),
        (CLEAN, {"header": 9}, "nothing below"),
        (CLEAN, {"encoding": "runes"}, "unknown encoding: runes"),
    ],
)
def test_refusals_name_their_cause(load, text, options, message):
    with pytest.raises(TableError, match=message):
        load(text, **options)


def test_the_bundled_tables():
    assert knnx.load_wine()[0].shape == (178, 13)
    assert knnx.load_red_wine_quality()[0].shape == (1599, 11)


def test_codes_stay_as_written_when_their_first_word_comes_late(load, small_pieces):
    rows = [f"0{at % 3},{'aab'[at % 4 % 3]}\n" for at in range(600)]
    X, _ = load("".join(["code,y\n", *rows[:300], "# checked\n", *rows[300:], "9X,a\n" * 10]))
    assert X["code"].value_counts().to_dict() == {"00": 200, "01": 200, "02": 200, "9X": 10}
    assert X.attrs["notes"].count("Skipped line 302") == 1


def test_a_late_quote_after_a_space(load, small_pieces):
    X, _ = load("a, c, y\n" + "1, red, a\n2, blue, b\n" * 99 + '1, "red", a\n1, "dark, red", a\n')
    assert X["c"].tolist()[-2:] == ["red", "dark, red"]


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize(("first", "last"), [(1, 2), (100, 900), (300, 310)])
def test_two_stray_quotes_swallow_no_rows(load, column, first, last):
    rows = [[f"song {at % 9}", f"{at % 4} inch", str(at / 8), "ab"[at % 2]] for at in range(1000)]
    rows[first][column], rows[last][column] = '"Heroes (live', '12"'
    text = "title\tdisc\tx\ty\n" + "".join("\t".join(row) + "\n" for row in rows)
    with pytest.raises(TableError, match=rf"line {first + 2}: .*line {last + 2}.*quote=") as caught:
        load(text)
    assert (caught.value.row, caught.value.option) == (first + 2, "quote")
    assert len(load(text, quote="none", features="x")[0]) == 1000


def test_stray_quotes_that_close_on_a_row_with_a_gap(load):
    with pytest.raises(TableError, match="line 3: a quote opens here and closes on line 5"):
        load('t,x,y\np,1,a\n"q,2,b\np,3,a\nq",,b\np,4,a\n')


def test_an_open_file_is_left_open():
    for stream in (io.BytesIO(CLEAN.encode()), io.StringIO(CLEAN.replace("\n", "\r\n"))):
        assert_clean(*knnx.load_table(stream))
        assert not stream.closed
    with NamedTemporaryFile("w+") as file:
        file.write(CLEAN)
        file.seek(0)
        assert_clean(*knnx.load_table(file))


def test_a_quote_that_is_open_at_the_end(load):
    with pytest.raises(TableError, match="line 6: a quote is not closed"):
        load(CLEAN + '1,2,"cat')


def test_a_cell_of_two_lines_is_no_stray_quote(load):
    X, _ = load('x,y,address\n1,p,"Main St\nLeeds, Yorks, UK"\n2,q,Hull\n', label="y")
    assert X["address"].tolist() == ["Main St\nLeeds, Yorks, UK", "Hull"]
    assert len(load('job,y\n"cook,a\nwaiter",b\nmaid,a\n', quote='"', header=True)[0]) == 2


@pytest.mark.parametrize("n_plain", [0, 3, 600])
@pytest.mark.parametrize("header", ["", "x,job,y\n"])
def test_single_quotes_are_named(load, small_pieces, header, n_plain):
    text = header + "2.5,maid,a\n" * n_plain + "1.5,'cook, senior',b\n0.5,'cook, junior',a\n"
    with pytest.raises(TableError, match='quote="\'"'):
        load(text)
    assert load(text, quote="'")[0].iloc[-2].tolist() == [1.5, "cook, senior"]


def test_apostrophes_are_no_quotes(load):
    X, _ = load("era,style,y\n'tis,rockin',a\n'twas,pop,b\n'tis,pop,a\n")
    assert X.iloc[0].tolist() == ["'tis", "rockin'"]


@pytest.mark.parametrize("answer", [lambda at: at % 9 + 20, lambda at: ["young", "old"][at % 2]])
def test_rows_of_details_below_the_header(load, answer):
    details = 'How old are you?,How do you sleep?,Do you smoke?\n"{""id"":1}",QID2,QID3\n'
    rows = (
        f"{answer(at)},{'well' if at % 3 else 'badly'},{'ny'[at % 5 < 2]}\n" for at in range(30)
    )
    text = "age,sleep,smokes\n" + details + "".join(rows)
    with pytest.raises(TableError, match="skip=2"):
        load(text)
    X, y = load(text, skip=2)
    assert (list(X), y.name, len(X)) == (["age", "sleep"], "smokes", 30)


@pytest.mark.parametrize("probe", ["p{}", "{}"])
def test_a_header_of_numbers_is_no_row(load, probe):
    rows = (
        f"{probe.format(at)},{at / 4},A,{at % 7},P,{at / 8},{'AP'[at % 2]}\n" for at in range(30)
    )
    text = "probe,1,flag,2,flag,5,flag\n" + "".join(rows)
    with pytest.raises(TableError, match="header=True"):
        load(text)
    assert len(load(text, header=True)[0]) == 30


def test_a_separator_of_several_bytes(load):
    assert_clean(*load(CLEAN.replace(",", "§"), sep="§"))


def test_a_frame_with_a_column_named_read_is_no_stream():
    assert_clean(*knnx.load_table(FRAME.rename(columns={"a": "read"})), names=("read", "b"))


def test_a_model_is_no_table(tmp_path):
    knnx.Model().fit(FRAME).save(tmp_path / "m.knnx")
    with pytest.raises(TableError, match="is a saved knnx model"):
        knnx.load_table(tmp_path / "m.knnx")


def test_a_missing_package_is_named(tmp_path, monkeypatch):
    with ZipFile(tmp_path / "pets.ods", "w") as archive:
        archive.writestr("mimetype", "")
        archive.writestr("content.xml", "")
    (tmp_path / "pets.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    (tmp_path / "pets.parquet").write_bytes(b"PAR1\x15")
    for module, ending in {"odf": "ods", "xlrd": "xls", "pyarrow": "parquet"}.items():
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(TableError, match=rf'pip install "{module}(py)?>=\d'):
            knnx.load_table(tmp_path / f"pets.{ending}")


@pytest.mark.parametrize("index", [["a"], ["a", "b"], ["year"]])
def test_a_stored_index_is_a_column(tmp_path, index):
    pytest.importorskip("pyarrow")
    frame = FRAME.set_axis(pd.RangeIndex(2020, 2028, 2, name="year"))
    stored = frame if index == ["year"] else frame.set_index(index)
    stored.to_parquet(tmp_path / "pets.parquet")
    X, y = knnx.load_table(tmp_path / "pets.parquet")
    assert X.to_numpy().tolist() == stored.reset_index().drop(columns="y").to_numpy().tolist()
    assert y.tolist() == LABELS


@pytest.mark.parametrize("form", ["parquet", "arrow", "polars", "csv"])
def test_integers_beside_a_null_stay_exact(tmp_path, form):
    pyarrow, polars = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    ids = [12 * 10**17 + at for at in range(30)]
    frame = polars.DataFrame({"x": [at / 4 for at in range(31)], "y": [*ids, None]})
    frame.write_parquet(tmp_path / "parquet")
    frame.write_csv(tmp_path / "csv")
    in_memory = {"arrow": frame.to_arrow(), "polars": frame}
    source = in_memory.get(form, tmp_path / form)
    table = read_table(source, label="y")
    assert (table.task, table.labels.tolist()) == ("classification", ids)
    (rows,) = read_chunks(source, table.schema, keep=["y"])
    assert list(map(int, rows.kept["y"][:30])) == ids
    for labels in (frame["y"], pyarrow.array([*ids, None]), [*ids, None]):
        assert read_table(frame[["x"]], labels).labels.tolist() == ids


def test_a_thread_that_outlives_the_main_one(tmp_path):
    (tmp_path / "pets.csv").write_text("a,b,y\n" + BODY * 100)
    script = """
import sys, threading, knnx.tables.read.delimited as delimited
delimited.HEAD_BYTES = delimited.PIECE_BYTES = 512
def late():
    threading.main_thread().join()
    print(len(sys.modules["knnx.tables"].load_table(sys.argv[1])[0]))
threading.Thread(target=late).start()
"""
    command = [sys.executable, "-c", script, tmp_path / "pets.csv"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "400\n"


def test_a_list_of_texts_is_said_to_be_one_column():
    titles = io.StringIO("title\nred desk lamp\nlamp, small\nsteel kettle\nkettle\n")
    rows, notes = read_features(titles, with_text=True)
    assert (len(rows), notes[0].message) == (4, "Read as one column of text with a header.")
