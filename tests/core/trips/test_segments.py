"""Pick-ups by kerb segment."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from transit_privacy.core import InputError, privatize_trips

LINES = [shapely.LineString([(10, 50 + row / 100), (10.01, 50 + row / 100)]) for row in range(3)]
KERBS = geopandas.GeoDataFrame(
    {"segment_id": ["a", "b", "c"], "street": ["Ash", "Elm", "Oak"]}, geometry=LINES, crs=4326
)
RIDES = pd.DataFrame(
    {"pickup_lon": np.linspace(10, 10.01, 35), "pickup_lat": np.repeat([50.0001, 50.01, 51], [20, 10, 5])}
)


def release(rides=RIDES, segments=KERBS, **options):
    return privatize_trips(rides, segments=segments, unit="trip", epsilon=1000, target_error=None, seed=0, **options)


def test_a_pick_up_counts_at_the_nearest_segment():
    result = release()
    assert result.output[["segment_id", "name", "noisy_count"]].to_numpy().tolist() == [
        ["a", "Ash", 20],
        ["b", "Elm", 10],
        ["c", "Oak", 0],
    ]
    assert "segments" in result.statement.published and "stop" not in result.statement.to_text().lower()
    assert any("every segment" in line for line in result.private.log + result.private.warnings)


def test_both_directions_of_a_road_are_one_segment_and_need_no_ids():
    twins = geopandas.GeoDataFrame(geometry=[*LINES, *shapely.reverse(LINES)], crs=4326)
    assert release(segments=twins).output["noisy_count"].tolist() == [20, 10, 0]


def test_trips_may_name_their_segments():
    assert release(pd.DataFrame({"kerb": ["c"] * 4}), origin_field="kerb").output["noisy_count"].tolist() == [0, 0, 4]


def test_other_places_are_refused():
    with pytest.raises(InputError, match="SEGMENTS must be lines"):
        release(segments=KERBS.set_geometry(shapely.centroid(LINES), crs=4326))
    with pytest.raises(InputError, match="STOPS or on SEGMENTS"):
        release(stops=KERBS)
