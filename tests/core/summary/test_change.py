"""The change since an earlier release."""

import numpy as np
import pytest

from support import taps
from support.statistics import share_bounds
from support.summaries import FEBRUARY, JANUARY, WIDTH, by_square, city, counted, quiet_counts, squares
from support.taps import EXACT
from transit_privacy.core import InputError, summarize_release


def exact(counts, **options):
    return counted(city(counts), epsilon=EXACT, **options)


@pytest.mark.parametrize(("zones", "same_areas"), [(None, True), (None, False), (squares(2), False)])
def test_two_releases_of_the_same_counts_show_little_change(zones, same_areas):
    stops, marked = city(quiet_counts(2400)), []
    for seed in range(4):
        earlier = counted(stops, seed=seed)
        later = counted(stops, seed=seed + 10, same_as=earlier if same_areas else None)
        marked += list(summarize_release(later, zones, earlier=earlier).output["verdict"] != "no clear change")
    assert share_bounds(sum(marked), len(marked))[0] <= 0.05


def test_a_change_among_withheld_stops_is_found_where_it_is():
    before, east = np.full(1600, 2), np.arange(1600) % WIDTH >= 30
    after = before + 2 * east - 2 * (np.arange(1600) % WIDTH < 10)
    earlier = counted(city(before))
    summary = summarize_release(counted(city(after), seed=1, same_as=earlier), squares(10), earlier=earlier)
    change, verdicts = by_square(after - before, 10), summary.output["verdict"]
    assert set(verdicts[change > 0]) == {"rise"}
    assert set(verdicts[change < 0]) == {"fall"}
    assert summary.layers["totals"].table["verdict"][0] == "no clear change"


def test_a_shorter_month_is_not_a_fall():
    earlier, later = exact([3100, 620], **JANUARY), exact([2800, 1120], **FEBRUARY)
    summary = summarize_release(later, earlier=earlier)
    assert summary.output["change_percent"].tolist() == [0, 100]
    assert "28 days in place of 31" in summary.statement.to_text()
    assert summarize_release(later, earlier=earlier, adjust_length=False).output["change"].tolist() == [-300, 500]
    means = exact([100, 40], days=28, rounded_to=1, **FEBRUARY)
    assert summarize_release(means, earlier=earlier).output["change"].tolist() == [0, 20]
    assert summarize_release(means, earlier=exact([100, 20], days=31, rounded_to=1, **JANUARY)).output[
        "change"
    ].tolist() == [0, 20]


def test_doubtful_periods_are_named_or_refused():
    month, undeclared = exact([100, 200], **FEBRUARY), exact([100, 200])
    assert "not declared" in summarize_release(month, earlier=undeclared).private.warnings[0]
    assert "later period" in summarize_release(exact([1, 2], **JANUARY), earlier=month).private.warnings[0]
    morning, evening = (exact([100, 200], start=f"2026-03-02T{h}:00", end=f"2026-03-02T{h + 3}:00") for h in (10, 17))
    for later, earlier, message in (
        (evening, morning, "different hours"),
        (morning, month, "different hours"),
        (exact([1.2, 2.4], days=5), undeclared, "means per day"),
    ):
        with pytest.raises(InputError, match=message):
            summarize_release(later, earlier=earlier)


@pytest.mark.parametrize("id_field", ["stop_id", None])
def test_each_release_is_summed_over_its_own_stops(id_field):
    stops = city(np.arange(1, 9) * 100)
    earlier, later = (counted(each, id_field=id_field, epsilon=EXACT) for each in (stops[:7], stops[1:]))
    summary = summarize_release(later, squares(2, 2)[:4], earlier=earlier)
    assert summary.output["change"].tolist() == [-100, 0, 0, 800]
    assert summary.output["list_changed"].tolist() == [True, False, False, True]
    assert any("1 are new, and 1 are gone" in line for line in summary.private.warnings)
    assert summarize_release(later, earlier=earlier).output["change"].tolist() == [-100, 0, 0, 0, 0, 0, 800]


def test_unlike_releases_are_refused():
    stops = city([100, 200], m=[5, 6], k=[7, 8], j=[9, 9])
    later = counted(stops, ["n", "m"])
    for earlier, message in (
        (counted(stops.assign(lon=stops["lon"] + 1), ["n", "m"]), "other places"),
        (counted(stops, ["k", "j"]), "None is in both"),
        (taps.release(*taps.town(200), seed=0), "different things"),
    ):
        with pytest.raises(InputError, match=message):
            summarize_release(later, earlier=earlier)
    assert summarize_release(later, earlier=counted(stops, "m")).output.filter(like="verdict").columns == ["m_verdict"]


def test_trips_are_compared_band_by_band():
    records, stops = taps.town(12000)
    options = {"time_field": "time", "time_band": 60, "areas": True, "totals": True, "model": True, "max_trips": 8}
    earlier = taps.release(records, stops, seed=0, **options)
    later = taps.release(
        records[(records["time"].dt.hour < 12) | (records["card"] % 3 == 0)], stops, same_as=earlier, seed=1
    )
    totals = summarize_release(later, earlier=earlier, time_band=720).layers["totals"].table
    assert totals["verdict"][1] == "fall"
    assert abs(totals["change_percent"][0]) < 20 < 50 < -totals["change_percent"][1]


def test_the_statement_of_a_change_gives_the_loss_of_both_releases():
    stops = city(quiet_counts(100))
    later = counted(stops, epsilon=1)
    statement = summarize_release(later, earlier=counted(stops, epsilon=0.5, **JANUARY)).statement
    assert "1 to 31 January" in statement.published
    assert [statement.value(key) for key in ("epsilon", "later_epsilon", "earlier_epsilon")] == [1.5, 1, 0.5]
    assert "in both can become up to 82% sure" in statement.protected
    assert "Here ε is 1.5" in statement.to_html()
    unlike = summarize_release(later, earlier=counted(stops, max_contributions=4)).statement
    assert "neither guarantee holds" in unlike.protected
