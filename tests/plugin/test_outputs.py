"""Outputs are whole, styled, inert, and never harm an input or an earlier output."""

import json
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import Qgis, QgsExpression, QgsProcessingException, QgsProcessingOutputLayerDefinition, QgsProject

from support.examples import examples
from support.outputs import ODD, in_geopackage, release
from support.qgis import legend, reopen, rows, run
from transit_privacy.core.progress import SILENT
from transit_privacy.core.result import Layer
from transit_privacy.plugin.writing import geopackage, loading
from transit_privacy.plugin.writing.fitting import short_names


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".csv"])
def test_each_format_reopens_with_a_style_that_draws_every_stop(stops, tmp_path, suffix):
    fields = [ODD, "boardings_am", "boardings_pm"]
    layer = reopen(release(stops, tmp_path / f"out put{suffix}", COUNT_FIELDS=fields, KEEP_FIELDS="name")["OUTPUT"])
    assert layer.crs().authid() == "EPSG:4326" or suffix == ".csv"
    assert legend(layer)[-1] == "Withheld (under about 30)"
    assert "Protected unit: one boarding" in layer.metadata().abstract()
    for rule in layer.renderer().rootRule().children():
        assert QgsExpression(rule.filterExpression()).referencedColumns() < set(layer.fields().names())
        layer.selectByExpression(rule.filterExpression(), layer.SelectBehavior.AddToSelection)
    assert layer.selectedFeatureCount() == 3


def test_a_table_without_geometry_goes_to_the_dbf_of_a_shapefile(stops, tmp_path):
    release(stops, tmp_path / "out.shp")  # its shapes must not be left to pair up with the new rows
    (tmp_path / "counts.csv").write_text("stop_id,boardings_am\n01,500\n")
    output = release(tmp_path / "counts.csv", tmp_path / "out.shp", ID_FIELD="stop_id", COMPLETE_LIST=True)["OUTPUT"]
    assert rows(output)["stop_id"].tolist() == ["01"]
    assert not (tmp_path / "out.shp").exists()


def test_users_text_stays_text(stops, tmp_path):
    results = release(stops, tmp_path / "out.csv", COUNT_FIELDS=[ODD], KEEP_FIELDS="name", POLICY="<script>")
    assert pd.read_csv(results["OUTPUT"], dtype=str)["name"].tolist() == ["'=1+1", "<script>alert(1)</script>", "-5"]
    page = (tmp_path / "out_statement.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 2


def test_the_statement_is_written_unasked_and_the_diagnostics_only_on_request(stops, tmp_path):
    results = release(stops, tmp_path / "out.gpkg")
    assert sorted(file.name for file in tmp_path.glob("*.*")) == [
        "out.gpkg",
        "out_areas.gpkg",
        "out_statement.html",
        "out_statement.json",
        "out_totals.gpkg",
    ]
    facts = json.loads((tmp_path / "out_statement.json").read_text(encoding="utf-8"))
    assert (facts["threshold"], facts["epsilon"], facts["ledger_total"]) == (results["THRESHOLD"], 1, 1)
    assert facts["rows_withheld"] == results["ROWS_WITHHELD"]
    release(stops, tmp_path / "out.gpkg", DIAGNOSTICS=tmp_path / "private.html")
    assert "do not publish" in (tmp_path / "private.html").read_text(encoding="utf-8")


def test_a_field_called_fid_does_not_become_the_key(stops, tmp_path):
    release(stops, tmp_path / "out.gpkg", KEEP_FIELDS="fid")
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as database:
        assert database.execute("SELECT rowid, fid FROM out").fetchall() == [(1, "30"), (2, "20"), (3, "10")]


def test_the_geopackage_is_valid(city, tmp_path):
    from osgeo_utils.samples.validate_gpkg import check

    check(release(city["OUTPUT"], tmp_path / "out.gpkg", COUNT_FIELDS="boardings")["OUTPUT"], extra_checks=True)
    layer = reopen(tmp_path / "out.gpkg")
    assert layer.extent() == reopen(city["OUTPUT"]).extent()
    assert len(list(layer.getFeatures(layer.extent()))) == layer.featureCount() > 0


def test_an_output_that_is_open_in_the_project_is_replaced(stops, tmp_path):
    layer = QgsProject.instance().addMapLayer(reopen(release(stops, tmp_path / "out.gpkg")["OUTPUT"]))
    assert rows(layer)["suppress"].tolist() == [False, True, False]
    release(stops, tmp_path / "out.gpkg", COUNT_FIELDS="boardings_pm", EPSILON=0.5)
    assert rows(layer)["suppress"].tolist() == [True, False, False]
    QgsProject.instance().clear()
    assert legend(tmp_path / "out.gpkg")[-1] == "Withheld (under about 20)"


def test_nothing_is_written_without_the_ledger(stops, tmp_path, ledger_path):
    ledger_path.write_text("damaged")
    with pytest.raises(QgsProcessingException, match="damaged"):
        release(stops, tmp_path / "out.gpkg")
    assert [file.name for file in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("rule", [2, "2", "true"])
def test_a_choice_is_a_number_or_a_word(stops, tmp_path, rule):
    release(stops, tmp_path / "out.gpkg", SUPPRESS_ON=rule)
    assert json.loads((tmp_path / "out_statement.json").read_text(encoding="utf-8"))["suppress_on"] == "true"


@pytest.mark.parametrize("epsilon", [0, -1, float("nan"), float("inf"), "nan", "1,5"])
def test_a_bad_epsilon_is_named(stops, epsilon):
    with pytest.raises(QgsProcessingException, match="EPSILON"):
        release(stops, "TEMPORARY_OUTPUT", EPSILON=epsilon)


@pytest.mark.parametrize("output", ["TEMPORARY_OUTPUT", "out.gpkg", "out.shp"])
def test_the_stream_is_loaded_with_its_name_and_plays(city, tmp_path, monkeypatch, output):
    import processing

    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    project = QgsProject.instance()
    project.clear()
    target = QgsProcessingOutputLayerDefinition(str(tmp_path / output) if "." in output else output, project)
    values = examples(city)["replaytrajectorystream"] | {"OUTPUT": target}
    processing.runAndLoadResults("transitprivacy:replaytrajectorystream", values)
    (layer,) = project.mapLayers().values()
    assert layer.name() in ("Traffic (to publish), from 2026-03-02", "out")
    assert layer.temporalProperties().isActive()
    assert values["START"] < rows(layer).iloc[:, 2].max() <= values["END"]  # the last ticks may be withheld
    project.clear()


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".csv", ".xlsx", ".kml", ".fgb", ".gdb"])
def test_a_stream_with_or_without_rows_goes_to_any_format(city, tmp_path, suffix):
    values = examples(city)["replaytrajectorystream"] | {
        "END": "2026-03-02T07:10:00",
        "OUTPUT": tmp_path / f"o{suffix}",
    }
    for floor, empty in ((10**6, True), (0.1, False)):
        results = run("replaytrajectorystream", **values, FLOOR=floor)
        assert (results["ROWS_WRITTEN"] == 0) == empty
        assert Path(results["OUTPUT"]).exists()
    assert reopen(results["OUTPUT"]).featureCount() == results["ROWS_WRITTEN"]


def test_shapefile_names_stay_apart():
    names = ["stop_id", "noisy_count", *(f"hour_{h}_noisy_count" for h in (1, 10)), "boardings_noisy_count"]
    names += ["boardings_suppress", "乗客数乗客数_a", "乗客数乗客数_a2"]
    short = short_names(names)
    assert short[:6] == ["stop_id", "noisy_coun", "hour_1_noi", "hour_10_no", "boardin_nc", "boarding_s"]
    assert len(set(short)) == len(names)
    assert max(len(name.encode()) for name in short) == 10


@pytest.mark.parametrize(
    "stem", ["Zürich", "são_paulo", "Москва", "(2026) release", "it's 50% [a]#b?", "gpkg", "a.b:c"]
)
def test_any_file_name_will_do(stops, tmp_path, stem):
    for suffix in (".gpkg", ".shp"):
        for _ in range(2):
            layer = reopen(release(stops, tmp_path / stem / f"{stem}{suffix}")["OUTPUT"])
        assert len(list(layer.getFeatures(layer.extent()))) == 3
        assert layer.hasSpatialIndex() == Qgis.SpatialIndexPresence.Present or suffix == ".shp"
        assert legend(layer)[-1].startswith("Withheld")


@pytest.mark.parametrize("target", [lambda path: path, lambda path: in_geopackage(path, "Zürich")])
def test_a_geopackage_is_valid_and_not_in_wal_mode(city, tmp_path, target):
    from osgeo_utils.samples.validate_gpkg import check

    values = examples(city)["replaytrajectorystream"] | {"END": "2026-03-02T07:10:00", "TIME_ZONE": "UTC", "FLOOR": 0.1}
    for _ in range(2):
        run("replaytrajectorystream", **values, OUTPUT=target(tmp_path / "out.gpkg"))
    files = list(tmp_path.glob("*.gpkg*"))
    assert files
    for file in files:
        assert file.read_bytes()[18:20] == b"\x01\x01"  # SQLite's mark of a rollback journal
        check(str(file), extra_checks=True, warning_as_error=True)


def test_in_a_dialog_the_statement_and_companions_follow_a_saved_output(provider, city, tmp_path):
    def as_dialog(name):
        return QgsProcessingOutputLayerDefinition(name)

    values = {
        "SCALE": 0.1,
        "OUTPUT": as_dialog(str(tmp_path / "c.gpkg")),
        "OUTPUT_ZONES": as_dialog("TEMPORARY_OUTPUT"),
    }
    run("createsampledata", **provider.algorithm("createsampledata").preprocessParameters(values))
    assert sorted(file.name for file in tmp_path.iterdir()) == ["c.gpkg", "c_zones.gpkg"]  # the others were skipped
    results = release(city["OUTPUT"], tmp_path / "o.gpkg", COUNT_FIELDS="boardings", STATEMENT="TEMPORARY_OUTPUT")
    assert results["STATEMENT"] == str(tmp_path / "o_statement.html")


def test_a_large_temporary_layer_stays_on_disk(stops, monkeypatch):
    monkeypatch.setattr(loading, "_MOST_IN_MEMORY", 2)
    layer = release(stops, "TEMPORARY_OUTPUT")["OUTPUT"]
    assert (layer.providerType(), layer.featureCount()) == ("ogr", 3)
    assert legend(layer)[-1].startswith("Withheld")


def test_writing_needs_the_memory_of_one_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(geopackage, "_CELLS_AT_ONCE", 10_000)
    shapes = shapely.from_wkt(["LINESTRING (0 0, 1 1)", "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3))"])
    size = 200_000
    layer = Layer(pd.DataFrame({"count": np.arange(size)}), shapes[np.arange(size) % 2], "EPSG:4326")
    tracemalloc.start()
    geopackage.write_geopackage(layer, tmp_path / "big.gpkg", "big", SILENT, indexed=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size * 8  # one column
    written = reopen(tmp_path / "big.gpkg")
    assert {feature.geometry().wkbType() for feature in written.getFeatures([1, 2])} == {written.wkbType()}


def test_a_geopackage_goes_on_counting_its_rows_when_it_is_edited(tmp_path):
    geopackage.write_geopackage(Layer(pd.DataFrame({"count": [4, 5, 6]})), tmp_path / "a.gpkg", "counts", SILENT)
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database:
        database.executescript("INSERT INTO counts (count) VALUES (7), (8); DELETE FROM counts WHERE count = 4")
        assert database.execute("SELECT feature_count FROM gpkg_ogr_contents").fetchall() == [(4,)]


def test_running_out_of_memory_gives_advice_and_writes_nothing(stops, tmp_path, monkeypatch):
    monkeypatch.setattr("transit_privacy.core.privatize_stop_counts", lambda *_, **__: np.zeros(2**50))
    with pytest.raises(QgsProcessingException, match="needs more memory"):
        release(stops, tmp_path / "out.gpkg")
    assert not list(tmp_path.glob("out*"))
