"""Files that QGIS itself would open wrongly, or not at all."""

import json

import pytest
from qgis.core import QgsProcessingException

from support.qgis import rows, run
from support.taps import EXACT, stop_list


@pytest.fixture
def given(provider, tmp_path):
    stop_list(3).to_csv(tmp_path / "stops.csv", index=False)
    return {"STOPS": tmp_path / "stops.csv", "EPSILON": EXACT, "TARGET_ERROR": 1, "OUTPUT": tmp_path / "out.gpkg"}


def test_a_gpx_file_gives_its_track_points(given, tmp_path):
    track = '<trk><trkseg><trkpt lat="50" lon="10.01"/><trkpt lat="50" lon="10.01"/></trkseg></trk>'
    (tmp_path / "t.gpx").write_text(f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{track * 9}</gpx>')
    result = run("privatizetrips", INPUT=tmp_path / "t.gpx", PERSON_FIELD="track_fid", MAX_TRIPS=2, **given)
    assert rows(result["OUTPUT"])["noisy_count"][1] == 18


def test_plain_json_gets_a_next_step(given, tmp_path):
    (tmp_path / "t.json").write_text(json.dumps({"trips": [{"start_location": {"lat": 50, "lng": 10}}]}))
    with pytest.raises(QgsProcessingException, match="convert it to a CSV file"):
        run("privatizetrips", INPUT=tmp_path / "t.json", UNIT="trip", **given)
