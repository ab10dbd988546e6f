"""A series of releases, and the share of false marks on a map."""

import numpy as np
import pandas as pd
import pytest

from support.statistics import assert_mean, share_bounds
from support.summaries import city, counted
from support.taps import EXACT
from transit_privacy.core import InputError, summarize_release
from transit_privacy.core.estimate.shrinkage import MARGIN_PER_SD
from transit_privacy.core.summary.change import FALSE_SHARE, UNCLEAR, change_of, verdicts
from transit_privacy.core.summary.estimates import Sums

MONTHS = pd.date_range("2026-01-01", periods=5, freq="MS")


def month(number, per_day, **options):
    start, end = MONTHS[number : number + 2]
    period = {"start": str(start.date()), "end": str(end.date())}
    return counted(city(np.multiply(per_day, (end - start).days)), **{"epsilon": EXACT, **period, **options})


def test_a_series_in_any_order_gives_a_trend_and_each_periods_own_figures():
    months = [month(number, [100 + 10 * number, 50, 90 - 20 * number]) for number in range(4)]
    summary = summarize_release(months[1], earlier=months[3], series=[months[2], months[0]])
    assert summary.output["verdict"].tolist() == ["rise", UNCLEAR, "fall"]
    assert summary.output["trend"].tolist() == pytest.approx([900, 0, -1800], rel=0.01)
    assert summary.output["trend_percent"][0] == pytest.approx(30, abs=0.5)
    periods = summary.layers["periods"].table
    assert periods["noisy_count"][4:8].tolist() == [1550, 1400, 1550, 1500]
    assert periods["adjusted"][4:8].tolist() == [1500] * 4
    assert summary.layers["period_totals"].table["adjusted"].tolist() == [7200, 6900, 6600, 6300]
    assert summary.statement.particulars()["Period"] == "1 January to 30 April 2026"


def test_the_statement_gives_the_loss_of_them_all():
    first, *others = (month(number, [100, 50], epsilon=epsilon) for number, epsilon in enumerate((0.5, 1, 0.25)))
    statement = summarize_release(first, series=others).statement
    assert [statement.value(key) for key in ("epsilon", "earlier_epsilon")] == [1.75, [0.5, 1]]
    assert "come from 3 releases" in statement.protected
    assert "change" in summarize_release(first, series=others[:1]).output


def test_a_series_needs_periods_of_its_own():
    first, second = month(0, [100, 50]), month(1, [100, 50])
    for third, options, message in (
        (month(1, [90, 50]), {}, "same period"),
        (counted(city([1, 2])), {}, "has no period"),
        (month(2, [90, 50]), {"time_band": 60}, "whole periods"),
    ):
        with pytest.raises(InputError, match=message):
            summarize_release(first, series=[second, third], **options)


def test_a_trend_has_the_variance_that_it_states():
    scales, times = np.array([1.0, 3, 2, 5]), np.array([0.0, 1, 2, 6])
    noise = np.random.default_rng(1).laplace(0, scales[:, None], (4, 50_000))
    sums = [
        Sums(2 * time + own, *[np.full(50_000, 2 * s**2)] * 2)
        for time, own, s in zip(times, noise, scales, strict=True)
    ]
    trend = change_of(sums, times)
    assert_mean(trend.values, 12)
    assert_mean((trend.values - 12) ** 2, trend.variances[0])
    assert_mean(trend.start.values**2, trend.start.variances[0])


@pytest.mark.parametrize("changed", [0, 10])
def test_few_of_the_marks_on_a_map_are_false(changed):
    """Each row has the heaviest tails that it can have. By its margin alone, most marks would be false."""
    generator, truth = np.random.default_rng(2), 20.0 * (np.arange(200) < changed)
    false, found = [], []
    for _ in range(2000):
        changes = truth + np.subtract(*generator.laplace(0, 1, (2, 200)))
        marked = np.flatnonzero(verdicts(changes, np.full(200, 2 * MARGIN_PER_SD), 200) != UNCLEAR)
        false.append(len(marked) > 0 and generator.choice(marked) >= changed)
        found.append((marked < changed).sum())
    assert share_bounds(sum(false), len(false))[0] <= FALSE_SHARE
    assert np.mean(found) >= 0.95 * changed
