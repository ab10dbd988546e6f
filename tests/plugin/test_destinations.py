"""A destination that would lose data, leak it or fail is refused before any budget is spent."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException

from support.examples import examples
from support.outputs import contents, in_geopackage, nothing_was_spent, release
from support.qgis import legend, reopen, rows, run
from transit_privacy.plugin.writing import delivery
from transit_privacy.plugin.writing.drafts import draft_folder

KILLED = """
import os, sys, pathlib
from transit_privacy.plugin.writing.drafts import draft_folder
with draft_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "half.gpkg").write_text("half")
    os._exit(1)
"""


def users_layer(path, name="parks", fields='"park": 1'):
    """Adds a layer that the plugin did not write."""
    point = '{"type": "Point", "coordinates": [4, 45]}'
    source = f'{{"type": "Feature", "properties": {{{fields}}}, "geometry": {point}}}'
    gdal.VectorTranslate(str(path), source, layerName=name, accessMode="update" if path.exists() else None).Close()
    return path


def refused(folder, message, call):
    before = contents(folder)
    with pytest.raises(QgsProcessingException, match=message):
        call()
    assert contents(folder) == before
    assert not list(folder.rglob(".transit-privacy*"))


def risk(stops, output):
    return run("chooseepsilon", INPUT=stops, COUNT_FIELD="boardings_am", OUTPUT=output)


def test_a_release_is_never_written_into_the_file_of_its_input(city, stops, tmp_path):
    for source, output in (
        (stops, stops),
        (city["OUTPUT"], city["OUTPUT"]),
        (city["OUTPUT"], in_geopackage(city["OUTPUT"], "release")),
        (city["OUTPUT"], f"ogr://{city['OUTPUT']}|layername=release"),
    ):
        with pytest.raises(QgsProcessingException, match="OUTPUT is the file that holds INPUT"):
            release(source, output)
    with pytest.raises(QgsProcessingException, match="same file"):
        release(stops, tmp_path / "o.gpkg", STATEMENT=tmp_path / "a.html", DIAGNOSTICS=tmp_path / "A.html")
    assert nothing_was_spent()


def test_a_release_and_a_private_output_never_share_a_file(stops, tmp_path):
    private, public = tmp_path / "private.gpkg", tmp_path / "public.gpkg"
    risk(stops, private)
    refused(tmp_path, "holds private data", lambda: release(stops, in_geopackage(private, "release")))
    copy = users_layer(tmp_path / "copy.gpkg", "counts", '"boardings_am": 500')
    refused(tmp_path, r"private data \(the layer counts", lambda: release(stops, in_geopackage(copy, "release")))
    assert nothing_was_spent()
    release(stops, public)
    refused(tmp_path, "holds a release", lambda: risk(stops, in_geopackage(public, "advice")))


def test_a_layer_without_a_manifest_is_the_users_whatever_its_metadata_says(stops, tmp_path):
    with gdal.OpenEx(release(stops, tmp_path / "out.gpkg")["OUTPUT"], gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset:
        dataset.GetLayer(0).SetMetadata({}, "TRANSIT_PRIVACY")
    release(stops, tmp_path / "out.shp")
    (tmp_path / "out.shp.manifest.json").unlink()
    for name in ("out.gpkg", "out.shp"):
        refused(tmp_path, "not an output", lambda name=name: release(stops, tmp_path / name))


def test_a_script_that_writes_two_formats_under_one_name_runs_again(stops, tmp_path):
    for field in ("boardings_am", "boardings_pm"):
        for name in ("out.shp", "out.csv"):
            output = release(stops, tmp_path / name, COUNT_FIELDS=field, TARGET_ERROR=0.02)["OUTPUT"]
            assert rows(output)["suppress"][0] == (field == "boardings_pm")


@pytest.mark.parametrize(
    ("existing", "output", "message"),
    [
        ("project.gpkg", "project.gpkg", "not an output as Transit Privacy wrote it"),
        ("parks.shp", "parks.shp", "not an output as Transit Privacy wrote it"),
        ("parks.gdb", "parks.gdb", "not an output as Transit Privacy wrote it"),
        ("parks.shp", "parks.csv", "would replace parks.prj"),
        ("out_statement.json", "out.gpkg", "not an earlier statement"),
    ],
)
def test_a_users_file_is_never_replaced(stops, tmp_path, existing, output, message):
    users_layer(tmp_path / existing)
    refused(tmp_path, message, lambda: release(stops, tmp_path / output))
    assert nothing_was_spent()


def test_an_output_that_the_user_has_added_to_is_never_replaced(stops, tmp_path):
    users_layer(Path(release(stops, tmp_path / "out.gpkg")["OUTPUT"]))
    refused(tmp_path, r"other layers \(parks\)", lambda: release(stops, tmp_path / "out.gpkg"))
    refused(tmp_path, "not an output", lambda: release(stops, in_geopackage(tmp_path / "out.gpkg", "PARKS")))
    with Path(release(stops, tmp_path / "table.csv")["OUTPUT"]).open("a") as file:
        file.write("1,2,3\n")
    refused(tmp_path, "not an output", lambda: release(stops, tmp_path / "table.csv"))


def test_a_companion_replaces_only_its_own_kind(city, tmp_path):
    values = examples(city)["replaytrajectorystream"] | {"END": "2026-03-02T07:05:00", "OUTPUT": tmp_path / "city.gpkg"}
    for make in (users_layer, lambda path: shutil.copy(city["OUTPUT_ZONES"], path)):
        make(tmp_path / "city_zones.gpkg")
        refused(tmp_path, "OUTPUT_ZONES would go beside OUTPUT", lambda: run("replaytrajectorystream", **values))
    assert nothing_was_spent()
    (tmp_path / "city_zones.gpkg").write_bytes(b"")
    for _ in range(2):
        assert run("replaytrajectorystream", **values)["OUTPUT_ZONES"] == str(tmp_path / "city_zones.gpkg")


def test_a_layer_is_added_to_a_geopackage_beside_its_others(stops, tmp_path):
    path = users_layer(Path(release(stops, tmp_path / "all.gpkg")["OUTPUT"]))
    for _ in range(2):
        results = release(stops, in_geopackage(path, "pm"), COUNT_FIELDS="boardings_pm")
    assert results["STATEMENT"] == str(tmp_path / "all_pm_statement.html")
    assert [len(legend(f"{path}|layername={name}")) > 1 for name in ("all", "pm", "parks")] == [True, True, False]
    assert rows(results["OUTPUT"])["suppress"].tolist() == [True, False, False]
    assert reopen(release(stops, in_geopackage(tmp_path / "new/folder.gpkg", "am"))["OUTPUT"]).featureCount() == 3


def test_what_cannot_be_written_is_refused_first(stops, tmp_path):
    (tmp_path / "folder.gpkg").mkdir()
    (tmp_path / "text.gpkg").write_text("not a GeoPackage")
    for output, message in {
        tmp_path: "is a folder",
        tmp_path / "folder.gpkg": "is a folder",
        tmp_path / "text.gpkg": "not a GeoPackage",
        tmp_path / "out.gpx": "as a .gpx file",
        tmp_path / "out.dxf": "as a .dxf file",
        tmp_path / f"{'long' * 61}.gpkg": "too long",
        stops / "out.gpkg": "cannot be written",
        in_geopackage(tmp_path / "new.gpkg", "gpkg_x"): "cannot be written",
        f'postgres://host={tmp_path} password=secret table="public"."x" (geom)': "cannot be written to the table x",
    }.items():
        refused(tmp_path, message, lambda output=output: release(stops, output))
    assert nothing_was_spent()


def test_the_drafts_of_killed_runs_are_removed_and_those_of_running_ones_kept(stops, tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path])
    assert list(tmp_path.glob(".transit-privacy-*/half.gpkg"))
    with draft_folder(tmp_path) as running:
        release(stops, tmp_path / "out.gpkg")
        assert {path.stem for path in tmp_path.glob(".*")} == {running.name}
        assert running.stat().st_mode == stops.parent.stat().st_mode  # it takes its folder's permissions
    assert not list(tmp_path.glob(".*"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".csv"])
def test_no_draft_is_open_when_it_is_moved(stops, tmp_path, monkeypatch, suffix):
    """Windows cannot move a file that is open."""
    move, held = delivery.move_into_place, []

    def watched(folder, path):
        files = map(os.path.realpath, Path("/proc/self/fd").iterdir())
        held.append([file for file in files if file.startswith(f"{folder}/")])
        move(folder, path)

    monkeypatch.setattr(delivery, "move_into_place", watched)
    release(stops, tmp_path / f"out{suffix}")
    assert held
    assert not any(held)


def test_a_table_that_fails_to_be_added_leaves_the_earlier_one(stops, tmp_path, monkeypatch):
    target, translate = in_geopackage(tmp_path / "all.gpkg", "stops"), gdal.VectorTranslate
    first = release(stops, target)["OUTPUT"]
    before = rows(first)

    def failing(dataset, *arguments, **options):
        translate(dataset, *arguments, **options)
        if Path(dataset.GetDescription()).parent == tmp_path:
            raise OSError("No space left on device")

    monkeypatch.setattr(gdal, "VectorTranslate", failing)
    with pytest.raises(QgsProcessingException, match="kept in"):
        release(stops, target, COUNT_FIELDS="boardings_pm")
    assert rows(first).equals(before)
    assert len(rows(f"{first}_totals")) == 1
