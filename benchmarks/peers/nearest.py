"""Road traffic and the stream, each from file to styled layers, beside QGIS's nearest join alone."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import geopandas
import pandas as pd

from transit_privacy.core import as_table

from .. import inside, traffic
from ..jobs import jobs, write_city
from ..measure import Comparison, qgis_process
from ..traffic_accuracy import CASES, SHARED, Case, simulated

_MILLION_FIXES = 2.35  # the scale of a sample city
_PEER = "QGIS's Join attributes by nearest"
_TRIES = 3


def compare(folder: Path, size: float) -> list[Comparison]:
    inputs = {
        "the sample city": jobs(write_city(folder, _MILLION_FIXES * size))["privatizetraffic"].parameters,
        "40,000 segments": traffic.write_day(folder, 1_000_000 * size, 40_000, ".gpkg"),
    }
    if SHARED.exists():
        inputs["San Francisco's roads"] = _on_real_roads(folder, CASES["sf-both-days"])
        fleet = replace(CASES["simulated-500"], fixes=partial(simulated, 1500, 60))
        inputs["Athens's roads"] = _on_real_roads(folder, fleet)
    return [row for where, parameters in inputs.items() for row in _compare(folder, parameters, where)]


def _on_real_roads(folder: Path, case: Case) -> dict[str, object]:
    streams = SHARED / "data/streams"
    roads, path = streams / f"{case.city}_roads.gpkg", folder / f"{case.city}.gpkg"
    fixes, start = case.fixes(streams, geopandas.read_file(roads)), pd.Timestamp(case.start)
    points = geopandas.points_from_xy(fixes.pop("longitude"), fixes.pop("latitude"), crs="EPSG:4326")
    geopandas.GeoDataFrame(fixes, geometry=points).to_file(path)
    period = {"START": start.isoformat(), "END": (start + pd.Timedelta(hours=case.hours)).isoformat()}
    return {"INPUT": path, "CELLS": roads, **traffic.FIELDS, **period}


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
