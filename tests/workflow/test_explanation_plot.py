import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.cli import main

pytest.importorskip("matplotlib")

N = 150
RANDOM = np.random.default_rng(0)
IS_GOLD = RANDOM.random(N) < 0.5
LAMPS = pd.DataFrame(
    {
        "size": RANDOM.random(N),
        "title": [f"{'gold' if gold else 'tin'} lamp {at}" for at, gold in enumerate(IS_GOLD)],
    }
)
PRICES = 100 + 50 * LAMPS["size"] + 80 * IS_GOLD + RANDOM.normal(0, 2, N)
ROW = {"size": 0.4, "title": "gold lamp"}


def test_an_estimate_is_drawn_among_its_comparables():
    explanation = knnx.Model(30, metric="learned").fit(LAMPS, PRICES).explain(ROW)
    comparables, effects, words = explanation.plot().axes
    heaviest = explanation.neighbors.loc[explanation.neighbors["vote"].abs().idxmax()]
    _, labels, adjusted = comparables.collections
    assert labels.get_offsets()[0].tolist() == [heaviest["label"], 0]
    assert adjusted.get_offsets()[0].tolist() == [heaviest["adjusted"], 0]
    assert comparables.lines[0].get_xdata()[0] == explanation.prediction
    last_bar = effects.patches[-1]
    assert last_bar.get_x() + last_bar.get_width() == pytest.approx(explanation.prediction)
    assert words.get_yticklabels()[0].get_text() == "gold"


def test_the_command_draws_the_voters_of_one_row(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = knnx.Model(5).fit(LAMPS[["size"]], np.where(IS_GOLD, "$x^$", "_tin"))
    voters, _ = model.explain(ROW).plot().axes
    assert sum(bar.get_width() for bar in voters.patches) == pytest.approx(100)
    model.save("lamps.knnx")
    LAMPS.to_csv("lamps.csv", index=False)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    command = ["explain", "lamps.knnx", "lamps.csv", "--plot", "row.png"]
    assert main([*command, "--row", "1,2"]) == 1
    assert "shows one row" in capsys.readouterr().err
    assert main(command) == 0
    assert (tmp_path / "row.png").read_bytes().startswith(b"\x89PNG")
