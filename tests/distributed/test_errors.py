"""Bad input in one block gets the one-machine error, with the row of the whole table."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest

import knnx
from distributed_cases import as_frame, assert_same, cut, cut_blindly, cut_frame, deal, tied_rows
from knnx.distributed import KNeighborsClassifier, MinMaxScaler, NearestNeighbors

pytestmark = pytest.mark.usefixtures("client")

ROWS, BAD_ROW = tied_rows(), 150
LABELS = np.arange(len(ROWS)) % 3


def spoiled(array, value):
    copy = array.astype(object if isinstance(value, str) else float)
    copy[(BAD_ROW, 1)[: array.ndim]] = value
    return copy


def fit_rows(library, X):
    library.NearestNeighbors().fit(X)


def query(library, X):
    dask.compute(library.NearestNeighbors().fit(ROWS).kneighbors(X))


def fit_labels(library, y):
    library.KNeighborsClassifier().fit(ROWS, y)


def fit_targets(library, y):
    library.KNeighborsRegressor().fit(ROWS, y)


def weigh(library, X):
    model = library.KNeighborsRegressor(weights=lambda distances: 5 - distances)
    dask.compute(model.fit(ROWS, LABELS).predict(X))


def fit_scaler(library, X):
    library.MinMaxScaler().fit(X)


def scale(library, X):
    dask.compute(library.MinMaxScaler().fit(ROWS / 100).transform(X))


@pytest.mark.parametrize(
    ("action", "array", "value", "split"),
    [
        (fit_rows, ROWS, np.nan, cut_blindly),
        (fit_rows, ROWS, "row 7", cut),
        (query, ROWS, np.inf, cut),
        (query, ROWS, "many", cut),
        (fit_labels, LABELS, np.nan, cut_blindly),
        (fit_targets, LABELS, np.inf, cut),
        (weigh, ROWS, 50, cut),
        (fit_scaler, ROWS, -np.inf, cut_blindly),
        (scale, ROWS, 1e308, cut),
    ],
    ids=lambda given: "" if isinstance(given, np.ndarray) else None,
)
def test_the_error_names_the_global_row(action, array, value, split):
    bad = spoiled(array, value)
    with pytest.raises(ValueError, match=rf"(row|query) {BAD_ROW}\b") as local:
        action(knnx, bad)
    with pytest.raises(local.type) as spread:
        action(knnx.distributed, split(bad))
    assert str(spread.value) == str(local.value)


@pytest.mark.parametrize(("action", "value"), [(query, np.nan), (scale, 1e308)])
def test_lazy_results_of_unknown_length_name_the_block(action, value):
    with pytest.raises(ValueError, match="row 7 of block 7, column 1"):
        action(knnx.distributed, cut_blindly(spoiled(ROWS, value)))


def test_an_error_in_one_shards_share_of_the_queries_names_the_global_row(client):
    search = NearestNeighbors().fit(deal(client, ROWS))
    with pytest.raises(ValueError, match=f"NaN at row {200 + BAD_ROW}, column 1"):
        search.kneighbors(np.vstack([ROWS, spoiled(ROWS, np.nan)]))


def test_a_gap_in_a_frame_is_named_by_position():
    frame = as_frame(spoiled(ROWS, np.nan)).astype("Float64").set_axis(np.arange(len(ROWS)) + 1000)
    with pytest.raises(ValueError, match=f"NaN at row {BAD_ROW}, column 1"):
        NearestNeighbors().fit(cut_frame(frame))


def test_a_failed_fit_leaves_the_model_whole(client):
    model = KNeighborsClassifier().fit(cut(ROWS), LABELS)
    with pytest.raises(ValueError, match=f"NaN at row {BAD_ROW}, column 1"):
        model.fit(deal(client, spoiled(ROWS, np.nan)), LABELS + 5)
    assert_same(model.predict(ROWS), knnx.KNeighborsClassifier().fit(ROWS, LABELS).predict(ROWS))


def test_a_shard_of_tiny_span_is_not_refused(client):
    search = NearestNeighbors(1).fit(deal(client, np.array([[0], [1e-200], [1]]), (2, 1)))
    assert search.kneighbors([[0.9]], return_distance=False) == [[2]]


def mislabelled():
    return cut(ROWS).map_blocks(lambda block: block[:, :2], meta=ROWS[:0])


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: NearestNeighbors().fit(cut(ROWS)[:0]), "no rows"),
        (lambda: MinMaxScaler().fit(cut(ROWS)[:0]), "no rows"),
        (lambda: NearestNeighbors().fit(cut(LABELS)), r"shape is \(200,\)"),
        (lambda: NearestNeighbors().fit(mislabelled()), "same columns"),
        (lambda: NearestNeighbors().fit(cut(ROWS)[:, da.ones(3) > 0]), "compute_chunk_sizes"),
        (lambda: NearestNeighbors().fit(dask.delayed(ROWS)), "arrays and DataFrames"),
        (lambda: NearestNeighbors(0).fit(cut(ROWS)), "k=0"),
        (lambda: NearestNeighbors(metric="precomputed").fit(cut(ROWS)), "precomputed"),
        (lambda: NearestNeighbors().kneighbors(ROWS), "not fitted"),
        (lambda: KNeighborsClassifier().fit(cut(ROWS), cut(LABELS)[1:]), "199 rows"),
        (lambda: KNeighborsClassifier().fit(cut(ROWS), cut(LABELS / 2)), "continuous"),
        (lambda: KNeighborsClassifier().fit(cut(ROWS), None), "not None"),
    ],
)
def test_fit_refuses(action, message):
    with pytest.raises((TypeError, ValueError), match=message):
        action()


def test_queries_are_refused():
    search = NearestNeighbors().fit(cut(ROWS))
    with pytest.raises(ValueError, match="k=201: there are 200"):
        search.kneighbors(cut(ROWS), len(ROWS) + 1)
    with pytest.raises(ValueError, match="has 2 features"):
        search.kneighbors(cut(ROWS[:, :2]))
    with pytest.raises(ValueError, match="same columns"):
        dask.compute(search.kneighbors(mislabelled()))
    with pytest.raises(ValueError, match="needs queries"):
        search.kneighbors()
    with pytest.raises(TypeError, match="cannot be lazy"):
        search.kneighbors_graph(cut(ROWS))


def test_a_column_of_labels_is_flattened_with_a_warning():
    with pytest.warns(UserWarning, match="column-vector"):
        model = KNeighborsClassifier().fit(cut(ROWS), cut(LABELS[:, None]))
    assert model.predict(ROWS).shape == (len(ROWS),)


def test_a_sum_that_overflows_among_a_shards_nearest_is_an_error(client):
    search = NearestNeighbors(1).fit(deal(client, np.array([[0], [1], [1e200]]), (2, 1)))
    with pytest.raises(ValueError, match=r"magnitude of 1e\+200"):
        search.kneighbors([[0.0]])


def test_a_fitted_model_refuses_to_be_saved():
    assert pickle.loads(pickle.dumps(NearestNeighbors(7))).n_neighbors == 7
    with pytest.raises(TypeError, match="cannot be saved"):
        pickle.dumps(NearestNeighbors().fit(cut(ROWS)))
