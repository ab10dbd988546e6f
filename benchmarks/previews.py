"""Sets the preview of Choose epsilon beside real runs of Privatize trip records.

    python -m benchmarks.previews FOLDER

FOLDER holds yardstick/questions.py and the data that it reads. Each row is the median of a few runs by hour, with the
previews from declared numbers and from one earlier release, which hid a rider at ε = 1.
"""

import argparse
import runpy
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transit_privacy.core import Release, preview_trips, privatize_trips

from .cities import city

_EPSILONS = (0.5, 1, 2)


def compared(taps: pd.DataFrame, stops: pd.DataFrame, units: list[str], runs: int) -> Iterator[dict[str, Any]]:
    taps = taps.assign(tap_on_time=pd.to_datetime(taps["tap_on_time"]).dt.tz_localize(None))
    start, end = taps["tap_on_time"].min().floor("D"), taps["tap_on_time"].max().floor("D") + pd.Timedelta(days=1)
    given = {"time_field": "tap_on_time", "time_band": 60, "start": str(start), "end": str(end), "model": True}
    given |= {"destination_field": "tap_off_stop", "corridors": True, "stop_totals": True, "totals": True}

    def released(**choice: Any) -> Release:
        return privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", **given, **choice)

    numbers = {"riders": taps["card_id"].nunique(), "trips": len(taps), "places": len(stops)}
    previews = {
        "declared": preview_trips(**numbers, days=(end - start).days, alightings=True, epsilons=_EPSILONS).output,
        "earlier": preview_trips(released(), epsilons=_EPSILONS).output,
    }
    for unit, epsilon in product(units, _EPSILONS):
        real = np.median([_figures(released(unit=unit, epsilon=epsilon)) for _ in range(runs)], axis=0)
        for source, table in previews.items():
            row = table[(table["unit"] == unit) & (table["epsilon"] == epsilon)].iloc[-1]
            yield {
                "source": source,
                "unit": unit,
                "ε": epsilon,
                "threshold, times the real": row["threshold"] / real[0],
                "by hour, times the real": row["interval_threshold"] / real[1],
                "share, less the real": row["share_published"] - real[2],
                "share by hour, less the real": row["share_in_intervals"] - real[3],
            }


def _figures(release: Release) -> list[float]:
    key, stops, rows = release.figures, release.layers["stops"].table, release.layers["output"].table
    hours = rows[rows["end_time"] - rows["start_time"] == pd.Timedelta(hours=1)]
    shares = (table["boardings_noisy_count"].sum() / key["total"] for table in (stops, hours))
    return [key["stop_threshold"], key["slot_threshold"], *shares]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints how far previews are from real runs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the names of the data sets")
    options = parser.parse_args()
    sets = runpy.run_path(str(options.folder / "yardstick" / "questions.py"))["trip_sets"]()
    found = []
    for name, taps, stops in [*sets, ("generated city", *city(10_000, 300, 14, seed=7))]:
        if pd.Series([name]).str.contains(options.only).item():
            rows = compared(taps, stops, ["rider", "rider-week", "rider-day", "trip"], options.runs)
            found.append(pd.DataFrame(rows).assign(data=name))
    table = pd.concat(found).set_index(["data", "source", "unit", "ε"]).astype(float).sort_index()
    print(table.round(2).to_string())
    print(table.groupby("source").quantile([0, 0.1, 0.5, 0.9, 1]).round(2).to_string())
