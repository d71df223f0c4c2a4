"""The columns that say whose row each is, and when it was."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx import tables
from knnx.tables import TableError

read_table = partial(tables.read_table, label="y")
RANDOM = np.random.default_rng(0)
EVEN = RANDOM.permutation(np.arange(1200) // 6)
UNEVEN = RANDOM.integers(200, size=1200)
NOISE = RANDOM.normal(size=(3, 1200))
LEVELS, CLASSES = RANDOM.normal(size=200), RANDOM.integers(2, size=200)
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(RANDOM.permutation(1200), "D")


def people(name, subjects, labels, form="p{}"):
    cells = subjects if form is None else [form.format(each) for each in subjects]
    return pd.DataFrame({name: cells, "a": NOISE[0], "b": NOISE[1], "y": labels})


def varying(subjects):
    return 1.5 * LEVELS[subjects] + NOISE[2]


@pytest.mark.parametrize(
    ("name", "subjects", "labels", "form"),
    [
        ("patient", UNEVEN, varying(UNEVEN), None),
        ("customer_id", UNEVEN, varying(UNEVEN), None),
        ("contact", UNEVEN, varying(UNEVEN), "user{}@example.org"),
        ("who", EVEN, varying(EVEN), "Ann Lee{}"),
        ("chassis", UNEVEN, CLASSES[UNEVEN], "WV{:05}X"),
        ("tag", EVEN, CLASSES[EVEN], None),
    ],
)
@pytest.mark.parametrize("with_text", [False, True])
def test_a_subject_is_found_whatever_its_name(name, subjects, labels, form, with_text):
    table = read_table(people(name, subjects, labels, form), with_text=with_text)
    assert table.schema.names == ["a", "b"]
    assert len(set(zip(table.groups, subjects, strict=True))) == len(set(table.groups))
    assert len(set(table.groups)) == len(set(subjects))


@pytest.mark.parametrize(
    "frame",
    [
        people("town", EVEN, CLASSES[EVEN]),
        people("name", UNEVEN, varying(UNEVEN), "Fiat {}"),
        people("store_id", EVEN // 20, varying(EVEN // 20), None),
        people("dose", EVEN, EVEN + NOISE[2], None),
        people("day", EVEN, varying(EVEN)).assign(day=DAYS[EVEN].astype(str)),
        pd.concat([people("title", np.arange(1200), NOISE[2])] * 2),
    ],
    ids=lambda frame: frame.columns[0],
)
def test_a_kind_of_thing_stays_a_feature(frame):
    table = read_table(frame, with_text=True)
    assert (table.groups, table.schema.names[0]) == (None, frame.columns[0])


def test_an_id_that_repeats_is_a_group_and_other_names_of_a_subject_go_too():
    assert len(set(read_table(people("k", EVEN, NOISE[2]), id="k").groups)) == 200
    assert read_table(people("k", np.arange(1200), NOISE[2]), id="k").groups is None
    frame = people("patient", EVEN, CLASSES[EVEN])
    frame.insert(0, "contact", frame["patient"] + "@example.org")
    assert read_table(frame, with_text=True).schema.names == ["a", "b"]


def test_known_subjects_of_a_dated_table_stay_a_feature():
    frame = people("customer_id", EVEN, varying(EVEN), None)
    table = read_table(frame.assign(day=DAYS))
    assert (table.groups, table.schema.columns[0].kind) == (None, "category")
    assert read_table(frame.assign(day=DAYS), time=False).groups is not None
    newcomers = frame.assign(day=DAYS.sort_values()[6 * EVEN])
    assert read_table(newcomers).groups is not None
    one_label = frame.assign(day=DAYS, y=CLASSES[EVEN])
    assert read_table(one_label).groups is not None


def dated():
    ended = DAYS.where(NOISE[0] > -2)
    columns = {"DOB": DAYS[::-1], "ended": ended, "sold": DAYS, "paid": DAYS, "week": EVEN // 4}
    return pd.DataFrame(columns | {"y": NOISE[2]})


@pytest.mark.parametrize("options", [{}, {"drop": "sold"}, {"features": ["week"]}])
def test_the_time_is_the_first_full_date_that_is_no_birth(options):
    for source in dated(), io.StringIO(dated().to_csv(index=False)):
        table = read_table(source, **options)
        assert (table.time_name, table.time_column) == ("sold", None if options else 2)
        assert (table.times.argsort() == DAYS.argsort()).all()
        assert (table.take(np.array([7, 2])).times == table.times[[7, 2]]).all()


def test_without_a_full_date_one_with_a_few_gaps_is_the_time():
    frame = dated().drop(columns=["sold", "paid"])
    table = read_table(frame)
    assert table.time_name == "ended"
    assert (table.times[NOISE[0] <= -2] == table.times.min()).all()
    assert knnx.evaluate(frame, label="y").question == "later rows"
    assert read_table(frame.assign(ended=DAYS.where(NOISE[0] > 0))).times is None


@pytest.mark.parametrize(("form", "is_time"), [("%b-%y", True), ("%b-%d", False)])
def test_a_month_as_excel_writes_it_is_the_time(form, is_time):
    table = read_table(people("a", EVEN, NOISE[2]).assign(month=DAYS.strftime(form)))
    assert (table.time_name == "month") == is_time
    if is_time:
        assert table.times.min() == pd.Timestamp("2021-01-01").timestamp() * 1e6


def test_a_loaded_table_may_lose_its_index():
    frame = people("k", EVEN, CLASSES[EVEN])
    X, y = (each.reset_index(drop=True) for each in knnx.load_table(frame, id="k"))
    assert tables.read_table(X, y).ids is None
    X, y = (each.reset_index(drop=True) for each in knnx.load_table(frame, groups="k"))
    with pytest.warns(UserWarning, match='lost "k", which groups= named'):
        assert tables.read_table(X, y).seeks_copies


def test_an_index_of_dates_is_the_time():
    table = read_table(dated().set_index(DAYS)[["week", "y"]])
    assert (table.times.argsort() == DAYS.argsort()).all()
    assert read_table(dated().set_index(DAYS.to_period("M"))[["week", "y"]]).time_name == "index"


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q", "Q%q %Y"])
def test_a_quarter_is_its_first_day(form):
    quarters = DAYS.to_period("Q")
    X, _ = knnx.load_table(pd.DataFrame({"when": quarters.strftime(form), "y": CLASSES[EVEN]}))
    assert X["when"].tolist() == quarters.start_time.tolist()


def test_the_option_names_the_time_and_load_table_remembers_it():
    assert tables.read_table(*knnx.load_table(dated(), label="y", time=False)).times is None
    table = tables.read_table(*knnx.load_table(dated(), label="y", time="week", drop="week"))
    assert (table.times == EVEN // 4).all()
    table = read_table(dated(), time="ended")
    assert (table.times[NOISE[0] <= -2] == table.times.min()).all()
    with pytest.raises(TableError, match=r'"who" does not hold .* time='):
        read_table(people("who", EVEN // 50, NOISE[2]), time="who")


@pytest.mark.parametrize(
    ("name", "numbers", "is_time"),
    [
        ("sold", pd.date_range("2024-01-01", periods=60).strftime("%Y%m%d").astype(int), True),
        ("sale_date", 45_296 + 3 * np.arange(60), True),
        ("saleTimestamp", 1_704_412_800 + 9000 * np.arange(60), True),
        ("sold_at", 1_704_412_800 + 9000 * np.arange(60), True),
        ("salary", 45_296 + 3 * np.arange(60), False),
        ("updates", 45_296 + 3 * np.arange(60), False),
        ("sales to date", 900 * np.arange(60), False),
    ],
)
def test_dates_stored_as_numbers_are_the_time(name, numbers, is_time):
    frame = pd.DataFrame({"x": np.arange(60) % 7, name: numbers, "y": np.arange(60) % 2})
    for options in ({}, {"drop": name}):
        assert read_table(frame, **options).time_name == (name if is_time else None)
