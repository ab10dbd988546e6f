"""Inferred destinations, journeys and travel times, through QGIS."""

import geopandas
import pandas as pd
import shapely
from qgis.core import Qgis

from support.commuters import HUB, STOPS, commuters
from support.qgis import legend, reopen, rows, run


def test_entries_alone_give_styled_corridors_transfers_and_travel_times_and_a_package(tmp_path):
    commuters().drop(columns="to").to_csv(tmp_path / "taps.csv", index=False)
    STOPS.to_csv(tmp_path / "stops.csv", index=False)
    line = shapely.linestrings([(10, 50.01), (10.2, 50.01)])
    geopandas.GeoDataFrame({"route_id": ["A", "B"]}, geometry=[line] * 2, crs=4326).to_file(tmp_path / "routes.gpkg")
    files = {name: tmp_path / file for name, file in {"INPUT": "taps.csv", "STOPS": "stops.csv"}.items()}
    fields = {"PERSON_FIELD": "card", "ORIGIN_FIELD": "stop", "TIME_FIELD": "time", "END_TIME_FIELD": "until"}
    chains = {"INFER_DESTINATIONS": True, "ROUTES": tmp_path / "routes.gpkg", "TRANSFER_MINUTES": 60, "TIME_BAND": 720}
    result = run("privatizetrips", **files, **fields, **chains, EPSILON=10, OUTPUT=tmp_path / "out.gpkg")
    assert result["CORRIDORS_PUBLISHED"] > 2
    assert rows(result["OUTPUT_TRANSFERS"])["stop_id"][0] == f"{HUB:04}"
    assert legend(result["OUTPUT_TRANSFERS"])[0].endswith("transfers")
    assert reopen(result["OUTPUT_TRAVEL"]).geometryType() == Qgis.GeometryType.Polygon
    assert any(label.endswith("minutes") for label in legend(result["OUTPUT_TRAVEL"]))
    assert rows(result["OUTPUT_TRAVEL"])["mean_minutes"][0] > 10
    run("packagerelease", INPUT=result["OUTPUT"], OUTPUT=tmp_path / "package")
    assert list((tmp_path / "package").rglob("travel.csv"))


def test_exit_rows_are_timed_only_on_request_although_a_dialog_offers_every_output(tmp_path):
    taps = commuters()
    exits = taps.assign(stop=taps["to"], time=taps["until"], tap="exit")
    pd.concat([taps.assign(tap="entry"), exits]).drop(columns=["to", "until"]).to_csv(tmp_path / "t.csv", index=False)
    STOPS.to_csv(tmp_path / "stops.csv", index=False)
    given = {"INPUT": tmp_path / "t.csv", "STOPS": tmp_path / "stops.csv", "TAP_FIELD": "tap", "EPSILON": 2.5}
    given |= {"PERSON_FIELD": "card", "ORIGIN_FIELD": "stop", "TIME_FIELD": "time"}
    offered = dict.fromkeys(["OUTPUT_TRAVEL", "OUTPUT_TRANSFERS"], "TEMPORARY_OUTPUT")
    assert not run("privatizetrips", **given, **offered).get("OUTPUT_TRAVEL")
    assert rows(run("privatizetrips", **given, **offered, TIME_EXITS=True)["OUTPUT_TRAVEL"])["mean_minutes"][0] > 10
