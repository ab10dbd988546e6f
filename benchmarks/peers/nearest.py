"""Road traffic and the stream, each from file to styled layers, beside QGIS's nearest join alone."""

import re
from pathlib import Path

import geopandas

from transit_privacy.core import as_table

from .. import inside, traffic
from ..jobs import jobs, write_city
from ..measure import Comparison, qgis_process
from ..traffic_accuracy import SHARED, cabs

_MILLION_FIXES = 2.35  # the scale of a sample city
_PEER = "QGIS's Join attributes by nearest"
_TRIES = 3


def compare(folder: Path, size: float) -> list[Comparison]:
    inputs = {
        "the sample city": jobs(write_city(folder, _MILLION_FIXES * size))["privatizetraffic"].parameters,
        "40,000 segments": traffic.write_day(folder, 1_000_000 * size, 40_000, ".gpkg"),
    }
    if SHARED.exists():
        inputs["San Francisco's roads"] = _san_francisco(folder)
    return [row for where, parameters in inputs.items() for row in _compare(folder, parameters, where)]


def _san_francisco(folder: Path) -> dict[str, object]:
    streams = SHARED / "data/streams"
    roads = geopandas.read_file(streams / "sf_roads.gpkg")
    fixes = cabs([21, 22], streams, roads)
    points = geopandas.points_from_xy(fixes.pop("longitude"), fixes.pop("latitude"), crs="EPSG:4326")
    geopandas.GeoDataFrame(fixes, geometry=points).to_file(folder / "cabs.gpkg")
    period = {"START": "2008-05-21T00:00:00-07:00", "END": "2008-05-23T00:00:00-07:00"}
    return {"INPUT": folder / "cabs.gpkg", "CELLS": streams / "sf_roads.gpkg", **traffic.FIELDS, **period}


def _compare(folder: Path, parameters: dict[str, object], where: str) -> list[Comparison]:
    # That algorithm measures in the layer's units: 0.00048° is about 50 m here.
    join = {"INPUT": parameters["INPUT"], "INPUT_2": parameters["CELLS"], "MAX_DISTANCE": 0.00048}
    theirs, their_inside, log = _both_ways("native:joinbynearest", join, folder)
    count = len(as_table(parameters["INPUT"]).read(["vehicle_id"]))
    their_astray, rows = _number(r"UNJOINABLE_COUNT:\s(\d+)", log), []
    for name in ("privatizetraffic", "replaytrajectorystream"):
        ours, our_inside, log = _both_ways(f"transitprivacy:{name}", parameters, folder)
        astray = _number(r"([\d,]+) fixes lie beyond", log)
        assert abs(astray - their_astray) <= count / 1000 + their_astray / 50  # a degree is shorter from east to west
        job = f"`{name}`, {count:,} fixes on {where}"
        agreement = f"{astray:,} and {their_astray:,} fixes found no segment"
        rows.append(Comparison(f"{job}, through `qgis_process`", _PEER, ours, theirs, agreement))
        rows.append(Comparison(f"{job}, in a running QGIS", _PEER, our_inside, their_inside, agreement))
    return rows


def _both_ways(algorithm: str, parameters: dict[str, object], folder: Path) -> tuple[float, float, str]:
    """The best times through qgis_process and in a running QGIS, and the former's output."""
    output, ledger = folder / f"{algorithm.split(':')[1]}.gpkg", folder / "inside.sqlite"
    values = {name: str(value) for name, value in (parameters | {"OUTPUT": output}).items()}
    outside, within = [], []
    for _ in range(_TRIES):
        outside.append(qgis_process(algorithm, values))
        ledger.unlink(missing_ok=True)
        within.append(inside.run(algorithm, values | {"LEDGER": str(ledger)})[0])
    return min(run.seconds for run in outside), min(within), outside[0].output


def _number(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    return int(found[1].replace(",", "")) if found else 0
