"""A layer with times opens on one of them, and shows the others when it is played."""

import pytest

from support.examples import examples
from support.qgis import drawn, legend, reopen, rows, run

HOURS = {"TIME_FIELD": "tap_on_time", "TIME_BAND": 180, "EPSILON": 20}


@pytest.mark.parametrize(
    ("name", "more", "suffix", "output", "place"),
    [
        ("privatizetrips", HOURS, ".gpkg", "OUTPUT", "stop_id"),
        (
            "privatizetrips",
            HOURS | {"DAY_TYPES": True, "DESTINATION_FIELD": "tap_off_stop"},
            ".shp",
            "OUTPUT",
            "stop_id",
        ),
        ("privatizetraffic", {"TIME_ZONE": "Asia/Kolkata"}, ".gpkg", "OUTPUT_BANDS", "street_id"),
        ("replaytrajectorystream", {"TIME_ZONE": "America/Denver"}, ".geojson", "OUTPUT_STREETS", "street_id"),
        ("cloaktimestamps", {}, ".gpkg", "OUTPUT_CELLS", "tap_on_stop"),
    ],
)
def test_each_place_is_drawn_once_until_the_layer_is_played(city, tmp_path, name, more, suffix, output, place):
    outputs = {key: tmp_path / f"{key}{suffix}" for key in ("OUTPUT", output)}
    layer = reopen(run(name, **examples(city)[name], **more, **outputs)[output])
    table = rows(layer)
    at_first = table[drawn(layer)]
    assert len(at_first) and at_first[place].is_unique
    assert table[drawn(layer, playing=True)]["start_time"].nunique() > 1
    assert legend(layer)[0].endswith("(play the layer for other times)")
