"""Scores Privatize trip records on planners' questions at ε = 1, and checks its margins and its statement.

    python -m benchmarks.trip_questions FOLDER [--peer]

FOLDER holds yardstick/questions.py and the data that it reads. `--peer` also runs PipelineDP, with the cap and the
threshold that suit each kind of question best, which no real release could know, and private-pgm.
"""

import argparse
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from transit_privacy.core import privatize_trips

from .cities import city
from .trip_sums import check_sums, coded

_VIEWS = {"boardings by stop": "stops", "boardings by area": "areas", "corridors": "corridors"}
_LARGEST_FOR_PEER = 500_000
_MOST_STOPS_FOR_PGM = 200  # its table of all pairs is slow to fit beyond that


def data_sets(yardstick: dict[str, Any]) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    for name, taps, stops in yardstick["trip_sets"]():
        yield name, taps, stops
        if name == "singapore":
            yield "singapore, 12 September", taps[taps["tap_on_time"].str[:10] == "2017-09-12"], stops
        for month in ("2015-11", "2015-12", "2016-02") if name == "guadalajara_half_year" else ():
            yield f"guadalajara, {month}", taps[taps["tap_on_time"].str[:7] == month], stops
    for name, shape in {"generated city": {}, "generated city, one-way stops": {"one_way": True}}.items():
        taps, stops = city(40_000, 1200, 10, seed=7, **shape)
        points = geopandas.points_from_xy(stops["stop_lon"], stops["stop_lat"])
        yield name, taps, geopandas.GeoDataFrame(stops[["stop_id"]], geometry=points, crs=4326)


def one_run(taps: pd.DataFrame, stops: pd.DataFrame, questions: Any, true: pd.DataFrame) -> dict[str, float]:
    layers = dict.fromkeys(["stop_totals", "areas", "totals", "corridors", "model"], True)
    times = {"destination_field": "tap_off_stop", "time_field": "tap_on_time", "time_band": 60}
    release = privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", **times, **layers)
    model, facts = release.layers["model"].table, release.statement.to_dict()
    scores = questions.score(model)
    found = {"score": scores["score"], "flow, stop": scores["flow, stop"], "share in areas": facts["share_in_areas"]}
    found["total held"] = abs(facts["total"] - len(taps)) <= facts["total_margin95"]
    tables = release.private.diagnostics().sections[0].table.set_index("Table")
    for name, view in _VIEWS.items():
        if name in tables.index:
            published, _, error, held = tables.loc[name].iloc[1:]
            found |= {view: published, f"{view} error": error / 100, f"{view} held": held / 100}
    rows = coded(questions.index.index, model["origin"], model["destination"], model["start_time"], model["trips"])
    for kind, sums in check_sums(true, rows, questions.xy, facts, 60).groupby("kind"):
        found |= {f"{kind} size": facts[f"{kind}_size"], f"{kind} error": sums["error"].mean()}
        found[f"{kind} held"] = sums["held"].mean()
    return found


def measure(taps: pd.DataFrame, stops: pd.DataFrame, questions: Any, runs: int, peer: bool) -> pd.Series:
    true = coded(questions.index.index, taps["tap_on_stop"], taps["tap_off_stop"], taps["tap_on_time"], 1)
    found = pd.DataFrame([one_run(taps, stops, questions, true) for _ in range(runs)]).astype(float).mean()
    if peer and len(taps) <= _LARGEST_FOR_PEER:
        from .peers.rider_counts import pipeline_dp_scores

        found["PipelineDP"] = np.exp(np.log(pipeline_dp_scores(questions)).mean())
    if peer and len(stops) <= _MOST_STOPS_FOR_PGM:
        from .peers.graphical_model import private_pgm_score

        found["private-pgm"] = np.mean([private_pgm_score(questions) for _ in range(min(runs, 4))])
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints scores on planners' questions at ε = 1.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--only", default="", help="the data sets whose names contain this")
    parser.add_argument("--peer", action="store_true")
    given = parser.parse_args()
    yardstick = runpy.run_path(str(given.folder / "yardstick" / "questions.py"))
    columns = {
        name: measure(taps, stops, yardstick["TripQuestions"](taps, stops), given.runs, given.peer)
        for name, taps, stops in data_sets(yardstick)
        if given.only in name
    }
    print(pd.concat(columns, axis=1).round(3).to_string())
