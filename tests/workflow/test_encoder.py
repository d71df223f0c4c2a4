import copy
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
from knnx.settings import Settings
from knnx.tables import Features, Schema, Table, TableError, read_rows, read_table
from knnx.workflow.fitting.extent import Extent
from knnx.workflow.fitting.row_reader import RowReader
from knnx.workflow.fitting.scaling_encoder import ScalingEncoder

EUCLIDEAN = Settings()
METRICS = [("euclidean", 2), ("manhattan", 1), ("chebyshev", 2), ("minkowski", 3), ("hamming", 2)]
MIXED = pd.DataFrame(
    {
        "size": [1.0, 2.0, np.nan, 9.0, 4.0],
        "colour": ["red", "blue", "green", None, "red"],
        "day": pd.to_datetime(["2024-01-01", None, "2024-01-05", "2024-01-03", "2024-01-02"]),
        "tame": [True, False, True, True, False],
        "same": 7,
    }
)


def fitted(frame, settings=EUCLIDEAN):
    table = read_table(frame, np.arange(len(frame)) % 2)
    return ScalingEncoder(table.schema, table.values, settings), table


def encode_one(encoder, row, notes=None):
    gaps = np.full((1, len(encoder.schema.columns)), np.nan)
    unbounded = Extent(Table(encoder.schema, gaps, None, {}, None, []), encoder.column_weights)
    return encoder.encode(RowReader(encoder, unbounded).read(row, [] if notes is None else notes))


def test_numbers_get_the_scalers_bits():
    X = np.random.RandomState(0).randn(50, 4)
    table = read_table(X, np.arange(50) % 2)
    encoded = ScalingEncoder(table.schema, table.values[:30], EUCLIDEAN).encode(table.features)
    assert encoded.tobytes() == knnx.MinMaxScaler().fit(X[:30]).transform(X).tobytes()


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("minmax", [0, 1 / 8, 1 / 8, 1, 2, 1 / 8]),
        ("standard", (np.array([1, 2, 2, 9, 17, 2]) - 3.5) / np.std([1, 2, 2, 9])),
        ("rank", [0, 0.5, 0.5, 1, 1, 0.5]),
        ("none", [1, 2, 2, 9, 17, 2]),
    ],
)
def test_scalings(scaling, expected):
    encoder, _ = fitted(pd.DataFrame({"x": [1.0, 2, 2, 9]}), Settings(scaling=scaling))
    values = np.array([[1, 2, 2, 9, 17, np.nan]]).T
    assert encoder.encode(Features(values))[:, 0] == pytest.approx(expected, rel=1e-15)


def test_only_training_rows_are_learned_from():
    table = read_table(MIXED, [0, 1, 0, 1, 0])
    alone, _ = fitted(MIXED[:2])
    within = ScalingEncoder(table.schema, table.values[:2], EUCLIDEAN)
    expected = alone.encode(read_rows(MIXED, alone.schema).features)
    assert within.encode(table.features).tolist() == expected.tolist()


def test_gaps_take_the_median_and_columns_know_their_source():
    encoder, table = fitted(MIXED)
    assert encoder.sources.tolist() == [0, 1, 1, 1, 1, 2, 3, 4]
    encoded = encoder.encode(table.features)
    assert (encoded[2, 0], encoded[1, 5]) == ((3 - 1) / 8, 1.5 / 4)


@pytest.mark.parametrize(("name", "p"), METRICS)
@pytest.mark.parametrize("levels", [["a", "b"], ["a", "b", "c", None]])
def test_category_distances(name, p, levels):
    frame = pd.DataFrame({"x": [*[0] * len(levels), 10], "kind": [*levels, "a"]})
    encoder, table = fitted(frame, Settings(metric=name, p=p))
    unseen = read_rows({"x": 0, "kind": "new"}, table.schema)
    matrix = encoder.encode(Features(np.vstack([table.values, unseen.values])))
    order = {"chebyshev": np.inf, "hamming": 0}.get(name, p)
    distances = np.linalg.norm(matrix[:, None] - matrix, order, axis=2)

    ends_apart = distances[0, len(levels)]
    for one, other in combinations(range(len(levels)), 2):
        assert distances[one, other] == pytest.approx(ends_apart, rel=1e-15)
    (to_unseen,) = set(distances[-1, : len(levels)])
    assert to_unseen > 0


@pytest.mark.parametrize("cell", [True, "TRUE", 1, 1.0])
def test_true_in_any_form(cell):
    encoder, _ = fitted(MIXED[["tame"]])
    assert encode_one(encoder, {"tame": cell}).tolist() == [[1]]


def test_unseen_categories_are_reported():
    encoder, table = fitted(MIXED)
    frame = MIXED.assign(colour=["pink", "RED", "pink", "?", "grey"])
    (note,) = encoder.unseen(read_rows(frame, table.schema))
    assert (note.column, note.count) == ("colour", 3)
    assert '"grey", "pink"' in note.message

    notes = []
    encode_one(encoder, frame.iloc[0], notes)
    assert '"pink"' in notes[0].message
    (note,) = ScalingEncoder(table.schema, table.values[:2], EUCLIDEAN).unseen(
        table, np.array([2, 4])
    )
    assert '"green"' in note.message


@given(
    row=st.fixed_dictionaries(
        {
            "size": st.floats(-1e9, 1e9)
            | st.integers(-(2**60), 2**60)
            | st.sampled_from([None, np.nan, "NA", "1,234.5", " 7 ", np.float32(0.1), -0.0]),
            "colour": st.sampled_from(["red", "RED ", "blue", "pink", "", None, "?", 3]),
            "day": st.datetimes(pd.Timestamp(1700, 1, 1), pd.Timestamp(2200, 1, 1))
            | st.sampled_from(["2024-03-04", "4 Mar 2024", None, pd.NaT]),
            "TAME": st.sampled_from([True, False, "true", np.True_, 0]),
            "same": st.integers(0, 9),
        }
    ),
    metric=st.sampled_from(METRICS),
    scaling=st.sampled_from(["minmax", "standard", "rank", "none"]),
)
def test_one_row_gets_the_bits_of_a_batch(row, metric, scaling):
    encoder, table = fitted(MIXED, Settings(metric=metric[0], p=metric[1], scaling=scaling))
    expected = encoder.encode(read_rows(row, table.schema).features).tobytes()
    assert encode_one(encoder, row).tobytes() == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"x": None, "kind": "NA"}, "nothing to go on"),
        ({"x": 1}, 'lacks 1 column of the training table: "kind"'),
        ({"x": np.inf, "kind": "a"}, "not a finite number"),
        ({"x": 10**400, "kind": "a"}, "not a finite number"),
        ({"x": "1,234", "kind": "a"}, "two ways"),
        ({"x": 1e299, "kind": "a"}, "overflows"),
    ],
)
def test_one_bad_row_is_refused(row, message):
    encoder, _ = fitted(pd.DataFrame({"x": [0, 1e-20], "kind": ["a", "b"]}))
    with pytest.raises(TableError, match=message):
        encode_one(encoder, row)


def test_one_row_with_a_column_twice_is_refused():
    model, row = knnx.Model(1).fit(MIXED[["size"]], [0, 1, 0, 1, 0]), MIXED[["size", "size"]][:1]
    for form in row, row.iloc[0]:
        with pytest.raises(TableError, match='two columns "size"'):
            model.predict_one(form)


def test_limits():
    names = pd.DataFrame({"name": [f"n{at}" for at in range(10_001)]})
    table = read_table(names, np.arange(len(names)) % 2, features="name")
    with pytest.raises(TableError, match=r'limit is 10,000\. Leave out "name"'):
        ScalingEncoder(table.schema, table.values, EUCLIDEAN)
    with pytest.raises(TableError, match=r'"x" runs from .* overflows'):
        fitted(pd.DataFrame({"x": [-1e308, 1e308]}))


def paths(state):
    for key in state if isinstance(state, dict) else range(len(state)):
        yield [key]
        if isinstance(state[key], dict | list):
            yield from ([key, *rest] for rest in paths(state[key]))


@pytest.mark.parametrize("junk", [{"a": 1}, [[]], float("nan")])
def test_a_state_with_junk_anywhere_is_refused(junk):
    state = fitted(MIXED)[1].schema.to_state()
    for *steps, last in paths(state):
        part = altered = copy.deepcopy(state)
        for step in steps:
            part = part[step]
        part[last] = junk
        with pytest.raises(TableError, match="not valid"):
            Schema.from_state(altered)


@pytest.mark.parametrize(("at", "value"), [(0, np.inf), (1, 3), (1, 0.5), (2, 1e19)])
def test_saved_values_are_checked(at, value):
    _, table = fitted(MIXED)
    table.schema.check(table.values)
    table.values[0, at] = value
    with pytest.raises(TableError, match="not valid"):
        table.schema.check(table.values)
