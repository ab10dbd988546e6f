"""How a run's layers stand in the Layers panel."""

import pytest
from qgis.core import QgsProcessingOutputLayerDefinition, QgsProject, QgsVectorLayer

from support.examples import examples
from support.qgis import legend

PERIOD = {"START": "2026-03-02", "END": "2026-03-07"}


@pytest.fixture
def project(monkeypatch):
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    QgsProject.instance().clear()
    yield QgsProject.instance()
    QgsProject.instance().clear()


def load(project, name, outputs, **values):
    import processing

    targets = {key: QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project) for key in outputs.split()}
    results = processing.runAndLoadResults(f"transitprivacy:{name}", values | targets)
    return {key: project.layerTreeRoot().findLayer(results[key]) for key in targets}


def visible(nodes):
    return {key for key, node in nodes.items() if node.isVisible() and node.layer().isSpatial()}


def test_each_run_is_one_group_and_nothing_shows_through_its_map(project, city):
    values = examples(city)["privatizestopcounts"] | PERIOD | {"TITLE": "Boardings", "EPSILON": 10}
    true = project.addMapLayer(QgsVectorLayer(str(values["INPUT"]), "true counts"))
    outputs = "OUTPUT OUTPUT_AREAS OUTPUT_TOTALS"
    first = load(project, "privatizestopcounts", outputs, **values | {"INPUT": true.id()})
    assert visible(first) == {"OUTPUT"}
    assert not project.layerTreeRoot().findLayer(true).isVisible()
    tables = first["OUTPUT_TOTALS"].parent()
    assert not tables.isExpanded() and tables.parent().children()[-1] is tables

    second = load(project, "privatizestopcounts", outputs, **values)
    names = [group.name() for group in project.layerTreeRoot().findGroups()]
    assert names == ["Boardings, 2 to 6 March 2026 (2)", "Boardings, 2 to 6 March 2026"]
    assert (visible(first), visible(second)) == (set(), {"OUTPUT"})
    assert len(project.mapLayers()) == 7


@pytest.mark.parametrize(("added", "stays_on"), [("input", False), ("None", False), ("Point", True)])
def test_an_earlier_run_stays_on_only_while_it_draws_a_layer_of_the_users(project, city, added, stays_on):
    values = examples(city)["privatizestopcounts"] | {"EPSILON": 10}
    group = load(project, "privatizestopcounts", "OUTPUT", **values)["OUTPUT"].parent()
    source = (str(values["INPUT"]), "added", "ogr") if added == "input" else (added, "added", "memory")
    layer = project.addMapLayer(QgsVectorLayer(*source), False)
    group.addLayer(layer)
    load(project, "privatizestopcounts", "OUTPUT", **values | ({"INPUT": layer.id()} if added == "input" else {}))
    assert (group.isVisible(), group.isExpanded()) == (stays_on, True)


@pytest.mark.parametrize(
    ("name", "more", "outputs", "shown"),
    [
        ("cloaktimestamps", {}, "OUTPUT OUTPUT_CELLS", "OUTPUT_CELLS"),
        ("cloaktimestamps", {}, "OUTPUT", "OUTPUT"),
        ("privatizetraffic", {}, "OUTPUT OUTPUT_BANDS OUTPUT_AREAS", "OUTPUT OUTPUT_BANDS"),
    ],
)
def test_the_map_that_matters_is_switched_on(project, city, name, more, outputs, shown):
    assert visible(load(project, name, outputs, **examples(city)[name] | more)) == set(shown.split())


def test_quiet_stops_open_on_their_areas(project, tmp_path):
    rows = [f"{n},4,{4 + n % 20 / 300},{45 + n // 20 / 300}" for n in range(400)]
    (tmp_path / "stops.csv").write_text("\n".join(["stop_id,riders,lon,lat", *rows]))
    values = {"INPUT": str(tmp_path / "stops.csv"), "COUNT_FIELDS": "riders"}
    assert visible(load(project, "privatizestopcounts", "OUTPUT OUTPUT_AREAS", **values)) == {"OUTPUT", "OUTPUT_AREAS"}


def test_areas_are_as_transparent_in_the_legend_as_on_the_map(project, city):
    nodes = load(project, "privatizetraffic", "OUTPUT OUTPUT_AREAS", **examples(city)["privatizetraffic"])
    areas = nodes["OUTPUT_AREAS"].layer()
    assert areas.opacity() == 1 and legend(areas)
    assert all(item.symbol().opacity() < 1 for item in areas.renderer().legendSymbolItems())


def test_each_step_of_a_model_has_its_group_and_the_last_is_shown(project, city):
    values = examples(city)["cloaktimestamps"] | PERIOD | {"GTFS": city["OUTPUT_GTFS"]}
    nodes = load(project, "GTFS to cloaked feed", "window_band cloaked_feed counted_feed", **values)
    assert visible(nodes) == {"counted_feed"}
    assert nodes["counted_feed"].parent() is nodes["cloaked_feed"].parent() is not nodes["window_band"].parent()
