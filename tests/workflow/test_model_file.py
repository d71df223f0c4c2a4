import json
import struct
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
from knnx.storage import ContainerError, read_container, write_container
from workflow_cases import houses, labelled_frames, metric_settings

# Written once. Never write it again: every later version must read this very file.
PINNED = Path(__file__).with_name("format-1.knnx")


def forged(path, edit):
    """The pinned file after `edit(description, arrays)`, with a digest to match."""
    data = PINNED.read_bytes()
    end = 20 + int.from_bytes(data[12:20], "little")
    description, arrays = json.loads(data[20:end]), np.frombuffer(data[end:-32], "<f8").copy()
    text = edit(description, arrays) or json.dumps(description).encode()
    body = data[:12] + struct.pack("<Q", len(text)) + text + arrays.tobytes()
    path.write_bytes(body + sha256(body).digest())
    return path


def setting(*keys, to):
    def edit(node, arrays):
        for key in keys[:-1]:
            node = node[key]
        node[keys[-1]] = to

    return edit


@given(labelled_frames(), metric_settings(), st.sampled_from(["uniform", "distance"]))
@pytest.mark.filterwarnings("ignore:.*training lacked")
def test_a_reloaded_model_predicts_the_same_bits(tmp_path, frames, settings, weights):
    X, y = frames
    model = knnx.Model(4, weights=weights, **settings).fit(X[3:], y[3:], features=list(X))
    model.save(tmp_path / "model.knnx")
    loaded = knnx.load_model(tmp_path / "model.knnx")
    assert loaded.predict_proba(X).tobytes() == model.predict_proba(X).tobytes()
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.classes_.dtype == model.classes_.dtype
    assert loaded.get_params() == model.get_params()
    assert loaded.explain(X.iloc[0]).to_dict() == model.explain(X.iloc[0]).to_dict()


def test_format_1_stays_readable():
    model = knnx.load_model(PINNED)
    assert repr(model) == "Model(metric='manhattan', ties='nearest', weights='distance')"
    assert model.classes_.tolist() == ["apple", "banana", "çherry"]
    assert model.features_ == ["weight", "picked", "colour", "ripe", "price"]
    # The file remembers decimal commas, days first, the currency, and -999 as a gap.
    row = {
        "weight": "-999",
        "picked": "01/03/2024",
        "colour": "red",
        "ripe": "yes",
        "price": "$1,30",
    }
    neighbors = model.explain(row).neighbors
    assert neighbors.index.tolist() == [4, 2, 5]
    assert neighbors["distance"].tolist() == pytest.approx(
        [19 / 142, 30.5 / 162 + 0.1 / 4.1, 93 / 142 + 1 + 0.8 / 4.1], rel=1e-12
    )
    assert model.predict_one(row) == "apple"


def test_format_1_loses_nothing_when_it_is_saved_again(tmp_path):
    old = knnx.load_model(PINNED)
    old.save(tmp_path / "again.knnx")
    new, table = knnx.load_model(tmp_path / "again.knnx"), old.pipeline.table
    rows = table.schema.frame(table.values)
    assert old.include_ties and new.get_params() == old.get_params()
    assert new.pipeline.table.schema == old.pipeline.table.schema
    assert new.explain(rows.iloc[1]).to_dict() == old.explain(rows.iloc[1]).to_dict()


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    table = houses(60).assign(ref=[f"h{number}" for number in range(60)])
    model = knnx.Model(9, metric="learned", weights="kernel").fit(table, label="price", id="ref")
    model.save(path := tmp_path_factory.mktemp("saved") / "learned.knnx")
    return model, path


def test_a_learned_model_loads_without_learning_again(learned, monkeypatch):
    (model, path), rows = learned, houses(20, seed=1)
    monkeypatch.delattr("knnx.learning.learn")
    loaded = knnx.load_model(path)
    assert loaded.predict(rows).tobytes() == model.predict(rows).tobytes()
    assert loaded.predict_interval(rows).tobytes() == model.predict_interval(rows).tobytes()
    assert loaded.explain(rows[:1]).to_dict() == model.explain(rows[:1]).to_dict()
    assert loaded.column_weights_ == model.column_weights_


def test_weights_keep_the_types_of_their_names(tmp_path):
    model = knnx.Model(1, column_weights={1: 2}, class_weight={True: 3})
    model.fit([[0, 1], [1, 0]], [True, False]).save(tmp_path / "model.knnx")
    assert knnx.load_model(tmp_path / "model.knnx").get_params() == model.get_params()


def test_a_missing_setting_is_its_default_and_an_unknown_one_is_refused(learned, tmp_path):
    _, description, arrays = read_container(learned[1], "model")
    del description["settings"]["weights"]
    write_container(tmp_path / "older", "model", description, arrays)
    assert knnx.load_model(tmp_path / "older").weights == "uniform"
    description["settings"]["later"] = 1
    write_container(tmp_path / "newer", "model", description, arrays)
    with pytest.raises(ContainerError, match=r"'later'\. Upgrade"):
        knnx.load_model(tmp_path / "newer")


@pytest.mark.parametrize("spoil", [lambda array: array[1:], lambda array: array + np.inf])
def test_each_array_is_checked(learned, tmp_path, spoil):
    _, description, arrays = read_container(learned[1], "model")
    for name in "columns", "targets", "numbers", "errors", "spreads":
        write_container(tmp_path / name, "model", description, arrays | {name: spoil(arrays[name])})
        with pytest.raises(ContainerError, match="does not hold a valid model"):
            knnx.load_model(tmp_path / name)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b\n1,2\n", "is not a knnx model"),
        (PINNED.read_bytes()[:-1], "damaged or cut short"),
        (PINNED.read_bytes()[:8] + struct.pack("<IQ", 4, 0), "format 4.*Upgrade"),
        (PINNED.read_bytes()[:8] + struct.pack("<IQ", 1, 2**63), "damaged or cut short"),
    ],
    ids=["table", "cut", "newer", "huge"],
)
def test_the_error_says_which_fault(tmp_path, data, message):
    (tmp_path / "model.knnx").write_bytes(data)
    with pytest.raises(ContainerError, match=message):
        knnx.load_model(tmp_path / "model.knnx")


@pytest.mark.parametrize(
    "edit",
    [
        lambda *_: b"[" * 100_000,
        lambda *_: b"\xff",
        lambda _, arrays: arrays.put(0, np.inf),
        lambda _, arrays: arrays.put(16, 3),  # a colour past the last
        lambda _, arrays: arrays.view("<i8").put(40, -1),  # a class before the first
        setting("n_rows", to=10**18),
        setting("n_rows", to=-8),
        setting("classes", to=["apple", 1, None]),
        setting("classes", to=[]),
        setting("classes", to=["apple", "banana", "\ud800"]),
        setting("schema", "columns", 2, "levels", to=["\ud800", "red", "yellow"]),
        setting("label_type", to="O"),
        setting("settings", "n_neighbors", to=10**12),
        setting("settings", "p", to=float("nan")),
        setting("settings", "metric", to=["cosine"]),
        setting("schema", "columns", to=[]),
    ],
)
def test_a_right_digest_does_not_excuse_wrong_contents(tmp_path, edit):
    with pytest.raises(ContainerError, match="does not hold a valid model"):
        knnx.load_model(forged(tmp_path / "model.knnx", edit))


def test_an_unedited_forgery_loads(tmp_path):
    assert knnx.load_model(forged(tmp_path / "model.knnx", lambda *_: None)).n_features_in_ == 5


def test_labels_that_cannot_be_saved(tmp_path):
    model = knnx.Model(1).fit([[0], [1]], pd.date_range("2024-01-01", periods=2))
    with pytest.raises(TypeError, match="text, numbers or booleans"):
        model.save(tmp_path / "model.knnx")
    assert not list(tmp_path.iterdir())
