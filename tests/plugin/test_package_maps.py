"""A package has its maps, wherever its places lie and whatever has run before it, or else it is not made."""

import errno
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import geopandas
import numpy as np
import pytest
import shapely
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsMapRendererCustomPainterJob,
    QgsProcessingException,
    QgsProject,
    QgsVectorLayer,
)

from support.maps import filled_share, maps_of
from support.outputs import release, write_stops
from support.packages import table_of
from support.qgis import run
from support.roads import fleet, road_layer
from transit_privacy.core.geo.projection import transform
from transit_privacy.plugin.packaging import drawing, package

OPEN_AND_PACKAGE = """
import sys, urllib.request
from qgis.core import *
import transit_privacy
application = QgsApplication([], False)
application.initQgis()
plugin = transit_privacy.classFactory(None)
plugin.initProcessing()
layer = QgsVectorLayer(sys.argv[1])  # QGIS looks for the grid as it opens any layer in this CRS
urllib.request.urlopen(sys.argv[2])
algorithm = application.processingRegistry().createAlgorithmById("transitprivacy:packagerelease")
algorithm.run({"INPUT": layer, "OUTPUT": "package"}, QgsProcessingContext(), QgsProcessingFeedback(), {}, False)
del layer
application.exitQgis()
"""


@pytest.fixture
def released(tmp_path):
    return release(write_stops(tmp_path), tmp_path / "release.gpkg")["OUTPUT"]


def forget_every_crs():
    QgsCoordinateReferenceSystem.invalidateCache()
    QgsCoordinateTransform.invalidateCache()


def is_whole(crs):
    return bool(crs.toWkt(Qgis.CrsWktVariant.Wkt1Esri))


def crs_after_a_thread_that(work, source):
    """Of a layer that the main thread opens once another thread has done the `work`, and before that thread ends."""
    worked, opened = threading.Event(), threading.Event()

    def run_and_idle():
        try:
            work()
        finally:
            worked.set()
        opened.wait()

    forget_every_crs()
    thread = threading.Thread(target=run_and_idle)
    thread.start()
    worked.wait()
    crs = QgsVectorLayer(source).crs()
    assert is_whole(crs)
    opened.set()
    thread.join()
    time.sleep(0.5)  # `join` returns before the system ends the thread
    return crs


@pytest.fixture
def spoilt(released):
    """The release, after another plugin's thread has opened it and ended."""
    crs = crs_after_a_thread_that(lambda: QgsVectorLayer(released).crs(), released)
    if is_whole(crs):
        pytest.skip("this QGIS keeps a CRS whole when its thread ends")
    yield released
    forget_every_crs()


def test_a_result_keeps_its_crs_when_the_thread_of_its_run_ends(stops, tmp_path):
    output = tmp_path / "out.gpkg"
    assert is_whole(crs_after_a_thread_that(lambda: release(stops, output), str(output)))


def test_the_threads_of_tasks_do_not_expire(stops):
    pool = QgsApplication.taskManager().threadPool()
    pool.setExpiryTimeout(300)
    release(stops, "TEMPORARY_OUTPUT")
    assert pool.expiryTimeout() < 0


def test_the_maps_are_the_same_after_a_thread_has_spoilt_the_crs(spoilt, tmp_path):
    for name in ("after", "fresh"):
        run("packagerelease", INPUT=spoilt, OUTPUT=tmp_path / name)
        forget_every_crs()
    after, fresh = (maps_of(tmp_path / name / "index.html") for name in ("after", "fresh"))
    assert after and all(filled_share(picture) > 0.01 for picture in after)
    assert all(np.array_equal(*pair) for pair in zip(after, fresh, strict=True))


def test_a_map_that_cannot_be_projected_stops_the_package(spoilt, tmp_path, monkeypatch):
    monkeypatch.setattr("transit_privacy.plugin.algorithm.own_crs_cache", nullcontext)
    monkeypatch.setattr(drawing, "offline_transforms", lambda *_: QgsCoordinateTransformContext())
    with pytest.raises(QgsProcessingException, match=r"package was not made\. QGIS cannot project the layer"):
        run("packagerelease", INPUT=spoilt, OUTPUT=tmp_path / "package")
    assert not (tmp_path / "package").exists()


def test_a_map_that_stays_blank_stops_the_package(released, tmp_path, monkeypatch):
    class IdleJob(QgsMapRendererCustomPainterJob):
        def renderSynchronously(self):
            pass

    monkeypatch.setattr(drawing, "QgsMapRendererCustomPainterJob", IdleJob)
    with pytest.raises(QgsProcessingException, match=r"package was not made\. QGIS drew nothing"):
        run("packagerelease", INPUT=released, OUTPUT=tmp_path / "package")
    assert not (tmp_path / "package").exists()


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857"])
def test_roads_across_180_fill_their_maps_and_their_project(tmp_path, crs, monkeypatch):
    """The noise is fixed, since it may withhold an area. A release with a seed could not be packaged."""
    monkeypatch.setattr(
        "transit_privacy.core.privacy.noise.os", SimpleNamespace(urandom=np.random.default_rng(0).bytes)
    )
    roads = road_layer(8)
    around_180 = "+proj=tmerc +lat_0=-16.8 +lon_0=180 +x_0=500350 +y_0=5000350 +datum=WGS84"
    for name, layer in (("roads", roads), ("fixes", fleet(roads, 600, 1, 120)[0])):
        layer.set_crs(around_180, allow_override=True).to_crs(crs).to_file(tmp_path / f"{name}.gpkg")
    given = {"INPUT": tmp_path / "fixes.gpkg", "CELLS": tmp_path / "roads.gpkg", "PERSON_FIELD": "person"}
    given |= {"TIME_FIELD": "time", "START": "2026-03-02T06:00", "END": "2026-03-02T07:00"}
    traffic = run("privatizetraffic", **given, OUTPUT=tmp_path / "traffic.gpkg")
    areas = geopandas.read_file(traffic["OUTPUT_AREAS"], layer="traffic_areas").to_crs(around_180)
    assert np.abs(areas.total_bounds - (500_000, 5_000_000, 500_700, 5_000_700)).max() < 300

    run("packagerelease", INPUT=traffic["OUTPUT"], OUTPUT=tmp_path / "package")
    assert min(map(filled_share, maps_of(tmp_path / "package/index.html"))) > 0.1
    project, text = QgsProject(), (tmp_path / "package/project.qgs").read_text(encoding="utf-8")
    assert project.read(str(tmp_path / "package/project.qgs"))
    assert project.crs().authid() == "EPSG:3832"
    west, east = (float(re.search(f"<mapcanvas.*?<{side}>(.*?)<", text, re.S)[1]) for side in ("xmin", "xmax"))
    assert 700 < east - west < 1500
    project.clear()


@pytest.mark.parametrize(("away", "has_inset"), [(2_000, False), (100_000, True)])
def test_no_place_is_left_off_a_map(away, has_inset):
    xy = np.vstack([np.random.default_rng(1).uniform(0, 1000, (500, 2)), [[away, away]] * 2])
    xy += (500_000, 5_000_000)
    view = drawing.frame([table_of({"id": range(len(xy))}, geometry=shapely.points(xy), crs="EPSG:32631")])
    seen = view.whole or view.settings.visibleExtent()
    assert all(seen.contains(x, y) for x, y in transform(xy, "EPSG:32631", view.crs))
    assert (view.whole is not None, view.settings.visibleExtent().width() < 3000) == (has_inset, True)
    assert drawing.draw_map(view, [], None).startswith(b"\x89PNG")


@pytest.mark.parametrize("crs", ["EPSG:27700", "EPSG:4277"])
def test_the_maps_ask_for_no_datum_grid(tmp_path, crs):
    """Britain's best transform needs a grid. PROJ may download it here, but only from this test's own server."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path == "/opened" else 404)
            self.end_headers()

        do_CONNECT = do_GET

    points = geopandas.points_from_xy([530_000, 531_000, 533_000], [180_000, 182_000, 181_000], crs="EPSG:27700")
    geopandas.GeoDataFrame({"boardings_am": [500, 900, 70]}, geometry=points).to_crs(crs).to_file(tmp_path / "in.gpkg")
    released = release(tmp_path / "in.gpkg", tmp_path / "release.gpkg")["OUTPUT"]
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        online = {"PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": address, "https_proxy": address}
        online["PROJ_USER_WRITABLE_DIRECTORY"] = str(tmp_path)
        command = [sys.executable, "-c", OPEN_AND_PACKAGE, released, f"{address}/opened"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | online, capture_output=True, text=True)
        server.shutdown()
    assert (done.returncode, asked[-1]) == (0, "/opened"), done.stderr
    assert filled_share(maps_of(tmp_path / "package/index.html")[0]) > 0.05


@pytest.mark.parametrize(("name", "output"), [("packagerelease", "package"), ("writeapprovalmemo", "memo.pdf")])
def test_a_write_error_names_the_path(released, tmp_path, monkeypatch, name, output):
    def fill_the_disk(folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "file").touch()
    with pytest.raises(QgsProcessingException, match=re.escape(f"{tmp_path / 'file' / output} cannot be written")):
        run(name, INPUT=released, OUTPUT=tmp_path / "file" / output)
    monkeypatch.setattr(package, "flush", fill_the_disk)
    monkeypatch.setattr("transit_privacy.plugin.writing.files.flush", fill_the_disk)
    message = re.escape(f"{tmp_path / output} cannot be written: No space left on device. Its disk has ")
    with pytest.raises(QgsProcessingException, match=message):
        run(name, INPUT=released, OUTPUT=tmp_path / output)
    assert not (tmp_path / output).exists()
