"""Same as an earlier release."""

import json
import pickle

import pandas as pd
import pytest

from support import roads, taps
from support.summaries import FEBRUARY, JANUARY, city, counted, quiet_counts
from transit_privacy.core import InputError, Ledger, privatize_stop_counts, privatize_traffic


def members(release, key="areas", column="stop_ids"):
    table = release.layers[key].table
    return {number: set(json.loads(ids)) for number, ids in zip(table.iloc[:, 0], table[column], strict=True)}


def test_settings_and_areas_are_kept_and_what_is_given_wins():
    earlier = counted(city(quiet_counts()), epsilon=0.5, target_error=0.2, **JANUARY).titled("January", "Metro")
    stored = pickle.loads(pickle.dumps(earlier.public))
    later = privatize_stop_counts(city(quiet_counts(seed=1)), "n", same_as=stored, epsilon=1, **FEBRUARY)
    facts = later.statement.to_dict()
    assert (facts["epsilon"], facts["target_error"], facts["publisher"]) == (1, 0.2, "Metro")
    assert "2026-02-01" in facts["period"].split()
    assert facts["dataset_title"] != "January"
    assert not facts["publishable"]  # the earlier release had a seed
    assert members(later) == members(earlier)
    assert "TARGET_ERROR = 0.2" in later.private.log[0]
    assert "EPSILON is 1, and was 0.5" in later.private.warnings[0]


def test_kept_areas_stay_published_and_take_in_new_stops():
    stops = city(quiet_counts())
    earlier = counted(stops[:-1])
    gone = members(earlier)[1]
    later = counted(stops[~stops["stop_id"].isin(gone)], seed=1, same_as=earlier)
    expected = {number: ids for number, ids in members(earlier).items() if number != 1}
    assert {number: ids - {"1599"} for number, ids in members(later).items()} == expected
    assert any("1599" in ids and ids & {"1598", "1559"} for ids in members(later).values())
    assert later.layers["areas"].table["suppress"].mean() < 0.15


def test_days_are_kept_only_for_a_like_period():
    stops = city(quiet_counts(80) / 20)
    earlier = counted(stops, days=20, **FEBRUARY)
    assert counted(stops, same_as=earlier, start="2026-03-01", end="2026-03-29").statement.value("days") == [20]
    with pytest.raises(InputError, match=r"Set DAYS.*22 weekdays"):
        counted(stops, same_as=earlier, start="2026-03-01", end="2026-04-01")


def test_a_release_that_cannot_be_followed_is_refused_and_nothing_is_spent(tmp_path):
    stops, path = city(quiet_counts(80)), tmp_path / "ledger.sqlite"
    for earlier, unpublished, message in (
        (counted(stops.assign(lat=stops["lat"] + 1)), False, "other places"),
        (taps.release(*taps.town(200), seed=0), False, "made by Privatize trip records"),
        (counted(stops), True, "never published"),
    ):
        with pytest.raises(InputError, match=message):
            counted(stops, same_as=earlier, seed=None, ledger=Ledger(path, earlier_unpublished=unpublished))
    assert not path.exists()


def test_trips_keep_their_areas_and_tables():
    earlier = taps.release(*taps.town(), time_field="time", time_band=360, areas=True, max_trips=6, seed=0)
    later = taps.release(*taps.town(seed=1), same_as=earlier, seed=1)
    assert members(later) == members(earlier)
    assert later.figures["cap"] == 6
    assert later.output["band"].equals(earlier.output["band"])


def test_traffic_keeps_its_streets():
    network, end = roads.road_layer(16), roads.START + pd.Timedelta(hours=4)

    def release(seed, **options):
        fixes = roads.fleet(network, 120, 4, 60, seed)[0]
        return privatize_traffic(fixes, "person", "time", network, roads.START, end, seed=seed, **options)

    earlier = release(1, cell_id_field="segment_id")
    before, after = (members(each, "output", "segment_ids") for each in (earlier, release(2, same_as=earlier)))
    common = before.keys() & after.keys()
    assert len(common) > 0.8 * len(before)
    assert all(before[number] == after[number] for number in common)
    assert not set().union(*before.values()) & set().union(*(after[number] for number in after.keys() - common))
