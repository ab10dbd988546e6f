"""Scores Privatize route loads at ε = 1, and checks its margins: everywhere, at the busiest rows and at planted crowds.

    python -m benchmarks.load_questions FOLDER

FOLDER holds yardstick/loads.py and the data that it reads.
"""

import argparse
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transit_privacy.core import privatize_loads

from .load_margins import at_crowd, beside_truth
from .route_cities import FIELDS, RouteCity, generated, in_corridors


def cities(data: Path) -> Iterator[tuple[str, RouteCity]]:
    yield "generated day", generated(100_000, 80, 1, seed=11)
    yield "generated month", generated(600_000, 5, 28, seed=13)
    taps, stops = (pd.read_csv(data / "taps" / f"guadalajara_{name}") for name in ("trips.csv.gz", "stops.csv"))
    yield "guadalajara month", in_corridors(taps[taps["tap_on_time"].str[:7] == "2016-02"], stops)


def measure(questions: Any, taps: pd.DataFrame, feed: Path, runs: int, **fields: str | None) -> dict[str, float]:
    true, scores, figures = pd.DataFrame(questions.true.toarray(), questions.links), [], []
    for _ in range(runs):
        release = privatize_loads(taps, feed, **FIELDS | fields)
        scores.append(questions.score(release.layers["model"].table))
        figures.append(beside_truth(release, true))
    rows = pd.concat(figures)
    held = {f"held: {layer}": own["held"].mean() for layer, own in rows.groupby("layer")}
    busiest = {f"held: busiest {layer}": own["held"].mean() for layer, own in rows[rows["busiest"]].groupby("layer")}
    return {**pd.DataFrame(scores).mean(), "worst score": max(each["score"] for each in scores), **held, **busiest}


def crowds(city: RouteCity, runs: int) -> dict[str, float]:
    found = {}
    for people in (300, 1500):
        shares, figures = zip(*(at_crowd(city, people, run) for run in range(runs)), strict=True)
        found[f"crowd of {people}: in the model"] = float(np.median(shares))
        found[f"crowd of {people}: held"] = pd.concat(figures)["held"].mean()
    return found


def as_counters(taps: pd.DataFrame) -> pd.DataFrame:
    ends = [taps.assign(stop_id=taps[f"tap_{end}_stop"], **{end: 1}) for end in ("on", "off")]
    return pd.concat(ends).drop(columns="card_id").fillna({"on": 0, "off": 0})


def main(folder: Path, runs: int) -> None:
    sys.path.insert(0, str(folder / "yardstick"))
    yardstick = import_module("loads")
    taps = yardstick.passengers(pd.read_csv(yardstick.DATA / "taps/salvador_visits.csv.gz", dtype={"route_id": str}))
    questions = yardstick.LoadQuestions(taps, feed := yardstick.DATA / "gtfs/salvador.zip")
    found = {"salvador": measure(questions, taps, feed, runs) | {"plain": questions.plain()["score"]}}
    fields = dict.fromkeys(["person_field", "origin_field", "destination_field"])
    found["its counters"] = measure(
        questions, as_counters(taps), feed, runs, **fields, boardings_field="on", alightings_field="off"
    )
    for name, city in cities(yardstick.DATA):
        with tempfile.TemporaryDirectory() as work:
            with zipfile.ZipFile(feed := Path(work) / "feed.zip", "w") as archive:
                for file, table in city.feed.items():
                    archive.writestr(f"{file}.txt", table.to_csv(index=False))
            questions = yardstick.LoadQuestions(city.taps, feed)
            found[name] = measure(questions, city.taps, feed, 2 * runs) | {"plain": questions.plain()["score"]}
        found[name] |= crowds(city, 2 * runs)
    print(pd.DataFrame(found).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints scores of route loads at ε = 1, and how often margins hold.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=6)
    main(**vars(parser.parse_args()))
