"""The columns and rows that are left out."""

import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import TableError, read_table

N = 300
RANDOM = np.random.RandomState(0)
BASE = pd.DataFrame({"size": RANDOM.rand(N).round(3), "y": RANDOM.choice(["a", "b", "c"], N)})


def saved(frame):
    return io.StringIO(frame.to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", RANDOM.permutation(N) + 1, "a row number"),
        ("PatientID", RANDOM.randint(10**6, size=N), "an identifier"),
        ("invoice no", np.arange(N) * 1.2 // 1 + 7000, "identifier"),
        ("remark", [f"note {at}" for at in range(N)], "free text"),
        ("town", [f"town {at % 101}" for at in range(N)], "more than 100"),
        ("code", BASE["y"].map({"a": 7, "b": 2, "c": 4}), "label in disguise"),
        (
            "word",
            BASE["y"].map({"a": "p", "b": "q", "c": "r"}).mask(BASE["size"] < 0.1),
            "disguise",
        ),
    ],
)
def test_a_misleading_column_is_left_out_until_asked_for(name, cells, reason):
    frame = BASE.assign(**{name: cells})
    table = read_table(saved(frame), label="y")
    (note,) = (note for note in table.notes if note.kind == "left out")
    assert (table.schema.names, note.column) == (["size"], name)
    assert reason in note.message

    X, y = knnx.load_table(saved(frame), label="y", features=[name, "size"])
    assert list(X) == read_table(X[:200], y[:200]).schema.names == [name, "size"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("acid", RANDOM.randint(10**6, size=N)),
        ("index", RANDOM.rand(N)),
        ("year", np.arange(N) + 1700),
        ("$", RANDOM.permutation(N) * 31),
        ("constant", 1),
        ("town", [f"town {at % 100}" for at in range(N)]),
        ("telling", BASE["y"].map({"a": 0, "b": 0, "c": 1})),
    ],
)
def test_an_honest_column_stays(name, cells):
    assert list(knnx.load_table(BASE.assign(**{name: cells}), label="y")[0]) == ["size", name]


def test_the_label_in_disguise_stays_in_a_tiny_table_or_as_the_only_feature():
    frame = BASE.assign(code=BASE["y"].str.upper())
    assert list(knnx.load_table(frame[:12], label="y")[0]) == ["size", "code"]
    assert list(knnx.load_table(frame, label="y", drop="size")[0]) == ["code"]


def test_a_row_of_sums_is_left_out_whatever_it_is_called():
    table = read_table(io.StringIO(f"{saved(BASE).read()}{BASE['size'].sum()},Yhteensä\n"))
    assert table.labels.tolist() == BASE["y"].tolist()
    assert f"1 row of totals (line {N + 2})" in table.notes[1].message


def test_a_row_of_means_is_left_out():
    table = read_table(io.StringIO(f"{saved(BASE).read()}{BASE['size'].mean():.2f},Average\n"))
    assert table.labels.tolist() == BASE["y"].tolist()


def test_row_numbers_that_a_filter_left():
    frame = pd.concat([pd.Series(np.cumsum(RANDOM.randint(1, 5, N)), name="n"), BASE], axis=1)
    assert read_table(saved(frame)).schema.names == ["size"]


def test_a_class_called_total_is_no_row_of_totals(load):
    assert len(load("x,y\n1,Minor\n2,Minor\n4,Major\n7,Total\n")[1]) == 4


def test_a_row_with_nothing_to_go_on_is_left_out_and_counted():
    table = read_table(io.StringIO("a,b,y\n1,red,p\nNA,,q\n2,,q\n"))
    assert table.places.numbers.tolist() == [2, 4]
    assert [note.count for note in table.notes if note.kind == "rows dropped"] == [1]


def test_labels_given_apart_are_checked():
    assert read_table([[1], [2], [4]], ["a", None, "b"]).places.numbers.tolist() == [0, 2]
    with pytest.raises(TableError, match="3 rows"):
        read_table([[1], [2], [4]], ["a", "b"])
    with pytest.raises(TableError, match="label=, not both"):
        read_table([[1], [2]], ["a", "b"], label=0)


@pytest.mark.parametrize(
    "text",
    [
        "x,z,y\n" + "0.25,1,Good\n0.75,2,Average\n" * 9 + "0.5,,Average\n",
        "x,z,y\n" + "0.25,1,Good\n0.35,2,Poor\n" * 9 + "0.5,,Average\n",
        "x,z,y\n" + "2,1,Good\n3,1,Poor\n3,2,Good\n" * 6 + "3,1,Average\n",
        "name,x,z,y\n" + "Ann,0.3,1,a\nBob,0.5,2,b\n" * 9 + "Max,0.4,,a\n",
        "name,x,z,y\n" + "Ann,0.3,1,a\nBob,0.5,2,b\n" * 9 + "Total,0.4,,a\n",
    ],
)
def test_a_word_alone_removes_no_row(load, text):
    assert len(load(text)[0]) == 19


def test_formatted_totals_are_left_out(load):
    rows = "".join(f'{2000 + at},"${1000 + at:,}.50",{at % 2}\n' for at in range(10))
    assert len(load(f'year,cost,y\n{rows}Total,"$10,050.00",5\n,,\n')[0]) == 10


@pytest.mark.parametrize("name", ["Reynolds number", "fault code", "key", "Mach No."])
def test_a_name_alone_removes_no_column(name):
    frame = BASE.assign(**{name: 500 + 137 * np.arange(N)})
    assert read_table(frame, label="y").schema.names == ["size", name]
    for ids in (7000 + np.arange(N), [f"K{at}" for at in range(N)]):
        assert read_table(BASE.assign(**{name: ids}), label="y").schema.names == ["size"]


def test_an_array_keeps_every_column_and_a_frame_warns():
    y = np.arange(100) % 3
    X = np.column_stack([np.arange(100), y, RANDOM.rand(100), np.full(100, np.nan)])
    assert read_table(X, y).schema.names == read_table(X.tolist(), y).schema.names == [0, 1, 2, 3]
    with pytest.warns(UserWarning, match="Left out 1: the label in disguise"):
        assert read_table(pd.DataFrame(X), y).schema.names == [2]
    with pytest.warns(UserWarning, match='Left out "size": the label in disguise'):
        assert read_table(BASE, BASE["size"]).schema.names == ["y"]


def test_one_column_is_added_back():
    frame = BASE.assign(cabin=[f"C{at % 150}" for at in range(N)], n=range(N))
    (note, _) = read_table(frame, label="y").notes
    assert note.message.endswith('include="cabin" adds it back.')
    assert note.spelled(lambda it: f"--{it.name} {it.value}").message.endswith(
        "--include cabin adds it back."
    )
    assert read_table(frame, label="y", include="cabin").schema.names == ["size", "cabin"]


def test_two_columns_of_mostly_zeros_are_no_disguise():
    frame = BASE.assign(pool=0.0, y=0.0)
    frame.loc[1:2, "pool"], frame.loc[3:4, "y"] = 7.5, 2.5
    assert read_table(frame, label="y", task="regression").schema.names == ["size", "pool"]
