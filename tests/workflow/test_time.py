"""A dated table is scored on its latest rows."""

import numpy as np
import pandas as pd
import pytest

import knnx

RANDOM = np.random.default_rng(0)
START = pd.Timestamp("2020-01-01")
PLAIN = {"metric": "euclidean", "n_neighbors": 3, "label": "y"}


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


WALK = pd.DataFrame({"day": days(np.arange(600) // 7), "y": RANDOM.normal(size=600).cumsum()})


@pytest.mark.parametrize("order", [np.arange(600)[::-1], RANDOM.permutation(600)])
@pytest.mark.parametrize("options", [{}, {"shuffle": False}, {"cv": 4}, {"cv": "forward"}])
def test_the_order_of_the_file_changes_nothing(order, options):
    if options.get("cv") == "forward":
        options = {"cv": pytest.importorskip("sklearn.model_selection").TimeSeriesSplit(4)}
    report = knnx.evaluate(WALK.iloc[order], label="y", **options)
    assert report.score == pytest.approx(knnx.evaluate(WALK, label="y", **options).score)
    assert report.score < 0.7 < 0.9 < knnx.evaluate(WALK, label="y", time=False).score
    assert report.question == "later rows"


def test_no_split_parts_a_day_or_looks_ahead():
    table = WALK.sample(frac=1, random_state=0, ignore_index=True)
    result = knnx.tune(table, **PLAIN)
    held_out = result.report.model.pipeline.table.places.numbers, result.report.predictions.index
    for training, test in [held_out, *result.folds()]:
        assert table["day"][training].max() < table["day"][test].min()
    assert list(map(len, held_out)) == [483, 117]
    assert "The score is for later rows" in str(result) and "time=False" in str(result)


def test_a_number_may_be_the_time():
    table = WALK.assign(day=np.arange(600)[::-1] // 10, x=RANDOM.random(600))
    report = knnx.evaluate(table, label="y", time="day", drop="day")
    assert sorted(report.predictions.index) == list(range(120))


def test_a_few_late_rows_are_not_the_whole_test():
    table = WALK.assign(day=days(np.arange(600) // 597), x=RANDOM.random(600))
    assert knnx.evaluate(table, label="y").n_test == 120


def test_leave_one_out_is_refused():
    with pytest.raises(ValueError, match=r'by "day".*time=False'):
        knnx.evaluate(WALK, label="y", cv="loo")
    with pytest.raises(ValueError, match="time=False"):
        knnx.Model().fit(WALK, label="y").score(WALK, leave_one_out=True)


def test_copies_under_two_dates_obey_both_rules():
    once = pd.DataFrame(RANDOM.random((200, 4)), columns=[*"abcy"])
    table = pd.concat([once.assign(day=START), once.assign(day=days(30))], ignore_index=True)
    report = knnx.tune(table, **PLAIN).report
    training, test = report.model.pipeline.table.places.numbers, report.predictions.index
    assert training.max() < 200 <= test.min() and not set(training) & set(test - 200)
    assert (len(training), len(test), report.n_copies) == (160, 40, 200)


def test_later_rows_of_known_customers_are_scored_with_their_column():
    month, who = np.divmod(np.arange(1200), 150)
    spend = RANDOM.normal(size=150)[who] + RANDOM.normal(0, 0.6, 1200)
    table = pd.DataFrame({"customer_id": who, "month": days(month * 30), "y": spend})
    report = knnx.evaluate(table, label="y")
    assert (report.question, report.n_test) == ("later rows", 300) and report.r2 > 0.5
    report = knnx.evaluate(table, label="y", time=False)
    assert report.question == "new subjects" and report.r2 < 0.1


def test_intervals_cover_next_years_prices(tmp_path):
    years, area = np.arange(2000) / 400, RANDOM.uniform(50, 150, 2000)
    prices = 3000 * area * 1.1**years + RANDOM.normal(0, 10_000, 2000)
    table = pd.DataFrame({"area": area, "sold": days(np.round(years * 365)), "y": prices})
    knnx.Model().fit(table[:1600][::-1], label="y").save(tmp_path / "model.knnx")
    model = knnx.load_model(tmp_path / "model.knnx")
    low, high = model.predict_interval(table[1600:]).T
    assert np.mean((low <= prices[1600:]) & (prices[1600:] <= high)) > 0.85
    assert (model.pipeline.table.time_name, model.pipeline.table.time_column) == ("sold", 1)
