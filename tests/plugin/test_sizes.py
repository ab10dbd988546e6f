"""An output's size follows its information, and a format gets no more than its readers can open."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import (
    QgsDateTimeRange,
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingException,
    QgsVectorLayerTemporalContext,
)
from qgis.PyQt.QtCore import QDateTime

from support.outputs import in_geopackage, release
from support.packages import features
from support.qgis import Log, drawn, legend, reopen, rows, run
from support.zones import detailed_zones, zone_centres
from transit_privacy.core import Ledger, manage_ledger
from transit_privacy.core.geo import repeats
from transit_privacy.core.progress import SILENT
from transit_privacy.core.result import Layer
from transit_privacy.plugin.reading.releases import find_release
from transit_privacy.plugin.writing import delivery
from transit_privacy.plugin.writing.copying import write_file

ZONES, HOURS, VERTICES = 4, 7 * 24, 4000
SHAPES = detailed_zones(ZONES, VERTICES)
REPEATED = ZONES * HOURS * VERTICES * 16  # bytes, if each row had a copy of its shape


@pytest.fixture(autouse=True)
def no_allowance_for_small_layers(monkeypatch):
    monkeypatch.setattr(repeats, "_SIMPLIFIED_IN_ALL", 0)


def read(output, key="output"):
    return find_release(reopen(output), QgsProcessingContext()).layers[key].read()


def shapes_of(output):
    layer = reopen(output)
    return [bytes(feature.geometry().asWkb()) for feature in layer.getFeatures(QgsFeatureRequest().setLimit(3))]


@pytest.fixture(scope="module")
def hourly(provider, tmp_path_factory):
    """The parameters of a release by zone and hour. One zone has no trips."""
    folder = tmp_path_factory.mktemp("zones")
    zones = Layer(pd.DataFrame({"zone": list("abcd"), "note": "text"}), SHAPES, "EPSG:4326")
    write_file(zones, folder / "zones.gpkg", "zones", SILENT)
    number = np.arange(30 * 3 * HOURS)
    lon, lat = zone_centres(ZONES)[number % 3].T
    times = pd.Timestamp("2026-03-02 00:30") + pd.to_timedelta(number // 3 % HOURS, "h")
    trips = Layer(pd.DataFrame({"time": times}), shapely.points(lon, lat), "EPSG:4326")
    write_file(trips, folder / "trips.gpkg", "trips", SILENT)
    values = {"INPUT": folder / "trips.gpkg", "UNIT": "trip", "ZONES": folder / "zones.gpkg"}
    values |= {"ZONE_ID_FIELD": "zone", "TIME_FIELD": "time", "TIME_BAND": 60, "BY_DATE": True, "EPSILON": 20}
    return values | {"START": "2026-03-02", "END": "2026-03-09"}


@pytest.fixture(scope="module")
def written(hourly, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    return run("privatizetrips", **hourly, LEDGER=folder / "ledger.sqlite", OUTPUT=folder / "out.gpkg")["OUTPUT"]


def test_a_geopackage_stores_a_shape_once_and_gives_it_in_every_row(written):
    from osgeo_utils.samples.validate_gpkg import check

    layer = reopen(written)
    assert Path(written).stat().st_size < REPEATED / 50
    assert (layer.featureCount(), len(layer.dataProvider().subLayers())) == (ZONES * HOURS, 1)
    assert shapes_of(written) == [SHAPES[0].wkb] * 3
    assert layer.getFeature(ZONES * HOURS).geometry().asWkb() == SHAPES[-1].wkb
    assert layer.extent().width() == pytest.approx(np.ptp(shapely.total_bounds(SHAPES)[::2]))
    assert legend(layer)[0].startswith("Opens on") and "Protected unit" in layer.metadata().abstract()
    assert rows(layer)["noisy_count"].notna().mean() > 0.5
    check(written)


def test_it_plays_in_the_temporal_controller(written):
    layer, context = reopen(written), QgsVectorLayerTemporalContext()
    context.setLayer(layer)
    frame = QgsDateTimeRange(QDateTime(2026, 3, 4, 8, 0), QDateTime(2026, 3, 4, 9, 0), True, False)
    shown = list(layer.getFeatures(layer.temporalProperties().createFilterString(context, frame)))
    assert [(row["zone"], bytes(row.geometry().asWkb())) for row in shown] == list(
        zip("abcd", shapely.to_wkb(SHAPES), strict=True)
    )


def test_each_shape_is_drawn_once(written):
    for output, place in ((written, "zone"), (written.replace("out.gpkg", "out_areas.gpkg"), "area_id")):
        table = rows(output)
        assert sorted(table[place][drawn(reopen(output))]) == sorted(set(table[place])) != sorted(table[place])


def test_a_temporary_layer_is_no_larger(hourly):
    layer = run("privatizetrips", **hourly)["OUTPUT"]
    assert Path(layer.source().partition("|")[0]).stat().st_size < REPEATED / 50
    assert len(read(layer).table) == ZONES * HOURS


@pytest.mark.parametrize("name", ["again.shp", "again.fgb", "table"])
def test_other_formats_simplify_the_repeats_and_give_back_exact_shapes(written, tmp_path, name):
    target, log = tmp_path / name if "." in name else in_geopackage(tmp_path / "all.gpkg", name), Log()
    again = run("writerelease", log, INPUT=written, OUTPUT=target)["OUTPUT"]
    assert "simplified" in log
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < REPEATED / 8
    back = run("writerelease", INPUT=again, OUTPUT=tmp_path / "back.gpkg")["OUTPUT"]
    pd.testing.assert_frame_equal(read(back).table, read(written).table)
    shapes = read(back).geometry
    assert len(set(map(id, shapes))) == ZONES
    assert shapely.equals(shapes[HOURS - 1 :: HOURS], SHAPES).all()


@pytest.mark.parametrize("target", [lambda path: path, lambda path: in_geopackage(path, "out")])
def test_it_is_replaced_like_any_output(written, tmp_path, target, capfd):
    run("writerelease", INPUT=written, OUTPUT=tmp_path / "out.gpkg")
    again = run("writerelease", INPUT=written, OUTPUT=target(tmp_path / "out.gpkg"))["OUTPUT"]
    assert rows(again).equals(rows(written))
    assert "transit_privacy" not in str(reopen(tmp_path / "out.gpkg").dataProvider().subLayers())
    assert "ERROR" not in capfd.readouterr().err


def test_its_package_and_its_summary_are_small(written, tmp_path):
    run("packagerelease", INPUT=written, OUTPUT=tmp_path / "package")
    assert len(set(map(id, read(written).geometry))) == ZONES  # as it is held in memory
    assert sum(file.stat().st_size for file in (tmp_path / "package").rglob("*")) < REPEATED / 8
    listed = features(tmp_path / "package/data/places.geojson")
    assert (len(listed), len(listed[0]["geometry"]["coordinates"][0])) == (ZONES, VERTICES + 1)
    assert shapes_of(tmp_path / "package/data/places.gpkg") == [SHAPES[0].wkb] * 3
    total = run("summarizerelease", INPUT=written, OUTPUT=tmp_path / "summary.gpkg")["OUTPUT"]
    assert rows(total)["noisy_count"].sum() == pytest.approx(30 * 3 * HOURS, rel=0.05)


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_too_many_rows_for_a_spreadsheet_go_whole_to_a_geopackage(stops, tmp_path, monkeypatch, suffix):
    release(stops, tmp_path / f"out.{suffix}")
    monkeypatch.setattr(delivery, "SHEET_ROWS", 2)
    results = release(stops, tmp_path / f"out.{suffix}", log := Log())
    assert results["OUTPUT"] == str(tmp_path / f"out_{suffix}.gpkg")
    assert f"written whole to out_{suffix}.gpkg" in log
    assert not (tmp_path / f"out.{suffix}").exists()  # it was the earlier release
    assert results["OUTPUT_TOTALS"] == str(tmp_path / f"out_totals.{suffix}")
    assert (len(read(results["OUTPUT"]).table), len(read(results["OUTPUT"], "totals").table)) == (3, 1)
    assert len(manage_ledger(Ledger()).output) == 2


def test_that_geopackage_replaces_no_file_of_the_user(city, stops, tmp_path, monkeypatch):
    own = Path(shutil.copy(city["OUTPUT_ZONES"], tmp_path / "out_xlsx.gpkg"))
    monkeypatch.setattr(delivery, "SHEET_ROWS", 2)
    with pytest.raises(QgsProcessingException, match=r"holds other data.*kept in"):
        release(stops, tmp_path / "out.xlsx")
    assert own.read_bytes() == Path(city["OUTPUT_ZONES"]).read_bytes()


def test_text_that_is_too_long_for_a_cell_goes_on_in_the_next(tmp_path):
    table = pd.DataFrame({"lon": [4, 5], "lat": 45, "boardings_am": 500, "note": ["x" * 40_000, "short"]})
    table.to_csv(tmp_path / "stops.csv", index=False)
    output = release(tmp_path / "stops.csv", tmp_path / "out.xlsx", KEEP_FIELDS="note")["OUTPUT"]
    assert [len(rows(output)[field][0]) for field in ("note", "note_2")] == [32_767, 7233]
    assert read(output).table["note"].tolist() == table["note"].tolist()


@pytest.mark.parametrize("suffix", [".geojson", ".geojsonl"])
def test_a_geojson_output_is_cut_at_180(tmp_path, suffix):
    road = Layer(pd.DataFrame({"id": [1]}), shapely.linestrings([[[179.9, -16], [-179.9, -17]]]), "EPSG:4326")
    write_file(road, tmp_path / f"out{suffix}", None, SILENT)
    written = json.loads((tmp_path / f"out{suffix}").read_bytes())
    lines = written.get("features", [written])[0]["geometry"]["coordinates"]
    assert np.array(lines) == pytest.approx(np.array([[[179.9, -16], [180, -16.5]], [[-180, -16.5], [-179.9, -17]]]))
