import math

import geopandas
import numpy as np
import pandas as pd
import pytest

from support.statistics import assert_mean, proven_loss, share_bounds
from support.tables import EXACT, csv_table, stops_with
from transit_privacy.core import InputError, privatize_stop_counts
from transit_privacy.core.privacy import ready_counts


def release(stops, fields="n", **options):
    return privatize_stop_counts(stops, fields, **{"id_field": "stop_id", "areas": False, **options})


def beside_truth(stops, result):
    return result.output.merge(stops, on="stop_id")


def noisy(count, size=40_000, **options):
    result = release(stops_with(n=np.full(size, count)), complete_list=True, **options)
    return result.output["noisy_count"].to_numpy(float, na_value=np.nan)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, 10), ({"epsilon": 0.5}, 20), ({"epsilon": 0.1, "target_error": 0.1}, 100), ({"max_contributions": 3}, 30)],
)
def test_the_threshold_follows_the_target_error(options, expected):
    assert release(stops_with(n=[5]), **options).figures["threshold"] == expected


def test_the_threshold_is_exact():
    assert math.ceil(21 / (0.35 * 3)) == 21  # what floats would give
    assert release(stops_with(n=[5]), max_contributions=21, target_error=0.35, epsilon=3).figures["threshold"] == 20


@pytest.mark.parametrize(("options", "scale"), [({}, 1), ({"epsilon": 0.25}, 4), ({"max_contributions": 6}, 6)])
def test_the_mean_error_is_sensitivity_over_epsilon(options, scale):
    # The mean size of Laplace noise that has been rounded: b to within 1 / (24 b).
    assert_mean(np.abs(noisy(4000, **options) - 4000), 1 / (2 * math.sinh(1 / (2 * scale))))


def test_fields_share_one_epsilon():
    stops = stops_with(on=np.full(40_000, 900), off=np.full(40_000, 700))
    for exclusive, scale in ((False, 2), (True, 1)):
        output = release(stops, ["on", "off"], one_field_each=exclusive).output
        assert_mean((output["off_noisy_count"] - 700).abs(), 1 / (2 * math.sinh(1 / (2 * scale))))
    sets = [f"{name}_{field}" for name in ("on", "off") for field in ("noisy_count", "suppress", "margin95")]
    assert list(output) == ["stop_id", *sets, "geometry"]


def test_about_nine_in_ten_published_stops_are_within_the_target():
    rng = np.random.default_rng(0)
    stops = stops_with(n=np.append(rng.integers(800, 5001, 50), rng.integers(1, 41, 450)))
    published = pd.concat(beside_truth(stops, release(stops)).dropna() for _ in range(20))
    within = (published["noisy_count"] - published["n"]).abs() <= 0.1 * published["n"]
    low, high = share_bounds(within.sum(), len(within))
    assert 0.85 < low < high < 0.95


@pytest.mark.parametrize(("count", "below", "above"), [(100, 3.5, 3.5), (100.3, 3.8, 3.2), (100.49, 3.99, 3.01)])
def test_margins_hold_for_averages_too(count, below, above):
    coverage = 1 - (math.exp(-below) + math.exp(-above)) / 2  # of the noise that rounds to within 3.5
    assert coverage > 0.95
    assert_mean(np.abs(noisy(count) - count) <= release(stops_with(n=[1])).figures["margin95"], coverage)


@pytest.mark.parametrize(("a", "b"), [(9, 10), (0, 1), (20.25, 21.25), (20.49, 20.51)])
def test_one_boarding_changes_the_odds_by_epsilon_at_most(a, b):
    with_a, with_b = noisy(a, target_error=0.1 if a else 1), noisy(b, target_error=0.1 if a else 1)
    assert max(proven_loss(with_a >= level, with_b >= level) for level in range(1, 26)) <= min(1, b - a + 0.01)


def test_the_audit_catches_halved_noise(monkeypatch):
    honest = ready_counts.noisy_counts
    monkeypatch.setattr(ready_counts, "noisy_counts", lambda steps, size, *rest: honest(steps, size / 2, *rest))
    assert proven_loss(noisy(9) >= 10, noisy(10) >= 10) > 1


def test_the_three_rules_of_suppression():
    stops = stops_with(n=np.tile([9, 10], 200), last_year=np.repeat([3, 30], 200))
    flags = {
        rule: beside_truth(stops, release(stops, suppress_on=rule, **extra))
        for rule, extra in {"noisy": {}, "true": {}, "expected": {"expected_field": "last_year"}}.items()
    }
    assert flags["noisy"].groupby("n")["suppress"].nunique().tolist() == [2, 2]
    assert flags["noisy"]["noisy_count"].min() == 10
    assert flags["true"]["suppress"].equals(flags["true"]["n"] < 10)
    assert flags["expected"]["suppress"].equals(flags["expected"]["last_year"] < 10)
    assert all(table["noisy_count"].isna().equals(table["suppress"]) for table in flags.values())
    assert "ε does not cover" in release(stops, suppress_on="true").statement.to_html()
    assert "ε does not cover" not in release(stops).statement.to_html()


def test_a_null_is_a_zero_and_gets_noise():
    result = release(stops_with(n=[5, np.nan, 50]), epsilon=EXACT)
    assert sorted(result.output["noisy_count"].fillna(0)) == [0, 5, 50]
    assert result.private.log == ["1 NULL values of 'n' count as 0."]
    assert np.nanmax(noisy([0] + [np.nan] * 999, 1000, target_error=1)) > 3


@pytest.mark.parametrize("values", [[], [None] * 3])
def test_a_table_with_no_count_is_refused(values):
    with pytest.raises(InputError, match="no row with a count"):
        release(stops_with(n=values))


@pytest.mark.parametrize("id_field", ["stop_id", None])
def test_nothing_public_depends_on_the_order_of_the_rows(id_field):
    stops = stops_with(n=np.arange(200) * 7.3)
    first, second = (release(rows, id_field=id_field, seed=1) for rows in (stops, stops.sample(frac=1)))
    pd.testing.assert_frame_equal(first.output, second.output)
    assert first.statement == second.statement
    assert not first.statement.publishable
    assert release(stops).statement.publishable


@pytest.mark.parametrize(
    "made_from",
    [
        lambda n: n * 5000,
        lambda n: np.sqrt(n).round(1),
        lambda n: (-n).argsort().argsort(),
        lambda n: np.where(n > 50, "busy", "quiet"),
        lambda n: [f"Stop ({count} riders)" for count in n],
    ],
)
def test_a_field_made_from_the_count_is_refused(made_from):
    counts = np.random.default_rng(0).permutation(300)
    stops = stops_with(n=counts, extra=made_from(counts))
    with pytest.raises(InputError, match="kept field 'extra' tracks the count field 'n'"):
        release(stops, keep_fields=["extra"])


def test_an_id_that_is_a_rank_and_an_expected_count_that_is_the_truth_are_refused():
    stops = stops_with(n=np.arange(100, 0, -1) ** 2, rank=np.arange(100))
    with pytest.raises(InputError, match="id field 'rank' tracks"):
        release(stops, id_field="rank")
    with pytest.raises(InputError, match="expected field 'n' tracks"):
        release(stops, suppress_on="expected", expected_field="n")
    stops["last_year"] = stops["n"] * np.random.default_rng(0).uniform(0.8, 1.2, 100)
    result = release(stops, suppress_on="expected", expected_field="last_year")
    assert result.figures["rows_withheld"] == (stops["last_year"] < 10).sum()


def test_a_note_under_the_table_is_not_published_as_a_stop(tmp_path):
    text = "stop_id,name,n,lon,lat\nA, Main St ,50,4,45\nB,,,4,46\n"
    assert release(csv_table(tmp_path, text), keep_fields=["name"]).output["name"].tolist() == ["Main St", None]
    with pytest.raises(InputError, match=r"row 3.*note"):
        release(csv_table(tmp_path, text + "Of these 3 were wheelchair users\n"))


def test_stops_without_geometry_are_known_by_their_id():
    table = pd.DataFrame({"Stop ID": ["01"], "n": [5]})
    assert privatize_stop_counts(table, "n", complete_list=True).output["Stop ID"].tolist() == ["01"]
    with pytest.raises(InputError, match="ID_FIELD"):
        privatize_stop_counts(pd.DataFrame({"name": ["Main St"], "n": [5]}), "n")


def test_madison(shared):
    stops = geopandas.read_file(shared / "data/stops/madison_ridership.shp")
    with pytest.raises(InputError, match="DotSize"):
        privatize_stop_counts(stops, "Weekday", keep_fields=["DotSize"])
    with pytest.raises(InputError, match=r"means of 9, 3 days\. Set DAYS"):
        privatize_stop_counts(stops, ["Weekday", "Saturday"], ask_days=True)
    result = privatize_stop_counts(stops, "Weekday", names=True)
    output = result.output
    assert list(output) == ["name", "noisy_count", "suppress", "margin95", "geometry"]
    assert set(output["name"]) == set(stops["StopDescri"].str.strip())
    assert result.statement.published.startswith("Mean counts")
    assert 500 < output["noisy_count"].count() < 700


def test_repeated_ids_are_refused_unless_they_are_parts():
    parts = pd.DataFrame({"stop_id": ["b", "a", "b "], "n": [20, 5, 30.25]})
    with pytest.raises(InputError, match=r"row 3.*repeats an earlier id.*SUM_PARTS"):
        release(parts, complete_list=True)
    stops = pd.DataFrame({"stop_id": ["a", "b"]})
    with pytest.raises(InputError, match=r"'b' is in 2 rows.*SUM_PARTS"):
        privatize_stop_counts(parts, "n", stops=stops)
    summed = privatize_stop_counts(parts, "n", sum_parts=True, stops=stops, epsilon=EXACT)
    assert summed.output["noisy_count"].tolist() == [5, 50]


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("trip_id,stop_id,stop_sequence,record_use,boardings\nt,01,1,0,4\nu,01,1,0,3\nu,02,2,1,\n", "boardings"),
        ("trip_id_performed,trip_stop_sequence,stop_id,boarding_1\nt,1,01,4\nu,1,01,3\nu,2,99,8\n", "boarding_1"),
    ],
)
def test_gtfs_ride_and_tides_visits_are_summed_onto_the_stop_list(tmp_path, text, field):
    stops = csv_table(tmp_path, "stop_id,stop_name,stop_lat,stop_lon\n02,B,45,4\n01,A,45,5\n03,C,45,6\n", "stops.txt")
    visits = csv_table(tmp_path, text)
    output = privatize_stop_counts(visits, field, stops=stops, keep_fields=["stop_name"], epsilon=EXACT).output
    assert output[["stop_name", "noisy_count"]].fillna(0).to_numpy().tolist() == [["A", 7], ["B", 0], ["C", 0]]
    with pytest.raises(InputError, match="public list of stops in STOPS"):
        privatize_stop_counts(visits, field)


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        ([1], {"epsilon": 0}, "EPSILON"),
        ([1], {"epsilon": math.nan}, "EPSILON"),
        ([1], {"epsilon": math.inf}, "EPSILON"),
        ([1], {"epsilon": 1e-12}, "EPSILON"),
        ([1], {"target_error": 10}, "TARGET_ERROR"),
        ([1], {"suppress_on": "expected"}, "EXPECTED_FIELD"),
        ([1], {"keep_fields": ["nope"]}, "no field 'nope'"),
        ([1, -2], {}, "Field 'n', row 2"),
        ([1, math.inf], {}, "Field 'n', row 2"),
        ([3, 8, 1, 9, 4, 25], {}, "row 6.*total of all the other rows"),
    ],
)
def test_bad_input_is_named(counts, options, cause):
    with pytest.raises(InputError, match=cause):
        release(stops_with(n=counts), **options)
