"""Columns of texts and of embeddings."""

import io
import uuid

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import (
    Schema,
    contents_from_arrays,
    contents_of_row,
    contents_to_arrays,
    read_rows,
    read_table,
    read_test_table,
)

N = 240
RANDOM = np.random.default_rng(0)
BASE = pd.DataFrame({"size": RANDOM.random(N), "y": RANDOM.choice(["a", "b"], N)})
VECTORS = RANDOM.normal(size=(N, 3))
TITLES = [f"Lamp number {at}" for at in range(N)]
MIXED = BASE.assign(title=[None, "n/a", *TITLES[2:]], vector=[*VECTORS[:-1], None])


def saved(frame):
    return io.StringIO(frame.to_csv(index=False))


def read(source, **options):
    return read_table(source, label="y", with_text=True, **options)


def letters(alphabet, size):
    return "".join(RANDOM.choice(list(alphabet), size))


def assert_same_features(rows, table):
    np.testing.assert_array_equal(rows.values, table.values)
    np.testing.assert_equal(rows.contents, table.contents)


@pytest.mark.parametrize(
    "cells",
    [
        TITLES,
        [f"town {at % 101}" for at in range(N)],
        [f"T{at % 120:03}x" for at in range(N)],
        [f"{at % 120:05}" for at in range(N)],
        [letters("abcdefghij", 5 + at % 4).title() for at in range(N)],
        [letters("東京大阪駅前店本屋", 6) + str(at % 10) for at in range(N)],
        [" ".join(f"E{code}" for code in RANDOM.integers(10, 60, 3)) for _ in range(N)],
        [" ".join(f"w{word}" for word in RANDOM.integers(1000, 9999, 20)) for _ in range(N)],
    ],
    ids=["titles", "towns", "codes", "postcodes", "surnames", "no spaces", "lists", "long lists"],
)
def test_text_is_kept_for_those_who_can_use_it(cells):
    frame = BASE.assign(x=cells)
    table = read(saved(frame))
    assert [column.kind for column in table.schema.columns] == ["number", "text"]
    assert table.contents[1].tolist() == cells
    assert len(set(table.values[:, 1])) == len(set(cells))

    X, _ = knnx.load_table(saved(frame), label="y")
    assert list(X) == ["size"]
    assert "tune would use it" in X.attrs["notes"]


@pytest.mark.parametrize(
    "cells",
    [
        [str(uuid.UUID(bytes=RANDOM.bytes(16))) for _ in range(N)],
        [f"{letters('abcdef', 4 + at % 5)}.lee@example.org" for at in range(N)],
        [f"https://example.org/{letters('abcdef', 5 + at % 5)}" for at in range(N)],
        [f"+1 ({at}) 555-{at * 7}" for at in range(N)],
        [letters("ABCDEFGH", 6) for _ in range(N)],
    ],
    ids=["UUIDs", "e-mail", "URLs", "phones", "bookings"],
)
def test_identifiers_stay_out_until_named(cells):
    frame = BASE.assign(x=cells)
    table = read(frame)
    assert table.schema.names == ["size"]
    assert "an identifier" in table.notes[0].message
    assert read(frame, text="x").contents[1].tolist() == cells


def test_codes_that_repeat_only_beyond_the_sample_are_text():
    codes = [f"A{at // 4}-{at // 4 % 7}" for at in range(8000)]
    assert read(pd.DataFrame({"x": codes, "y": list("ab") * 4000})).schema.columns[0].kind == "text"


def test_an_id_with_many_rows_for_each_value_is_text():
    shops = RANDOM.permutation(np.arange(150).repeat(100))
    sales = pd.DataFrame({"store_id": shops, "x": 1.5, "y": RANDOM.normal(shops % 3)})
    assert read(sales).contents[0].tolist() == list(map(str, shops))
    assert read(sales[:400]).schema.names == ["x"]


def test_a_text_has_one_value_whatever_its_case_and_spaces():
    cells = ["Red  Lamp", " red lamp", "RED LAMP", "red lamps", "", "?"]
    values = read(BASE[:6].assign(x=cells), text="x").values[:, 1]
    assert values[0] == values[1] == values[2] == 4171054596115255  # Saved models hold it.
    assert values[3] != values[0]
    assert np.isnan(values[4:]).all()


def as_parquet(frame):
    pytest.importorskip("pyarrow")
    return io.BytesIO(frame.to_parquet())


def as_polars(frame):
    return pytest.importorskip("polars").read_parquet(as_parquet(frame))


def as_arrow_types(frame):
    return pd.read_parquet(as_parquet(frame), dtype_backend="pyarrow")


def as_lists(frame):
    return frame.assign(vector=frame["vector"].map(np.ndarray.tolist, na_action="ignore"))


@pytest.mark.parametrize(
    "form",
    [pd.DataFrame, as_lists, as_parquet, as_polars, as_arrow_types, lambda it: saved(as_lists(it))],
)
def test_every_format_gives_the_same_contents(form):
    table = read(form(MIXED))
    assert table.schema.columns[2].width == 3
    assert table.contents[1].tolist() == ["", "", *TITLES[2:]]
    np.testing.assert_array_equal(table.contents[2], [*VECTORS[:-1], [np.nan] * 3])
    assert np.argwhere(np.isnan(table.values)).tolist() == [[0, 1], [1, 1], [N - 1, 2]]
    assert_same_features(read_rows(form(MIXED), read(MIXED).schema), table)
    assert_same_features(read_test_table(form(MIXED), read(MIXED)), table)


def test_arrays_as_pandas_writes_them_are_embeddings():
    np.testing.assert_allclose(read(saved(MIXED)).contents[2][:-1], VECTORS[:-1], atol=1e-8)


@pytest.mark.parametrize("cell", [[1.0, 2.0], [1.0, np.nan, 2.0], "[1, 2, ..., 3]", "lamp"])
def test_a_faulty_embedding_is_named(cell):
    frame = BASE.assign(vector=[*VECTORS[:100], cell, *VECTORS[101:]])
    with pytest.raises(ValueError, match=r'row 100, column "vector".* not a list of 3 finite'):
        read(frame)
    with pytest.raises(ValueError, match="not a list of 3 finite"):
        read(MIXED).schema.columns[2].read_one(cell)


def test_rows_and_columns_keep_their_contents():
    table = read(MIXED)
    part = table.take(np.array([5, 2])).select([2, 1])
    assert part.schema.names == ["vector", "title"]
    assert_same_features(part, table.features[[5, 2]].select([2, 1]))
    assert_same_features(part, read_rows(MIXED.iloc[[5, 2]], part.schema))
    shown = part.schema.frame(part.values, None, part.contents)
    assert shown["title"].tolist() == [TITLES[5], TITLES[2]]
    np.testing.assert_array_equal(shown["vector"][0], VECTORS[5])


@pytest.mark.parametrize("at", [0, 7, N - 1])
def test_one_row_reads_as_in_a_table(at):
    table, row = read(MIXED), MIXED.iloc[at].to_dict()
    columns, expected = table.schema.columns, table.features[[at]]
    np.testing.assert_array_equal([[it.read_one(row[it.name]) for it in columns]], expected.values)
    np.testing.assert_equal(contents_of_row(columns, row), expected.contents)


def test_load_table_returns_named_text_and_it_is_found_again():
    frame = MIXED.assign(code=[f"{at:04}" for at in range(N)])
    X, y = knnx.load_table(saved(as_lists(frame)), label="y", text=["title", "vector", "code"])
    assert X["code"][7] == "0007"
    assert X["title"].isna().sum() == 2
    assert_same_features(read_table(X, y, with_text=True), read(frame, text="code"))
    assert read_table(X, y).schema.names == ["size"]


def test_a_plain_distance_refuses_named_text():
    with pytest.raises(ValueError, match="cannot compare texts"):
        knnx.evaluate(MIXED, label="y", text="title")


def test_saved_contents_come_back():
    table = read(MIXED.replace({"title": {TITLES[3]: "Ça 東京 🙂"}}))
    schema = Schema.from_state(table.schema.to_state())
    assert schema == table.schema
    schema.check(table.values)
    restored = contents_from_arrays(schema, table.values, contents_to_arrays(table.contents))
    np.testing.assert_equal(restored, table.contents)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("1.offsets", lambda offsets: offsets[:-1]),
        ("1.offsets", lambda offsets: np.r_[offsets[:5], 10**9, offsets[6:]]),
        ("1.bytes", lambda data: data[1:]),
        ("1.bytes", lambda data: data | 0x80),
        ("2.vectors", lambda vectors: vectors[:, :2]),
        ("2.vectors", lambda vectors: vectors * np.inf),
    ],
)
def test_damaged_contents_are_refused(name, damage):
    table = read(MIXED)
    arrays = contents_to_arrays(table.contents)
    with pytest.raises(ValueError, match=r"not valid|decode"):
        contents_from_arrays(table.schema, table.values, arrays | {name: damage(arrays[name])})
