"""Rows as embeddings are held: bfloat16, tensors, and Arrow's fixed-size lists."""

import numpy as np
import pytest

from knnx import Index, NearestNeighbors

ROWS = np.random.default_rng(0).integers(-99, 99, (50, 4)).astype(np.float32) / 64


def assert_same_rows(given, rows=ROWS):
    index = Index()
    index.add(given)
    np.testing.assert_array_equal(index.get(index.ids), rows, strict=True)
    wanted = NearestNeighbors().fit(rows).kneighbors(rows)
    np.testing.assert_equal(NearestNeighbors().fit(given).kneighbors(given), wanted)
    np.testing.assert_equal(index.search(given, 5), wanted)
    return index


def test_bfloat16_arrays_become_float32():
    rows = ROWS.astype(pytest.importorskip("ml_dtypes").bfloat16)
    assert assert_same_rows(rows).search(rows[7], 1)[1].tolist() == [7]


def test_bfloat16_tensors_become_float32():
    torch = pytest.importorskip("torch")
    rows = torch.tensor(ROWS, dtype=torch.bfloat16, requires_grad=True)
    assert assert_same_rows(rows).search(rows[7], 1)[1].tolist() == [7]


def test_arrow_lists_are_rows():
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    lists = pa.FixedSizeListArray.from_arrays(ROWS.ravel(), 4)
    chunked = pa.chunked_array([lists[:9], lists[9:]])
    column = pd.Series(pd.arrays.ArrowExtensionArray(chunked))
    for given in lists, chunked, pa.table({"vector": chunked}), column:
        assert_same_rows(given)
    assert_same_rows(lists[11:40], ROWS[11:40])


def test_a_polars_column_of_arrays_is_rows():
    pl = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    assert_same_rows(pl.Series(ROWS))
    assert_same_rows(pl.DataFrame({"vector": ROWS}))


def test_a_frame_with_a_row_in_each_cell_gets_advice():
    frame = pytest.importorskip("pandas").DataFrame({"year": 2020, "vector": list(ROWS)})
    with pytest.raises(TypeError, match=r"row 0, column 1.*numpy\.stack of that column"):
        Index().add(frame)
    assert_same_rows(np.stack(frame["vector"]))


def test_a_null_in_arrow_lists_is_named():
    pa = pytest.importorskip("pyarrow")
    for lists, place in ([[1, 2], None], "row 1, column 0"), ([[1, None]], "row 0, column 1"):
        with pytest.raises(ValueError, match=f"NaN at {place}"):
            Index().add(pa.array(lists, pa.list_(pa.float32(), 2)))
