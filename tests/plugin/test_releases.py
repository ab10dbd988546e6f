"""A release can be found from its main layer and written again, and is kept when writing fails."""

import json
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import shapely
from osgeo import gdal
from qgis.core import QgsProcessingContext, QgsProcessingException, QgsVectorFileWriter, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from support.examples import examples
from support.imports import ROOT
from support.outputs import ODD, contents, in_geopackage, release
from support.qgis import Log, legend, reopen, rows, run
from transit_privacy.core import Ledger, manage_ledger
from transit_privacy.core.errors import InputError
from transit_privacy.core.progress import SILENT
from transit_privacy.core.result import Layer
from transit_privacy.plugin.manifest import StatementText
from transit_privacy.plugin.reading.releases import find_release
from transit_privacy.plugin.reading.written import WrittenLayer
from transit_privacy.plugin.writing import delivery, recovery
from transit_privacy.plugin.writing.content import Content
from transit_privacy.plugin.writing.copying import write_file
from transit_privacy.plugin.writing.formats import SUFFIXES


def found(output):
    return find_release(reopen(output), QgsProcessingContext())


def stream(city, output):
    values = examples(city)["replaytrajectorystream"] | {"END": "2026-03-02T07:10:00", "FLOOR": 0.5}
    return run("replaytrajectorystream", **values, TIME_ZONE="Europe/Berlin", OUTPUT=output)


@pytest.mark.parametrize("output", ["TEMPORARY_OUTPUT", "a/out.gpkg", "a/out.shp", "table"])
def test_the_whole_release_is_found_from_one_layer(city, tmp_path, output):
    target = tmp_path / output if "." in output else output.replace("table", in_geopackage(tmp_path / "a/x.gpkg", "t"))
    results = stream(city, target)
    page, layer = Path(results["STATEMENT"]).read_text(encoding="utf-8"), results["OUTPUT"]
    if output != "TEMPORARY_OUTPUT":
        (tmp_path / "a").rename(tmp_path / "b")
        layer = layer.replace(str(tmp_path / "a"), str(tmp_path / "b"))
    whole = found(layer)
    assert (whole.algorithm, whole.statement.html, whole.missing) == ("replaytrajectorystream", page, [])
    assert (whole.settings["STEP"], whole.settings["ALLOCATOR"], whole.facts["epsilon"]) == (60, "auto", 1)
    assert {"output", "zones"} <= set(whole.layers)
    main = whole.layers["output"].read()
    assert len(main.table) == len(main.geometry) == results["ROWS_WRITTEN"] > 0
    assert main.table["end_time"].max() == pd.Timestamp("2026-03-02T07:10:00+01:00")
    assert found(whole.layers["zones"].uri).run == whole.run


def test_no_file_of_a_release_names_an_input_or_a_folder(stops, tmp_path, ledger_path):
    source = stops.rename(stops.with_name("confidential.csv"))
    for suffix in (".gpkg", ".shp"):
        release(source, tmp_path / f"public/out{suffix}", LEDGER=ledger_path)
    for file, content in contents(tmp_path / "public").items():
        assert not re.search(f"confidential|{tmp_path.name}|ledger.sqlite".encode(), content), file


def test_only_an_unchanged_release_is_accepted(city, stops, tmp_path):
    pasted, style = QgsVectorLayer("Point", "true", "memory"), QDomDocument()
    release(stops, "TEMPORARY_OUTPUT")["OUTPUT"].exportNamedStyle(style)
    pasted.importNamedStyle(style)
    replaced = shutil.copy(stops, release(stops, tmp_path / "out.csv")["OUTPUT"])
    for layer, message in ((city["OUTPUT"], "private"), (stops, "not a"), (pasted, "not a"), (replaced, "not a")):
        with pytest.raises(InputError, match=message):
            found(layer)


@pytest.mark.parametrize(
    ("output", "edit"),
    [
        ("OUTPUT", "noisy_count = noisy_count + 1"),
        ("OUTPUT", "noisy_count = NULL"),
        ("OUTPUT", "suppress = NULL"),
        ("OUTPUT", "name = '17 boardings'"),
        ("OUTPUT_AREAS", "noisy_count = 3"),
        ("OUTPUT_TOTALS", "margin95 = 0"),
    ],
)
def test_edited_values_get_no_statement(stops, tmp_path, output, edit):
    results = release(stops, tmp_path / "out.gpkg", KEEP_FIELDS="name")
    with gdal.OpenEx(results[output].partition("|")[0], gdal.OF_UPDATE) as dataset:
        dataset.ExecuteSQL(f'UPDATE "{dataset.GetLayer(0).GetName()}" SET {edit}')
    for algorithm, target in (("packagerelease", "new"), ("writerelease", "new.csv"), ("summarizerelease", "new.gpkg")):
        with pytest.raises(QgsProcessingException, match=f"field {edit.split()[0]} .* has been edited"):
            run(algorithm, INPUT=results["OUTPUT"], OUTPUT=tmp_path / target)
    assert not list(tmp_path.glob("new*"))


def test_values_of_every_type_keep_their_checksum_in_a_geopackage(tmp_path):
    times = pd.to_datetime(["1969-12-31 23:59:59.9995", None, "2026-10-25 01:30:00.0"])
    table = pd.DataFrame(
        {
            "real": [-0.0, -float("nan"), 0.1 + 0.2],
            "single": pd.array([0.1, None, float("inf")], "float32"),
            "whole": pd.array([2**62 + 1, None, -1], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "text": ["", None, "007"],
            "blank": None,
            "mixed": [1e20, "a", True],
            "category": pd.Categorical(["b", None, "a"]),
            "clock": times,
            "zoned": times.tz_localize("Asia/Kolkata"),
        }
    )
    content = Content("any", {"output": Layer(table)}, {}, {}, None, StatementText("", "", "", ""), {})
    names = write_file(content.layers["output"], tmp_path / "out.gpkg", "out", SILENT)
    manifest = content.manifest("output", names, {})
    assert [column.name for column in manifest.columns if column.checksum is None] == ["mixed"]
    assert WrittenLayer(str(tmp_path / "out.gpkg"), "ogr", manifest).read().table.shape == table.shape


def test_a_layer_of_another_run_is_missing_rather_than_mixed_in(city, tmp_path):
    first = stream(city, tmp_path / "first.gpkg")
    shutil.copy(city["OUTPUT_ZONES"], first["OUTPUT_ZONES"])
    assert found(first["OUTPUT"]).missing == ["zones"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_writing_again_gives_the_same_numbers_in_any_format_and_spends_nothing(stops, tmp_path, suffix):
    if not QgsVectorFileWriter.driverForExtension(suffix):
        pytest.skip("this QGIS lacks the format")
    first = release(stops, tmp_path / "first.gpkg", KEEP_FIELDS="name")
    again = run("writerelease", INPUT=first["OUTPUT"], OUTPUT=tmp_path / f"again{suffix}")
    assert Path(again["STATEMENT"]).read_bytes() == Path(first["STATEMENT"]).read_bytes()
    assert legend(again["OUTPUT"]) == legend(first["OUTPUT"]) if reopen(again["OUTPUT"]).isSpatial() else True
    before, after = (found(results["OUTPUT"]).layers["output"].read() for results in (first, again))
    pd.testing.assert_frame_equal(before.table, after.table)
    assert after.table["name"][0] == "=1+1"
    areas = (found(results["OUTPUT"]).layers["areas"].read().table for results in (first, again))
    pd.testing.assert_frame_equal(*areas)  # its lists of ids stay text
    assert len(manage_ledger(Ledger()).output) == 1


def test_a_shapefile_loses_no_long_text(tmp_path):
    notes = ["éé " * 300 + "end", "short", None]
    table = pd.DataFrame({"lon": [4, 5, 6], "lat": 45, "boardings_am": 500, "note": notes, "note_2": "other"})
    table.to_csv(tmp_path / "stops.csv", index=False)
    output = release(tmp_path / "stops.csv", tmp_path / "out.shp", KEEP_FIELDS=["note", "note_2"])["OUTPUT"]
    written = found(output).layers["output"].read().table
    assert written["note"].tolist() == notes
    assert written["note_2"].tolist() == ["other"] * 3


def test_a_failed_write_keeps_the_result_and_spares_the_earlier_output(stops, tmp_path, monkeypatch):
    release(stops, tmp_path / "out.shp")
    before, flush, drawn = contents(tmp_path), delivery.flush, []

    def full_disk(folder):
        if folder.parent == tmp_path:
            drawn.extend(rows(file) for file in folder.glob("out.shp"))
            raise OSError("No space left on device")
        flush(folder)

    with pytest.raises(QgsProcessingException, match=r"Cancelled.*spent ε = 1.*never published"):
        release(stops, tmp_path / "out.shp", Log(cancel_at=99))
    with monkeypatch.context() as patch, pytest.raises(QgsProcessingException) as failure:
        patch.setattr(delivery, "flush", full_disk)
        release(stops, tmp_path / "out.shp", COUNT_FIELDS=[ODD], EPSILON=0.25)
    assert contents(tmp_path) == before
    kept = re.search(r"No space left.*spent ε = 0.25.*kept in (.*\.gpkg)", str(failure.value))[1]
    assert rows(run("writerelease", INPUT=kept, OUTPUT=tmp_path / "out.shp")["OUTPUT"]).equals(drawn[0])
    assert len(manage_ledger(Ledger()).output) == 3


def test_the_kept_result_outlives_qgis_process(tmp_path, ledger_path):
    """The output passes a limit on the size of files, and the folder beside the ledger cannot be made."""
    table = pd.DataFrame({"stop": range(4000), "lon": 4, "lat": 45, "a_count_with_a_long_name": 500, "another": 70})
    table.to_csv(tmp_path / "stops.csv", index=False)
    ledger_path.with_name("unwritten-releases").touch()
    command = [ROOT / "scripts/qgis-process", "run", "transitprivacy:privatizestopcounts", "--", "INPUT=stops.csv"]
    command += ["COUNT_FIELDS=a_count_with_a_long_name;another", "OUTPUT=out.gml", "OUTPUT_AREAS="]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000,) * 2),
        restore_signals=False,  # so that passing the limit is an error, and does not end the process
        capture_output=True,
        text=True,
        timeout=200,
    )
    kept = Path(re.search(r"spent ε = 1.*kept in (.*\.gpkg)", done.stdout + done.stderr)[1])
    again = run("writerelease", INPUT=kept, OUTPUT=tmp_path / "out.gpkg")
    shutil.rmtree(kept.parent)
    assert len(rows(again["OUTPUT"])) == 4000
    assert len(manage_ledger(Ledger()).output) == 1


@pytest.mark.parametrize("freed", [True, False])
def test_where_every_disk_is_full_the_run_waits_for_room(stops, tmp_path, monkeypatch, freed):
    flush, log = delivery.flush, Log()

    def full_disk(folder):
        if "Free some disk space" not in log:
            raise OSError("No space left on device")
        if not freed:
            log.cancel()
            raise OSError("No space left on device")
        flush(folder)

    monkeypatch.setattr(delivery, "flush", full_disk)
    monkeypatch.setattr(recovery, "_RETRY_SECONDS", 0)
    with pytest.raises(QgsProcessingException, match="kept in" if freed else "not kept.*never published") as failure:
        release(stops, tmp_path / "out.gpkg", log)
    for kept in re.findall(r"kept in (.*\.gpkg)", str(failure.value)):
        assert len(rows(run("writerelease", INPUT=kept)["OUTPUT"])) == 3


def test_a_result_is_kept_when_its_style_fails(provider, stops, tmp_path, monkeypatch):
    monkeypatch.setattr(type(provider.algorithm("privatizestopcounts")), "style", lambda self, canvas: 1 / 0)
    with pytest.raises(QgsProcessingException, match=r"ZeroDivisionError.*kept in"):
        release(stops, tmp_path / "out.gpkg")


@pytest.mark.parametrize("suffix", [".fgb", ".geojson", ".kml", ".gml"])
def test_a_file_that_was_cut_short_is_an_error(tmp_path, suffix):
    """The draft GeoPackage fits under the limit, and these formats do not."""
    table = pd.DataFrame(1, range(4000), [f"a_count_with_a_long_name_{n}" for n in range(20)])
    layer, limits = (
        Layer(table, shapely.points([[4, 45]] * 4000), "EPSG:4326"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, limits[1]))
    try:
        with pytest.raises(OSError):
            write_file(layer, tmp_path / f"out{suffix}", None, SILENT)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_stored_release_with_manifest_format_1_opens(tmp_path):
    stored = shutil.copy(Path(__file__).parents[1] / "formats" / "release-1.gpkg", tmp_path)
    again = run("writerelease", INPUT=stored, OUTPUT=tmp_path / "again.gpkg")
    table = found(again["OUTPUT"]).layers["output"].read().table
    assert (table["stop_id"].tolist(), table["noisy_count"].dropna().tolist()) == (["01", "02", "03"], [120, 7])
    assert "one boarding" in Path(again["STATEMENT"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(("suffix", "key"), [(".gpkg", "model"), (".csv", "model"), (".shp", "segments")])
def test_a_models_file_says_that_its_rows_are_estimates(city, tmp_path, suffix, key):
    names = {name: tmp_path / f"{name}{suffix}" for name in ("OUTPUT", f"OUTPUT_{key.upper()}")}
    output, model = map(run("privatizetraffic", **examples(city)["privatizetraffic"], **names).get, names)
    assert reopen(model).metadata().abstract().startswith("Every row is an estimate")
    assert "Every row is an estimate" not in reopen(output).metadata().abstract()
    assert "modelled" not in rows(output)
    assert suffix == ".gpkg" or rows(model)["modelled"].all()
    assert "modelled" not in found(output).layers[key].read().table


@pytest.mark.parametrize(("name", "last"), [("release-1-period", 8), ("release-2", 5)])
def test_a_stored_release_keeps_its_period(tmp_path, name, last):
    stored = shutil.copy(ROOT / f"tests/formats/{name}.gpkg", tmp_path)
    again = found(run("writerelease", INPUT=stored, OUTPUT=tmp_path / "again.gpkg")["OUTPUT"])
    for each in (found(stored), again):
        assert each.publishable_statement().particulars()["Period"] == f"2 to {last} March 2026"
        assert each.published().period()[1].ticks(86_400_000) == last - 1
    facts = json.loads((tmp_path / "again_statement.json").read_bytes())
    assert (facts["period_start"], facts["period_end"]) == ("2026-03-02T00:00:00", f"2026-03-0{last + 1}T00:00:00")


def test_a_stored_release_with_manifest_format_2_has_a_shape_in_every_row(tmp_path):
    layer = found(shutil.copy(ROOT / "tests/formats/release-2.gpkg", tmp_path)).layers["output"].read()
    assert shapely.get_num_coordinates(layer.geometry).tolist() == [2001] * 192
    assert layer.table["noisy_count"].sum() == 52
