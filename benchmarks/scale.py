"""City-scale runs through qgis_process: time, peak memory, and how soon Ctrl+C is answered halfway."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from transit_privacy.core import Feed

from . import feeds, route_cities, taps, traffic
from .ledgers import beside_traffic, write_ledger
from .measure import qgis_process, timed


def _stops(folder: Path, size: float) -> dict[str, object]:
    rng, count = np.random.default_rng(3), int(500_000 * size)
    hours = {f"h{hour:02}": rng.poisson(rng.lognormal(2, 1.5, count)) for hour in range(24)}
    places = {"stop_id": rng.permutation(count), "lon": rng.uniform(0, 9, count), "lat": rng.uniform(44, 50, count)}
    pd.DataFrame(places | hours).to_csv(folder / "stops.csv", index=False)
    return {"INPUT": folder / "stops.csv", "COUNT_FIELDS": list(hours), "ID_FIELD": "stop_id", "ONE_FIELD_EACH": True}


def _day(folder: Path, size: float) -> dict[str, object]:
    return traffic.write_day(folder, 20_000_000 * size, 200_000 * size)


def _taps(folder: Path, size: float) -> dict[str, object]:
    records, stops = taps.write_taps(folder, int(100_000_000 * size), int(5_000_000 * size))
    return {
        "INPUT": records,
        "PERSON_FIELD": "card_id",
        "ORIGIN_FIELD": "tap_on_stop",
        "STOPS": stops,
        "STOP_ID_FIELD": "stop_id",
    }


def _timed_taps(folder: Path, size: float) -> dict[str, object]:
    records, stops = taps.write_taps(folder, int(29_500_000 * size), int(1_500_000 * size))
    fields = {"PERSON_FIELD": "card_id", "TIME_FIELD": "tap_on_time", "STOP_FIELD": "tap_on_stop"}
    return {"INPUT": records, "STOPS": stops, "STOP_ID_FIELD": "stop_id", **fields}


def _feed(folder: Path, size: float) -> dict[str, object]:
    return {"GTFS": feeds.write_feed(folder / "feed.zip", int(10_000_000 * size))}


def _views(folder: Path, size: float) -> dict[str, object]:
    week = {"TIME_FIELD": "tap_on_time", "START": "2026-03-02T00:00:00", "END": "2026-03-09T00:00:00", "TIME_BAND": 60}
    views = {f"OUTPUT_{name}": folder / f"{name}.gpkg" for name in ("OD", "STOPS", "CORRIDORS", "MODEL")}
    return _taps(folder, size / 100) | week | views | {"DESTINATION_FIELD": "tap_off_stop"}


def _week(folder: Path, size: float) -> dict[str, object]:
    return _views(folder, size) | {"TIME_BAND": 15, "BY_DATE": True}


def _dates(folder: Path, size: float) -> dict[str, object]:
    return _views(folder, 32 * size) | {"BY_DATE": True}


def _many_views(folder: Path, size: float) -> dict[str, object]:
    return _views(folder, 40 * size)


def _loads(folder: Path, size: float) -> dict[str, object]:
    city = route_cities.generated(int(10_500_000 * size), 300, 7)
    city.taps.sort_values("tap_on_time").to_csv(folder / "taps.csv", index=False)
    (folder / "feed").mkdir()
    for name, table in city.feed.items():
        table.to_csv(folder / "feed" / f"{name}.txt", index=False)
    fields = {name.upper(): field for name, field in route_cities.FIELDS.items()}
    return {"INPUT": folder / "taps.csv", "GTFS": folder / "feed" / "stops.txt", **fields}


def _entries(folder: Path, size: float) -> dict[str, object]:
    parameters = _loads(folder, size)
    del parameters["DESTINATION_FIELD"]
    entries = pd.read_csv(folder / "taps.csv").drop(columns=["tap_off_stop", "direction_id"])
    entries.to_csv(folder / "taps.csv", index=False)
    return parameters


def _ledger(folder: Path, size: float, *, busy: bool = False) -> dict[str, object]:
    return {"LEDGER": write_ledger(folder / "ledger.sqlite", int(525_000 * size), busy=busy)}


JOBS = {
    "traffic": ("privatizetraffic", "an archive of 20 million fixes on 200,000 segments", _day),
    "speeds": ("privatizetraffic", "the same with speeds", lambda folder, size: _day(folder, size) | {"SPEEDS": True}),
    "stream": ("replaytrajectorystream", "a stream of 20 million fixes on 200,000 segments", _day),
    "taps": ("privatizetrips", "100 million taps from 5 million cards", _taps),
    "views": ("privatizetrips", "a million taps at 5,000 stops, with every view by hour", _views),
    "week": ("privatizetrips", "the same in the 672 quarter hours of a week", _week),
    "model": ("privatizetrips", "40 million taps at 5,000 stops, with every view by hour", _many_views),
    "dates": ("privatizetrips", "32 million of them, by date and hour", _dates),
    "loads": ("privatizeloads", "the loads of 10 million taps on 300 routes", _loads),
    "entries": ("privatizeloads", "the same with no exits and no directions", _entries),
    "cloak": ("cloaktimestamps", "cloaking 29.5 million taps, just under the limit", _timed_taps),
    "risk": ("assessrisk", "the risk of the same taps", _timed_taps),
    "feed": ("cloakingwindowband", "a GTFS feed of 10 million stop times", _feed),
    "stops": ("privatizestopcounts", "500,000 stops with 24 hourly fields", _stops),
    "ledger": ("manageledger", "the report of a ledger with 525,000 entries", _ledger),
    "ledgers": ("manageledger", "the same with two feeds and daily releases", partial(_ledger, busy=True)),
}


def run(folder: Path, only: list[str], size: float) -> None:
    print("| job | CPU s | elapsed s | peak memory | written | cancel, s |\n|---|---|---|---|---|---|")
    for job, (name, label, write) in JOBS.items():
        if only and job not in only:
            continue
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            work = Path(temporary)
            parameters, before = write(work, size) | {"OUTPUT": work / "out.gpkg"}, set(work.iterdir())
            whole = qgis_process(name, parameters)
            written = sum(file.stat().st_size for file in set(work.iterdir()) - before)
            cancel = qgis_process(name, parameters, whole.elapsed / 2).elapsed
        figures = f"{whole.seconds:.1f} | {whole.elapsed:.1f} | {whole.gigabytes:.1f} GB | {written / 1e6:.0f} MB"
        print(f"| {label} | {figures} | {cancel:.1f} |", flush=True)
    if not only or "tick" in only:
        _live_ticks(int(1_000_000 * size))
    if not only or "beside" in only:
        print(f"\n{beside_traffic(folder / 'beside.sqlite', max(int(365 * size), 1))}")


def _live_ticks(cells: int) -> None:
    rng = np.random.default_rng(4)
    feed = Feed(cells, epsilon=1, window=30, centres=rng.uniform(0, 60_000, (cells, 2)))
    rates = rng.lognormal(-2, 1.5, cells)
    seconds = [timed(lambda counts=counts: feed.step(counts))[0] for counts in (rng.poisson(rates) for _ in range(90))]
    print(f"\nA live tick on {cells:,} cells: {np.mean(seconds):.2f} s on average, {max(seconds):.2f} s at worst.")
