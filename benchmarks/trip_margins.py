"""Checks the margins of Privatize trip records where they matter, and whether planted crowds are in its model.

    python -m benchmarks.trip_margins FOLDER

FOLDER holds yardstick/ and the data that it reads. Only published layers are read, as a user would read them.
"""

import argparse
import json
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transit_privacy.core import Release, privatize_trips

from .cities import city

LAYERS = dict.fromkeys(["stop_totals", "areas", "totals", "corridors", "model"], True)
HOURLY = {"destination_field": "tap_off_stop", "time_field": "tap_on_time", "time_band": 60}
ENDS = {"boardings": "tap_on_stop", "alightings": "tap_off_stop"}
_LARGEST = 10


def released(taps: pd.DataFrame, stops: pd.DataFrame, **options: Any) -> Release:
    return privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", **HOURLY | LAYERS | options)


def beside_truth(release: Release, taps: pd.DataFrame, stops: pd.DataFrame) -> pd.DataFrame:
    """A row for each published figure: its `layer`, `side`, `stops`, `published`, `margin` and `true` value."""
    ids, hours = pd.Index(stops["stop_id"].astype(str)), pd.to_datetime(taps["tap_on_time"]).dt.hour
    coded = pd.DataFrame({side: ids.get_indexer(taps[end]) for side, end in ENDS.items()} | {"hour": hours.to_numpy()})
    trips, found = coded.value_counts().reset_index(), []

    def members(table: pd.DataFrame, prefix: str = "") -> list[np.ndarray]:
        if f"{prefix}stop_ids" in table:
            return [ids.get_indexer(json.loads(listed)) for listed in table[f"{prefix}stop_ids"]]
        own = table.get(prefix.rstrip("_") or "stop_id")
        return [np.arange(len(ids))] * len(table) if own is None else list(ids.get_indexer(own)[:, None])

    for name, layer in release.layers.items():
        for side in [""] if name in ("od", "corridors") else ENDS:
            prefix = f"{side}_" if side else ""
            if f"{prefix}noisy_count" not in layer.table:
                continue
            table = layer.table.dropna(subset=f"{prefix}noisy_count")
            first, after = np.zeros(len(table), np.int64), np.zeros(len(table), np.int64)
            if "start_time" in table:
                first, after = (table[end].dt.hour.fillna(0).to_numpy(np.int64) for end in ("start_time", "end_time"))
            after, places = np.where(after == 0, 24, after), members(table, "" if side else "origin_")
            if side:
                by_hour = np.bincount(24 * trips[side] + trips["hour"], trips["count"], 24 * len(ids)).reshape(-1, 24)
                true = [by_hour[rows, a:b].sum() for rows, a, b in zip(places, first, after, strict=True)]
            else:
                rows_of, values = trips.groupby("boardings").indices, trips.to_numpy()
                true = []
                for origins, ends, a, b in zip(places, members(table, "destination_"), first, after, strict=True):
                    _, to, hour, count = values[np.concatenate([rows_of.get(row, []) for row in origins]).astype(int)].T
                    true.append(count[np.isin(to, ends) & (hour >= a) & (hour < b)].sum())
            figures = (table[prefix + field].to_numpy(float) for field in ("noisy_count", "margin95"))
            columns = {
                "stops": [set(ids[rows]) for rows in places],
                "published": next(figures),
                "margin": next(figures),
            }
            found.append(pd.DataFrame({"layer": name, "side": side, **columns, "true": np.array(true, float)}))
    figures = pd.concat(found, ignore_index=True)
    for column in ("true", "published"):
        ranks = figures.groupby(["layer", "side"])[column].rank(method="first", ascending=False)
        figures[f"largest {column}"] = ranks <= _LARGEST
    return figures.assign(held=(figures["published"] - figures["true"]).abs() <= figures["margin"])


def coverage(taps: pd.DataFrame, stops: pd.DataFrame, riders: int | None, epsilon: float, runs: int) -> pd.Series:
    found = []
    for run in range(runs):
        cards = np.random.default_rng(run).permutation(taps["card_id"].unique())[:riders]
        some = taps[taps["card_id"].isin(cards)]
        found.append(beside_truth(released(some, stops, epsilon=epsilon), some, stops))
    figures = pd.concat(found)
    held = {name: figures["held"][figures[name]].mean() for name in ("largest true", "largest published")}
    return pd.Series({"figures": len(figures) / runs, "all": figures["held"].mean(), **held})


def crowd(taps: pd.DataFrame, stops: pd.DataFrame, plant: Any, run: int) -> dict[str, float]:
    """Whether the model has a crowd of 1,500 within 20%, and the share of the margins at its stop that hold."""
    taps, place, other = plant(taps, 1500, regulars=run % 3 / 2, hour=22, one_destination=run % 2 == 1, seed=run)
    release = released(taps, stops)
    model, figures = release.layers["model"].table, beside_truth(release, taps, stops)
    cuts = {
        "stop": (model["origin"] == place, taps["tap_on_stop"] == place),
        "hour": (model["start_time"].dt.hour == 22, taps["tap_on_time"].str[11:13] == "22"),
        "pair": (model["destination"] == other, taps["tap_off_stop"] == other),
    }
    found = {"margins": figures["held"][[place in listed for listed in figures["stops"]]].mean()}
    for name, (ours, true) in list(cuts.items())[: 2 + run % 2]:
        found[name] = abs(model["trips"][ours & cuts["stop"][0]].sum() / (true & cuts["stop"][1]).sum() - 1) <= 0.2
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints how often margins hold, and how often crowds are counted.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=12)
    given = parser.parse_args()
    questions, surprises = (
        runpy.run_path(str(given.folder / "yardstick" / f"{name}.py")) for name in ("questions", "surprises")
    )
    sets = {name: data for (name, *data), _ in zip(questions["trip_sets"](), range(3), strict=False)}
    for name, (taps, stops) in list(sets.items())[:2]:
        found = pd.DataFrame([crowd(taps, stops, surprises["crowd"], run) for run in range(given.runs)])
        print("crowds in", name, found.astype(float).mean().round(2).to_dict(), flush=True)
    sets["generated"] = city(1_000_000, 400, 2, seed=5)
    cases = [("guadalajara_half_year", riders, epsilon) for riders, epsilon in ((50, 30), (100, 1), (500, 1))]
    cases += [("guadalajara_month", None, epsilon) for epsilon in (0.1, 1, 30)]
    for name, riders, epsilon in [*cases, ("singapore", None, 1), ("generated", None, 0.1), ("generated", None, 1)]:
        runs = 1 if name == "generated" else given.runs // 2
        print(
            name, riders or "all", epsilon, coverage(*sets[name], riders, epsilon, runs).round(2).to_dict(), flush=True
        )
