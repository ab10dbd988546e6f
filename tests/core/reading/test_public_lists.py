"""A list of places that was made from the records is refused before anything is spent, and a true one is not."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support import streams
from support.cloaking import cloak
from support.taps import read, release, stop_list, taps_at, town
from transit_privacy.core import (
    InputError,
    Ledger,
    as_table,
    privatize_stop_counts,
    privatize_traffic,
    privatize_trips,
    replay_trajectory_stream,
)
from transit_privacy.core.period import Period
from transit_privacy.core.publishing.tracking import refuse_made_from_records, refuse_used_places_only
from transit_privacy.core.reading.columns import StopIds
from transit_privacy.core.reading.place_list import read_places
from transit_privacy.core.reading.records import RecordReader

USED_ONLY = "seems to list only the (stop|zone)s that somebody used"


def pickups(count=600):
    rng = np.random.default_rng(0)
    columns = {"start_lon": 10 + rng.random(count) / 50, "start_lat": 50 + rng.random(count) / 50}
    return pd.DataFrame(columns | {"time": np.where(np.arange(count) % 20, "2026-03-03T08:00", "2026-03-02T08:00")})


def as_stops(trips):
    return pd.DataFrame({"stop_id": range(len(trips)), "lon": trips["start_lon"], "lat": trips["start_lat"]})


@pytest.mark.parametrize("made", [as_stops, lambda trips: as_stops(trips[:40]), lambda trips: as_stops(trips).round(4)])
@pytest.mark.parametrize("period", [{}, {"time_field": "time", "start": "2026-03-02", "end": "2026-03-03"}])
def test_pickup_points_are_no_stops_whether_all_or_some_or_rounded(made, period, ledger_path):
    ledger = Ledger(ledger_path)
    with pytest.raises(InputError, match=f"STOPS {USED_ONLY}"):
        privatize_trips(pickups(), stops=made(pickups()), unit="trip", ledger=ledger, **period)
    with ledger.account() as account:
        assert not account.entries_near(Period())


def test_circles_around_pickup_points_are_no_zones():
    circles = shapely.buffer(shapely.points(pickups()[["start_lon", "start_lat"]].to_numpy()), 0.0001)
    with pytest.raises(InputError, match=f"ZONES {USED_ONLY}"):
        read(pickups(), zones=geopandas.GeoDataFrame(geometry=circles, crs=4326), unit="trip")


@pytest.mark.parametrize("fields", [["stop"], ["to"], ["stop", "to"]])
def test_the_used_stops_are_refused_even_if_each_rider_comes_often(fields):
    rng, stops = np.random.default_rng(0), stop_list(600)
    ends = [rng.choice(600, 300) if field in fields else np.full(300, 7) for field in ("stop", "to")]
    taps = pd.concat([taps_at(range(300), *ends)] * 20)
    read(taps, "card", "stop", stops, destination_field="to")
    used = stops[stops["stop_id"].isin(taps[["stop", "to"]].to_numpy().ravel())]
    with pytest.raises(InputError, match=f"STOPS {USED_ONLY}"):
        read(taps, "card", "stop", used, destination_field="to")


def test_a_small_busy_network_passes_with_a_few_quiet_stops():
    taps = taps_at(np.arange(2003) // 2, np.append(np.arange(2000) % 12, [12, 13, 14]))
    assert len(release(taps, stop_list(15)).output) == 15


@pytest.mark.parametrize("mean", [0.3, 1, 2, 3, 5])
def test_complete_lists_of_equally_quiet_places_are_rarely_refused(mean):
    """This is the worst case. At one refusal in 1,000, over 12 in 2,000 has a chance under one in a million."""
    refused = 0
    for counts in np.random.default_rng(0).poisson(mean, (2000, 150)):
        try:
            refuse_used_places_only("stop", "STOPS", [counts])
        except InputError:
            refused += 1
    assert refused <= 12


def test_a_rank_is_no_id_even_where_most_places_have_no_count():
    rng = np.random.default_rng(0)
    counts = np.where(rng.random(2000) < 0.1, rng.geometric(0.5, 2000), 0)
    ranked = stop_list(2000).assign(n=counts, rank=pd.Series(counts).rank(method="first"))

    def check(id_field):
        places = read_places(as_table(ranked), id_field)
        refuse_made_from_records(places, "CELLS", {"fixes": ranked.set_index(id_field)["n"][places.ids].to_numpy()})

    check("stop_id")
    with pytest.raises(InputError, match="id field 'rank' tracks"):
        check("rank")


def test_a_rank_is_no_id_of_stops_that_trips_are_snapped_to():
    stops = stop_list(40).sample(frac=1, random_state=0).assign(rank=range(40))
    trips = stops.loc[stops.index.repeat(3 + stops["rank"]), ["lon", "lat"]].add_prefix("start_")
    privatize_trips(trips, stops=stops, unit="trip")
    with pytest.raises(InputError, match="id field 'rank' tracks"):
        privatize_trips(trips, stops=stops, stop_id_field="rank", unit="trip")


@pytest.mark.parametrize("cell_size", [0, 500])
def test_a_cloaked_feed_shows_nothing_of_the_stops_that_few_people_used(cell_size):
    """So it needs no check of its list: the used stops and all stops give the same feed."""
    taps, stops = town(1500, 600)
    used = stops[stops["stop_id"].isin(taps["stop"])]
    one, other = (cloak(taps, stops=listed, cell_size=cell_size, window=120).output for listed in (stops, used))
    assert len(one) > 0
    assert one.equals(other)


def test_real_lists_pass_and_their_used_stops_do_not(shared):
    taps = pd.read_csv(shared / "data/taps/singapore_trips.csv", dtype=str)
    stops = geopandas.read_file(shared / "data/taps/singapore_stops.gpkg")
    read(taps, "card_id", "tap_on_stop", stops)
    with pytest.raises(InputError, match=USED_ONLY):
        read(taps, "card_id", "tap_on_stop", stops[stops["stop_id"].isin(taps["tap_on_stop"])])


def test_the_rows_at_each_stop_add_up_over_the_parts_of_a_table():
    readers = []
    for stops in ([0, 1], [1, 1]):
        table = as_table(taps_at([1, 2], stops))
        column = StopIds(table, "stop", read_places(as_table(stop_list(3)), "stop_id"))
        readers.append(RecordReader(table, {"stop": column}))
        list(readers[-1].unjudged_chunks())
    readers[1].add_notes(readers[0].notes())
    assert column.rows_at.tolist() == [1, 3, 0]


def test_giving_the_used_stops_as_the_list_of_stop_counts_is_refused():
    counts = stop_list(600).assign(n=np.random.default_rng(0).geometric(0.3, 600) - 1)
    used = counts[counts["n"] > 0]
    privatize_stop_counts(used[["stop_id", "n"]], "n", stops=counts.drop(columns="n"))
    with pytest.raises(InputError, match=f"STOPS {USED_ONLY}"):
        privatize_stop_counts(used[["stop_id", "n"]], "n", stops=used.drop(columns="n"))


@pytest.mark.parametrize("run", [privatize_traffic, replay_trajectory_stream])
def test_roads_are_not_picked_or_numbered_by_their_traffic(run):
    roads, period = streams.street_grid(12), (streams.minute(0), streams.minute(20))
    fixes, counts = streams.fleet(roads, np.random.default_rng(0).lognormal(0, 1.5, len(roads)), 30, 0, 20)
    roads["rank"] = pd.Series(counts.sum(axis=0)).rank(method="first")
    run(fixes, "person", "time", roads, *period, cell_id_field="segment_id")
    with pytest.raises(InputError, match="id field 'rank' tracks"):
        run(fixes, "person", "time", roads, *period, cell_id_field="rank")
    with pytest.raises(InputError, match="CELLS seems to list only"):
        run(fixes, "person", "time", roads[counts.sum(axis=0) > 0], *period)
    with pytest.raises(InputError, match="No fix lies within"):
        run(fixes[:5].set_geometry(fixes[:5].translate(9000)), "person", "time", roads, *period)


def test_a_list_of_both_ends_is_refused_where_only_boardings_are_released():
    rng, stops = np.random.default_rng(0), stop_list(900)
    taps = taps_at(np.arange(400) // 2, rng.choice(900, 400), rng.choice(900, 400))
    taps["stop"], taps["to"] = "s" + taps["stop"].astype(str), "s" + taps["to"].astype(str)
    stops["stop_id"] = "s" + stops["stop_id"].astype(str)
    read(taps, "card", "stop", stops)
    with pytest.raises(InputError, match=f"STOPS {USED_ONLY}"):
        read(taps, "card", "stop", stops[stops["stop_id"].isin(taps[["stop", "to"]].to_numpy().ravel())])


def test_a_stop_that_rests_on_one_tap_is_noticed_also_if_the_tap_paid_for_two():
    taps = taps_at(np.arange(200), np.arange(200), 200 + np.arange(200) % 20 * 2, fare_action="Enter", num_riders=2)
    taps = taps.assign(transaction_id=[f"t{row}" for row in range(200)], service_date="2026-03-02")
    stops = stop_list(240).drop(index=range(201, 220, 2))
    with pytest.raises(InputError, match=f"STOPS {USED_ONLY}"):
        read(taps, None, "stop", stops, unit="trip")


def test_pickups_and_dropoffs_are_no_stops_where_only_boardings_are_released():
    starts, ends = pickups(1200)[:600], pickups(1200)[600:]
    trips = starts.assign(end_lon=ends["start_lon"].to_numpy(), end_lat=ends["start_lat"].to_numpy())
    with pytest.raises(InputError, match="STOPS seems to"):
        privatize_trips(trips, stops=as_stops(pickups(1200)), unit="trip")
