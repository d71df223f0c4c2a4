import numpy as np
import pandas as pd
import pytest

import knnx
import oracle
from workflow_cases import noise

PRODUCTS = pd.DataFrame(
    {"sku": ["007", "b", "c", "d"], "size": [1.0, 1, 3, 9], "sold": list("yyny")}
)
SIZES = {"id": "sku", "label": "sold", "scaling": "none"}


def test_the_neighbours_are_those_of_the_scaled_rows():
    X, _ = noise(50, 3)
    found = knnx.neighbors(X, 4)
    scaled = knnx.MinMaxScaler().fit_transform(X)
    distances, rows = knnx.NearestNeighbors(n_neighbors=4).fit(scaled).kneighbors()
    assert found.to_dict("list") == {
        "row": np.arange(50).repeat(4).tolist(),
        "rank": [1, 2, 3, 4] * 50,
        "neighbor": rows.ravel().tolist(),
        "distance": distances.ravel().tolist(),
    }


def test_rows_go_by_their_ids_and_a_duplicate_is_a_neighbour():
    found = knnx.neighbors(PRODUCTS, 1, **SIZES)
    assert found.to_numpy().tolist() == [
        ["007", 1, "b", 0],
        ["b", 1, "007", 0],
        ["c", 1, "007", 2],
        ["d", 1, "c", 6],
    ]


def test_a_row_that_is_asked_about_is_not_its_own_neighbour():
    asked = pd.DataFrame({"sku": ["d", "new", "c"], "size": [9.0, 9, 4]})
    model = knnx.Model(scaling="none").fit(PRODUCTS, id="sku")
    for found in knnx.neighbors(PRODUCTS, 1, of=asked, **SIZES), model.neighbors(asked, 1):
        assert found[["row", "neighbor"]].to_numpy().tolist() == [
            ["d", "c"],
            ["new", "d"],
            ["c", "c"],
        ]


def test_a_row_is_known_by_its_id_among_many_duplicates():
    table = pd.DataFrame({"sku": [*"abcde"], "size": [1.0, 1, 1, 1, 5]})
    found = knnx.neighbors(table, 2, of=table[::-1], id="sku")
    assert "".join(found["row"] + found["neighbor"]) == "eaebdadbcacbbabcabac"


def test_the_rows_asked_about_may_have_an_id_column_of_their_own():
    model = knnx.Model(scaling="none").fit(PRODUCTS, id="sku")
    found = model.neighbors(pd.DataFrame({"ref": ["d", "x"], "size": [9.0, 9]}), 1, id="ref")
    assert found[["row", "neighbor"]].to_numpy().tolist() == [["d", "c"], ["x", "d"]]


def test_the_training_table_is_known_without_ids():
    X, y = noise(20, 2)
    model = knnx.Model().fit(X, y)
    assert model.neighbors(X).equals(model.neighbors())
    assert len(model.neighbors(X[:1], 20)) == 20 and model.neighbors(X[:0]).empty


def test_cosine_without_scaling_keeps_the_angles():
    rows = noise(30, 5)[0].to_numpy()
    found = knnx.neighbors(rows, 1, metric="cosine", scaling="none")
    units = oracle.unit_rows(rows)
    assert found["neighbor"].tolist() == (units @ units.T - 2 * np.eye(30)).argmax(axis=1).tolist()


def test_a_row_with_nothing_to_go_on_gets_a_warning():
    with pytest.warns(UserWarning, match="No neighbours for 1 of the rows"):
        found = knnx.neighbors([[0.0], [1.0]], 1, of=[[np.nan], [0.8]])
    assert found[["row", "neighbor"]].to_numpy().tolist() == [[1, 1]]
