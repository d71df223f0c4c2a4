"""Texts, embeddings and large categories, on their way through models."""

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.workflow.fitting import scaling_encoder

N = 300
RANDOM = np.random.default_rng(0)
SIZE = RANDOM.random(N)
TABLE = pd.DataFrame(
    {
        "size": SIZE,
        "title": [f"Lamp of kind {at}" for at in range(N)],
        "vector": list(RANDOM.normal(size=(N, 4))),
        "y": np.where(SIZE > 0.5, "a", "b"),
    }
)


def test_a_learned_model_saves_its_texts_and_embeddings(tmp_path):
    model = knnx.Model(10, metric="learned").fit(TABLE[:250])
    model.save(tmp_path / "model.knnx")
    loaded, new = knnx.load_model(tmp_path / "model.knnx"), TABLE[250:]
    assert loaded.features_ == ["size", "title", "vector"]
    np.testing.assert_equal(loaded.pipeline.table.contents, model.pipeline.table.contents)
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    row = new.iloc[0].to_dict()
    assert loaded.predict_one(row) == model.predict(new)[0] == loaded.explain(row).prediction
    assert "Lamp of kind 250" in str(loaded.explain(row))


def test_the_plain_grid_ignores_text():
    options = {"n_neighbors": 5, "test_size": 0, "cv": 2}
    with_text = knnx.tune(TABLE[:80], metric=["learned", "manhattan"], **options).table
    without = knnx.tune(TABLE[:80][["size", "y"]], metric="manhattan", **options).table
    assert with_text.query("metric == 'manhattan'").values.tolist() == without.values.tolist()


def test_a_table_of_text_alone_has_no_plain_grid():
    tuning = knnx.tune(TABLE[:40][["title", "y"]], test_size=0, cv=2)
    assert set(tuning.table["metric"]) == {"learned"}


def test_the_plain_grid_leaves_out_a_category_that_it_cannot_afford(monkeypatch):
    monkeypatch.setattr(scaling_encoder, "CHEAP_CELLS", 100 * N)
    table = TABLE.drop(columns="vector").assign(title=RANDOM.integers(200, size=N))
    model = knnx.tune(table, metric="manhattan", categorical="title", test_size=0).model
    assert model.column_weights_ == {"size": 1, "title": 0}
    assert model.pipeline.space.index.n_columns == 1
    assert model.explain(table.iloc[0]).shares.sum().tolist() == pytest.approx(
        [model.n_neighbors - 1, 0]
    )
