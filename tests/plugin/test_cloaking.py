import shutil

import pytest
from qgis.core import QgsProcessingException

from support.gtfs import every, feed, save, taps
from support.qgis import Log, legend, reopen, rows, run

FIELDS = {"PERSON_FIELD": "card", "TIME_FIELD": "time", "STOP_FIELD": "stop"}


@pytest.fixture
def gtfs(tmp_path):
    return save(feed(every(10, route="07") + every(60, route="7"), "Europe/Berlin"), tmp_path / "feed.zip")


@pytest.fixture
def records(tmp_path):
    groups = [(9, "08:12", "A", {"route_id": "07"}), (5, "08:12", "A", {"route_id": "7"})]
    taps(*groups, (5, "06:01", "A", {"route_id": "07"}), (1, "09:00", "B")).to_csv(tmp_path / "taps.csv", index=False)
    return tmp_path / "taps.csv"


def test_a_band_from_a_headway_table(tmp_path):
    (tmp_path / "headways.csv").write_text("route,headway\n007,8\n8,20\n9,60\n")
    log = Log()
    result = run("cloakingwindowband", log, INPUT=tmp_path / "headways.csv", HEADWAY_FIELD="headway", CYCLE=120)
    table = rows(result["OUTPUT"])
    assert (list(table.route), list(table.verdict)) == (["007", "8", "9"], ["protected", "weak", "no window"])
    assert (result["PROTECTED"], result["NO_WINDOW"], result["WINDOW"]) == (1, 1, 30)
    assert "No window for 1 of 3 rows" in log


def test_a_band_from_gtfs_reopens_styled(gtfs, tmp_path):
    outputs = {"OUTPUT": tmp_path / "band.gpkg", "OUTPUT_STOPS": tmp_path / "stops.gpkg"}
    result = run("cloakingwindowband", GTFS=gtfs, DATE="2026-03-02", DIAGNOSTICS=tmp_path / "band.html", **outputs)
    assert [len(rows(result[name])) for name in outputs] == [2, 4]
    for name in outputs:
        assert [label.split(":")[0] for label in legend(result[name])] == ["Protected", "Weak", "No window"]
    assert "choose Widen" in (tmp_path / "band.html").read_text()


def test_dialogs_start_with_round_windows_and_a_limit_on_the_loss_and_scripts_do_not(provider, gtfs):
    assert provider.algorithm("cloaktimestamps").parameterDefinition("MAX_LOSS").defaultValueForGui() == 0.25
    sizes = provider.algorithm("cloakingwindowband").parameterDefinition("WINDOW_SIZES").defaultValueForGui()
    results = [run("cloakingwindowband", GTFS=gtfs, **more) for more in ({}, {"WINDOW_SIZES": sizes})]
    assert [(result["WINDOW"], result["OFFSET"] > 0) for result in results] == [(20, True), (30, False)]


def test_a_band_needs_one_source(tmp_path):
    with pytest.raises(QgsProcessingException, match="Give either"):
        run("cloakingwindowband", OUTPUT=tmp_path / "band.gpkg")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["", "band.gpkg", "band.shp", "band.csv"])
def test_a_band_in_any_format_cloaks_the_taps(gtfs, records, tmp_path, name):
    band = run("cloakingwindowband", GTFS=gtfs, OFFSET=2, OUTPUT=tmp_path / name if name else "TEMPORARY_OUTPUT")
    table = rows(run("cloaktimestamps", INPUT=records, **FIELDS, BAND=band["OUTPUT"])["OUTPUT"])
    assert list(table) == ["stop", "start_time", "end_time"]
    assert [(stop, start[11:16], end[11:16]) for stop, start, end in table.to_numpy()] == [
        ("A", "07:02", "07:22")
    ] * 9  # UTC


def test_a_cloaked_feed_plays_in_time_and_has_its_reports(gtfs, records, tmp_path):
    outputs = {"OUTPUT": tmp_path / "feed.gpkg", "OUTPUT_CELLS": tmp_path / "cells.gpkg"}
    result = run("cloaktimestamps", INPUT=records, **FIELDS, GTFS=gtfs, DIAGNOSTICS=tmp_path / "checks.html", **outputs)
    assert (result["ROWS_RELEASED"], result["ROWS_WITHHELD"], result["ONE_DEPARTURE_SHARE"]) == (14, 6, 0)
    for name in outputs:
        layer = reopen(result[name])
        layer.loadDefaultStyle()
        assert layer.temporalProperties().isActive()
        assert "not differential privacy" in layer.metadata().abstract()
    assert legend(result["OUTPUT_CELLS"])[1:] == ["14 people"]
    assert (tmp_path / "checks.html").read_text().count("<figure>") == 4


@pytest.mark.parametrize("name", ["cells.gpkg", "cells.shp"])
def test_a_wide_window_does_not_make_a_quiet_stop_look_busy(gtfs, tmp_path, name):
    groups = [(20, "12:12", "A", {"route_id": "07"}), (30, "12:12", "B", {"route_id": "7"})]
    taps(*groups).to_csv(tmp_path / "taps.csv", index=False)
    band = run("cloakingwindowband", GTFS=gtfs, WINDOW_SIZES=1)["OUTPUT"]
    options = {"GTFS": gtfs, "BAND": band, "EXPOSED": 1, "ACCEPT_MOVED_PEAK": True, "OUTPUT_CELLS": tmp_path / name}
    layer = reopen(run("cloaktimestamps", INPUT=tmp_path / "taps.csv", **FIELDS, **options)["OUTPUT_CELLS"])
    classes = {}
    for rule in layer.renderer().rootRule().children():
        classes |= {feature["records"]: rule.label() for feature in layer.getFeatures(rule.filterExpression())}
    assert classes == {20: "30 or more people an hour", 30: "under 20 people an hour"}  # 40 and 15 an hour


def test_taps_with_no_rider_id_are_not_called_people(records, tmp_path):
    fields = {"TIME_FIELD": "time", "STOP_FIELD": "stop", "STOPS": tmp_path / "stops.csv"}
    fields["STOPS"].write_text("stop_id,lon,lat\nA,10,50\nB,11,50\n")
    result = run("cloaktimestamps", INPUT=records, **fields, UNIT=1, OUTPUT_CELLS=tmp_path / "cells.gpkg")
    assert all(label.endswith("taps") for label in legend(result["OUTPUT_CELLS"])[1:])
    assert result["ROWS_RELEASED"] == 19


def test_a_moved_peak_leaves_no_output(records, tmp_path):
    with pytest.raises(QgsProcessingException, match="moves the peak"):
        run("cloaktimestamps", INPUT=records, **FIELDS, WINDOW=720, OUTPUT=tmp_path / "out" / "feed.gpkg")
    assert not list(tmp_path.glob("out/*"))


def test_the_risk_map_is_private_and_styled(gtfs, records, tmp_path):
    result = run("assessrisk", INPUT=records, **FIELDS, GTFS=gtfs, OUTPUT=tmp_path / "risk.gpkg")
    assert (result["SINGLED_OUT_1"], list(rows(result["OUTPUT"]).alone)) == (0.05, [0, 1])
    assert legend(result["OUTPUT"])[-1] == "Nobody is alone"
    assert "do not publish" in reopen(result["OUTPUT"]).metadata().title()


@pytest.mark.parametrize("ending", ["", "/", "/stops.txt"])
def test_the_feed_may_be_a_folder(gtfs, tmp_path, ending):
    shutil.unpack_archive(gtfs, tmp_path / "feed")
    from_folder, from_zip = (run("cloakingwindowband", GTFS=path) for path in (f"{tmp_path}/feed{ending}", gtfs))
    assert rows(from_folder["OUTPUT"]).equals(rows(from_zip["OUTPUT"]))


def test_a_band_saved_as_geojson_keeps_its_last_services(tmp_path):
    gtfs = save(feed(every(10, path="AB")), tmp_path / "feed.zip")
    band = run("cloakingwindowband", GTFS=gtfs, OUTPUT=tmp_path / "band.geojson")["OUTPUT"]
    assert list(rows(band).first_last) == ["06:00-06:00, 21:50-21:50"]
