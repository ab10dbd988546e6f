"""Whole releases with inferred destinations, journeys and travel times."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely

from support import gtfs
from support.commuters import HUB, STOPS, commuters
from support.replay import exact_loss
from support.statistics import share_bounds
from support.taps import EXACT, counts, release, taps_at
from transit_privacy.core import InputError, privatize_trips, summarize_release
from transit_privacy.core.reading.squares import Extent

TAPS = commuters()
RECORDED = {"time_field": "time", "destination_field": "to"}
ALL = {"time_field": "time", "infer_destinations": True, "transfer_minutes": 60, "end_time_field": "until"}
ALL |= {"travel": True, "corridors": True, "time_band": 720, "areas": True}


def exact(taps, **options):
    return release(taps, STOPS, **{"epsilon": EXACT, "target_error": None, "seed": 0, "time_field": "time"} | options)


def flows(result):
    table = result.layers["od"].table
    return {(row.origin, row.destination): row.noisy_count for row in table.itertuples()}


def day_of(*legs, riders=50):
    """Each leg is (time, stop, destination, route), and every rider makes all of them."""
    times, stops, ends, routes = (np.tile(values, riders) for values in zip(*legs, strict=True))
    time = pd.to_datetime([f"2026-03-02 {text}" for text in times])
    return taps_at(np.repeat(np.arange(riders) + 10, len(legs)), stops, ends, time=time, route_id=routes)


def test_inferred_alightings_are_the_true_ones_and_the_rest_is_spread_like_them():
    result = exact(TAPS, infer_destinations=True, corridors=True)
    chained = TAPS[TAPS.duplicated("card", keep=False)]
    weights = chained["stop"].map(TAPS["stop"].value_counts() / chained["stop"].value_counts())
    expected = weights.groupby(chained["to"]).sum().reindex(STOPS["stop_id"], fill_value=0)
    assert np.abs(counts(result, "alightings_noisy_count") - expected).max() <= 1
    facts = result.statement.to_dict()
    assert facts["share_inferred"] == pytest.approx(len(chained) / len(TAPS), abs=0.001)
    assert "do not cover the errors of this inference" in result.statement.to_html()


def test_unchained_trips_go_where_the_chained_ones_of_their_origin_go():
    pairs = [day_of(("08:00", home, -1, "A"), ("17:00", work, -1, "A")) for home, work in ((0, 10), (40, 50))]
    once = day_of(("08:00", 0, -1, "A"))
    taps = pd.concat([each.assign(card=each["card"] + 100 * n) for n, each in enumerate([*pairs, once])])
    found = flows(exact(taps, infer_destinations=True, flows=True, model=True))
    assert found == {("0000", "0010"): 100, ("0010", "0000"): 50, ("0040", "0050"): 50, ("0050", "0040"): 50}


def test_a_recorded_destination_is_kept():
    taps = day_of(("08:00", 0, 7, "A"), ("17:00", 10, -1, "A"))
    found = flows(exact(taps, **RECORDED, infer_destinations=True, flows=True))
    assert found == {("0000", "0007"): 50, ("0010", "0000"): 50}


def test_a_feed_gives_the_later_stop_that_is_nearest(tmp_path):
    trips = [{"at": 480, "path": "ABC"}, {"at": 900, "path": "EDCB", "route": "S"}]
    feed = gtfs.save(gtfs.feed(trips), tmp_path / "feed.zip")
    stops = pd.DataFrame({"stop_id": list("ABCDEF"), "lon": 10 + np.arange(6) / 100, "lat": 50})
    taps = day_of(("08:00", 0, -1, "R"), ("17:00", 0, -1, "S")).assign(stop=["A", "E"] * 50)
    options = {"time_field": "time", "infer_destinations": True, "flows": True, "target_error": None}
    assert flows(release(taps, stops, gtfs=feed, epsilon=EXACT, **options)) == {("A", "C"): 50, ("E", "B"): 50}


@pytest.mark.parametrize("by_coordinates", [False, True])
def test_a_line_gives_its_point_that_is_nearest(by_coordinates):
    lines = pd.DataFrame({"route_id": [1.0], "WKT": [shapely.linestrings([(10, 50), (10.15, 50)]).wkt]})
    taps = day_of(("08:00", 0, -1, 1), ("17:00", 30, -1, 2))
    options = {"time_field": "time", "infer_destinations": True, "routes": lines, "flows": True, "target_error": None}
    if by_coordinates:
        taps = taps.merge(STOPS, left_on="stop", right_on="stop_id").drop(columns=["stop", "stop_id"])
        extent = Extent(9.9, 49.9, 10.3, 50.1, "EPSG:4326")
        result = privatize_trips(taps, "card", cell_size=500, extent=extent, epsilon=EXACT, **options)
    else:
        result = release(taps, STOPS, epsilon=EXACT, **options)
    ends = shapely.get_coordinates(shapely.get_point(result.layers["od"].geometry, -1))
    assert np.allclose(ends[np.argsort(ends[:, 0])], [(10, 50), (10.1, 50)], atol=0.004)


@pytest.mark.parametrize(
    ("legs", "journeys"),
    [
        ([("08:00", 0, 5, "A"), ("08:40", 5, 9, "B"), ("09:30", 9, 15, "C")], {(0, 15): 1}),
        ([("08:00", 0, 5, "A"), ("09:01", 5, 9, "B")], {(0, 5): 1, (5, 9): 1}),
        ([("08:00", 0, 5, "A"), ("08:40", 5, 9, "A")], {(0, 5): 1, (5, 9): 1}),
        ([("08:00", 0, 5, "A"), ("08:40", 5, 0, "B")], {(0, 5): 1, (5, 0): 1}),
        ([("08:00", 0, 5, "A")] * 3 + [("08:40", 5, 9, "B")] * 2, {(0, 9): 2, (0, 5): 1}),
    ],
    ids=["three legs", "too late", "same route", "back again", "a party"],
)
def test_journeys(legs, journeys):
    found = flows(exact(day_of(*legs), **RECORDED, transfer_minutes=60, flows=True))
    assert found == {(f"{a:04}", f"{b:04}"): 50 * count for (a, b), count in journeys.items()}


def test_transfers_are_counted_where_they_happen():
    result, changes = exact(TAPS, **RECORDED, transfer_minutes=60), (TAPS["route_id"] == "B").sum()
    assert result.layers["transfers"].table[["stop_id", "noisy_count"]].to_numpy().tolist() == [[f"{HUB:04}", changes]]
    share = result.statement.to_dict()["share_with_transfer"]
    assert share == pytest.approx(changes / (len(TAPS) - changes), abs=0.001)


@pytest.mark.parametrize(("unit", "journeys"), [("rider", 50), ("rider-day", 100)])
def test_a_journey_does_not_cross_units(unit, journeys):
    taps = day_of(("23:50", 0, 5, "A"), ("00:10", 5, 9, "B"))
    taps.loc[1::2, "time"] += pd.Timedelta(days=1)
    days = {"unit": unit, "start": "2026-03-02", "end": "2026-03-04"}
    assert exact(taps, **RECORDED, **days, transfer_minutes=60).figures["total"] == journeys


def true_travel(taps, result):
    """For each row of the layer: its true mean minutes and km, or its true share."""
    xy = STOPS.set_index("stop_id") * [71.69, 111.23]
    way = xy.loc[taps["to"]].to_numpy() - xy.loc[taps["stop"]].to_numpy()
    taps = taps.assign(minutes=(taps["until"] - taps["time"]).dt.total_seconds() / 60, km=np.hypot(*way.T))
    rows = []

    def among(field, ids):
        return taps[field].isin(json.loads(ids))

    for row in result.layers["travel"].table.itertuples():
        own = taps["time"].notna()
        if row.travel_of.startswith("class"):
            values = taps[row.travel_of.split()[-1]]
            rows.append({"share": ((values >= row.class_from) & ~(values >= row.class_to)).mean()})
            continue
        if row.travel_of == "interval":
            own = (taps["time"].dt.hour >= int(row.band[:2])) & (taps["time"].dt.hour < int(row.band[6:8]))
        elif row.travel_of == "area":
            own = among("stop", row.stop_ids)
        elif row.travel_of == "corridor":
            own = among("stop", row.origin_stop_ids) & among("to", row.destination_stop_ids)
        rows.append({"mean_minutes": taps["minutes"][own].mean(), "mean_km": taps["km"][own].mean()})
    return pd.DataFrame(rows)


TIMED = RECORDED | {"end_time_field": "until", "travel": True, "corridors": True, "time_band": 720}


def test_with_no_noise_travel_equals_the_records_and_a_trip_of_a_week_moves_nothing():
    taps = commuters(300)
    late = taps[:40].assign(card=np.arange(40) + 10**6, until=taps["time"][:40] + pd.Timedelta(days=7))
    result = exact(pd.concat([taps, late, late.assign(until=pd.NaT)]), **TIMED)
    table, true = result.layers["travel"].table, true_travel(taps, result)
    assert set(table["travel_of"][table["mean_km"].notna()]) == {"all trips", "interval", "area", "corridor"}
    for field, tolerance in (("mean_minutes", 0.11), ("mean_km", 0.03), ("share", 0.002)):
        assert (table[field] - true[field]).abs().max() <= tolerance
    assert table["share"].sum() == pytest.approx(2, abs=0.02)


def test_exit_taps_give_the_same_travel_as_end_times():
    taps = commuters(300)
    exits = taps.assign(stop=taps["to"], time=taps["until"], tap="exit")
    rows = pd.concat([taps.assign(tap="entry"), exits]).drop(columns=["to", "until"])
    tables = (
        exact(*given, travel=True, **more).layers["travel"].table
        for given, more in (([rows], {"tap_field": "tap"}), ([taps], RECORDED | {"end_time_field": "until"}))
    )
    pd.testing.assert_frame_equal(*(table[["mean_minutes", "mean_km"]][:1] for table in tables))


def test_the_margins_of_travel_hold_where_the_capped_riders_differ():
    taps = commuters(12_000)
    busy = taps.groupby("card")["card"].transform("size") > 4  # those who change, and so make shorter trips
    assert busy.mean() > 0.3
    held = []
    for seed in range(8):
        result = release(taps, STOPS, **TIMED, max_trips=4, epsilon=3, seed=seed)
        table, true = result.layers["travel"].table, true_travel(taps, result)
        for field in true:
            margin = table[f"{field.removeprefix('mean_')}_margin95"]
            held += ((table[field] - true[field]).abs() <= margin)[margin.notna()].tolist()
    assert len(held) > 300
    assert share_bounds(sum(held), len(held))[1] >= 0.95


@pytest.mark.parametrize("unit", ["rider", "rider-day", "rider-week"])
@pytest.mark.parametrize("trips", [6, 300])
def test_one_unit_changes_a_release_by_at_most_epsilon(monkeypatch, unit, trips):
    """The added taps lie between other riders' and, for days and weeks, right after the same rider's last one."""
    first = pd.Timestamp("2026-03-09")
    time = first + pd.to_timedelta(np.linspace(0, 1439, trips).round(), "min")
    added = taps_at(
        [1] * trips, np.arange(trips) * 7 % 20, np.zeros(trips, int), time=time, route_id=["C", "D"] * (trips // 2)
    )
    added["until"] = time + pd.Timedelta(minutes=200)
    eve = added[1:2].assign(time=first - pd.Timedelta(minutes=1), until=first)
    others = commuters(1500, 1)
    others[["time", "until"]] += pd.Timedelta(days=7)
    taps = others if unit == "rider" else pd.concat([others, eve])
    options = ALL | {"unit": unit, "start": "2026-03-02", "end": "2026-03-16", "max_trips": 6, "epsilon": 40, "seed": 0}
    loss, result = exact_loss(monkeypatch, lambda rows: release(rows, STOPS, **options), taps, pd.concat([taps, added]))
    assert "minutes and km of areas" in result.statement.to_dict()["tables"]
    assert result.statement.to_dict()["epsilon"] == 40
    assert 0.2 < loss / 40 <= 1 + 1e-9


def test_a_later_release_keeps_the_rules_and_a_summary_repeats_the_caveat():
    first = release(
        TAPS, STOPS, **ALL, totals=True, model=True, start="2026-03-02", end="2026-03-03", epsilon=5, seed=0
    )
    later = release(TAPS, STOPS, same_as=first, start="2026-03-03", end="2026-03-04", seed=1)
    assert {"travel", "transfers"} <= set(later.layers)
    assert later.statement.to_dict()["share_inferred"] > 0.9
    summary = summarize_release(later, earlier=first)
    assert "do not cover the inference" in summary.statement.to_html()


def test_end_times_that_cannot_be_used_are_reported():
    result = exact(TAPS.assign(until=TAPS["time"] - pd.Timedelta(minutes=5)), **TIMED)
    assert any("are in no travel time" in line for line in result.private.warnings)


def test_too_few_riders_get_no_figure():
    result = release(commuters(10), STOPS, **ALL, seed=0)
    assert result.layers["travel"].table[["mean_minutes", "mean_km", "share"]].isna().all().all()
    assert result.layers["transfers"].table.empty
    assert result.statement.to_dict()["share_inferred"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"infer_destinations": True, "unit": "trip"}, "UNIT cannot be trip"),
        ({"transfer_minutes": 60, "time_field": None}, "need TIME_FIELD"),
        ({"transfer_minutes": 0}, "TRANSFER_MINUTES"),
        ({"gtfs": "feed.zip"}, "Set INFER_DESTINATIONS"),
        ({"travel": True, "destination_field": "to"}, "need END_TIME_FIELD"),
        ({"travel": True, "end_time_field": "until"}, "need the destinations"),
        ({"infer_destinations": True, "routes": TAPS}, "ROUTES is INPUT itself"),
        ({"infer_destinations": True, "routes": STOPS.assign(route_id="A")}, "must have lines"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        exact(TAPS, **options)
