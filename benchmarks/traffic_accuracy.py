"""Scores Privatize road traffic by planners' questions, and measures the margins of its layers.

    python -m benchmarks.traffic_accuracy [SHARED] [--runs N] [--only CASE ...]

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
        options = {"cell_id_field": "segment_id", "by_date": True, "unit": case.unit}
        release = privatize_traffic(fixes, "vehicle_id", "timestamp", roads, *period, **options)
        report = release.private.diagnostics()
        on_streets = next(fact.value for fact in report.facts if fact.key == "on_streets")
        shown = {"streets": release.figures["streets"], "on streets": on_streets}
        figures.append(pd.concat([questions.score(release.layers["model"].table), pd.Series(shown)]))
        layers.append(report.sections[0].table.set_index("Layer"))
    rows = pd.concat(layers)
    held = (rows["Rows"] * rows["Within the margin (%)"] / 100).groupby(level=0, sort=False).sum()
    coverage = (held / rows["Rows"].groupby(level=0, sort=False).sum()).add_prefix("within margin: ")
    plain = {"plain score": questions.plain()["score"]} if case.unit == "path" else {}
    return pd.concat([pd.concat(figures, axis=1).mean(axis=1), coverage, pd.Series(plain, dtype=float)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    arguments = parser.parse_args()
    sys.path.append(str(arguments.shared / "yardstick"))
    results = {name: measure(CASES[name], arguments.shared / "data/streams", arguments.runs) for name in arguments.only}
    print(pd.concat(results, axis=1).round(3).to_string())


if __name__ == "__main__":
    main()
