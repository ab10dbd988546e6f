import pandas as pd
import pytest
import shapely

from transit_privacy.core import sample_city
from transit_privacy.core.geo.snapping import Snapper
from transit_privacy.core.publishing.recorder import is_sample


@pytest.fixture(scope="module", params=[0.1, 1.5])
def city(request):
    return sample_city(request.param)


def test_cars_keep_to_the_streets(city):
    positions = shapely.get_coordinates(city.positions.geometry)
    assert (
        Snapper(city.streets.geometry, city.streets.crs, 30).cells(positions, city.positions.crs) >= 0
    ).mean() > 0.99


def test_riders_alight_when_the_timetable_says(city):
    calls = city.gtfs["stop_times"].merge(city.gtfs["trips"])
    taps = city.taps.table
    alightings = pd.MultiIndex.from_arrays(
        [taps["route_id"], taps["tap_off_stop"], taps["tap_off_time"].dt.strftime("%X")]
    )
    assert alightings.isin(pd.MultiIndex.from_frame(calls[["route_id", "stop_id", "arrival_time"]])).mean() > 0.999


def test_a_few_hubs_dwarf_the_other_stops(city):
    boardings = city.stops.table["boardings"]
    assert boardings.max() > 10 * boardings.median()


def test_even_the_largest_city_is_known_as_a_sample():
    assert is_sample(sample_city(100).zones)
