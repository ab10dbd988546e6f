"""Summaries and maps of change on real data, beside the truth: python -m benchmarks.summaries [NAME ...]."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from transit_privacy import core
from transit_privacy.core.publishing.published import as_published
from transit_privacy.core.summary.zones import own_zones, users_zones
from transit_privacy.core.views.matching import match_places

MADISON_DAYS = {"Weekday": 9, "Saturday": 3}  # not published with the means, but plain from their steps
TRIP_PERIODS = {
    "singapore": ("2017-09-11", "2017-09-12", "2017-09-13"),
    "guadalajara": ("2016-03-01", "2016-04-01", "2016-05-01"),
}
CROWDS = (200, 350, 500), (300, 400, 1500)  # people, in alternate runs
LARGEST = 0.1  # of the rows


@dataclass(frozen=True)
class Period:
    """`truth` has `place`, `hour` and `amount`, and for trips `destination` and `planted`."""

    release: Callable[..., core.Release]
    truth: pd.DataFrame
    days: int


def madison(data: Path) -> Iterator[Period]:
    stops = gpd.read_file(data / "stops/madison_ridership.shp")
    for field, days in MADISON_DAYS.items():
        truth = pd.DataFrame({"place": stops["StopID"], "hour": 0, "amount": stops[field]})
        yield Period(partial(core.privatize_stop_counts, stops, field, id_field="StopID", days=days), truth, 1)


def with_crowds(taps: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each crowd is visitors who ride from one ordinary stop to another in one hour."""
    rng, ranked = np.random.default_rng(seed), taps["tap_on_stop"].value_counts().index
    sizes = CROWDS[seed % len(CROWDS)]
    ends = rng.choice(ranked[len(ranked) // 4 : len(ranked) // 2], (2, len(sizes)), replace=False)
    times = taps["tap_on_time"].min().normalize() + pd.to_timedelta(rng.integers(7, 23, len(sizes)), "h")
    crowds = pd.DataFrame({"tap_on_stop": ends[0], "tap_off_stop": ends[1], "tap_on_time": times, "planted": 1})
    added = crowds.loc[crowds.index.repeat(sizes)].assign(card_id=[f"visitor {i}" for i in range(sum(sizes))])
    return pd.concat([taps, added], ignore_index=True)


def trips(name: str, as_counts: bool, data: Path, crowds: int | None = None) -> Iterator[Period]:
    """`crowds` is the seed by which some are planted in the later period."""
    if name == "singapore":
        taps, stops = data / "taps/singapore_trips.csv", gpd.read_file(data / "taps/singapore_stops.gpkg")
    else:
        taps, stops = (
            data / "taps/guadalajara_trips.csv.gz",
            pd.read_csv(data / "taps/guadalajara_stops.csv", dtype=str),
        )
    taps = pd.read_csv(taps, dtype=str)
    taps["tap_on_time"] = pd.to_datetime(taps["tap_on_time"]) + pd.Timedelta(hours=8 * (name == "singapore"))
    taps = taps[taps["tap_on_stop"].isin(stops["stop_id"]) & taps["tap_off_stop"].isin(stops["stop_id"])]
    for start, end in zip(TRIP_PERIODS[name], TRIP_PERIODS[name][1:], strict=False):
        own = taps[taps["tap_on_time"].between(start, end, inclusive="left")].assign(planted=0)
        if crowds is not None and end == TRIP_PERIODS[name][-1]:
            own = with_crowds(own, crowds)
        ends = {"place": own["tap_on_stop"], "destination": own["tap_off_stop"]}
        truth = pd.DataFrame({**ends, "hour": own["tap_on_time"].dt.hour, "amount": 1, "planted": own["planted"]})
        if as_counts:
            counts = stops.assign(boardings=stops["stop_id"].map(own["tap_on_stop"].value_counts()).fillna(0))
            release = partial(core.privatize_stop_counts, counts, "boardings", id_field="stop_id")
        else:
            fields = {"time_field": "tap_on_time", "destination_field": "tap_off_stop"}
            release = partial(core.privatize_trips, own, "card_id", "tap_on_stop", stops, "stop_id", **fields)
            release = partial(release, time_band=60, areas=True, totals=True, model=True)
        yield Period(partial(release, start=start, end=end), truth, (pd.Timestamp(end) - pd.Timestamp(start)).days)


def san_francisco(data: Path) -> Iterator[Period]:
    roads = gpd.read_file(data / "streams/sf_roads.gpkg")
    metric = roads.to_crs(roads.estimate_utm_crs())
    for day in (21, 22):
        fixes = pd.read_csv(data / f"streams/sf_2008-05-{day}.csv.gz")
        last = fixes.sort_values("timestamp").assign(minute=fixes["timestamp"].str[:16])
        last = last.drop_duplicates(["vehicle_id", "minute"], keep="last")
        points = gpd.points_from_xy(last["longitude"], last["latitude"], crs=4326).to_crs(metric.crs)
        fix, road = shapely.STRtree(metric.geometry).query_nearest(points, max_distance=50, all_matches=False)
        hours = last["minute"].str[11:13].to_numpy(int)[fix]
        truth = pd.DataFrame({"place": roads["segment_id"].to_numpy()[road], "hour": hours, "amount": 1})
        period = f"2008-05-{day}T00:00-07:00", f"2008-05-{day + 1}T00:00-07:00"
        arguments = fixes, "vehicle_id", "timestamp", roads, *period
        yield Period(partial(core.privatize_traffic, *arguments, cell_id_field="segment_id"), truth, 1)


SETS = {
    "madison_counts": madison,
    "singapore_counts": partial(trips, "singapore", True),
    "guadalajara_counts": partial(trips, "guadalajara", True),
    "singapore_trips": partial(trips, "singapore", False),
    "guadalajara_trips": partial(trips, "guadalajara", False),
    "san_francisco": san_francisco,
}
NAMES = [*SETS, "singapore_crowds", "guadalajara_crowds"]


def periods_of(name: str, data: Path, seed: int) -> list[Period]:
    return list(SETS[name](data) if name in SETS else trips(name.removesuffix("_crowds"), False, data, seed))


def grid(release: core.Release, across: int, rng: np.random.Generator) -> gpd.GeoDataFrame:
    """Squares at a random offset, about so many across the middle 90% of the places."""
    places = as_published(release, "").places
    side = np.ptp(np.nanquantile(places.xy, [0.05, 0.95], axis=0), axis=0).max() / across
    offset = rng.random(2)
    corners = (np.unique(np.floor(places.xy / side - offset), axis=0) + offset) * side
    return gpd.GeoDataFrame(geometry=shapely.box(*corners.T, *(corners + side).T), crs=places.layer.crs)


def true_sums(
    releases: list[core.Release],
    periods: list[Period],
    zones: gpd.GeoDataFrame | None,
    hours: int | None,
    od: pd.DataFrame | None,
) -> list[np.ndarray]:
    """Of the later and the earlier period, in the rows of their summary, or of its flows `od`."""
    both = [as_published(release, "") for release in releases]
    if zones is None:
        rows = own_zones(both[0], match_places(both[1].places, both[0].places, ""))
    else:
        rows = users_zones(core.as_table(zones), None, both)
    sums = []
    for release, period, shares in zip(both, periods, rows.shares, strict=True):
        truth, size = period.truth, len(release.places)
        truth = truth[release.rows_of(truth["place"]) < size]  # a road that is listed twice is released once
        by = truth["hour"].to_numpy() // (hours or 24) if od is None else release.rows_of(truth["destination"])
        table = np.zeros((size, 24 // (hours or 24) if od is None else size))
        np.add.at(table, (release.rows_of(truth["place"]), by), truth["amount"] * periods[0].days / period.days)
        table = shares @ table
        sums.append(table.ravel() if od is None else (shares @ table.T)[od["destination"] - 1, od["origin"] - 1])
    return sums


def summary(later: core.Release, earlier: core.Release, key: str, **options: object) -> pd.DataFrame:
    table = core.summarize_release(later, earlier=earlier, **options).layers[key].table
    return table.rename(columns=lambda name: name.removeprefix("boardings_").replace("vehicle_minutes", "noisy_count"))


def trial(periods: list[Period], seed: int) -> Iterator[pd.DataFrame]:
    """A row for each row of each summary that has any traffic, true or published."""
    first, second = periods
    earlier, again = first.release(seed=seed), second.release(seed=seed + 1000)
    later, rng = second.release(seed=seed + 2000, same_as=earlier), np.random.default_rng(seed)
    kept = second.release(seed=seed + 3000, same_as=again)
    cases = {"own, kept": (None, None), "own, made anew": (None, None)}
    cases |= {f"grid of {across}": (grid(later, across, rng), None) for across in (3, 10, 30)}
    if "model" in later.layers:
        cases |= {f"grid of {n}, {h} h": (cases[f"grid of {n}"][0], h) for n, h in ((3, 1), (10, 3))}
        cases["own, kept, 3 h"] = None, 3
    if "flow_sum_error" in later.statement.to_dict():
        cases |= {f"flows, grid of {n}": cases[f"grid of {n}"] for n in (3, 10)}
    for name, (zones, hours) in cases.items():
        flows, own = name.startswith("flows"), again if "anew" in name else later
        options = {
            "key": "od" if flows else "output",
            "zones": zones,
            "time_band": hours and 60 * hours,
            "flows": flows,
        }
        real, null = summary(own, earlier, **options), summary(later if "anew" in name else kept, again, **options)
        if real.empty:
            continue
        now, before = true_sums([own, earlier], [second, first], zones, hours, real if flows else None)
        change, marked = now - before, real["verdict"] != "no clear change"
        large = (np.abs(change) >= 0.25 * before) & (now + before >= np.median((now + before)[now + before > 0]))
        crowds = replace(second, truth=second.truth.assign(amount=second.truth.get("planted", 0)))
        planted = true_sums([own, earlier], [crowds, first], zones, hours, real if flows else None)[0] > 0
        sums, measured, used = real["noisy_count"], real["margin95"].notna(), (now > 0) | (real["noisy_count"] > 0)
        held = ((sums - now).abs() <= real["margin95"]).where(measured)
        followed = ((real["change"] - change).abs() <= real["change_margin95"]).where(real["change_margin95"].notna())
        scores = {
            "with a margin": measured * sums / sums[used].mean(),  # its mean is their share of the whole
            "held": held,
            "largest true": held.where(now >= np.quantile(now[used], 1 - LARGEST)),
            "largest published": held.where(sums >= sums[used].quantile(1 - LARGEST)),
            "crowds": held.where(planted),
            "change held": followed,
            "change at crowds": followed.where(planted),
            "marked": marked,
            "wrong way": (np.sign(real["change"]) != np.sign(change)).where(marked),
            "large changes found": (marked & (np.sign(real["change"]) == np.sign(change))).where(large),
        }
        yield pd.DataFrame(scores)[used].astype(float).assign(rows=name)
        null = null[(null["noisy_count"] > 0) | (null["earlier"] > 0)]
        yield pd.DataFrame({"marked, same data": 1.0 * (null["verdict"] != "no clear change"), "rows": name})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for set_name in arguments.names or NAMES:
        seeds = range(arguments.seed, arguments.seed + arguments.runs)
        rows = pd.concat(part for seed in seeds for part in trial(periods_of(set_name, arguments.data, seed), seed))
        print(
            f"\n{set_name}\n{rows.groupby('rows', sort=False).mean().dropna(axis=1, how='all').round(2).to_string()}",
            flush=True,
        )
