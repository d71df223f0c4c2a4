import json
import os
import struct
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import knnx
from knnx.workflow import ModelFileError
from workflow_cases import fruit, labelled_frames, metric_settings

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


def test_every_cut_and_every_altered_byte_is_noticed(tmp_path):
    data, path = PINNED.read_bytes(), tmp_path / "model.knnx"
    altered = (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data)))
    for damaged in (*(data[:size] for size in range(len(data))), *altered, data + b"\n"):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError, match=r"^model\.knnx is"):
            knnx.load_model(path)
        path.unlink()  # some file systems flush a file that is written over


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b\n1,2\n", "is not a knnx model"),
        (PINNED.read_bytes()[:-1], "damaged or cut short"),
        (PINNED.read_bytes()[:8] + struct.pack("<IQ", 2, 0), "format 2.*Upgrade"),
        (PINNED.read_bytes()[:8] + struct.pack("<IQ", 1, 2**63), "damaged or cut short"),
    ],
    ids=["table", "cut", "newer", "huge"],
)
def test_the_error_says_which_fault(tmp_path, data, message):
    (tmp_path / "model.knnx").write_bytes(data)
    with pytest.raises(ModelFileError, match=message):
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
    with pytest.raises(ModelFileError, match="does not hold a valid model"):
        knnx.load_model(forged(tmp_path / "model.knnx", edit))


def test_an_unedited_forgery_loads(tmp_path):
    assert knnx.load_model(forged(tmp_path / "model.knnx", lambda *_: None)).n_features_in_ == 5


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError("No space left")

    path = tmp_path / "model.knnx"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        knnx.Model().fit(*fruit()).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_a_link_and_a_private_mode(tmp_path):
    path, link = tmp_path / "model.knnx", tmp_path / "latest.knnx"
    path.touch(mode=0o600)
    link.symlink_to(path)
    knnx.Model().fit(*fruit()).save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert knnx.load_model(path).features_ == ["weight", "colour"]


def test_labels_that_cannot_be_saved(tmp_path):
    model = knnx.Model(1).fit([[0], [1]], pd.date_range("2024-01-01", periods=2))
    with pytest.raises(TypeError, match="text, numbers or booleans"):
        model.save(tmp_path / "model.knnx")
    assert not list(tmp_path.iterdir())
