"""Groups of rows, and features that give the label away."""

import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import TableError, leak_notes, read_table, read_test_table

RANDOM = np.random.RandomState(0)
PATIENTS = RANDOM.permutation(np.arange(200) // 5)
NOISE = RANDOM.rand(200)
DIAGNOSES = RANDOM.randint(2, size=40)[PATIENTS]


def visits(name="patient_id", ids=PATIENTS, labels=DIAGNOSES):
    return pd.DataFrame({name: ids, "x": NOISE, "y": labels})


def assert_by_patient(table):
    assert table.schema.names == ["x"]
    assert len(set(zip(table.groups, PATIENTS, strict=True))) == len(set(table.groups)) == 40


@pytest.mark.parametrize(
    "frame",
    [
        visits(),
        visits("Subject No", PATIENTS + 101),
        visits("UserID", [f"u{at}" for at in PATIENTS]),
        visits(labels=DIAGNOSES ^ (RANDOM.rand(200) < 0.04)),
        visits(labels=RANDOM.rand(40)[PATIENTS] + RANDOM.rand(200) / 9),
    ],
)
def test_a_subject_of_several_rows_is_a_group(frame):
    name = frame.columns[0]
    for source in (frame, frame.set_index(name), io.StringIO(frame.to_csv(index=False))):
        table = read_table(source, label="y")
        assert_by_patient(table)
        assert [note.column for note in table.notes if note.kind == "groups"] == [name]
    assert_by_patient(read_table(frame, label="y", drop=name))
    assert_by_patient(read_table(*knnx.load_table(frame, label="y")))


@pytest.mark.parametrize(
    "frame",
    [
        visits("store_id", labels=RANDOM.randint(2, size=200)),
        visits("store_id", labels=RANDOM.rand(200) < 0.04),
        visits("store_id", PATIENTS // 4, PATIENTS // 4 % 2),
        visits("age"),
    ],
)
def test_an_ordinary_column_is_no_group(frame):
    table = read_table(frame)
    assert (table.groups, len(table.schema.names)) == (None, 2)


def test_an_id_for_each_class_is_a_disguise_and_no_group():
    frame = visits("species_id", labels=[f"species {at}" for at in PATIENTS])
    table = read_table(io.StringIO(frame.to_csv(index=False)))
    assert (table.groups, table.schema.names) == (None, ["x"])


def test_the_option_names_the_groups():
    assert_by_patient(read_table(visits("ward"), groups="ward"))
    assert_by_patient(read_table(*knnx.load_table(visits("ward"), groups="ward")))
    assert read_table(*knnx.load_table(visits(), groups=False)).groups is None
    assert_by_patient(read_table(visits()[["x", "y"]], groups=PATIENTS))
    table = read_table(visits(), groups=False)
    assert (table.groups, table.schema.names) == (None, ["patient_id", "x"])
    both = visits().assign(family_id=PATIENTS + 500)
    with pytest.raises(TableError, match=r'"patient_id", "family_id".*groups='):
        read_table(both, label="y")
    assert_by_patient(read_table(both, label="y", groups="family_id"))


def test_groups_and_ids_follow_their_rows():
    frame = pd.DataFrame({"ward": [*"aab", None, None], "n": [*"pqrst"], "x": [1, None, 3, 4, 5]})
    table = read_table(frame, [0, 1, 0, 1, 0], groups="ward", id="n").take(np.array([3, 2, 0]))
    assert (list(table.ids), table.labels.tolist()) == (["t", "s", "p"], [0, 1, 0])
    assert len(set(table.groups)) == 3


def test_a_test_table_numbers_its_groups_as_training_does():
    training = read_table(visits())
    text = f"x,Patient ID,y\n1,{PATIENTS[0]},0\n2,99,1\n3,,0\n4,99,1\n"
    shared, new, gap, new_again = read_test_table(io.StringIO(text), training).groups
    assert shared == training.groups[0]
    assert new == new_again != gap and min(new, gap) > training.groups.max()
    assert read_test_table(visits()[["x", "y"]], training).groups is None


LEFT = RANDOM.rand(200) < 0.3


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (np.where(LEFT, RANDOM.choice(["resigned", "dismissed"], 200), "employed"), LEFT),
        (np.where(LEFT, RANDOM.rand(200), 0), LEFT),
        (np.where(LEFT, RANDOM.rand(200), np.nan), LEFT),
        (RANDOM.randint(8, size=200) * 2 + LEFT, LEFT),
        (np.exp(PATIENTS + NOISE) * 1.2, np.exp(PATIENTS + NOISE)),
    ],
)
def test_a_feature_that_gives_the_label_away_is_named(cells, labels):
    frame = pd.DataFrame({"x": NOISE, "status": cells, "y": labels}).sort_values("y")
    (note,) = leak_notes(read_table(frame, label="y"))
    assert (note.kind, note.column) == ("leak", "status")
    assert 'follows from "status" alone' in note.message


def test_repeated_rows_make_no_leak_and_hide_none():
    noise = np.random.RandomState(1).randn(200, 4)
    assert leak_notes(read_table(np.tile(noise, (3, 1)), np.tile(LEFT, 3))) == []
    status = np.where(LEFT, np.arange(200) % 2, 2)
    assert len(leak_notes(read_table(status[:, None], LEFT))) == 1


def test_a_merely_good_feature_is_not_named():
    assert leak_notes(read_table(*knnx.load_wine())) == []
    frame = pd.DataFrame({"flag": NOISE < 0.5, "constant": 1, "good": NOISE + LEFT / 2, "y": LEFT})
    assert leak_notes(read_table(frame.sort_values("y"))) == []


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        (lambda t: (t["area"] * t["rate"]).round(-2), '"area", "rate"'),
        (lambda t: t["area"] / t["rate"] ** 2, '"area", "rate"'),
        (lambda t: t["rate"] - 20 * t["rebate"], '"rate", "rebate"'),
        (lambda t: t["area"] * t["rate"] / 100 - 20 * t["rebate"], '"area", "rate", "rebate"'),
    ],
)
def test_the_columns_of_a_formula_are_named(formula, names):
    cells = np.random.default_rng(0).uniform([50, 1, 2000, -50], [150, 99, 4000, 50], (300, 4))
    frame = pd.DataFrame(cells, columns=["area", "door", "rate", "rebate"])
    labels = formula(frame)
    labels[:3] *= 1.5
    (note,) = leak_notes(read_table(frame.round(1), labels))
    assert f"follows from {names} by a formula" in note.message
    assert leak_notes(read_table(frame, labels * np.resize(1 + NOISE / 4, 300))) == []
