"""Package a release, and the approval memo."""

import getpass
import json
import re
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import frictionless
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import (
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsVectorLayer,
)

from support.examples import examples
from support.maps import filled_share, maps_of
from support.outputs import ODD
from support.packages import csv_cells, features, table_of
from support.qgis import Log, legend, reopen, rows, run
from transit_privacy import core
from transit_privacy.core.packaging import downloads, tables
from transit_privacy.core.packaging.field_texts import POSITION, own_field_text
from transit_privacy.plugin.packaging import pdf, printed_memo
from transit_privacy.plugin.packaging.drawing import draw_map, frame

ROOT = Path(__file__).parents[2]
SECRET = "confidential_extract"
EVERY_LAYER = {
    "privatizestopcounts": {"COUNT_FIELDS": ["boardings", "alightings"], "ID_FIELD": "stop_id"},
    "privatizetrips": {"DESTINATION_FIELD": "tap_off_stop", "TIME_FIELD": "tap_on_time", "TIME_BAND": 180}
    | {"GROUP_FIELD": "route_id", "GROUP_VALUES": "R1,R2", "DAY_TYPES": True, "MEAN_PER_DAY": True}
    | {"START": "2026-03-02", "END": "2026-03-09"},
    "privatizetraffic": {"SPEEDS": True},
    "privatizeloads": {},
    "replaytrajectorystream": {},
    "cloaktimestamps": {},
    "summarizerelease": {"TIME_FIELD": "tap_on_time", "TIME_BAND": 360, "START": "2026-03-02", "END": "2026-03-09"},
    "cloakingwindowband": {"INPUT": None, "HEADWAY_FIELD": None},
}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def pictures(folder):
    return (folder / "index.html").read_text(encoding="utf-8").count('<figure class="map">')


@pytest.fixture(scope="module", params=EVERY_LAYER)
def packaged(request, provider, city, tmp_path_factory):
    """A kind of release with all its layers, from inputs with a telling name. Returns its package and its outputs."""
    name, folder = request.param, tmp_path_factory.mktemp(SECRET)
    first = name.replace("summarizerelease", "privatizetrips")
    values = examples(city)[first] | EVERY_LAYER[name] | {"LEDGER": folder / f"{SECRET}.sqlite"}
    source, path = ("INPUT", values["INPUT"]) if values["INPUT"] else ("GTFS", city["OUTPUT_GTFS"])
    values[source] = shutil.copy(path, folder / f"{SECRET}{Path(path).suffix}")
    sinks = [d.name() for d in provider.algorithm(name).destinationParameterDefinitions() if d.type() == "sink"]
    given = values
    if name != first:
        flows = {"DESTINATION_FIELD": "tap_off_stop", "OUTPUT_MODEL": "TEMPORARY_OUTPUT"}
        earlier, later = (run(first, **values, **flows)["OUTPUT"] for _ in range(2))
        given = {"INPUT": later, "EARLIER": earlier, "ZONES": city["OUTPUT_ZONES"], "TIME_BAND": 720}
    results = run(name, **given, **{sink: folder / f"{SECRET}_{sink}.gpkg" for sink in sinks})
    run("packagerelease", INPUT=results["OUTPUT"], OUTPUT=folder / "package", PUBLISHER="Metro", LICENSE="Open Licence")
    return name, folder / "package", {sink: results[sink] for sink in sinks if results.get(sink)}, values


def test_the_descriptor_is_valid_and_lists_every_file(packaged):
    _, folder, _, _ = packaged
    report = frictionless.validate(str(folder / "datapackage.json"), limit_rows=500)
    assert report.valid, report.flatten(["type", "note"])
    listed = {resource["path"] for resource in json.loads((folder / "datapackage.json").read_bytes())["resources"]}
    assert listed | {"datapackage.json"} == set(contents(folder))


def test_every_layer_and_field_is_described(packaged):
    name, folder, outputs, values = packaged
    sources = [values[key] for key in ("INPUT", "STOPS", "CELLS") if values.get(key)]
    supplied = {"stop_id", "stop_name", "route_id", "route_name", "direction_id", "name"}
    supplied |= {field for path in sources for field in QgsVectorLayer(str(path)).fields().names()}
    for sink, output in outputs.items():
        fields, key = list(rows(output)), sink.lower().removeprefix("output_")
        assert {field for field in fields if not own_field_text(name, key, field, fields)} <= supplied
    for resource in json.loads((folder / "datapackage.json").read_bytes())["resources"]:
        if resource["format"] == "csv":
            assert resource["description"]
            assert all(field["description"] for field in resource["schema"]["fields"])


def test_each_format_has_the_released_numbers(packaged):
    _, folder, outputs, _ = packaged
    released = [rows(output) for output in outputs.values()]
    stored = sorted((folder / "data").glob("*.gpkg"))
    assert len(stored) == len(released)
    for path in stored:
        table = rows(path)
        assert any(table.equals(original) for original in released)
        cells, lists = csv_cells(path.with_suffix(".csv")), [name for name in table if name.endswith("_ids")]
        assert [name for name in cells if name not in (*POSITION, "modelled", "place_number")] == [
            name for name in table if name not in lists
        ]
        for name, column in table.select_dtypes("number").items():
            assert pd.Series([float(cell or "nan") for cell in cells[name]]).equals(column.astype(float))
        if not reopen(path).isSpatial():
            assert not path.with_suffix(".geojson").exists()
        elif path.with_suffix(".geojson").exists() and len(table):
            shapes = pd.DataFrame([row["properties"] for row in features(path.with_suffix(".geojson"))])
            if len(shapes) < len(table):  # each place once, with a key
                key = shapes.columns[0]
                shapes = shapes.set_index(shapes[key].astype(str)).loc[cells[key]]
            for name in shapes.columns.intersection(table.select_dtypes("number").columns):
                assert np.array_equal(shapes[name].astype(float), table[name].astype(float), equal_nan=True)


def test_no_byte_names_an_input_a_user_or_a_machine(packaged):
    _, folder, _, values = packaged
    paths = [Path(value).parent for value in values.values() if isinstance(value, str | Path) and Path(value).exists()]
    telling = {SECRET, "city.gpkg", "city_", ".transit-privacy-", str(ROOT), str(Path.home()) + "/", "saveUser"}
    telling |= {str(path) for path in paths} | {path.name for path in paths}
    telling |= {f'"{name}"' if len(name) < 8 else name for name in (getpass.getuser(), socket.gethostname())}
    for name, data in contents(folder).items():
        found = [text for text in telling for coding in ("utf-8", "utf-16-be") if text.encode(coding) in data]
        assert not found, name


def test_the_page_needs_nothing_outside_the_folder(packaged):
    name, folder, _, _ = packaged
    page = (folder / "index.html").read_text(encoding="utf-8")
    links = set(re.findall(r'(?:href|src)="(?!data:|#)([^"]*)"', page))
    assert links | {"index.html"} == set(contents(folder))
    assert all("//" not in link for link in links)
    assert pictures(folder)
    assert re.search(r'class="legend"><li><img', page)
    assert ("by hour of the day" in page) == (name not in ("privatizestopcounts", "cloakingwindowband"))
    assert all(json.loads((folder / "statement.json").read_bytes())["plain_words"].values())
    assert (folder / "report.pdf").read_bytes().count(b"/Type /Page\n") >= 3


def test_the_pdf_has_a_language_and_bookmarks(packaged):
    if not shutil.which("pdftohtml"):
        pytest.skip("needs Poppler's pdftohtml")
    path = packaged[1] / "report.pdf"
    done = subprocess.run(["pdftohtml", "-stdout", "-xml", "-i", path], capture_output=True, text=True, check=True)
    marks = {title: int(page) for page, title in re.findall(r'<item page="(\d+)">(.*?)</item>', done.stdout)}
    assert (done.stderr, b"/Lang (en)" in path.read_bytes()) == ("", True)
    assert (min(marks.values()), list(marks)[-1]) == (1, "Technical details")  # a map leads
    assert "Technical details" in done.stdout.split("<page ")[marks["Technical details"]].split("</page>")[0]


def test_the_project_opens_styled_after_the_folder_has_moved(packaged, tmp_path):
    _, folder, outputs, _ = packaged
    moved, project = shutil.copytree(folder, tmp_path / "moved"), QgsProject()
    assert project.read(str(moved / "project.qgs"))
    layers = [node.layer() for node in project.layerTreeRoot().findLayers()]
    assert len(layers) == len(outputs)
    assert all(layer.isValid() and Path(layer.source().split("|")[0]).parent == moved / "data" for layer in layers)
    assert legend(layers[0]) == legend(outputs["OUTPUT"])
    assert project.crs().isValid()
    project.clear()


@pytest.fixture
def release(stops, tmp_path):
    values = {"COUNT_FIELDS": ["boardings_am", ODD], "KEEP_FIELDS": ["fid", "name"]}
    values |= {"TITLE": "First title", "PUBLISHER": "Metro"}
    return run("privatizestopcounts", INPUT=stops, **values, OUTPUT=tmp_path / "release.gpkg")["OUTPUT"]


def test_a_new_title_reaches_every_file_as_text_and_spends_nothing(release, tmp_path, ledger_path):
    folder, ledger = tmp_path / "package", ledger_path.read_bytes()
    run("packagerelease", INPUT=release, OUTPUT=folder)
    run("packagerelease", INPUT=folder / "data/stops.gpkg", OUTPUT=folder, TITLE="<b>Ö & March", DESCRIPTION="<i>")
    files = contents(folder)
    assert not any(b"First title" in data for data in files.values())
    assert all("&lt;b&gt;Ö &amp; March" in files[name].decode() for name in ("index.html", "statement.html"))
    assert not re.search(b"<i>|<script>", files["index.html"])
    assert frictionless.validate(str(folder / "datapackage.json")).valid
    package = json.loads(files["datapackage.json"])
    assert (package["title"], package["name"]) == ("<b>Ö & March", "b-o-march")
    assert package["contributors"] == [{"title": "Metro", "role": "publisher"}]
    assert ledger_path.read_bytes() == ledger


def test_files_of_the_user_are_never_lost(release, city, tmp_path):
    folder = tmp_path / "package"
    run("packagerelease", INPUT=release, OUTPUT=folder)
    whole = contents(folder)

    def refused(message, source=release, output=folder):
        before = contents(tmp_path)
        with pytest.raises(QgsProcessingException, match=message):
            run("packagerelease", INPUT=source, OUTPUT=output)
        assert contents(tmp_path) == before

    refused("holds other files", output=tmp_path)
    refused("is a file", output=release)
    refused("inside the package", output=folder / "inner")
    refused("another release", run("privatizestopcounts", **examples(city)["privatizestopcounts"])["OUTPUT"])
    for name in ("index.html", "datapackage.json"):
        (folder / name).write_bytes(whole[name].replace(b"Metro", b"Tram"))
        refused(f"{name} in package has been changed")
        (folder / name).write_bytes(whole[name])
    (folder / "data/notes.txt").write_text("mine")
    refused("notes.txt")


@pytest.mark.parametrize("percent", [0, 40, 99])
def test_cancelling_leaves_nothing(release, tmp_path, percent):
    before = set(tmp_path.iterdir())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("packagerelease", Log(cancel_at=percent), INPUT=release, OUTPUT=tmp_path / "package")
    assert set(tmp_path.iterdir()) == before


def test_only_a_publishable_release_is_taken(city, tmp_path, monkeypatch):
    monkeypatch.setattr(core, "privatize_stop_counts", partial(core.privatize_stop_counts, seed=1), raising=False)
    seeded = run("privatizestopcounts", **examples(city)["privatizestopcounts"])["OUTPUT"]
    risk = run("assessrisk", **examples(city)["assessrisk"])["OUTPUT"]
    raw = QgsVectorLayer("Point?field=boardings:int", "raw", "memory")
    for layer, message in ((seeded, "fixed seed"), (risk, "private"), (city["OUTPUT"], "private"), (raw, "not a rel")):
        with pytest.raises(QgsProcessingException, match=message):
            run("packagerelease", INPUT=layer, OUTPUT=tmp_path / "package")
    assert list(tmp_path.iterdir()) == []


def test_a_map_shows_the_rows_of_its_moment(city, tmp_path):
    cloaked = run("cloaktimestamps", **examples(city)["cloaktimestamps"], OUTPUT=tmp_path / "cloaked.gpkg")["OUTPUT"]
    times = rows(cloaked)[["start_time", "end_time"]].apply(pd.to_datetime, utc=True)
    layer, moment = reopen(cloaked), times["end_time"].mode()[0]
    whole = shapely.from_wkt([layer.extent().asWktPolygon()])
    draw_map(frame([table_of({"id": [1]}, geometry=whole, crs=layer.crs().authid())]), [layer], moment)
    assert layer.featureCount() == ((times["start_time"] <= moment) & (moment < times["end_time"])).sum() > 0


def test_a_table_without_positions_or_published_counts(tmp_path):
    (tmp_path / "counts.csv").write_text("stop,n\n007,1\n008,0\n")
    values = {"COUNT_FIELDS": "n", "ID_FIELD": "stop", "COMPLETE_LIST": True, "EPSILON": 0.01, "TARGET_ERROR": 0.01}
    layer, log = run("privatizestopcounts", INPUT=tmp_path / "counts.csv", **values)["OUTPUT"], Log()
    folder = Path(run("packagerelease", log, INPUT=layer)["OUTPUT"])
    assert frictionless.validate(str(folder / "datapackage.json")).valid
    assert csv_cells(folder / "data/stops.csv")[["stop", "noisy_count"]].to_numpy().tolist() == [
        ["007", ""],
        ["008", ""],
    ]
    assert pictures(folder) == 0
    assert "names no publisher" in log


def test_a_large_layer_is_a_zipped_table_that_joins_to_its_shapes(city, tmp_path, monkeypatch):
    values = examples(city)["privatizetrips"] | {"TIME_FIELD": "tap_on_time", "TIME_BAND": 360, "EPSILON": 5}
    output = run("privatizetrips", **values, OUTPUT=tmp_path / "trips.gpkg")["OUTPUT"]
    monkeypatch.setattr(tables, "_LARGE", 5_000)
    monkeypatch.setattr(downloads, "_MOST_UNZIPPED", 5_000)
    folder = Path(run("packagerelease", INPUT=output, OUTPUT=tmp_path / "package")["OUTPUT"])
    report = frictionless.validate(str(folder / "datapackage.json"))
    assert report.valid, report.flatten(["type", "note"])
    assert not (folder / "data/places.gpkg").exists()
    released, listed = rows(output), pd.read_csv(folder / "data/places.csv.zip", dtype={"stop_id": str})
    assert listed["noisy_count"].tolist() == released["noisy_count"].dropna().tolist()
    shapes = geopandas.read_file(folder / "data/places.geojson.zip")
    assert shapes["stop_id"].tolist() == released["stop_id"].unique().tolist()
    members = pd.read_csv(next(folder.glob("data/areas_stop_ids.csv*")), dtype=str).groupby("area_id")["stop_id"]
    areas = rows(tmp_path / "trips_areas.gpkg")
    assert members.agg(list).to_dict() == dict(
        zip(areas["area_id"].astype(str), areas["stop_ids"].map(json.loads), strict=True)
    )
    assert min(map(filled_share, maps_of(folder / "index.html"))) > 0.1


@pytest.mark.parametrize(("field", "listed"), [(None, "cell_id"), ("segment_id", "segment_id")])
def test_renumbered_roads_are_not_listed_as_the_publishers_ids(city, tmp_path, field, listed):
    values = examples(city)["privatizetraffic"] | {"CELL_ID_FIELD": field}
    output = run("privatizetraffic", **values, OUTPUT=tmp_path / "traffic.gpkg")["OUTPUT"]
    folder = Path(run("packagerelease", INPUT=output, OUTPUT=tmp_path / "package")["OUTPUT"])
    assert list(pd.read_csv(folder / "data/streets_segment_ids.csv")) == ["street_id", listed]


def test_the_context_is_public_shapes_and_names_alone(release, city, tmp_path):
    line = shapely.linestrings([[[4.1, 45], [4.3, 45.1]]])
    streets = geopandas.GeoDataFrame({"name": ["Rue Étroite"], "owner": SECRET}, geometry=line, crs="EPSG:4326")
    streets.to_crs("EPSG:2154").to_file(tmp_path / "streets.gpkg")
    run("packagerelease", INPUT=release, CONTEXT=[str(tmp_path / "streets.gpkg")], OUTPUT=tmp_path / "package")
    run("packagerelease", INPUT=release, OUTPUT=tmp_path / "plain")
    assert not any(SECRET.encode() in data for data in contents(tmp_path / "package").values())
    assert not np.array_equal(*(maps_of(tmp_path / name / "index.html")[0] for name in ("package", "plain")))
    risk = run("assessrisk", **examples(city)["assessrisk"])["OUTPUT"]
    for layer, message in ((risk, "private result"), (city["OUTPUT_POSITIONS"], "look like records")):
        with pytest.raises(QgsProcessingException, match=message):
            run("packagerelease", INPUT=release, CONTEXT=[layer])
    with pytest.raises(QgsProcessingException, match="BASE_MAP must be"):
        run("packagerelease", INPUT=release, BASE_MAP="javascript:alert({x}{y}{z})")


def test_in_a_model_after_a_temporary_release(city, tmp_path):
    import processing

    model, source = QgsProcessingModelAlgorithm(), QgsProcessingModelChildParameterSource
    steps = {
        "privatizestopcounts": {k: source.fromStaticValue(v) for k, v in examples(city)["privatizestopcounts"].items()},
        "packagerelease": {
            "INPUT": source.fromChildOutput("privatizestopcounts", "OUTPUT"),
            "OUTPUT": source.fromStaticValue(str(tmp_path / "package")),
        },
    }
    for name, values in steps.items():
        child = QgsProcessingModelChildAlgorithm(f"transitprivacy:{name}")
        child.setChildId(name)
        for parameter, value in values.items():
            child.addParameterSources(parameter, [value])
        model.addChildAlgorithm(child)
    processing.run(model, {})
    assert {"data/stops.csv", "data/totals.csv", "report.pdf"} <= set(contents(tmp_path / "package"))


def test_twice_as_a_background_task_and_through_qgis_process(release, tmp_path):
    runs = [("packagerelease", {"INPUT": release, "OUTPUT": str(tmp_path / "task")})]
    runs += [("writeapprovalmemo", {"INPUT": release, "OUTPUT": "TEMPORARY_OUTPUT"})]
    script = Path(__file__).with_name("background_tasks.py")
    done = subprocess.run([sys.executable, script], input=json.dumps(runs), capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 6, done.stderr
    command = [ROOT / "scripts/qgis-process", "run", "transitprivacy:packagerelease", "--", f"INPUT={release}"]
    subprocess.run([*command, "OUTPUT=process"], cwd=tmp_path, check=True, capture_output=True)
    assert pictures(tmp_path / "task") == pictures(tmp_path / "process") == 3


def test_the_memo_shows_the_measured_risk_on_one_page(release, city, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(printed_memo, "text", lambda words, *a, **k: shown.append(words) or pdf.text(words, *a, **k))
    risk = run("assessrisk", **examples(city)["assessrisk"], WINDOW=20)
    memo = run("writeapprovalmemo", INPUT=release, RISK=risk["OUTPUT"], TITLE="Long " * 200, OUTPUT=tmp_path / "memo")
    assert (tmp_path / "memo.pdf").read_bytes().count(b"/Type /Page\n") == 1
    assert {f"{risk['SINGLED_OUT_2']:.1%}", f"{risk['ALONE_SHARE']:.1%}", "Signature"} <= set(shown)
    assert all(words in " ".join(shown) for words in ("within 20 minutes", "Private", "at most 74% sure"))
    with pytest.raises(QgsProcessingException, match="may have been signed"):
        run("writeapprovalmemo", INPUT=release, OUTPUT=memo["OUTPUT"])
    with pytest.raises(QgsProcessingException, match="RISK must be"):
        run("writeapprovalmemo", INPUT=release, RISK=release)


def test_the_memo_cannot_get_into_a_package(release, tmp_path):
    run("packagerelease", INPUT=release, OUTPUT=tmp_path / "first")
    with pytest.raises(QgsProcessingException, match="inside the package"):
        run("writeapprovalmemo", INPUT=release, OUTPUT=tmp_path / "first/data/memo.pdf")
    run("writeapprovalmemo", INPUT=release, OUTPUT=tmp_path / "second/memo.pdf")
    with pytest.raises(QgsProcessingException, match="holds other files"):
        run("packagerelease", INPUT=release, OUTPUT=tmp_path / "second")
