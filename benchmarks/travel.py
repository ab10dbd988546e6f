"""Checks published travel times and distances against the records of real trips.

    python -m benchmarks.travel FOLDER

FOLDER holds yardstick/ and the data that it reads.
"""

import argparse
import json
import runpy
from itertools import islice
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from transit_privacy.core import Release, privatize_trips

from .destinations import scored
from .trip_margins import HOURLY

_LARGEST = 5  # of the corridors and of the areas, by their true means, whose margins are checked apart


def true_trips(taps: pd.DataFrame, stops: geopandas.GeoDataFrame) -> pd.DataFrame:
    points = stops.set_index("stop_id").to_crs(stops.estimate_utm_crs()).geometry
    at = pd.Series(points.x + 1j * points.y)
    start, end = (pd.to_datetime(taps[field]) for field in ("tap_on_time", "tap_off_time"))
    origin, destination = (taps[field].astype("category") for field in ("tap_on_stop", "tap_off_stop"))
    km = np.abs(at.reindex(taps["tap_off_stop"]).to_numpy() - at.reindex(taps["tap_on_stop"]).to_numpy()) / 1000
    trips = pd.DataFrame({"origin": origin, "destination": destination, "hour": start.dt.hour, "km": km})
    trips["minutes"] = (end - start).dt.total_seconds() / 60
    return trips[trips["minutes"].between(0, 240)].dropna()


def compared(release: Release, trips: pd.DataFrame) -> pd.DataFrame:
    rows = []

    def among(end: str, ids: str) -> pd.Series:
        return trips[end].isin(json.loads(ids))

    for row in release.layers["travel"].table.itertuples():
        own = trips
        if row.travel_of.startswith("class"):
            values = trips[row.travel_of.split()[-1]]
            true = ((values >= row.class_from) & ~(values >= row.class_to)).mean()
            rows.append((row.travel_of, row.share, row.share_margin95, true))
            continue
        if row.travel_of == "interval":
            own = trips[trips["hour"].between(int(row.band[:2]), (int(row.band[6:8]) - 1) % 24)]
        elif row.travel_of == "area":
            own = trips[among("origin", row.stop_ids)]
        elif row.travel_of == "corridor":
            own = trips[among("origin", row.origin_stop_ids) & among("destination", row.destination_stop_ids)]
        rows.append((f"minutes, {row.travel_of}", row.mean_minutes, row.minutes_margin95, own["minutes"].mean()))
        rows.append((f"km, {row.travel_of}", row.mean_km, row.km_margin95, own["km"].mean()))
    table = pd.DataFrame(rows, columns=["what", "value", "margin", "true"]).dropna()
    places = table[table["what"].isin(["minutes, area", "minutes, corridor"])]
    return pd.concat([table, places.nlargest(_LARGEST, "true").assign(what="minutes, the slowest")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints the errors of travel times, and how often margins hold.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--epsilon", type=float, default=1)
    given = parser.parse_args()
    options = HOURLY | {"end_time_field": "tap_off_time", "travel": True, "corridors": True, "epsilon": given.epsilon}
    for name, taps, stops in islice(runpy.run_path(str(given.folder / "yardstick/questions.py"))["trip_sets"](), 3):
        trips = true_trips(taps, stops)
        releases = (
            privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", seed=seed, **options)
            for seed in range(given.runs)
        )
        found = pd.concat((compared(release, trips) for release in releases), ignore_index=True)
        print(name, scored(found, given.runs).round(3).to_string(), sep="\n", flush=True)
