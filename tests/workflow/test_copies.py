"""Copies and unnamed subjects stay on one side of every split. Chance repeats do not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import RED_WINE_QUALITY, read_table
from knnx.workflow.copies import sample
from knnx.workflow.validation.dataset import Dataset

RANDOM = np.random.default_rng(0)
CELLS, NOISE = RANDOM.random((400, 4)), RANDOM.normal(size=(800, 4))
PRICES = 10 + 3 * CELLS[:, 0] + RANDOM.normal(size=400)
TWICE, FIVE_TIMES = np.arange(800) % 400, np.arange(800) % 160
OFTEN = np.r_[:400, np.arange(400) % 12]
SCRAPES = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(800) // 400 * 30, "D")
SLIPS = np.r_[np.zeros((400, 4), bool), np.eye(4, dtype=bool)[np.arange(400) % 4]]
COINS = RANDOM.choice(["heads", "tails"], 800)


def frame(cells, labels, **more):
    return pd.DataFrame(cells).add_prefix("x").assign(**more, y=labels)


def listings(rows=TWICE, jitter=0.0, **more):
    return frame(CELLS[rows] + jitter * NOISE[: len(rows)], PRICES[rows], **more)


def visits(jitter=0.01, **more):
    return frame(CELLS[FIVE_TIMES] + jitter * NOISE, COINS[FIVE_TIMES], **more)


def groups_of(table, **options):
    data = Dataset.of_table(read_table(table, label="y", **options))
    return data.with_copies(None).table.groups


TOGETHER = {
    "exact": (listings(), TWICE),
    "a few": (listings(TWICE[:420]), TWICE[:420]),
    "a few, many times": (listings(OFTEN), OFTEN),
    "jittered": (listings(jitter=0.003), TWICE),
    "two dates": (listings(scraped=SCRAPES), TWICE),
    "jittered, two batches": (listings(jitter=0.003, batch=np.arange(800) // 400), TWICE),
    "a slip in any column": (frame(np.where(SLIPS, NOISE % 1, CELLS[TWICE]), PRICES[TWICE]), TWICE),
    "a gap in any column": (frame(np.where(SLIPS, np.nan, CELLS[TWICE]), COINS[TWICE]), TWICE),
    "a crowded grid": (frame((CELLS[TWICE, :2] * 8).round(), PRICES[TWICE]), TWICE),
    "visits": (visits(), FIVE_TIMES),
    "visits with readings": (visits(0, a=NOISE[:, 0], b=NOISE[:, 1], c=NOISE[:, 2]), FIVE_TIMES),
    "visits whose label varies": (
        frame(CELLS[FIVE_TIMES] + 0.005 * NOISE, PRICES[FIVE_TIMES] + NOISE[::-1, 0] / 2),
        FIVE_TIMES,
    ),
}


@pytest.mark.parametrize("name", TOGETHER)
def test_rows_that_belong_together_share_a_group(name):
    table, truth = TOGETHER[name]
    groups = groups_of(table)
    assert (pd.Series(groups).groupby(truth).nunique() == 1).mean() > 0.98
    assert len(set(groups)) > 0.85 * len(set(truth))
    assert groups_of(table, groups=False) is None


FLAGS = RANDOM.integers(2, size=(800, 10))
TOWNS = RANDOM.integers(100, size=800)
SINGLE = {
    "noise": frame(NOISE, COINS),
    "a curve": frame(np.c_[NOISE[:, 0], NOISE[:, 0] ** 2], np.sin(3 * NOISE[:, 0])),
    "few flags": frame(FLAGS[:, :5], FLAGS[:, :3].sum(axis=1) % 2),
    "many flags": frame(FLAGS, FLAGS[:, :3].sum(axis=1) % 2),
    "flags and a number": frame(FLAGS[:, :6], FLAGS[:, :3].sum(axis=1) % 2, a=NOISE[:, 0]),
    "a tiled grid": frame([*product(range(4), repeat=3)] * 5, np.tile(COINS[:64], 5)),
    "a crowded grid": frame(np.c_[FLAGS[:, :2], TOWNS // 2], FLAGS[:, :2] @ [9, 20] + TOWNS // 2.1),
    "many classes": frame(
        CELLS[FIVE_TIMES] + 0.01 * NOISE, "kind " + FIVE_TIMES.astype(str).astype(object)
    ),
    "a few clusters": frame(CELLS[TOWNS[:200] % 12] + 0.01 * NOISE[:200], COINS[TOWNS[:200] % 12]),
    "towns": frame(CELLS[TOWNS, :2], COINS[TOWNS], town=TOWNS.astype(str), area=NOISE[:, 0]),
}


@pytest.mark.parametrize("name", SINGLE)
def test_the_grain_of_a_table_makes_no_groups(name):
    assert groups_of(SINGLE[name]) is None


WORDS = np.array([a + b + c for a, b, c in product("bdfgklmnpr", "aeiou", "lnrstx")])
REVIEWS = np.array(
    [" ".join(words) for words in WORDS[RANDOM.integers(300, size=(800, 20))]], object
)
VECTORS = RANDOM.normal(size=(800, 30))


@pytest.mark.parametrize(
    ("cells", "copies"),
    [
        (REVIEWS, REVIEWS + " thanks"),
        (REVIEWS, [text.replace(" ", ", ") for text in REVIEWS]),
        (list(VECTORS), list(VECTORS + VECTORS[::-1] / 50)),
    ],
    ids=["edited", "punctuated", "embeddings"],
)
def test_near_copies_of_texts_and_embeddings_share_a_group(cells, copies):
    table = pd.DataFrame({"x": [*cells[:400], *copies[:400]], "y": COINS[TWICE]})
    groups = groups_of(table, with_text=True)
    assert (groups[:400] == groups[400:]).mean() > 0.98 and len(set(groups)) > 380
    assert groups_of(table.assign(x=cells), with_text=True) is None


def test_rows_without_a_text_are_no_copies_of_each_other():
    texts = np.where(TWICE < 100, "", np.r_[REVIEWS[:400], REVIEWS[:400] + " thanks"])
    groups = groups_of(frame(NOISE, COINS[TWICE], review=texts), with_text=True)
    assert len(set(groups[TWICE < 100])) == 200 and groups[399] == groups[799]


@pytest.mark.parametrize("n_values", [[9, 9], [14, 29, 2, 2]])
@pytest.mark.parametrize("seed", range(3))
def test_a_listing_under_a_new_title_is_a_copy(n_values, seed):
    random = np.random.default_rng(seed)
    cells, names = random.integers(n_values, size=(400, len(n_values))), random.choice(WORDS, 400)
    prices = PRICES if len(n_values) == 2 else np.exp(PRICES / 2).round(-1)
    titles = [*names, *(f"{name} for sale" for name in names)]
    groups = groups_of(frame(cells[TWICE], prices[TWICE], title=titles), with_text=True)
    assert (groups[:400] == groups[400:]).all()


@pytest.mark.parametrize(("step", "jitter"), [(1000, 0), (1000, 0.003), (1, 0)])
def test_copies_do_not_make_prices_look_like_classes(step, jitter):
    prices = (np.exp(5 + 0.1 * CELLS[:, 0] + 0.4 * NOISE[:400, 0]).round() * step)[FIVE_TIMES]
    table = frame(CELLS[FIVE_TIMES] + jitter * NOISE, prices)
    assert read_table(table, label="y").task == "regression"


def test_a_truth_table_scores_in_full_and_gets_no_warning():
    report = knnx.evaluate(SINGLE["few flags"])
    assert (report.accuracy, report.n_copies, report.to_dict()["warnings"]) == (1, 0, [])


@pytest.mark.parametrize("jitter", [0.01, 0.04])
def test_random_labels_of_unnamed_subjects_score_chance(jitter):
    assert knnx.evaluate(visits(jitter), cv=5, groups=False).accuracy > 0.9
    assert 0.35 < knnx.evaluate(visits(jitter), cv=5).accuracy < 0.62


def test_the_groups_owe_nothing_to_the_order_of_the_rows():
    table, order = visits(0.04), RANDOM.permutation(800)
    pairs = set(zip(groups_of(table)[order], groups_of(table.iloc[order]), strict=True))
    assert len(pairs) == len(set(groups_of(table)))


def test_a_sample_of_a_large_table_keeps_copies_together(monkeypatch):
    monkeypatch.setattr(sample, "REGION_ROWS", 60)
    table, truth = TOGETHER["jittered, two batches"]
    assert len(sample.sample_regions(table.to_numpy(), [0, 1, 2, 3])) <= 240
    assert (pd.Series(groups_of(table)).groupby(truth).nunique() == 1).mean() > 0.98


def test_copies_under_two_names_join_those_subjects():
    groups = groups_of(listings(), groups=np.arange(800) // 2)
    assert (groups == groups[TWICE // 2 * 2]).all() and len(set(groups)) == 200


def test_the_report_counts_the_copies():
    report = knnx.evaluate(RED_WINE_QUALITY)
    assert (report.n_copies, report.n_duplicates, report.question) == (240, 0, "new rows")
    assert "no copy of a row" in str(report).splitlines()[1] and "240 rows" in str(report)


def test_a_fit_keeps_copies_together_too(tmp_path):
    table = listings(np.arange(800) % 266)
    fresh = RANDOM.random((1000, 4))
    actual = 10 + 3 * fresh[:, 0] + RANDOM.normal(size=1000)
    knnx.Model(1).fit(table, label="y").save(tmp_path / "model.knnx")
    low, high = knnx.load_model(tmp_path / "model.knnx").predict_interval(fresh).T
    assert np.mean((low <= actual) & (actual <= high)) > 0.85
    learned = knnx.Model(100, metric="learned", weights="kernel").fit(table, label="y")
    assert learned.score(fresh, actual) > 0.3


def test_a_test_table_loses_its_copies_of_training_rows():
    table = listings(jitter=0.003)
    report = knnx.evaluate(table[:300], test=table[600:], label="y")
    assert report.predictions.index.tolist() == list(range(100, 200))
    assert knnx.evaluate(table[:300], test=table[600:], label="y", groups=False).n_test == 200
