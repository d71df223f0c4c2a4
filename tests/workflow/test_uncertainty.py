"""Rows that are right or wrong together must not count as separate evidence."""

from dataclasses import replace

import numpy as np
import pytest

import knnx
from knnx.workflow.intervals import Calibration
from knnx.workflow.validation.uncertainty import standard_error, wilson_interval
from workflow_cases import noise, visits


def test_grouped_noise_is_seldom_taken_for_more_than_chance():
    reports = [knnx.evaluate(visits(seed)) for seed in range(30)]
    assert sum(low <= 0.5 <= high for low, high in (each.interval for each in reports)) >= 27
    assert sum(bool(each.to_dict()["warnings"]) for each in reports) >= 25


@pytest.mark.parametrize("concentration", [0.01, 2, 1000])
def test_the_interval_covers_however_alike_the_rows_of_a_cluster_are(concentration):
    random, clusters = np.random.default_rng(0), np.arange(15).repeat(np.arange(1, 16))
    rates = random.beta(0.8 * concentration, 0.2 * concentration, (400, 15))[:, clusters]
    trials = random.random(rates.shape) < rates
    low, high = np.transpose([wilson_interval(is_correct, clusters) for is_correct in trials])
    # 400 trials measure a coverage of 95% to within three points.
    assert 0.92 <= np.mean((low <= 0.8) & (high >= 0.8)) < 0.995


def test_testing_each_row_again_does_not_narrow_the_interval():
    selection = pytest.importorskip("sklearn.model_selection")
    X, y = noise(100, 2)
    once, often = (
        np.ptp(knnx.evaluate(X, y, cv=cv).interval)
        for cv in (5, selection.RepeatedKFold(n_repeats=6, random_state=0))
    )
    assert 0.7 * once < often < 1.1 * once


@pytest.mark.parametrize(("clusters", "n_separate"), [(None, 1000), (np.arange(1000) % 100, 100)])
def test_the_standard_error_of_a_mean(clusters, n_separate):
    values = np.tile(np.random.default_rng(0).normal(size=100), 10)
    error = standard_error(lambda rows: values[rows].mean(), 1000, clusters)
    assert error == pytest.approx(values.std() / n_separate**0.5, rel=0.25)


def test_prediction_intervals_cover_a_new_group():
    """With 19 groups of equal errors, a 20th is below the 18th of them nine times in ten."""
    calibration = Calibration(np.arange(1.0, 20).repeat(6), np.zeros(114), n_groups=19)
    assert calibration.half_widths(np.zeros(1), 0.9) == 18
    assert calibration.half_widths(np.zeros(1), 0.95) == 19
    assert replace(calibration, n_groups=4).half_widths(np.zeros(1), 0.9) == 19


def test_the_report_shows_the_baseline_of_the_chosen_scoring():
    report = knnx.evaluate(*noise(), scoring="f1")
    assert f"{report.baselines['f1']:.2%}  the baseline's F1" in str(report)
