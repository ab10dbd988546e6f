"""The error of Privatize trip records per stop at ε = 1, before withholding, beside PipelineDP's.

    python -m benchmarks.trip_accuracy DATA_FOLDER

PipelineDP's bounds are tuned on the true counts, which no real release could do. The search uses the expected
error of each setting, and PipelineDP itself then runs at the best one.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from transit_privacy.core import privatize_trips, sample_city

from .peers.rider_counts import our_counts, pipeline_dp_counts
from .taps import stop_list, taps

_BOUNDS = (*range(1, 13), 14, 16, 20, 25, 30, 40, 50, 60, 80)


def commuters(regulars: int, visitors: int, stops: pd.DataFrame) -> pd.DataFrame:
    """Regulars make 40 trips between two stops. Visitors make one, half of them from ten sights."""
    rng = np.random.default_rng(0)
    popular = rng.lognormal(0, 1.2, len(stops))
    usual = rng.choice(len(stops), 2 * regulars + visitors, p=popular / popular.sum())
    usual[2 * regulars :: 2] = rng.integers(0, 10, len(usual[2 * regulars :: 2]))
    stop = np.append(np.repeat(usual[: 2 * regulars], 20), usual[2 * regulars :])
    card = np.append(np.repeat(np.arange(regulars), 40), regulars + np.arange(visitors))
    return pd.DataFrame({"card_id": card, "tap_on_stop": stops["stop_id"].to_numpy()[stop]})


def populations(data: Path) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    trips = pd.read_csv(data / "taps" / "singapore_trips.csv", dtype=str)
    yield "Singapore", trips, geopandas.read_file(data / "taps" / "singapore_stops.gpkg")
    city = sample_city()
    yield "sample city", city.taps.table, city.stops.to_frame()
    yield "mixed riders", taps(300_000, 30_000, 2000), stop_list(2000)
    yield "small town", taps(15_000, 1500, 100), stop_list(100)
    yield "commuters", commuters(5000, 0, stop_list(1000)), stop_list(1000)
    yield "commuters and visitors", commuters(5000, 30_000, stop_list(1000)), stop_list(1000)
    yield "few commuters, many visitors", commuters(1000, 50_000, stop_list(2000)), stop_list(2000)


def best_bounds(records: pd.DataFrame, true: pd.Series) -> list[dict[str, int]]:
    """The best pair of bounds (stops, trips at each), and the best single cap."""
    pairs = records.groupby(["card_id", "tap_on_stop"]).size()
    stop, at_stop = true.index.get_indexer(pairs.index.get_level_values(1)), pairs.to_numpy()
    visited, trips = (pairs.groupby(level=0).transform(how).to_numpy() for how in ("size", "sum"))

    def error(kept: np.ndarray, variance: np.ndarray, sensitivity: int) -> float:
        bias = np.bincount(stop, kept, len(true)) - true.to_numpy()
        return np.mean(bias**2) + variance.sum() / len(true) + 2 * sensitivity**2

    def with_pair(bounds: tuple[int, int]) -> float:
        chance, clipped = np.minimum(1, bounds[0] / visited), np.minimum(at_stop, bounds[1])
        return error(chance * clipped, chance * (1 - chance) * clipped**2, bounds[0] * bounds[1])

    def with_cap(cap: int) -> float:
        chance = np.minimum(1, cap / trips)
        return error(chance * at_stop, chance * (1 - chance) * at_stop * (trips - at_stop) / (trips - 0.999), cap)

    names = ("max_partitions_contributed", "max_contributions_per_partition")
    pair = min(product(_BOUNDS, _BOUNDS), key=with_pair)
    return [dict(zip(names, pair, strict=True)), {"max_contributions": min(_BOUNDS, key=with_cap)}]


def measure(records: pd.DataFrame, stops: pd.DataFrame, runs: int, peer_runs: int) -> dict[str, object]:
    true = records["tap_on_stop"].value_counts().reindex(sorted(stops["stop_id"]), fill_value=0)

    def rmse(releases: list) -> float:
        return float(np.sqrt(np.mean((np.array(releases, float) - true.to_numpy()) ** 2)))

    row: dict[str, object] = {"ours": rmse([our_counts(records, stops)["noisy_count"] for _ in range(runs)])}
    rows = list(zip(records["card_id"].tolist(), records["tap_on_stop"].tolist(), strict=True))
    for name, bounds in zip(("two bounds", "one cap"), best_bounds(records, true), strict=True):
        releases = [pipeline_dp_counts(rows, list(true.index), **bounds) for _ in range(peer_runs)]
        row |= {name: rmse(releases), f"{name} at": " × ".join(map(str, bounds.values()))}
    return row | margins(records, stops, true.to_numpy(), runs)


def margins(records: pd.DataFrame, stops: pd.DataFrame, true: np.ndarray, runs: int) -> dict[str, object]:
    """For the default release, with withholding: how often a published count lies within its margin."""
    results = [privatize_trips(records, "card_id", "tap_on_stop", stops, "stop_id") for _ in range(runs)]
    tables = [result.layers["output"].table for result in results]
    held = pd.concat([((t["noisy_count"] - true).abs() <= t["margin95"])[~t["suppress"]] for t in tables])
    return {"our cap": np.median([result.figures["cap"] for result in results]), "margins hold, %": 100 * held.mean()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints RMSE per stop at ε = 1, beside PipelineDP's best.")
    parser.add_argument("data", type=Path, help="the folder that holds taps/singapore_trips.csv")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--peer-runs", type=int, default=5)
    given = parser.parse_args()
    found = {name: measure(*data, given.runs, given.peer_runs) for name, *data in populations(given.data)}
    print(pd.DataFrame.from_dict(found, orient="index").round(1).to_string())
