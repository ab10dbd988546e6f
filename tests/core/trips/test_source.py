"""Trips as agencies hold them."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support.taps import EXACT, counts, exact_trips, read, stop_list, taps_at, tides_fares
from transit_privacy.core import Clock, Extent, InputError, privatize_trips
from transit_privacy.core.progress import SILENT
from transit_privacy.core.taps.trip_source import TripSource

STOPS = stop_list(3)
A, B, C = STOPS["stop_id"]
ZONES = geopandas.GeoDataFrame(
    {"zone_id": ["w", "e"]}, geometry=shapely.box([9, 10.005], 49, [10.005, 11], 51), crs=4326
)
AREA = Extent(9.99, 49.99, 10.03, 50.01)


def rides(count=60):
    """From beside the first stop to beside the last, with no id of any kind."""
    return pd.DataFrame({"start_lon": [10.0002] * count, "start_lat": 50.0002, "end_lon": 10.0198, "end_lat": 50.0002})


def exactly(*given, **options):
    return privatize_trips(*given, **({"epsilon": EXACT, "target_error": None} | options))


def test_a_shared_id_is_named_and_can_be_marked_as_no_card():
    taps = taps_at(np.append(np.arange(1200) // 2 + 1, np.zeros(800, int)), [0] * 2000)
    source = TripSource(taps, "card", "stop", STOPS, None, {})
    source.read(*Clock().period(None, None), {}, SILENT)
    assert source.busiest_ids[0] == ("0", 800)
    for rule, total, said in (("leave out", 1200, "are not counted"), ("count", 2000, "count as one rider each")):
        result = exactly(taps, "card", "stop", STOPS, no_card_ids="0", no_card=rule, max_trips=2)
        assert counts(result)[0] == total
        assert f"which the publisher marked by their id, {said}" in result.statement.to_html()
        assert "The id" not in " ".join(result.private.warnings)
    assert "or one trip made without a card" in result.statement.to_html()


def test_trips_with_no_stop_are_left_out_with_a_warning():
    trips = read(pd.DataFrame({"bike": np.arange(40), "stop": [A] * 16 + [""] * 24}), "bike", "stop", STOPS)
    assert sum(trips.sizes.elements()) == 16
    assert trips.warnings[0].startswith("24 of 40 records (60%) were left out. For 24, they have no stop.")


def test_an_id_that_lost_its_last_zero_is_found_unless_that_is_ambiguous():
    taps = pd.DataFrame({"bike": np.arange(50) % 9, "stop": ["7001.10"] * 10 + ["7001.1"] * 20 + ["JC901"] * 20})
    stops = pd.DataFrame({"stop_id": ["7001.10", "JC901"]})
    assert exact_trips(taps, "bike", "stop", stops) == {(0,): 30, (1,): 20}
    assert "'7001.1' as '7001.10'" in " ".join(read(taps, "bike", "stop", stops).log)
    stops.loc[2] = "7001.100"
    assert "row 11 has '7001.1'" in read(taps, "bike", "stop", stops).warnings[0]


@pytest.mark.parametrize("field", ["ride_id", "code"])
def test_a_row_number_is_refused_with_or_without_one_repeat_unless_the_unit_is_a_trip(field):
    taps = pd.DataFrame({field: [f"R{n % 1000}" for n in range(1001)], "stop": A})
    for records in (taps, taps[:-1], pd.concat([taps, taps[:1].loc[[0] * 500]])):
        with pytest.raises(InputError, match="set UNIT to trip"):
            privatize_trips(records, field, "stop", STOPS)
    result = exactly(taps, field, "stop", STOPS, unit="trip")
    assert counts(result)[0] == 1001
    assert "one trip of one passenger" in result.statement.to_html()
    assert "any one rider" not in result.statement.to_html()


def test_with_no_person_the_unit_must_be_declared():
    with pytest.raises(InputError, match="Set PERSON_FIELD"):
        privatize_trips(rides(), zones=ZONES)
    assert read(rides(), zones=ZONES, unit="trip").sizes == {1: 60}


def test_a_party_is_as_many_trips_of_its_card():
    fares = tides_fares(A, B).assign(num_riders=3)
    fares.loc[0, "num_riders"] = None
    assert read(fares, "token_id", "stop_id", STOPS).sizes == {4: 1, 6: 499}
    assert read(fares, None, "stop_id", STOPS, unit="trip").sizes == {1: 2998}


def test_the_bus_is_not_the_rider_of_a_tides_fare():
    with pytest.raises(InputError, match="the card is token_id"):
        read(tides_fares(A, B), "vehicle_id", "stop_id", STOPS)


def test_categories_come_from_the_public_list():
    taps = taps_at([1, 1, 2, 2, 3], [0] * 5, fare=["Adult", "child", "adult", "Mayor", "Adult"])
    options = {"group_field": "fare", "group_values": "child, senior, adult"}
    assert exact_trips(taps, "card", "stop", STOPS, **options) == {(0, 0): 1, (0, 2): 3}
    assert "row 4 has 'Mayor'" in read(taps, "card", "stop", STOPS, **options).warnings[0]
    with pytest.raises(InputError, match="never taken from the records"):
        read(taps, "card", "stop", STOPS, group_field="fare")


def test_coordinates_are_counted_in_zones_or_at_the_nearest_stop():
    options = {"unit": "trip", "wants_destinations": True}
    assert exact_trips(rides(), zones=ZONES, **options) == {(1, 0): 60}
    assert exact_trips(rides(), stops=STOPS, **options) == {(0, 2): 60}
    own = geopandas.GeoDataFrame(geometry=shapely.points([[10.0002, 50.0002]] * 60), crs=4326).to_crs(32632)
    assert exact_trips(own, zones=ZONES, unit="trip") == {(1,): 60}
    with pytest.raises(InputError, match="swapped"):
        read(rides(), zones=ZONES, unit="trip", origin_x_field="start_lat", origin_y_field="start_lon")


@pytest.mark.parametrize("area", [{"extent": AREA}, {"zones": ZONES.clip(AREA.bounds)}], ids=["extent", "zones"])
def test_the_grid_is_the_same_with_and_without_a_far_trip(area):
    far = pd.concat([rides(), rides(1).assign(start_lon=10.029), rides(1).assign(start_lat=60)])
    one, other = (exactly(trips, unit="trip", cell_size=500, **area).output for trips in (rides(), far))
    assert one["cell_id"].equals(other["cell_id"])
    assert one.geometry.equals(other.geometry)
    assert one.union_all().contains(shapely.box(*AREA.bounds))
    assert np.allclose(one.to_crs(32632).area, 500**2, rtol=0.01)
    assert one[one.contains(shapely.Point(10.0002, 50.0002))]["noisy_count"].tolist() == [60]
    assert (one["noisy_count"].sum(), other["noisy_count"].sum()) == (60, 61)


def test_the_grid_never_takes_its_area_from_the_trips():
    trips = rides().assign(start_lon=np.linspace(10, 10.1, 60), start_lat=np.linspace(50, 50.1, 60))
    with pytest.raises(InputError, match="needs a public area"):
        read(trips, unit="trip", cell_size=500)
    with pytest.raises(InputError, match="extent of the trips themselves"):
        read(trips, unit="trip", cell_size=500, extent=Extent(10, 50, 10.1, 50.1))
    with pytest.raises(InputError, match="Too many squares"):
        read(trips, unit="trip", cell_size=10, extent=Extent(0, 0, 20, 60))


def test_stops_can_be_grouped_in_squares():
    output = exactly(taps_at([1, 1, 2], [0, 1, 2]), "card", "stop", STOPS, cell_size=50_000, max_trips=2).output
    assert output["noisy_count"].tolist() == [3]


def test_an_unknown_option_is_an_error():
    with pytest.raises(TypeError, match="nonsense"):
        privatize_trips(rides(), nonsense=3)
