"""A CSV output has the form that GDAL would give it, and QGIS reads it back with its types and shapes."""

import numpy as np
import pandas as pd
import pytest
import shapely

from support.qgis import reopen
from transit_privacy.core.progress import SILENT
from transit_privacy.core.result import Layer
from transit_privacy.plugin.writing import csv_file
from transit_privacy.plugin.writing.copying import write_file


def test_every_type_of_value(tmp_path):
    times = pd.to_datetime(["2026-03-01 08:00:00.000", None, "2026-03-01 08:00:00.250"])
    table = pd.DataFrame(
        {
            "id": ["007", 'a,"é"\nb', None],
            "=name": pd.Categorical(["=1+1", "a;b", "-5"]),
            "whole": pd.array([2**60 + 1, None, -1], "Int64"),
            "real": [-0.0, np.nan, 0.1 + 0.2],
            "flag": pd.array([True, None, False], "boolean"),
            "clock": times,
            "zoned": times.tz_localize("Europe/Berlin"),
        }
    )
    points = np.array([shapely.Point(4.5, -45), None, shapely.Point()])
    assert write_file(Layer(table, points, "EPSG:4326"), tmp_path / "a.csv", None, SILENT)["=name"] == ["'=name"]
    assert (tmp_path / "a.csv").read_bytes().decode() == (
        "\ufeffX,Y,id,'=name,whole,real,flag,clock,zoned\n"
        '4.5,-45,"007",\'=1+1,1152921504606846977,0,1,2026/03/01 08:00:00,2026/03/01 07:00:00+00\n'
        ',,"a,""é""\nb","a;b",,,,,\n'
        ',,,"-5",-1,0.3,0,2026/03/01 08:00:00.250,2026/03/01 07:00:00.250+00\n'
    )
    layer = reopen(str(tmp_path / "a.csv"))
    first = next(layer.getFeatures())
    assert (first["id"], float(first["whole"]), first["flag"]) == ("007", 2.0**60, True)  # GDAL 3.10 rounds it
    assert first["zoned"].toSecsSinceEpoch() == table["zoned"][0].timestamp()
    assert (layer.crs().authid(), first.geometry().asWkt()) == ("EPSG:4326", "Point (4.5 -45)")


@pytest.mark.parametrize("cells_at_once", [4, 1000])
def test_shapes_that_recur_stay_with_their_rows(tmp_path, monkeypatch, cells_at_once):
    monkeypatch.setattr(csv_file, "_CELLS_AT_ONCE", cells_at_once)
    line, parts = shapely.LineString([(1 / 3, 0), (1, 1)]), shapely.MultiLineString([[(0, 0), (2, 2)]])
    shapes = np.array([None] * 12 + [line, parts, parts, None, line])
    write_file(Layer(pd.DataFrame({"n": range(17)}), shapes, "EPSG:32633"), tmp_path / "a.csv", None, SILENT)
    layer = reopen(str(tmp_path / "a.csv"))
    found = {row["n"]: shapely.from_wkb(bytes(row.geometry().asWkb())) for row in layer.getFeatures()}
    whole = shapely.MultiLineString([line])
    assert [found[n] for n in range(12, 17)] == [whole, parts, parts, shapely.MultiLineString(), whole]
    assert layer.crs().authid() == "EPSG:32633"


def test_an_empty_value_in_the_only_field_is_still_a_row(tmp_path):
    write_file(Layer(pd.DataFrame({"id": ["a", "", None]})), tmp_path / "a.csv", None, SILENT)
    assert reopen(str(tmp_path / "a.csv")).featureCount() == 3
