import json

import geopandas
import pytest
import shapely
from qgis.core import Qgis, QgsProcessingException

from support.cities import city
from support.qgis import Log, legend, reopen, rows, run
from support.taps import EXACT, town, true_counts

TAPS, STOPS = town()


@pytest.fixture
def given(tmp_path):
    TAPS.to_csv(tmp_path / "taps.csv", index=False)
    STOPS.to_csv(tmp_path / "stops.csv", index=False)
    fields = {"PERSON_FIELD": "card", "ORIGIN_FIELD": "stop", "STOP_ID_FIELD": "stop_id"}
    return {"INPUT": tmp_path / "taps.csv", "STOPS": tmp_path / "stops.csv", **fields}


def test_the_required_parameters_give_a_styled_map_and_a_statement(given, tmp_path):
    log = Log()
    result = run("privatizetrips", log, **given, OUTPUT=tmp_path / "out.gpkg")
    table = rows(result["OUTPUT"])
    assert list(table) == ["stop_id", "noisy_count", "suppress", "margin95"]
    assert table["stop_id"].tolist() == STOPS["stop_id"].tolist()
    assert table["suppress"].sum() == result["ROWS_WITHHELD"]
    assert legend(result["OUTPUT"])[-1].startswith("Withheld")
    assert not reopen(result["OUTPUT"]).temporalProperties().isActive()
    facts = json.loads((tmp_path / result["STATEMENT"]).with_suffix(".json").read_text())
    assert (facts["cap"], facts["epsilon"], facts["ledger_total"]) == (result["CAP"], 1, 1)
    assert facts["tables"] == ["boardings by stop"]
    assert "4,000 riders" in log


@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_zones_by_time_play_and_flows_are_lines(given, tmp_path, suffix):
    strips = [shapely.box(9.995 + i / 20, 49, 10.045 + i / 20, 51) for i in range(4)]
    geopandas.GeoDataFrame({"name": list("wxyz")}, geometry=strips, crs=4326).to_file(tmp_path / "zones.gpkg")
    outputs = {name: tmp_path / f"{name}{suffix}" for name in ("OUTPUT", "OUTPUT_OD", "OUTPUT_STOPS")}
    times = {"TIME_FIELD": "time", "TIME_BAND": 720, "BY_DATE": True, "START": "2026-03-02", "END": "2026-03-05"}
    zones = {"ZONES": tmp_path / "zones.gpkg", "ZONE_ID_FIELD": "name", "DESTINATION_FIELD": "to", "MAX_TRIPS": 500}
    result = run("privatizetrips", **given, **outputs, **times, **zones, EPSILON=EXACT, DIAGNOSTICS=tmp_path / "d.html")
    layer = reopen(result["OUTPUT"])
    assert (layer.geometryType(), layer.featureCount()) == (Qgis.GeometryType.Polygon, 4 * 6)
    assert layer.temporalProperties().isActive()
    assert rows(layer)["start_time"].str[8:13].str.replace(" ", "T").tolist()[:3] == ["02T00", "02T12", "03T00"]
    assert reopen(result["OUTPUT_OD"]).geometryType() == Qgis.GeometryType.Line
    assert rows(result["OUTPUT_OD"]).iloc[:, 2].sum() == len(TAPS)
    assert legend(result["OUTPUT_OD"])[0].endswith("trips")
    assert rows(result["OUTPUT_STOPS"]).iloc[:, 1].fillna(0).tolist() == true_counts(TAPS, STOPS).tolist()
    assert "do not publish" in (tmp_path / "d.html").read_text()


def test_a_file_with_one_tap_is_released_too(given, tmp_path):
    TAPS[:1].to_csv(given["INPUT"], index=False)
    options = {"DESTINATION_FIELD": "to", "TIME_FIELD": "time", "TIME_BAND": 720, "OUTPUT_OD": tmp_path / "od.gpkg"}
    result = run("privatizetrips", **given, **options)
    assert (len(rows(result["OUTPUT"])), result["EPSILON_SPENT"]) == (120, 1)
    assert reopen(result["OUTPUT_OD"]).geometryType() == Qgis.GeometryType.Line


@pytest.mark.parametrize(
    ("options", "cancel_at", "message"),
    [({"ORIGIN_FIELD": "time"}, None, "not in the stop list"), ({}, 50, "Cancelled")],
)
def test_a_failed_or_cancelled_run_leaves_nothing(given, tmp_path, options, cancel_at, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("privatizetrips", Log(cancel_at), **given | options, OUTPUT=tmp_path / "out.gpkg")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["stops.csv", "taps.csv"]


def test_one_run_maps_areas_and_corridors(tmp_path):
    taps, stops = city(6000, 600)
    taps.to_csv(tmp_path / "taps.csv", index=False)
    stops.to_csv(tmp_path / "stops.csv", index=False)
    given = {"INPUT": tmp_path / "taps.csv", "STOPS": tmp_path / "stops.csv", "STOP_ID_FIELD": "stop_id"}
    fields = {"PERSON_FIELD": "card", "ORIGIN_FIELD": "stop", "DESTINATION_FIELD": "to", "TIME_FIELD": "time"}
    outputs = {"OUTPUT": tmp_path / "out.gpkg", "OUTPUT_CORRIDORS": tmp_path / "corridors.gpkg"}
    log = Log()
    result = run("privatizetrips", log, **given, **fields, **outputs, TIME_BAND=180, EPSILON=1)
    assert "3-hour interval of the day needs" in log and not reopen(result["OUTPUT"]).temporalProperties().isActive()
    assert 0.1 < result["SHARE_PUBLISHED"] < 0.5 < 0.9 < result["SHARE_IN_AREAS"]
    places = reopen(result["OUTPUT"])
    assert not places.renderer().rootRule().children()[-1].active()
    assert "per km²" in legend(result["OUTPUT_AREAS"])[0] and legend(result["OUTPUT_CORRIDORS"])[0].endswith("trips")
    total = rows(result["OUTPUT_TOTALS"])["boardings_noisy_count"][0]
    assert rows(result["OUTPUT_MODEL"])["trips"].sum() == total == result["TOTAL"]


@pytest.mark.parametrize("flows", ["OUTPUT_OD", "OUTPUT_MODEL"])
def test_flows_bring_corridors_unless_those_are_skipped(given, tmp_path, flows):
    options = given | {"DESTINATION_FIELD": "to", "OUTPUT": tmp_path / "out.gpkg", flows: tmp_path / "flows.gpkg"}
    result = run("privatizetrips", **options, EPSILON=3)
    assert len(rows(result["OUTPUT_CORRIDORS"])) == result["CORRIDORS_PUBLISHED"] > 0
    assert "destination" in rows(result["OUTPUT_MODEL"])
    assert run("privatizetrips", **options, OUTPUT_CORRIDORS=None)["CORRIDORS_PUBLISHED"] == 0


def test_the_legend_of_withheld_stops_allows_for_margins_above_the_threshold(given, tmp_path):
    """Each rider is loyal to one stop, and nearly all their trips are over the cap."""
    TAPS.drop_duplicates("card").sample(frac=20, replace=True, random_state=0).to_csv(given["INPUT"], index=False)
    result = run("privatizetrips", **given, MAX_TRIPS=1, EPSILON=20, OUTPUT=tmp_path / "out.gpkg")
    least = int(rows(result["OUTPUT"])["margin95"].min())
    assert least > result["THRESHOLD"]
    assert legend(result["OUTPUT"])[-1] == f"Withheld (under about {least:,})"
