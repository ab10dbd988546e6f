"""Scores Privatize road traffic by planners' questions, and measures the margins of its layers.

    python -m benchmarks.traffic_accuracy [SHARED] [--runs N] [--only CASE ...] [--events]

SHARED is the folder that holds `yardstick/` and `data/`. Noise is fresh in every run, as it is for a user.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from transit_privacy.core import privatize_traffic

from .fleets import fleet

SHARED = Path(__file__).parents[2] / "shared"


@dataclass(frozen=True)
class Case:
    fixes: Callable[[Path, geopandas.GeoDataFrame], pd.DataFrame]
    city: str
    start: str
    hours: int = 18
    interval: int = 60  # seconds; the release is not told
    unit: str = "path"
    epsilon: float = 1


def cabs(days: list[int], streams: Path, _: geopandas.GeoDataFrame) -> pd.DataFrame:
    return pd.concat(pd.read_csv(streams / f"sf_2008-05-{day}.csv.gz") for day in days).reset_index(drop=True)


def simulated(vehicles: int, interval: int, _: Path, roads: geopandas.GeoDataFrame) -> pd.DataFrame:
    return fleet(np.array(roads.geometry.values), vehicles, interval, _MORNING, 18, seed=1)


_MORNING = "2026-03-02T06:00Z"
CASES = {
    "sf-21": Case(partial(cabs, [21]), "sf", "2008-05-21T06:00-07:00"),
    "sf-22": Case(partial(cabs, [22]), "sf", "2008-05-22T06:00-07:00"),
    "sf-both-days": Case(partial(cabs, [21, 22]), "sf", "2008-05-21T00:00-07:00", hours=48),
    "sf-22-person": Case(partial(cabs, [22]), "sf", "2008-05-22T06:00-07:00", unit="person"),
    "sf-22-epsilon-0.1": Case(partial(cabs, [22]), "sf", "2008-05-22T06:00-07:00", epsilon=0.1),
    "sf-22-epsilon-30": Case(partial(cabs, [22]), "sf", "2008-05-22T06:00-07:00", epsilon=30),
    "simulated-500": Case(partial(simulated, 500, 60), "athens", _MORNING),
    "simulated-10000": Case(partial(simulated, 10_000, 300), "athens", _MORNING, interval=300),
    "simulated-10000-person": Case(partial(simulated, 10_000, 300), "athens", _MORNING, interval=300, unit="person"),
}


def measure(case: Case, streams: Path, runs: int) -> pd.Series:
    """The means over `runs`. The margins' coverage is weighted by the rows of each run."""
    roads = geopandas.read_file(streams / f"{case.city}_roads.gpkg")
    fixes, start = case.fixes(streams, roads), pd.Timestamp(case.start)
    questions = import_module("questions").RoadQuestions(fixes, roads, start, case.hours, case.interval)
    figures, layers = [], []
    for _ in range(runs):
        period = (start, start + pd.Timedelta(hours=case.hours))
        options = {"cell_id_field": "segment_id", "by_date": True, "unit": case.unit, "epsilon": case.epsilon}
        release = privatize_traffic(fixes, "vehicle_id", "timestamp", roads, *period, **options)
        report = release.private.diagnostics()
        on_streets = next(fact.value for fact in report.facts if fact.key == "on_streets")
        shown = {"streets": release.figures["streets"], "on streets": on_streets}
        figures.append(pd.concat([questions.score(release.layers["model"].table), pd.Series(shown)]))
        layers.append(report.sections[0].table.set_index("Layer"))
    rows = pd.concat(layers)
    weights, shares = rows["With a margin"], ["Within the margin (%)", "Of the 200 largest (%)"]
    held = rows[shares].mul(weights, axis=0).groupby(level=0).sum().div(weights.groupby(level=0).sum(), axis=0)
    coverage = held.assign(rows=weights.groupby(level=0).mean()).stack()
    coverage.index = coverage.index.map(": ".join)
    plain = {"plain score": questions.plain(case.epsilon)["score"]} if case.unit == "path" else {}
    return pd.concat([pd.concat(figures, axis=1).mean(axis=1), coverage, pd.Series(plain, dtype=float)])


def events(streams: Path, runs: int) -> pd.DataFrame:
    """Visitors stand for five minutes each on one segment, which is drawn by the square root of its traffic."""
    roads, start = geopandas.read_file(streams / "sf_roads.gpkg"), pd.Timestamp(CASES["sf-21"].start)
    fixes, rng, rows = cabs([21], streams, roads), np.random.default_rng(), []
    true = import_module("questions").RoadQuestions(fixes, roads, start, 18, 60).true.toarray()
    fixes, weights = fixes.assign(timestamp=pd.to_datetime(fixes.timestamp)), np.sqrt(true.sum(axis=1))
    for minutes, hours in [(1500, 1), (3000, 1), (6000, 3)] * runs:
        segment, first = rng.choice(len(roads), p=weights / weights.sum()), rng.integers(0, 19 - hours)
        visitor, minute = np.divmod(np.arange(minutes), 5)
        times = start + pd.to_timedelta(60 * first + visitor % (12 * hours) * 5 + minute, unit="min")
        spot = shapely.line_interpolate_point(roads.geometry[segment], 0.5, normalized=True)
        crowd = pd.DataFrame({"vehicle_id": -1 - visitor, "timestamp": times, "longitude": spot.x, "latitude": spot.y})
        period = (start, start + pd.Timedelta(hours=18))
        both = pd.concat([fixes, crowd], ignore_index=True)
        release = privatize_traffic(both, "vehicle_id", "timestamp", roads, *period, cell_id_field="segment_id")
        model = release.layers["model"].table
        found = model.vehicle_minutes[(model.segment_id == roads.segment_id[segment]) & model.start_time.isin(times)]
        ratio = found.sum() / (minutes + true[segment, first : first + hours].sum())
        rows.append({"minutes": minutes, "hours": hours, "in the model": ratio, "within 20%": abs(ratio - 1) <= 0.2})
    return pd.DataFrame(rows).groupby(["minutes", "hours"]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--events", action="store_true", help="plant events in a day of cabs instead")
    arguments = parser.parse_args()
    sys.path.append(str(arguments.shared / "yardstick"))
    if arguments.events:
        print(events(arguments.shared / "data/streams", arguments.runs).round(2).to_string())
        return
    results = {name: measure(CASES[name], arguments.shared / "data/streams", arguments.runs) for name in arguments.only}
    print(pd.concat(results, axis=1).round(3).to_string())


if __name__ == "__main__":
    main()
