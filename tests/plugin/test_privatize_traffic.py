import json
import re

import pytest
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsDistanceArea, QgsProject

from support.examples import examples
from support.qgis import drawn, legend, reopen, rows, run


@pytest.fixture(scope="module")
def outputs(city, tmp_path_factory):
    parameters = examples(city)["privatizetraffic"] | {"CELL_ID_FIELD": "segment_id", "CLASS_FIELD": "road_class"}
    return run("privatizetraffic", **parameters, OUTPUT=tmp_path_factory.mktemp("traffic") / "streets.gpkg")


def test_the_layers_have_the_fields_that_scripts_rely_on(outputs):
    streets, model = rows(outputs["OUTPUT"]), rows(outputs["OUTPUT_MODEL"])
    assert list(streets)[:5] == ["street_id", "segment_ids", "vehicle_minutes", "margin95", "per_km"]
    assert list(model) == ["segment_id", "start_time", "end_time", "vehicle_minutes"]
    assert len(streets) == outputs["STREETS"] > 20
    assert model.vehicle_minutes.sum() == pytest.approx(outputs["VEHICLE_MINUTES"], abs=0.2)


def test_the_streets_by_time_play_and_every_legend_has_its_unit(outputs):
    layer = reopen(outputs["OUTPUT_BANDS"])
    assert layer.temporalProperties().isActive()
    assert layer.temporalProperties().mode() == Qgis.VectorTemporalMode.FeatureDateTimeStartAndEndFromFields
    streets = reopen(outputs["OUTPUT"])
    assert streets.temporalProperties().isActive()
    assert streets.temporalProperties().mode() == Qgis.VectorTemporalMode.RedrawLayerOnly
    heading, *by_time = legend(layer)
    assert "play the layer" in heading
    for labels in (legend(outputs["OUTPUT"]), by_time):
        assert labels and all(label.endswith("per km") for label in labels)


@pytest.fixture(scope="module")
def with_speeds(city, tmp_path_factory):
    parameters = examples(city)["privatizetraffic"] | {"SPEEDS": True, "EPSILON": 5, "PATH_MINUTES": 5}
    return run("privatizetraffic", **parameters, OUTPUT=tmp_path_factory.mktemp("speeds") / "streets.gpkg")


def test_only_the_dialog_turns_speeds_on(provider, outputs):
    speeds = provider.algorithm("privatizetraffic").parameterDefinition("SPEEDS")
    assert speeds.defaultValueForGui() and not speeds.defaultValue() and "OUTPUT_SPEEDS" not in outputs


def test_the_map_opens_on_vehicles_with_each_direction_drawn_once(with_speeds):
    layer, table = reopen(with_speeds["OUTPUT_SPEEDS"]), rows(with_speeds["OUTPUT_SPEEDS"])
    assert {"vehicles", "vehicles_margin95", "speed_kmh", "speed_kmh_margin95", "delay_percent"} <= set(table)
    assert "vehicles an hour" in legend(layer)[2] and layer.listStylesInDatabase()[0] == 2
    ways = table.groupby(["street_id", "direction"])
    assert len(table) > ways.ngroups == sum(drawn(layer)) and all(drawn(layer, playing=True))
    assert with_speeds["SPEED_KMH"] == pytest.approx(17.5, rel=0.15)  # the sample's cars drive at 13 to 23 km/h


def test_a_package_describes_every_field_of_speeds(with_speeds, tmp_path):
    run("packagerelease", INPUT=with_speeds["OUTPUT"], PUBLISHER="A city", OUTPUT=str(tmp_path / "package"))
    package = json.loads(next(tmp_path.rglob("datapackage.json")).read_text("utf-8"))
    fields = [field for resource in package["resources"] for field in resource.get("schema", {}).get("fields", [])]
    assert "speed_kmh" in {field["name"] for field in fields}
    assert not [field["name"] for field in fields if "publisher supplied" in field["description"]]


@pytest.mark.parametrize(("crs", "ellipsoid"), [("EPSG:4326", "EPSG:7030"), ("EPSG:2227", "NONE")])
def test_the_speeds_serve_shortest_path_and_service_area(city, tmp_path, request, crs, ellipsoid):
    project = QgsProject.instance()  # left in degrees or feet, the network tools of QGIS would get the times wrong
    request.addfinalizer(project.clear)
    project.setCrs(QgsCoordinateReferenceSystem(crs))
    project.setEllipsoid(ellipsoid)
    roads = reopen(city["OUTPUT_STREETS"])
    middle, step = roads.extent().center(), roads.extent().width() / 8
    ends = {
        f"{end}_POINT": f"{middle.x() + way * step},{middle.y()} [{roads.crs().authid()}]"
        for end, way in (("START", -3), ("END", 1))
    }
    outputs = {
        name: tmp_path / f"{name}.gpkg"
        for name in ("streets", "roads_with_speeds", "fastest_route", "within_ten_minutes")
    }
    results = run(
        "Positions to travel times",
        **examples(city)["privatizetraffic"] | {"EPSILON": 100},  # so that the noise cannot move the bounds below
        **ends,
        **outputs,
        statement=tmp_path / "s.html",
    )
    route, ruler = next(reopen(results["fastest_route"]).getFeatures()), QgsDistanceArea()
    ruler.setSourceCrs(roads.crs(), QgsCoordinateTransformContext())
    ruler.setEllipsoid("WGS84")
    assert 12 < ruler.measureLength(route.geometry()) / 1000 / route["cost"] < 25  # km/h; the default is 50
    reached = next(reopen(results["within_ten_minutes"]).getFeatures()).geometry()
    assert 0.1 < reached.convexHull().area() / roads.extent().area() < 0.7  # the whole city would be 0.76


def test_a_summary_opens_on_the_speed(with_speeds):
    summary = run("summarizerelease", INPUT=with_speeds["OUTPUT"])
    assert re.fullmatch(r"\d.* km/h", legend(summary["OUTPUT"])[0])
