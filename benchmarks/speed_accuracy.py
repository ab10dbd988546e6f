"""Scores the volumes and speeds of a week of San Francisco's cabs, and measures their margins.

    python -m benchmarks.speed_accuracy [SHARED] [--runs N] [--days N] [--simulated]

SHARED is the folder that holds `yardstick/` and `data/`. Reading the week needs pyarrow. The truth is the same release
with next to no noise. With --simulated it is known, so the margins must also cover the errors of map matching.
"""

import argparse
import json
import sys
from importlib import import_module
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from transit_privacy.core import privatize_traffic, summarize_release
from transit_privacy.core.network.graph import Network
from transit_privacy.core.result import Release

from .drives import drives
from .traffic_accuracy import SHARED

_START = pd.Timestamp("2008-05-19T00:00-07:00")


def sums(
    release: Release, exact: Release, other: Release, zones: geopandas.GeoDataFrame, band: int | None
) -> pd.Series:
    """Of a summary's speeds. `other` has the same data, so each change that is marked against it is noise."""
    found = summarize_release(release, zones, time_band=band, earlier=other).layers["output"].table
    true = summarize_release(exact, zones, time_band=band).layers["output"].table
    errors, margins = (
        (found["speed_kmh"] - 60 * true["vehicle_km"] / true["moving_minutes"]).abs(),
        found["speed_kmh_margin95"],
    )
    figures = {"given": errors.notna().mean(), "with a margin": margins.notna().mean()}
    figures |= {"error": (errors / found["speed_kmh"]).mean(), "margin": (margins / found["speed_kmh"]).median()}
    figures["margin of a change"] = (found["speed_kmh_change_margin95"] / found["speed_kmh"]).median()
    figures["change by noise"] = (found["speed_kmh_change"] / found["speed_kmh"]).abs().quantile(0.95)
    for field in ("speed_kmh", "vehicle_km"):
        margins = found[f"{field}_margin95"].dropna()
        figures[f"{field} held"] = ((found[field] - true[field]).abs()[margins.index] <= margins).mean()
    return pd.Series(figures | {"false changes": (found["speed_kmh_verdict"] != "no clear change").mean()})


def zones_of(exact: Release) -> dict[str, geopandas.GeoDataFrame]:
    """Corridors along the busiest streets, and squares of a kilometre around points on them."""
    streets = exact.output.to_crs(exact.output.estimate_utm_crs())
    streets = streets.sample(150, weights=streets["vehicle_km"], replace=True, random_state=0).drop_duplicates(
        "street_id"
    )
    lines = shapely.line_merge(np.array(streets.geometry))
    shapes = {"corridors": lines, "squares": shapely.buffer(shapely.centroid(lines), 500, cap_style="square")}
    ids = {"zone_id": range(len(lines))}
    return {name: geopandas.GeoDataFrame(ids, geometry=each, crs=streets.crs) for name, each in shapes.items()}


def simulated(roads: geopandas.GeoDataFrame) -> pd.DataFrame:
    """The share of streets whose known figures lie within the margins: of all, and of the tenth that is highest."""
    roads = roads.to_crs(roads.estimate_utm_crs()).assign(segment_id=range(len(roads)))
    network, period, rows = Network(np.asarray(roads.geometry)), (_START, _START + pd.Timedelta(hours=8)), {}
    for interval, unit, epsilon in (
        (15, "path", 10),
        (60, "path", 1),
        (60, "path", 30),
        (60, "person", 5),
        (120, "path", 10),
    ):
        fleet = drives(network, 5000, interval, jumps=0.002, seed=12)
        table = {"vehicle": fleet.fixes["vehicle"], "time": _START + pd.to_timedelta(fleet.fixes["second"], unit="s")}
        fixes = geopandas.GeoDataFrame(
            table, geometry=shapely.points(fleet.fixes[["x", "y"]].to_numpy()), crs=roads.crs
        )
        options = {"cell_id_field": "segment_id", "unit": unit, "epsilon": epsilon}
        streets = (
            privatize_traffic(fixes, "vehicle", "time", roads, *period, speeds=True, **options).layers["output"].table
        )
        members = [np.array(json.loads(ids), int) for ids in streets["segment_ids"]]
        km, minutes = (pd.Series([sums[each].sum() for each in members]) for sums in (fleet.km, fleet.minutes))
        row = rows[f"{interval} s, {unit}, ε = {epsilon}"] = {"streets": float(len(streets))}
        for field, true in {"vehicles": km / streets["length_km"], "speed_kmh": 60 * km / minutes}.items():
            errors = (streets[field] - true).abs().dropna()
            held = errors <= streets[f"{field}_margin95"][errors.index]
            highest, shown = (each[errors.index].nlargest(len(errors) // 10).index for each in (true, streets[field]))
            row |= {
                f"{field}: error": (errors / true).median(),
                f"{field}: held": held.mean(),
                f"{field}: of the highest": held[highest].mean(),
                f"{field}: of the highest published": held[shown].mean(),
                f"{field}: margin": (streets[f"{field}_margin95"] / streets[field]).median(),
            }
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--simulated", action="store_true", help="drive a fleet through Athens instead")
    arguments = parser.parse_args()
    sys.path.append(str(arguments.shared / "yardstick"))
    data = arguments.shared / "data"
    if arguments.simulated:
        print(simulated(geopandas.read_file(data / "streams/athens_roads.gpkg")).round(2).to_string())
        return
    roads, fixes = (
        geopandas.read_file(data / "streams/sf_roads.gpkg"),
        pd.read_parquet(data / "streams/sf_week.parquet"),
    )
    asked, paid = import_module("speeds").SpeedQuestions(roads), pd.read_csv(data / "taps/sf_taxi_trips.csv.gz")

    def release(epsilon: float) -> Release:
        period, options = (_START, _START + pd.Timedelta(days=arguments.days)), {"cell_id_field": "segment_id"}
        return privatize_traffic(
            fixes, "vehicle_id", "timestamp", roads, *period, speeds=True, epsilon=epsilon, **options
        )

    exact, scores, margins, runs = release(1000), [], [], [release(1) for _ in range(max(arguments.runs, 2))]
    for run in runs:
        table, figures = run.layers["segments"].table, pd.Series(run.figures)[["streets", "share_published"]]
        scores.append(
            pd.concat([asked.errors(table, exact.layers["segments"].table), asked.journeys(table, paid), figures])
        )
        margins.append(run.private.diagnostics().sections[1].table)
    summaries = {
        f"{name}, {band or 'period'}": sums(runs[0], exact, runs[1], zones, band)
        for name, zones in zones_of(runs[-1]).items()
        for band in (None, 180)
    }
    print(pd.concat(scores, axis=1).astype(float).agg(["mean", "min", "max"], axis=1).round(3).to_string())
    print(pd.concat(margins).groupby(["Layer", "Field"]).mean().round(1).to_string())
    print(pd.DataFrame(summaries).round(3).to_string())


if __name__ == "__main__":
    main()
