import numpy as np
import pandas as pd
import pytest

from spectraline_models.drift import Baseline, ControlChart, bias_chart, miss_chart
from spectraline_schemas.messages.drift import MAX_POINTS


def signals(chart, observations):
    found = []
    for time_ns, observation in enumerate(observations):
        chart.add(time_ns, observation)
        found.append(chart.signals)
    return found


def test_a_chart_is_an_exponential_average_whose_history_stays_short():
    observations = np.random.default_rng(0).normal(5, 1, 5000)
    chart = ControlChart(weight=0.1, centre=5)
    signals(chart, observations)
    expected = pd.Series([5, *observations]).ewm(alpha=0.1, adjust=False).mean()[1:].to_numpy()
    times, values = zip(*chart.points, strict=True)
    np.testing.assert_allclose(values, expected[list(times)])
    assert MAX_POINTS / 2 <= len(times) <= MAX_POINTS
    assert times[0] < 50
    assert times[-1] == 4999


def test_a_signal_does_not_flicker_at_the_limit():
    chart = ControlChart(centre=0, low=-1, high=1)
    assert signals(chart, [0.9, 1.1, 0.9, 0.6, -1.1]) == [False, True, True, False, True]


def test_a_baseline_is_the_mean_and_deviation():
    observations, baseline = np.random.default_rng(1).normal(1e6, 2, 300), Baseline()
    for observation in observations:
        baseline.add(observation)
    assert (baseline.mean, baseline.sd) == pytest.approx(
        (observations.mean(), observations.std(ddof=1))
    )


def test_the_lab_charts_bear_an_honest_model_and_catch_a_biased_one():
    errors = np.random.default_rng(2).normal(0, 1, 500)
    assert not any(signals(bias_chart(1.645), errors))
    assert not any(signals(miss_chart(0.1), abs(errors) > 1.645))
    assert any(signals(bias_chart(1.645), errors[:15] + 2))
    assert any(signals(miss_chart(0.1), abs(4 * errors[:40]) > 1.645))
