import numpy as np
import pandas as pd
import pytest
import shapely

from support.packages import csv_cells, features, table_of
from transit_privacy.core.packaging import text_formats
from transit_privacy.core.progress import SILENT


@pytest.fixture
def written(tmp_path):
    def write(table):
        text_formats.write_csv(table, table.csv_fields(), tmp_path / "a.csv", SILENT)
        text_formats.write_geojson(table, table.fields(), table.text.description, tmp_path / "a.geojson", SILENT)
        return csv_cells(tmp_path / "a.csv"), features(tmp_path / "a.geojson")

    return write


def test_numbers_come_back_exactly_across_batches(written, monkeypatch):
    monkeypatch.setattr(text_formats, "_ROWS_AT_ONCE", 7)
    values = np.random.default_rng(1).lognormal(0, 20, 50)
    cells, rows = written(table_of({"x": values, "n": 2**60 + np.arange(50, dtype=np.int64)}))
    assert list(map(float, cells["x"])) == [row["properties"]["x"] for row in rows] == values.tolist()
    assert list(map(int, cells["n"])) == [row["properties"]["n"] for row in rows] == [2**60 + n for n in range(50)]


def test_withheld_is_blank_and_zero_is_not(written):
    counts = {"n": pd.array([0, None], "Int64"), "x": [0.0, np.nan], "suppress": [False, True]}
    cells, rows = written(table_of(counts))
    assert cells.to_numpy().tolist() == [["0", "0.0", "false"], ["", "", "true"]]
    assert rows[1] == {"type": "Feature", "geometry": None, "properties": {"n": None, "x": None, "suppress": True}}


def test_text_stays_text(written):
    texts = ["007", 'a,"b"\nc', "=1+1", "Öst 100%s"]
    cells, rows = written(table_of({"=50%": texts}))
    assert cells["'=50%"].tolist() == [*texts[:2], "'=1+1", texts[3]]
    assert [row["properties"]["=50%"] for row in rows] == texts


def test_times_are_local_and_the_repeated_hour_is_told_apart(written):
    times = pd.to_datetime(["2026-10-25T00:30Z", "2026-10-25T01:30Z", None])
    cells, _ = written(table_of({"t": times, "plain": times.tz_localize(None)}, time_zone="Europe/Berlin"))
    assert cells["t"].tolist() == ["2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00", ""]
    assert cells["plain"][0] == "2026-10-25T00:30:00"


def test_points_are_in_degrees_and_spare_a_field_of_the_same_name(written):
    points = np.array([shapely.Point(500_000, 0), None])
    cells, rows = written(table_of({"Longitude": ["own", "own"]}, geometry=points, crs="EPSG:32631"))
    assert cells.to_dict("list") == {
        "Longitude": ["own", "own"],
        "longitude_wgs84": ["3.0", ""],
        "latitude_wgs84": ["0.0", ""],
    }
    assert [row["geometry"] for row in rows] == [{"type": "Point", "coordinates": [3, 0]}, None]


def test_outer_rings_run_counterclockwise(written):
    clockwise = shapely.box(0, 0, 1, 1, ccw=False)
    shapes = np.array([clockwise, shapely.MultiPolygon([clockwise])])
    _, rows = written(table_of({"id": [1, 2]}, geometry=shapes, crs="EPSG:4326"))
    parts = shapely.get_parts([shapely.geometry.shape(row["geometry"]) for row in rows])
    assert [part.exterior.is_ccw for part in parts] == [True, True]


def test_shapes_without_a_crs_are_not_passed_off_as_degrees(written):
    cells, rows = written(table_of({"id": [1]}, geometry=shapely.points([[5, 5]])))
    assert (list(cells), rows[0]["geometry"]) == (["id"], None)


def test_no_rows(written):
    cells, rows = written(table_of({"id": pd.Series([], dtype=object)}, geometry=np.zeros(0, object), crs="EPSG:4326"))
    assert (list(cells), len(cells), rows) == (["id"], 0, [])


def test_a_road_across_180_is_cut_there(written):
    road = shapely.linestrings([[[800_000, 8_100_000], [840_000, 8_100_000]]])  # in Fiji
    _, rows = written(table_of({"id": [1]}, geometry=road, crs="EPSG:32760"))
    west, east = np.array(rows[0]["geometry"]["coordinates"])[:, :, 0]
    assert (west[1], east[0]) == (180, -180)
    assert 179 < west[0] < 180 < east[1] + 360 < 181


def test_a_models_rows_say_that_they_are_estimates(written, tmp_path):
    cells, _ = written(table_of({"Modelled": ["own"], "trips": [3]}, key="model"))
    assert cells.to_dict("list") == {"Modelled": ["own"], "trips": ["3"], "modelled_": ["true"]}
    assert '"description":"Every row is an estimate' in (tmp_path / "a.geojson").read_text(encoding="utf-8")
