import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import read_table, read_test_table

TABLE = pd.DataFrame(
    {"x": [1.0, 2, 3, 4, 5], "y": ["a", None, "b", "a", "b"], "w": [1, 9, 0, 2.5, 4]}
)


@pytest.mark.parametrize("given", ["w", -1, TABLE["w"], TABLE["w"].tolist()])
def test_weights_follow_their_rows(given):
    is_column = not np.ndim(given)
    table = read_table(TABLE if is_column else TABLE[["x", "y"]], sample_weight=given)
    assert (table.schema.names, table.schema.label) == (["x"], "y")
    assert table.values.ravel().tolist() == [1, 4, 5]
    assert table.weights.tolist() == [1, 2.5, 4]
    assert "Left out 1 row with a weight of 0 (row 2)." in [note.message for note in table.notes]
    assert table.take(np.array([2, 0])).weights.tolist() == [4, 1]
    assert read_test_table(TABLE, table, sample_weight=given).weights.tolist() == [1, 2.5, 4]
    assert read_test_table(TABLE, table).weights is None


def test_load_table_hands_the_weights_on():
    X, y = knnx.load_table(io.StringIO(TABLE.to_csv(index=False)), sample_weight="w")
    assert list(X) == ["x"]
    assert read_table(X[::-1], y[::-1]).weights.tolist() == [4, 2.5, 1]


@pytest.mark.parametrize("cell", [-1, np.nan, np.inf, 1e40, "heavy"])
def test_a_bad_weight_is_named(cell):
    with pytest.raises(ValueError, match=r'row 3, column "w": .* is no weight'):
        read_table(TABLE.assign(w=[1, 1, 1, cell, 1]), sample_weight="w")


@pytest.mark.parametrize(
    ("given", "message"), [([1, 2], "that many weights"), ([0] * 5, "weight 0")]
)
def test_weights_that_cannot_serve_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        read_table(TABLE, label="y", sample_weight=given)
