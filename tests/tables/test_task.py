"""Labels of many whole numbers, and numbers that cannot be meant."""

import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import Schema, TableError, read_rows, read_table, read_test_table


def saved(frame):
    return io.StringIO(frame.to_csv(index=False))


def messages(table):
    return " ".join(note.message for note in table.notes)


def measured(values, n_rows, noise, seed=0):
    """Each of `values` equally often, rising with the first of ten columns."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((n_rows, 10))).add_prefix("x")
    ranks = (X["x0"] + noise * random.normal(size=n_rows)).rank().astype(int) - 1
    return X.assign(y=np.asarray(values)[ranks * len(values) // n_rows])


def clustered(values, n_columns, seed=0):
    random = np.random.default_rng(seed)
    classes = np.arange(10 * len(values)) // 10
    centres = random.random((len(values), n_columns))
    X = centres[classes] + 0.05 * random.normal(size=(len(classes), n_columns))
    return pd.DataFrame(X).add_prefix("x").assign(y=np.asarray(values)[classes])


NUMBERINGS = [range(101), range(1, 25), range(18, 81), np.delete(range(150), 77), range(7, 999, 7)]


@pytest.mark.parametrize("values", NUMBERINGS, ids=len)
@pytest.mark.parametrize("seed", range(3))
def test_the_rows_tell_measurements_from_classes(values, seed):
    for noise in (0.01, 0.6):
        assert read_table(measured(values, 600, noise, seed), label="y").task == "regression"
    for n_columns in (2, 30):
        assert read_table(clustered(values, n_columns, seed), label="y").task == "classification"


def test_the_task_is_the_same_from_a_file_or_from_arrays():
    frame = measured(range(101), 1000, 0.1)
    assert read_table(saved(frame), label="y").task == "regression"
    assert read_table(frame.to_numpy()[:, :-1], frame["y"].to_numpy()).task == "regression"
    with pytest.raises(TableError, match="does not look like classes"):
        read_table(saved(frame))
    for classes in (frame["y"].astype(str), frame["y"].astype("category")):
        assert read_table(frame[["x0"]], classes).task == "classification"
    assert read_table(frame, label="y", categorical="y").task == "classification"


def test_row_numbers_of_a_sorted_file_make_no_measurements():
    frame = clustered(range(40), 1)
    frame = frame.assign(x0=frame["x0"].sample(frac=1, random_state=0).to_numpy(), n=range(400))
    assert read_table(frame, label="y").task == "classification"


def test_each_product_having_its_price_makes_no_classes():
    products = np.arange(1500) % 100
    prices = np.random.default_rng(0).choice(5000, 100, replace=False)
    frame = pd.DataFrame({"item": [f"item {at}" for at in products], "y": prices[products]})
    assert read_table(frame[:600], label="y").task == "regression"


def test_scores_that_nothing_explains_are_told_by_their_shape():
    random = np.random.default_rng(0)
    scores = random.binomial(60, random.beta(3, 3, 3000))
    losses = random.integers(100, 4000, 3000) * (random.random(3000) < 0.02)
    for labels in (scores - scores.min(), random.poisson(9, 3000), losses):
        assert read_table(random.random((3000, 1)), labels).task == "regression"


def test_copies_of_rows_hide_no_weak_trend():
    assert (
        read_table(pd.concat([measured(range(101), 900, 0.8)] * 2), label="y").task == "regression"
    )


def test_a_label_of_dates_is_refused():
    frame = pd.DataFrame({"x": np.arange(60) / 7, "y": pd.date_range("2024-01-01", periods=60)})
    with pytest.raises(TableError, match="holds dates"):
        read_table(saved(frame), label="y")


@pytest.fixture
def houses():
    random = np.random.default_rng(0)
    area = random.uniform(50, 150, 1500).round(1)
    price = (3000 * area + random.normal(0, 9000, 1500)).round()
    return pd.DataFrame({"area": area, "age": random.integers(0, 80, 1500), "price": price})


@pytest.mark.parametrize("share", [0.4, 0.55, 0.9])
def test_words_among_prices(houses, share):
    is_word = np.arange(1500) % 20 < 20 * share
    houses["price"] = np.where(is_word, "On request", houses["price"].astype(str))
    X, y = houses[["area"]], houses["price"]
    for read in (
        lambda **options: read_table(saved(houses), label="price", **options),
        lambda **options: read_table(X, y, **options),
    ):
        with pytest.raises(TableError, match='"On request" is not a number') as error:
            read()
        assert "categorical" not in str(error.value)
        for missing in ("On request", {"price": ["On request"]}):
            table = read(missing=missing)
            assert (table.task, len(table)) == ("regression", np.count_nonzero(~is_word))


def test_one_error_lists_every_word(houses):
    houses = houses.astype(object).assign(fuel=["Petrol", "Diesel", "NEW"] * 500)
    houses.loc[[5, 9, 1401], "area"] = ["NEW", "Opening Soon", "Closed"]
    houses.loc[7, "age"], houses.loc[8, "price"] = "Petrol", "ask"
    with pytest.raises(TableError) as error:
        read_table(saved(houses), label="price")
    advice = next(part for part in error.value.args if getattr(part, "name", "") == "missing")
    words = {"price": ["ask"], "area": ["NEW", "Opening Soon", "Closed"], "age": ["Petrol"]}
    assert advice.value == words

    table = read_table(saved(houses), label="price", missing=words)
    assert (len(table), np.isnan(table.values).sum(axis=0).tolist()) == (1499, [3, 1, 0])
    assert np.isnan(read_rows(saved(houses), table.schema).values).sum() == 4


def test_marks_by_column(houses):
    houses.loc[:2, ["area", "age"]] = [[1, 1], [2, 2], [3, 4]]
    table = read_table(houses, label="price", missing={"AREA": 1, 1: [2], "*": [3]})
    assert np.isnan(table.values[:3]).tolist() == [[True, False], [False, True], [True, False]]
    later = read_rows(houses[:1].assign(area=7), table.schema, missing={"age": 1})
    np.testing.assert_array_equal(later.values, [[7, np.nan]])
    with pytest.raises(TableError, match='no column "size", which missing= names'):
        read_table(houses, label="price", missing={"size": 1})


def test_marks_for_the_table_remove_no_given_class():
    assert len(read_table([[0, 1], [2, 3], [4, 5]], [0, 1, 0], missing=0)) == 3


@pytest.mark.parametrize("wild", [[99_999_999], [31_250_000], [-8_000_000, -1], [9999999] * 2])
def test_a_wild_label_is_named_and_left_out(houses, wild):
    houses.loc[100 : 99 + len(wild), "price"] = wild
    n_wild = np.count_nonzero(np.abs(wild) > 1)
    table = read_table(saved(houses), label="price")
    assert len(table) == 1500 - n_wild
    assert table.labels.abs().max() < 500_000
    assert f'"{wild[0]}" (line' in messages(table)
    assert " 102" in messages(table)
    for missing in ([], {"price": []}):
        X, y = knnx.load_table(saved(houses), label="price", missing=missing)
        assert len(read_table(X, y)) == 1500
    test = read_test_table(saved(houses), table)
    assert (len(test), f'"{wild[0]}" (line' in messages(test)) == (1500, True)


@pytest.mark.parametrize("n_rows", [200, 5000])
@pytest.mark.parametrize("share_of_zeros", [0, 0.8])
def test_a_heavy_tail_is_not_wild(n_rows, share_of_zeros):
    random = np.random.default_rng(0)
    for _ in range(15):
        for claims in (random.pareto(1.0, n_rows), random.lognormal(0, 2.5, n_rows)):
            claims[: int(share_of_zeros * n_rows)] = 0
            assert len(read_table(np.ones((n_rows, 1)), claims)) == n_rows


@pytest.mark.parametrize(
    ("shift", "mark", "n_marked"),
    [(0, -99, 2), (0, -999.9, 30), (0, -9998, 900), (0, -2000, 1), (-60, -999, 30), (0, 9999, 30)],
)
def test_a_mark_in_a_feature_is_a_gap(houses, shift, mark, n_marked):
    houses["area"] += shift
    houses.loc[: n_marked - 1, "area"] = mark
    for table in (
        read_table(saved(houses), label="price"),
        read_table(*knnx.load_table(saved(houses), label="price")),
    ):
        assert np.isnan(table.values[:, 0]).sum() == n_marked
        schema = Schema.from_state(table.schema.to_state())
        assert np.isnan(read_rows(houses[:1], schema).values[0, 0])
        assert np.isnan(schema.columns[0].read_one(mark))
    assert f'Read "{mark}" in "area" as a gap' in messages(read_table(houses, label="price"))
    for missing in ([], {"area": []}):
        assert read_table(houses, label="price", missing=missing).values[0, 0] == mark


@pytest.mark.parametrize(
    "cells",
    [
        [-1] * 500 + list(range(100)),
        [-99] * 50 + list(range(-300, 250)),
        [-200, 0, 1, 2] * 150,
        [-999, 0] * 300,
        [0] * 500 + list(range(1900, 2000)),
        [99_999] * 50 + list(range(0, 55_000, 100)),
    ],
)
def test_numbers_that_are_no_marks(cells):
    X, _ = knnx.load_table(pd.DataFrame({"x": cells, "y": np.arange(600) % 7 % 2}))
    assert X["x"].tolist() == cells


@pytest.mark.parametrize("mark", [-200, -999])
def test_a_mark_in_the_label_is_refused(houses, mark):
    houses["price"] = (houses["price"] / 50_000).mask(houses.index % 50 < 9, mark)
    X, y = houses[["area"]], houses["price"]
    for read in (
        lambda **options: read_table(saved(houses), label="price", **options),
        lambda **options: read_table(X, y, **options),
    ):
        with pytest.raises(TableError, match=f'"{mark}" looks like a mark.*270 rows.*missing='):
            read()
        assert len(read(missing=mark)) == len(read(missing={"price": mark})) == 1230
        assert len(read(missing=[])) == 1500


def test_a_usual_mark_among_a_few_values_is_a_gap(houses):
    houses["rooms"] = (houses.index % 5).where(houses.index >= 20, -999)
    table = read_table(houses, label="price")
    assert np.isnan(table.values[:, -1]).sum() == 20
    with pytest.raises(TableError, match="looks like a mark"):
        read_table(houses, label="rooms", task="regression")
    assert -999 in read_table(houses, label="rooms").labels.tolist()


def test_a_lone_negative_peak_in_the_label_is_refused(houses):
    changes = houses.assign(price=np.arange(1500) % 40 - 1)
    assert len(read_table(changes, label="price", task="regression")) == 1500
    houses.loc[:99, "price"] = -1
    with pytest.raises(TableError, match=r'"-1" looks like a mark.*100 rows'):
        read_table(houses, label="price")


@pytest.mark.parametrize("wild", [{0: 7654321}, {7: 1e300}, {7: 81234.5, 8: -70000.25}])
def test_a_wild_value_in_a_feature_is_a_gap(houses, wild):
    houses["area"] -= 100
    clean = knnx.evaluate(houses, label="price").mae
    houses.loc[list(wild), "area"] = list(wild.values())
    assert knnx.evaluate(houses, label="price").mae < 1.1 * clean
    table = read_table(saved(houses), label="price")
    assert f'in "area" (line{"s" * (len(wild) > 1)} {min(wild) + 2}' in messages(table)
    for rows in (table, read_rows(houses, table.schema)):
        assert np.flatnonzero(np.isnan(rows.values[:, 0])).tolist() == list(wild)
    assert not np.isnan(read_table(houses, label="price", missing={"area": []}).values).any()


def test_one_column_proves_a_mark_for_the_others(houses):
    houses["ratio"] = houses["area"] / 100
    houses.loc[:29, ["area", "ratio"]] = -200
    assert np.isnan(read_table(houses, label="price").values).sum(axis=0).tolist() == [30, 0, 30]
    houses.loc[:29, "price"] = -200
    with pytest.raises(TableError, match="looks like a mark"):
        read_table(houses, label="price")


def test_labels_in_another_order():
    X, y = knnx.load_wine()
    shuffled = X.sample(frac=1, random_state=0)
    with pytest.raises(TableError, match="same index, but in different orders"):
        read_table(shuffled, y)
    with pytest.raises(TableError, match="its groups have the same index"):
        read_table(shuffled, y[shuffled.index], groups=y)
    with pytest.warns(UserWarning, match="matched by position"):
        table = read_table(shuffled.reset_index(drop=True), y[shuffled.index])
    assert table.labels.tolist() == y[shuffled.index].tolist()
    assert len(read_table(shuffled[:100], y[shuffled.index[:100]].reset_index(drop=True))) == 100


def test_reordered_features_need_names(houses, tmp_path):
    X = houses[["area", "age"]]
    model = knnx.Model().fit(houses, label="price", features=["age", "area"])
    model.save(tmp_path / "houses.knnx")
    for each in (model, knnx.load_model(tmp_path / "houses.knnx")):
        for call, rows in [
            (each.predict, X.to_numpy()),
            (each.predict, io.StringIO("90.5,3\n70.5,9\n")),
            (each.predict_one, [90, 3]),
            (each.explain, [90, 3]),
        ]:
            with pytest.raises(TableError, match=r'no column names.*"age", "area"'):
                call(rows)
        assert each.predict(X[:5]).tolist() == model.predict(houses[:5]).tolist()

    state = read_table(houses, label="price", features=["age", "area"]).schema.to_state()
    del state["is_reordered"]  # as in formats 1 and 2
    assert read_rows([[3, 90]], Schema.from_state(state)).values.tolist() == [[3, 90]]
    in_order = read_table(houses, label="price", features=["area", "age"]).schema
    assert read_rows([[90, 3]], in_order).values.tolist() == [[90, 3]]


def test_several_labels_point_to_scikit_learn(houses):
    with pytest.raises(TableError, match="MultiOutputRegressor"):
        read_table(houses, label=["age", "price"])
    with pytest.raises(TableError, match="MultiOutputRegressor"):
        read_table(houses[["area"]], houses[["age", "price"]])
    assert read_table(houses, label=["price"]).schema.label == "price"


def test_labels_whose_range_overflows_give_no_warning():
    assert len(read_table(np.eye(5), [1e308, -1e308, 24, 5, 13])) == 5
