"""Checks inferred destinations and journeys on the real taps of Buenos Aires.

    python -m benchmarks.destinations DATA_FOLDER [--peer PYTHON]

PYTHON is that of an environment with urbantrips 0.3.0 and pandas 2.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transit_privacy.core import Release, privatize_trips
from transit_privacy.core.geo.projection import metric_crs, transform
from transit_privacy.core.period import Period
from transit_privacy.core.reading.clock import Clock
from transit_privacy.core.reading.place_list import geometry_of
from transit_privacy.core.reading.squares import Extent
from transit_privacy.core.taps.chains import Taps, as_complex, infer, service_days
from transit_privacy.core.taps.legs import Legs
from transit_privacy.core.taps.pairing import NO_EXIT, pair
from transit_privacy.core.taps.trip_source import TripSource

CITY = Extent(-59.0, -35.05, -57.9, -34.3, "EPSG:4326")
_EXACT = {"epsilon": 10**5, "max_trips": 20, "target_error": None}
_COPIES = 40  # of the cards, which makes a million taps


class BuenosAires:
    """`entries` are those within the city, `taps` the same for the inference, and `true` their exits or NaN."""

    def __init__(self, folder: Path) -> None:
        self.rows = rows = pd.read_csv(folder / "taps/buenos_aires_taps.csv.gz", parse_dates=["time"])
        self.options: Any = {"time_field": "time", "tap_field": "tap", "cell_size": 2000, "extent": CITY}
        self.options |= {"infer_destinations": True, "routes": folder / "taps/buenos_aires_routes.gpkg"}
        source = TripSource(rows, "card_id", None, None, None, self.options, wants_destinations=True)
        listed = Legs(source, self.options, Clock(), Period(), timed=False).rules.routes
        xy = transform(
            rows[["longitude", "latitude"]].to_numpy(), CITY.crs, metric_crs(*geometry_of(source.stops.layer))
        )
        xy[~(rows["longitude"].between(CITY.west, CITY.east) & rows["latitude"].between(CITY.south, CITY.north))] = (
            np.nan
        )
        times, card = rows["time"].to_numpy("M8[ms]").astype(np.int64), rows["card_id"].to_numpy()
        owner, is_exit = card << 8 | pd.factorize(rows["mode"])[0], (rows["tap"] == "exit").to_numpy()
        entries, exits = pair(owner, times, is_exit, 240 * 60_000)
        used = np.argsort(entries)
        used = used[np.isfinite(xy[entries[used], 0])]
        entries, exits = entries[used], exits[used]
        self.entries, self.routes = rows.iloc[entries], listed.routes
        route = pd.Index(listed.listed.ids).get_indexer(self.entries["route_id"].astype(str))
        self.taps = Taps(card[entries], times[entries], service_days(Clock(), times[entries]), xy[entries], route)
        self.true = np.where(exits == NO_EXIT, np.nan, as_complex(xy)[exits])

    def release(self, **options: Any) -> Release:
        return privatize_trips(self.rows, "card_id", **self.options | options)


def hidden_exits(city: BuenosAires) -> pd.DataFrame:
    """The inference sees entries only. The plain rule takes the card's next row, and its first after its last."""
    at = as_complex(city.taps.xy)
    rows = pd.Series(np.arange(len(at))).groupby(city.taps.rider)
    following = at[rows.shift(-1).fillna(rows.transform("first")).astype(int)]
    ends, found = {"plain rule": np.where(following == at, np.nan, following)}, {}
    for name, routes in (("positions", None), ("lines", city.routes)):
        chained = infer(city.taps, routes)
        at_tap = np.where(chained.tap < 0, np.nan, at[chained.tap])
        ends[name] = np.where(chained.point < 0, at_tap, as_complex(city.routes.xy)[chained.point])
    for name, end in ends.items():
        off = np.abs(end - city.true)[np.isfinite(city.true)]
        found[name] = {
            "rail trips": len(off),
            "reached": np.isfinite(off).mean(),
            "of those, within 1 km": (off <= 1000).sum() / np.isfinite(off).sum(),
            "both": (off <= 1000).mean(),
            "reached of all modes": np.isfinite(end).mean(),
        }
    return pd.DataFrame(found).T


def journeys(city: BuenosAires) -> pd.DataFrame:
    """The fare system numbers the legs of a journey from 0."""
    legs = city.entries["leg"].value_counts()
    found = {"the fare system": {"journeys": legs[0], "with a transfer": legs[1] / legs[0]}}
    for minutes in (60, 120):
        facts = city.release(transfer_minutes=minutes, **_EXACT).statement.to_dict()
        found[f"{minutes} minutes"] = {"journeys": facts["total"], "with a transfer": facts["share_with_transfer"]}
    return pd.DataFrame(found).T


def margins(city: BuenosAires, runs: int, **options: Any) -> pd.DataFrame:
    """Against the same inference with no noise."""
    exact, rows = city.release(model=True, **_EXACT, **options), []
    model, facts = exact.layers["model"].table, exact.statement.to_dict()

    def among(end: str, ids: str) -> pd.Series:
        return model[end].isin(json.loads(ids))

    for seed in range(runs):
        release = city.release(corridors=True, areas=True, seed=seed, **options)
        for row in release.layers["corridors"].table.itertuples():
            true = model["trips"][among("origin", row.origin_stop_ids) & among("destination", row.destination_stop_ids)]
            rows.append(("corridors", row.noisy_count, row.margin95, true.sum()))
        for row in release.layers["areas"].table.itertuples():
            true = model["trips"][among("destination", row.stop_ids)]
            rows.append(("alightings by area", row.alightings_noisy_count, row.alightings_margin95, true.sum()))
        if "transfers" in release.layers:
            true = exact.layers["transfers"].table.set_index("cell_id")["noisy_count"]
            for row in release.layers["transfers"].table.itertuples():
                rows.append(("places of transfer", row.noisy_count, row.margin95, true.get(row.cell_id, 0)))
        stated = release.statement.to_dict()
        for key in {"share_inferred", "share_with_transfer"} & set(stated):
            rows.append((key, stated[key], stated[f"{key}_margin95"], facts[key]))
    return scored(pd.DataFrame(rows, columns=["what", "value", "margin", "true"]), runs)


def scored(rows: pd.DataFrame, runs: int) -> pd.DataFrame:
    rows = rows.dropna()
    off = (rows["value"] - rows["true"]).abs()
    scores = pd.DataFrame({"a run": 1 / runs, "error": off / rows["value"], "held": off <= rows["margin"]})
    return scores.groupby(rows["what"]).agg({"a run": "sum", "error": "mean", "held": "mean"})


def speed(city: BuenosAires, python: Path) -> pd.DataFrame:
    one, copy = city.taps, np.repeat(np.arange(_COPIES), len(city.entries))
    many = Taps(*(np.concatenate([values] * _COPIES) for values in (one.rider, one.time, one.day, one.xy, one.route)))
    many, ours = replace(many, rider=many.rider + copy * (one.rider.max() + 1)), {}
    for name, routes in (("positions", None), ("lines", city.routes)):
        started = time.process_time()
        infer(many, routes)
        ours[name] = time.process_time() - started
    legs = pd.concat([city.entries] * _COPIES).assign(card_id=many.rider).sort_values(["card_id", "time"])
    with tempfile.TemporaryDirectory() as folder:
        legs.to_csv(Path(folder) / "legs.csv", index=False)
        script = Path(__file__).resolve().parent / "peers/urbantrips_chains.py"
        theirs = json.loads(subprocess.check_output([python.absolute(), "-I", script], cwd=folder))
    table = pd.DataFrame({"taps": len(legs), "ours, CPU s": ours, "UrbanTrips": theirs})
    return table.assign(ratio=table["UrbanTrips"] / table["ours, CPU s"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Prints the accuracy and the speed of inferred destinations.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--peer", type=Path, metavar="PYTHON")
    given = parser.parse_args()
    buenos_aires = BuenosAires(given.folder)
    tables = [hidden_exits(buenos_aires), journeys(buenos_aires)]
    if given.runs:
        tables += [margins(buenos_aires, given.runs, transfer_minutes=minutes) for minutes in (None, 120)]
    if given.peer:
        tables.append(speed(buenos_aires, given.peer))
    print(*(table.round(3).to_string() for table in tables), sep="\n\n")
