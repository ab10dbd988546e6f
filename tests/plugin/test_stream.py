import pytest
from qgis.core import QgsProcessingException

from support.qgis import Log, legend, reopen, rows, run


@pytest.fixture
def stream(city, tmp_path):
    fields = {"PERSON_FIELD": "vehicle_id", "TIME_FIELD": "timestamp", "CELL_ID_FIELD": "segment_id"}
    inputs = {"INPUT": city["OUTPUT_POSITIONS"], "CELLS": city["OUTPUT_STREETS"], **fields}

    def hour(first, **more):
        period = {"START": f"2026-03-02T{first:02}:00", "END": f"2026-03-02T{first + 1:02}:00"}
        return run("replaytrajectorystream", **inputs | period | {"OUTPUT": tmp_path / f"{first}.gpkg"} | more)

    return hour


def test_a_stream_starts_from_the_files_of_an_earlier_one(stream):
    later = stream(8, EARLIER=stream(7, EPSILON=3)["OUTPUT"], EPSILON=3)
    assert "Started from an earlier release: yes" in reopen(later["OUTPUT"]).metadata().abstract()
    streets = rows(later["OUTPUT_STREETS"])
    assert list(streets) == ["street_id", "segment_ids", "start_time", "end_time", "noisy_count", "margin95", "per_km"]
    assert len(streets) and "per km" in legend(later["OUTPUT_STREETS"])[1]
    assert reopen(later["OUTPUT_STREETS"]).temporalProperties().isActive()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("batch.csv", ""),
        ("batch.csv", "\ufeff\r\n"),
        ("batch.zip", ""),
        ("batch.geojson", ""),
        ("batch.geojson", '{"type": "FeatureCollection", "features": []}'),
        ("batch/.keep", ""),
        ("batch/bus_1.csv", ""),
    ],
)
def test_an_export_in_which_nobody_reported_is_a_batch_of_a_live_feed(stream, tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text, encoding="utf-8")
    values, log = {"INPUT": tmp_path / name.split("/")[0], "END": "2026-03-02T08:02"}, Log()
    with pytest.raises(QgsProcessingException, match=r"is empty|no table|no field"):
        stream(8, **values)
    assert reopen(stream(8, log=log, STATE=tmp_path / "feed.npz", **values)["OUTPUT"]).isValid()
    assert "No usable fix" in log


def test_a_live_feed_takes_no_text_that_one_broken_line_could_stop(stream, tmp_path):
    (tmp_path / "batch.csv").write_text("vehicle_id,timestamp,lon,lat\n1,2026-03-02T08:00:30,-30,0\n", encoding="utf-8")
    layer = f"delimitedtext://{(tmp_path / 'batch.csv').as_uri()}?type=csv&xField=lon&yField=lat&crs=EPSG:4326"
    values = {"STATE": tmp_path / "feed.npz", "END": "2026-03-02T08:02"}
    with pytest.raises(QgsProcessingException, match="Give the path of the file"):
        stream(8, INPUT=f"{layer}&subset=lon<0", **values)
    assert reopen(stream(8, INPUT=layer, **values)["OUTPUT"]).isValid()


def test_a_layer_that_is_not_a_release_cannot_be_started_from(stream, city):
    with pytest.raises(QgsProcessingException, match="EARLIER is"):
        stream(8, EARLIER=city["OUTPUT_POSITIONS"])
