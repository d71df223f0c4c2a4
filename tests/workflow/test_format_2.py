"""Learned models that 0.2.0 saved, against the answers that it gave."""

import json
from pathlib import Path

import numpy as np
import pytest

import knnx

FOLDER = Path(__file__).parent
ANSWERS = json.loads((FOLDER / "format-2-answers.json").read_text())
ROWS = ANSWERS["rows"]


@pytest.fixture(params=["as it is", "saved again"])
def open_model(request, tmp_path):
    def opened(name):
        model = knnx.load_model(FOLDER / f"format-2-{name}.knnx")
        if request.param == "as it is":
            return model
        model.save(tmp_path / "again.knnx")
        return knnx.load_model(tmp_path / "again.knnx")

    return opened


def assert_same(found, name):
    """NumPy's exp may differ in its last digit between processors."""
    np.testing.assert_allclose(found, ANSWERS[name], rtol=1e-13)


def test_a_regression_keeps_its_estimates_and_intervals(open_model):
    model = open_model("prices")
    assert_same(model.predict(ROWS), "prices")
    assert_same(model.predict_interval(ROWS), "intervals")
    assert model.column_weights_ == ANSWERS["column_weights"]
    assert model.explain(ROWS[0]).total == pytest.approx(ANSWERS["prices"][0])


def test_classes_keep_their_probabilities(open_model):
    model = open_model("classes")
    assert_same(model.predict_proba(ROWS), "probabilities")
    assert model.explain(ROWS[0]).total == pytest.approx(max(ANSWERS["probabilities"][0]))
