"""The noise covers the step in which a count really moves, or the run is refused."""

from fractions import Fraction

import geopandas
import numpy as np
import pandas as pd
import pytest

from support.tables import stops_with
from transit_privacy.core import InputError, privatize_stop_counts, summarize_release
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.stops.steps import refuse_larger_steps


def totals(size=600, seed=0, typical=150):
    return np.random.default_rng(seed).lognormal(np.log(typical), 1.5, size).astype(np.int64)


def rounded(values, to, how=np.rint):
    return np.round(how(np.round(values / to, 9)) * to, 9) if to else values


@pytest.fixture
def measured(monkeypatch):
    """Runs a release, and gives what it measured in units of the noise's scale.

    The loss between two inputs is exactly the sum of the differences of those.
    """
    seen, counts = [], Meter.counts

    def spy(meter, name, true, sensitivity, epsilon, *more):
        seen.append(true.astype(object) * (epsilon / sensitivity))
        return counts(meter, name, true, sensitivity, epsilon, *more)

    monkeypatch.setattr(Meter, "counts", spy)

    def run(table, fields="n", **options):
        privatize_stop_counts(table, fields, id_field="stop_id", areas=False, seed=0, **options)
        return seen.pop()

    return run


@pytest.mark.parametrize("how", [np.rint, np.floor])
@pytest.mark.parametrize(
    ("days", "to"),
    [(1, 1), (1, 10), (3, 0.01), (7, 0.1), (22, 1), (22, 0.1), (22, 0.01), (30, 0.01), (30, 0.001), (365, 0.01)],
)
def test_one_more_boarding_at_any_stop_loses_at_most_epsilon(measured, days, to, how):
    before, after = (
        measured(stops_with(n=rounded((totals() + more) / days, to, how)), days=days, rounded_to=to) for more in (0, 1)
    )
    assert 0.8 < abs(after - before).max() <= 1


def test_a_rider_in_fields_of_different_days_loses_at_most_epsilon(measured):
    before, after = (
        measured(
            stops_with(a=rounded((totals() + more) / 22, 0.01), b=rounded((totals() + more) / 3, 0.01)),
            ["a", "b"],
            days=[22, 3],
            max_contributions=3,
        )
        for more in (0, 3)
    )
    assert 0.9 < abs(after - before).sum(axis=1).max() <= 1


@pytest.mark.parametrize("days", [22, 30])
def test_a_boarding_in_one_of_many_rounded_parts_loses_at_most_epsilon(measured, days):
    stops, parts = stops_with(n=np.zeros(300)).drop(columns="n"), totals(300 * 8)
    before, after = (
        measured(
            pd.DataFrame({"stop_id": np.repeat(stops["stop_id"].to_numpy(), 8), "n": rounded(counts / days, 0.01)}),
            stops=stops,
            sum_parts=True,
            days=days,
        )
        for counts in (parts, parts + (np.arange(len(parts)) % 8 == 0))
    )
    assert 0.9 < abs(after - before).max() <= 1


@pytest.mark.parametrize(
    ("values", "options", "remedy"),
    [
        (totals(), {"days": 22}, "leave DAYS empty"),
        (totals(3), {"days": 22}, "leave DAYS empty"),
        (np.append(np.full(50, 7), 3.27), {"days": 22}, "ROUNDED_TO to 1\\."),
        (np.append(rounded(totals() / 22, 1), 3.27), {"days": 22}, "ROUNDED_TO to 1\\."),
        (np.append(rounded(totals() / 22, 1), totals(80) / 22), {"days": 22}, "ROUNDED_TO to 1\\."),
        (np.append(rounded(totals() / 22, 0.1), 3.27), {"days": 22}, "ROUNDED_TO to 0.1"),
        (rounded(totals() / 7, 0.1), {"days": 7}, "ROUNDED_TO to 0.1"),
        (rounded(totals(), 10), {}, "ROUNDED_TO to 10\\."),
        (totals() / 22, {"days": 365}, "about 22 days"),
        (rounded(totals(30, typical=90_000) / 22, 0.01), {"days": 365}, "about 22 days"),
        (rounded(totals() / 22, 0.01), {"days": 30}, "about 22 days"),
        (rounded(totals() / 4, 0.1), {"days": 22, "rounded_to": 0.1}, "about 4 days"),
        (totals() / 365, {"days": 365, "start": "2026-03-01", "end": "2026-04-01"}, "more days than lie between"),
        (totals() / 20, {"max_contributions": 0.05}, "cannot be under 1.*DAYS"),
        *((totals(), {"days": days}, "DAYS") for days in ("1,2,3", 0, "x")),
    ],
)
def test_counts_that_move_in_larger_steps_are_refused(values, options, remedy):
    with pytest.raises(InputError, match=remedy):
        privatize_stop_counts(stops_with(n=values), "n", **options)


def test_the_parts_are_judged_and_not_their_sums():
    stops = stops_with(n=np.zeros(100)).drop(columns="n")
    values = np.column_stack([totals(100), totals(100, 1), totals(100, 2) / 22])
    parts = pd.DataFrame({"stop_id": np.repeat(stops["stop_id"].to_numpy(), 3), "n": values.ravel()})
    with pytest.raises(InputError, match="steps of 1,"):
        privatize_stop_counts(parts, "n", stops=stops, sum_parts=True, days=22)


def test_true_declarations_are_accepted_and_give_one_noise_whatever_the_rows():
    rng = np.random.default_rng(0)
    for seed in range(300):
        days, to = int(rng.choice([1, 2, 4, 7, 10, 20, 22, 30, 61, 250, 365])), rng.choice([0, 0.01, 0.1, 1])
        counts = totals(rng.choice([40, 400, 4000]), seed, rng.choice([3, 30, 3000]))
        refuse_larger_steps("n", rounded(counts / days, to), days, Fraction(str(to or 0.01)))
    margins = [
        privatize_stop_counts(stops_with(n=values), "n", days=22, rounded_to=1).figures["margin95"]
        for values in (rounded(totals() / 22, 1), totals() / 22)
    ]
    assert margins == [3.5, 3.5]


@pytest.mark.parametrize(("field", "days", "too_many"), [("Weekday", 9, 20), ("Saturday", 3, 4), ("Sunday", 3, 4)])
def test_madison_is_published_with_the_days_that_were_counted(shared, field, days, too_many):
    stops = geopandas.read_file(shared / "data/stops/madison_ridership.shp")
    with pytest.raises(InputError, match=f"about {days} days"):
        privatize_stop_counts(stops, field, days=too_many)
    assert privatize_stop_counts(stops, field, days=days, areas=False).figures["share_published"] > 0.88


def test_a_summary_gives_each_field_the_margin_of_its_own_step():
    stops = stops_with(a=rounded(totals() / 22, 1), b=rounded(totals() / 4, 1))
    release = privatize_stop_counts(stops, ["a", "b"], days=[22, 4], rounded_to=1, seed=0)
    stated, summed = (each.layers["totals"].table.iloc[0] for each in (release, summarize_release(release)))
    for margin in ("a_margin95", "b_margin95"):
        assert summed[margin] == pytest.approx(stated[margin], rel=0.02)
