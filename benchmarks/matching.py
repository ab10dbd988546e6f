"""Map matching on simulated fleets: the share of fixes on the right road, the errors of km and minutes, and the time.

    scripts/python -m benchmarks.matching ROADS [PYTHON]

PYTHON is the interpreter of an environment that has `fastmm` and NumPy. With it, that matcher gets the same fleets.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from transit_privacy.core.geo.snapping import Snapper
from transit_privacy.core.matching.matcher import Matcher
from transit_privacy.core.network.graph import Network
from transit_privacy.core.privacy.legs import SLOTS, LegBatch, Movement, TrackBatch, Window

from .drives import Drives, drives

_FEEDS = ((1, 60), (15, 600), (60, 2000), (120, 2000), (300, 2000))  # seconds between fixes, and vehicles
_PEER_VEHICLES = 300


def tracks(snapper: Snapper, fixes: pd.DataFrame) -> TrackBatch:
    xy = fixes[["x", "y"]].to_numpy()
    places = np.column_stack([snapper.cells_at(xy), np.round(10 * xy)]).astype(np.int32)
    return TrackBatch((1000 * fixes["second"].to_numpy()).astype(np.int64), fixes["vehicle"].to_numpy(), places)


def sums(legs: LegBatch, matcher: Matcher) -> tuple[np.ndarray, np.ndarray]:
    """The km and the minutes under way, [segment, backward]."""
    segment, sign = legs.columns["cell"], matcher.strokes.sign
    cell, minutes = 2 * segment + (legs.columns["against"] ^ (sign[segment] < 0)), legs.slots / SLOTS
    km = np.bincount(cell, np.nan_to_num(minutes * legs.speed / 60), 2 * len(sign))
    return km.reshape(-1, 2), np.bincount(cell, minutes * np.isfinite(legs.speed), 2 * len(sign)).reshape(-1, 2)


def placed(batch: TrackBatch, matcher: Matcher, step: int) -> pd.Series:
    """The segment of each fix that ends a leg, by its vehicle's time."""
    found = []

    def at_ends(legs: Window) -> Movement:
        movement = matcher.movement(replace(legs, chance=np.ones(len(legs.start))))
        found.append(pd.Series(movement.cell, pd.MultiIndex.from_arrays([legs.time[legs.end], legs.x[legs.end]])))
        return movement

    batch.legs(0, 60_000, step, at_ends)
    return found[0]


def measure(network: Network, snapper: Snapper, matcher: Matcher, fleet: Drives, interval: int) -> dict[str, float]:
    """The time is that of snapping, sorting and matching. The indexes of the roads are built beforehand."""
    step, road = max(interval // 60, 1), np.append(network.strokes, -1)
    tracks(snapper, fleet.fixes).legs(0, 60_000, step, matcher.movement)
    began = time.process_time()
    batch = tracks(snapper, fleet.fixes)
    km, minutes = sums(batch.legs(0, 60_000, step, matcher.movement), matcher)
    seconds = time.process_time() - began
    fixes = fleet.fixes.assign(time=batch.time, x=batch.places[:, 1] / 10, nearest=batch.cell).query("not parked")
    fixes = fixes.join(placed(batch, matcher, step).rename("found"), on=["time", "x"], how="inner")
    by_road = [np.bincount(network.strokes, each.sum(axis=1)) for each in (km, minutes, fleet.km, fleet.minutes)]
    found_km, found_minutes, true_km, true_minutes = (each[by_road[3] > 200] + 1e-9 for each in by_road)
    return {
        "µs a fix": 1e6 * seconds / len(batch.time),
        "right road": (road[fixes["found"]] == road[fixes["segment"]]).mean(),
        "nearest line": (road[fixes["nearest"]] == road[fixes["segment"]]).mean(),
        "km": km.sum() / fleet.km.sum(),
        "speed": km.sum() / minutes.sum() / (fleet.km.sum() / fleet.minutes.sum()),
        "road's km error": np.average(np.abs(found_km / true_km - 1), weights=true_km),
        "road's speed error": np.average(
            np.abs(found_km / found_minutes * true_minutes / true_km - 1), weights=true_km
        ),
    }


def peer(python: str, network: Network, fleet: Drives, folder: Path) -> dict[str, float]:
    fixes = fleet.fixes[fleet.fixes["vehicle"] < _PEER_VEHICLES]
    xy, line = shapely.get_coordinates(network.lines, return_index=True)
    np.savez(
        folder / "given.npz", xy=xy, line=line, ends=network.junctions, fixes=fixes[["vehicle", "x", "y", "second"]]
    )
    subprocess.run([python, "-I", Path(__file__).with_name("matching_peer.py"), folder], check=True, stdout=sys.stderr)
    found, road = np.load(folder / "found.npz"), np.append(network.strokes, -1)
    right = road[found["segment"]] == road[fixes["segment"]]
    return {"fastmm µs": 1e6 * found["seconds"] / len(fixes), "fastmm right": right[~fixes["parked"]].mean()}


def main(path: str, python: str | None = None) -> None:
    roads = geopandas.read_file(path)
    snapper = Snapper(np.asarray(roads.geometry), roads.crs.to_wkt(), 50)
    network = Network(snapper.shapes)
    matcher, rows = Matcher(network, 50), {}
    with tempfile.TemporaryDirectory() as folder:
        for interval, vehicles in _FEEDS:
            fleet = drives(network, vehicles, interval, seed=1)
            rows[f"{interval} s"] = measure(network, snapper, matcher, fleet, interval)
            if python and interval in (15, 60):
                rows[f"{interval} s"] |= peer(python, network, fleet, Path(folder))
    print(pd.DataFrame(rows).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
