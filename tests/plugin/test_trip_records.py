"""The parameters that say how rows become trips, and what the dialogs preselect."""

import re
import shlex
from pathlib import Path

import geopandas
import pandas as pd
import pytest
from qgis.core import QgsProcessingException, QgsProject, QgsVectorLayer
from qgis.PyQt import sip

from support.qgis import reopen, rows, run
from support.taps import EXACT, stop_list, tides_fares

EXACTLY = {"EPSILON": EXACT, "TARGET_ERROR": 1}


@pytest.fixture
def preselected(provider, tmp_path, monkeypatch):
    """The values with which an algorithm's dialog opens in a project that has these tables, by layer name."""
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)

    def values(name, **tables):
        names = {}
        for key, table in tables.items():
            table.to_csv(tmp_path / f"{key}.csv", index=False)
            layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(tmp_path / f"{key}.csv"), key))
            names |= {layer.id(): key, layer.source(): key}
        algorithm = provider.algorithm(name).create()
        dialog = algorithm.createCustomParametersWidget(None)
        sip.transferto(algorithm, None)  # the dialog deletes it
        found = {key: wrapper.parameterValue() for key, wrapper in dialog.mainWidget().wrappers.items()}
        sip.delete(dialog)
        QgsProject.instance().clear()
        return {key: names.get(value, value) for key, value in found.items() if isinstance(value, str) and value}

    return values


@pytest.mark.parametrize("name", ["privatizetrips", "cloaktimestamps", "assessrisk"])
def test_the_card_is_preselected_and_never_the_bus(preselected, name):
    fares = tides_fares("A", "B")[:4]
    assert preselected(name, fares=fares)["PERSON_FIELD"] == "token_id"
    assert "PERSON_FIELD" not in preselected(name, fares=fares.drop(columns="token_id"))


def test_the_stop_list_is_preselected_and_never_the_taps(preselected):
    fares = tides_fares("A", "B")[:4]
    assert preselected("privatizetrips", fares=fares, stops=stop_list(3))["STOPS"] == "stops"
    assert "STOPS" not in preselected("privatizetrips", fares=fares)


def test_tides_fares_give_flows(provider, tmp_path):
    tides_fares("0000", "0001").to_csv(tmp_path / "fares.csv", index=False)
    stop_list(3).to_csv(tmp_path / "stops.csv", index=False)
    files = {"INPUT": tmp_path / "fares.csv", "STOPS": tmp_path / "stops.csv", "OUTPUT_OD": tmp_path / "od.gpkg"}
    results = run("privatizetrips", **files, PERSON_FIELD="token_id", ORIGIN_FIELD="stop_id", MAX_TRIPS=2, **EXACTLY)
    flows = rows(results["OUTPUT_OD"])
    assert flows[["origin", "destination", "noisy_count"]].to_numpy().tolist() == [["0000", "0001", 1000]]


def test_trips_with_no_rider_are_counted_in_a_grid(provider, tmp_path):
    pd.DataFrame({"e": [500_200] * 70, "n": 5_540_300}).to_csv(tmp_path / "rides.csv", index=False)
    given = {"INPUT": tmp_path / "rides.csv", "X_FIELD": "e", "Y_FIELD": "n", "COORDINATE_CRS": "EPSG:32632"}
    given |= {"CELL_SIZE": 500, "EXTENT": "499000,502000,5539000,5541000 [EPSG:32632]", **EXACTLY}
    with pytest.raises(QgsProcessingException, match="set UNIT to trip"):
        run("privatizetrips", **given)
    assert rows(run("privatizetrips", **given, UNIT="trip")["OUTPUT"])["noisy_count"].dropna().tolist() == [70]


def test_a_layers_key_is_no_person_whatever_its_name(provider, tmp_path):
    taps = geopandas.GeoDataFrame({"stop": ["0000"]}, geometry=geopandas.points_from_xy([10], [50]), crs=4326)
    taps.to_file(tmp_path / "taps.gpkg", layer_options={"FID": "card"})
    stop_list(3).to_csv(tmp_path / "stops.csv", index=False)
    given = {"INPUT": reopen(tmp_path / "taps.gpkg"), "STOPS": tmp_path / "stops.csv", "ORIGIN_FIELD": "stop"}
    with pytest.raises(QgsProcessingException, match="numbers the records"):
        run("privatizetrips", **given, PERSON_FIELD="card")


def test_ids_that_mean_no_card_are_not_published(provider, tmp_path):
    pd.DataFrame({"card": ["STAFF77", "a", "a"], "stop": "0000"}).to_csv(tmp_path / "taps.csv", index=False)
    stop_list(3).to_csv(tmp_path / "stops.csv", index=False)
    public = tmp_path / "public"
    public.mkdir()
    files = {"INPUT": tmp_path / "taps.csv", "STOPS": tmp_path / "stops.csv", "OUTPUT": public / "out.gpkg"}
    run("privatizetrips", **files, PERSON_FIELD="card", ORIGIN_FIELD="stop", NO_CARD_IDS="STAFF77")
    contents = [file.read_bytes() for file in public.iterdir()]
    assert len(contents) > 1
    assert not any(b"STAFF77" in content for content in contents)


def test_the_manuals_examples_run(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fares = tides_fares("0000", "0001").rename(columns={"token_id": "card", "event_timestamp": "time"})
    gates = fares[["card", "time"]].assign(station=fares["stop_id"], kind=["E", "S"] * 1000)
    gates.to_csv("gates.csv", index=False)
    stop_list(3).to_csv("stops.csv", index=False)
    pd.DataFrame({"start_lon": [10.0] * 1000, "start_lat": 50.0}).to_csv("rides.csv", index=False)
    Path("roads.csv").write_text('WKT\n"LINESTRING (10 49.9, 10 50.1)"\n')
    page = (Path(__file__).parents[2] / "docs/records.md").read_text(encoding="utf-8")
    commands = re.findall(r"```sh\n.*? -- (.*?)```", page.replace("\\\n", ""), re.S)
    assert len(commands) == 3
    for command in commands:
        given = dict(argument.split("=") for argument in shlex.split(command))
        given["OUTPUT"] = tmp_path / given["OUTPUT"]
        counts = rows(run("privatizetrips", **given, **EXACTLY)["OUTPUT"]).filter(like="noisy_count")
        assert counts.iloc[:, 0].sum() == 1000
