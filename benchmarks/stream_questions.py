"""Scores streams on road networks by planners' questions, and measures the margins of their layers.

    python -m benchmarks.stream_questions sf|simulated [SHARED] [--live]

SHARED is the folder that holds `yardstick/` and `data/`. Noise is fresh in every run, as it is for a user.
"""

import argparse
import json
import sys
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import geopandas as gpd
import numpy as np
import pandas as pd

from transit_privacy import core
from transit_privacy.core.stream import tuning

from .fleets import fleet

HOURS = 18
MEASURED = ("in_shown_streets", "in_shown_zones", "within_margin", "within_margin_streets", "within_margin_zones")


def two_days(city: str, data: Path) -> tuple[pd.DataFrame, gpd.GeoDataFrame, pd.Timestamp, int]:
    """The fixes, the roads, the start of the first day, and the seconds between fixes."""
    if city == "sf":
        fixes = pd.concat([pd.read_csv(data / f"sf_2008-05-{day}.csv.gz") for day in (21, 22)])
        return fixes, gpd.read_file(data / "sf_roads.gpkg"), pd.Timestamp("2008-05-21T06:00-07:00"), 60
    roads, start = gpd.read_file(data / "athens_roads.gpkg"), "2026-03-02T06:00Z"
    return fleet(roads.geometry.to_numpy(), 10_000, 300, start, 24 + HOURS, seed=7), roads, pd.Timestamp(start), 300


def of_streets(streets: pd.DataFrame, questions) -> dict[str, float]:
    """How often ten streets show, and how often margins hold in the top tenth, at every fifth tick."""
    step, mean = pd.Timedelta(seconds=questions.step), 1800 // questions.step
    starts, ends = ((streets[edge] - questions.start).to_numpy() // step for edge in ("start_time", "end_time"))
    members = [questions.index[json.loads(ids)].to_numpy() for ids in streets["segment_ids"]]
    shown, rows = [], []
    for tick in range(4 * mean, 2 * HOURS * mean, 5):
        recent = questions.segment[(questions.tick > tick - mean) & (questions.tick <= tick)]
        true, now = np.bincount(recent, minlength=questions.n) / mean, np.flatnonzero((starts <= tick) & (ends > tick))
        shown.append(len(now))
        rows += [(row, true[members[row]].sum()) for row in now]
    listed, true = np.transpose(rows)
    counts, margins = streets[["noisy_count", "margin95"]].to_numpy()[listed.astype(int)].T
    holds = np.abs(counts - true) <= margins
    return {
        "ten streets after two hours": np.mean(np.array(shown) >= 10),
        "within_margin: largest true": holds[true >= np.quantile(true, 0.9)].mean(),
        "within_margin: largest published": holds[counts >= np.quantile(counts, 0.9)].mean(),
    }


def main(city: str, shared: Path, runs: int, live: bool) -> None:
    sys.path.append(str(shared / "yardstick"))
    fixes, roads, yesterday, step = two_days(city, shared / "data/streams")
    today = yesterday + pd.Timedelta(days=1)
    questions = import_module("questions").RoadQuestions(fixes, roads, today, HOURS, step)

    def release(job, start, **options):
        period = (start, start + pd.Timedelta(hours=HOURS))
        return job(fixes, "vehicle_id", "timestamp", roads, *period, cell_id_field="segment_id", step=step, **options)

    def stream(start, earlier=None):
        return release(core.replay_trajectory_stream, start, window=1800 // step, earlier=earlier)

    starts = {
        "nothing": lambda: None,
        "yesterday's stream": lambda: stream(yesterday),
        "yesterday's road traffic": lambda: release(core.privatize_traffic, yesterday),
    }
    rows = []
    for name, earlier in list(starts.items()) * runs:
        published, hindsight = earlier(), 0 if live else tuning.HINDSIGHT_MINUTES
        with patch.object(tuning, "HINDSIGHT_MINUTES", hindsight):
            result = stream(today, published)
        facts = {fact.key: fact.value for fact in result.private.diagnostics().facts}
        streets, hour = result.layers["streets"].table, today + pd.Timedelta(minutes=59)
        early = ((streets["start_time"] <= hour) & (streets["end_time"] > hour)).sum()
        scores = {**questions.score(result.layers["model"].table), **of_streets(streets, questions)}
        rows.append({"from": name, **scores, "streets in hour 1": early, **{key: facts.get(key) for key in MEASURED}})
    print(pd.DataFrame(rows).groupby("from", sort=False).mean().round(3).T.to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("city", choices=("sf", "simulated"))
    parser.add_argument("shared", nargs="?", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--live", action="store_true", help="write each hour of the model as soon as it ends")
    main(**vars(parser.parse_args()))
