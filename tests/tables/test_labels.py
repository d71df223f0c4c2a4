"""Which column is the label, and whether it holds classes or measurements."""

import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import TableError, read_features, read_table, read_test_table

RANDOM = np.random.RandomState(0)
PRICES = RANDOM.randint(90, 900, 300) * 1000


def table_of(labels):
    return pd.DataFrame({"x": RANDOM.rand(len(labels)), "y": labels})


def saved(frame):
    return io.StringIO(frame.to_csv(index=False))


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (PRICES, "regression"),
        (PRICES[:10], "regression"),
        (RANDOM.rand(30), "regression"),
        (RANDOM.geometric(0.005, 5000), "regression"),
        (RANDOM.randint(3, 9, 300), "classification"),
        (RANDOM.randint(1, 11, 300) / 2, "classification"),
        (np.arange(2000) % 500, "classification"),
        (RANDOM.randint(30, size=3000) * 37 + 100, "classification"),
    ],
)
def test_measurements_mean_regression(labels, task):
    frame = table_of(labels)
    for table in (read_table(saved(frame), label="y"), read_table(frame[["x"]], labels)):
        assert table.task == task
        assert table.labels.astype(float).tolist() == labels.tolist()
        assert ("so this is regression" in "".join(it.message for it in table.notes)) == (
            task == "regression"
        )


def test_the_option_overrules():
    table = read_table(saved(table_of([3, 5, 8] * 9)), task="regression")
    assert (table.task, table.labels.dtype) == ("regression", np.float64)
    table = read_table(saved(table_of(PRICES)), task="classification")
    assert (table.task, table.labels.dtype) == ("classification", np.int64)
    with pytest.raises(TableError, match='line 2, column "y": "cat" is not a finite number'):
        read_table(saved(table_of(["cat", "dog"])), task="regression")


def test_infinity_is_no_class():
    with pytest.raises(TableError, match=r'row 1, .*"inf" is no class'):
        read_table([[1], [2]], [1, np.inf])


def test_formatted_prices_are_measurements_and_padded_codes_are_not():
    written = [f"${price:,}" for price in PRICES]
    table = read_table(saved(table_of([*written, "n/a"])), label="y")
    assert table.labels.tolist() == PRICES.tolist()
    test = read_test_table(io.StringIO('x,y\n0.5,"$1,500"\n0.25,\n'), table)
    assert (test.task, test.labels.tolist()) == ("regression", [1500])
    with pytest.raises(TableError, match='"call us" is not a number'):
        read_table(saved(table_of([*written, "call us"])), label="y")
    codes = [f"{price:07}" for price in PRICES]
    assert read_table(saved(table_of(codes)), label="y").labels.tolist() == codes


def test_an_unnamed_last_column_of_measurements_offers_regression():
    with pytest.raises(TableError, match=r"label=.*regression"):
        read_table(table_of(PRICES))


@pytest.mark.parametrize("names", ["label,px1,px3", "id,Class,px3", "TARGET,px1,px3"])
def test_a_first_column_named_as_the_label_must_be_confirmed(load, names):
    rows = "".join(f"{at % 3},{at % 7},{int(at == 5)}\n" for at in range(30))
    with pytest.raises(TableError, match=r'"px3"\. Say which with label='):
        load(f"{names}\n{rows}")
    assert load(f"{names}\n{rows}", label="px3")[1].name == "px3"
    assert (
        load(f"{names.replace('px3', 'label ')}\n{rows}".replace("label,", "class,"))[1].sum() == 1
    )


def test_a_table_without_a_label_keeps_its_ids_as_written():
    text = "size,sku,kind\n1.5,007,a\n,008,\n2.5,1.10,b\n"
    rows, notes = read_features(io.StringIO(text), id="sku")
    assert (rows.schema.names, list(rows.ids)) == (["size", "kind"], ["007", "1.10"])
    assert "1 row with every feature missing (line 3)" in notes[1].message
    assert read_features(io.StringIO(text), id=1, label="kind")[0].schema.names == ["size"]


def test_the_label_of_load_table_is_found_in_a_test_file():
    text = "x,y\n1,a\n2,b\n"
    table = read_table(*knnx.load_table(io.StringIO(text)))
    assert read_test_table(io.StringIO(text), table).labels.tolist() == ["a", "b"]
