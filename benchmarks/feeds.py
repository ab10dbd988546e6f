"""A GTFS feed of any size."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

DATE = "20260302"  # a Monday, on which every trip runs
_STOPS_A_TRIP = 40
_HEADWAYS = (4, 6, 8, 10, 12, 15, 20, 30, 60)


def write_feed(path: Path, stop_times: int, seed: int = 0) -> Path:
    """Writes a zip with about this many stop times: two-way routes that cross, with uneven gaps and shapes."""
    random = np.random.default_rng(seed)
    starts: list[np.ndarray] = []  # of the trips of each route and direction
    while sum(map(len, starts)) * _STOPS_A_TRIP < stop_times:
        headway = 60 * _HEADWAYS[len(starts) // 2 % len(_HEADWAYS)]
        even = np.arange(5 * 3600, 24 * 3600, headway)
        starts += [even + random.integers(0, headway // 4, len(even)) for _ in range(2)]
    routes, side = len(starts) // 2, max(_STOPS_A_TRIP, int(np.sqrt(len(starts) * 20)))
    steps = np.arange(_STOPS_A_TRIP)
    corners = random.integers(0, side, routes), random.integers(0, side - _STOPS_A_TRIP + 1, routes)
    along, across = corners[1][:, None] + steps, corners[0][:, None]
    outward = np.where(np.arange(routes)[:, None] % 2, across * side + along, along * side + across)
    paths = np.stack([outward, outward[:, ::-1]], axis=1).reshape(-1, _STOPS_A_TRIP)
    running = np.cumsum(random.integers(45, 150, paths.shape), axis=1)
    line = np.repeat(np.arange(len(starts)), list(map(len, starts)))

    stop = np.arange(side * side)
    stops = pd.DataFrame({"stop_id": _ids("S", stop), "stop_name": _ids("Stop ", stop)})
    stops = stops.assign(stop_lat=(48 + stop // side * 0.003).round(6), stop_lon=(11 + stop % side * 0.0045).round(6))
    trips = pd.DataFrame({"route_id": _ids("R", line // 2), "service_id": "weekday", "direction_id": line % 2})
    trips = trips.assign(trip_id=_ids("T", np.arange(len(line))), shape_id=_ids("P", line))
    clock = np.array([f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in range(27 * 3600)], object)
    times = clock[(np.concatenate(starts)[:, None] + running[line]).ravel()]
    days = dict.fromkeys(["monday", "tuesday", "wednesday", "thursday", "friday"], 1) | {"saturday": 0, "sunday": 0}
    tables = {
        "agency": [{"agency_name": "Benchmark", "agency_url": "https://example.org", "agency_timezone": "UTC"}],
        "calendar": [{"service_id": "weekday", **days, "start_date": DATE, "end_date": "20261231"}],
        "routes": {"route_id": _ids("R", np.arange(routes)), "route_short_name": np.arange(routes), "route_type": 3},
        "stops": stops,
        "trips": trips,
        "shapes": {
            "shape_id": _ids("P", np.arange(len(paths))).repeat(_STOPS_A_TRIP),
            "shape_pt_lat": stops["stop_lat"].to_numpy()[paths.ravel()],
            "shape_pt_lon": stops["stop_lon"].to_numpy()[paths.ravel()],
            "shape_pt_sequence": np.tile(steps, len(paths)),
        },
        "stop_times": {
            "trip_id": trips["trip_id"].to_numpy(object).repeat(_STOPS_A_TRIP),
            "arrival_time": times,
            "departure_time": times,
            "stop_id": stops["stop_id"].to_numpy(object)[paths[line].ravel()],
            "stop_sequence": np.tile(steps + 1, len(line)),
        },
    }
    return _write(path, tables)


def repeat_feed(source: Path, path: Path, stop_times: int) -> Path:
    """Writes copies of a real feed, each with ids of its own, as one with about this many stop times."""
    with zipfile.ZipFile(source) as archive:
        tables = {Path(name).stem: pd.read_csv(archive.open(name), dtype=str) for name in archive.namelist()}
    copies = range(max(1, round(stop_times / len(tables["stop_times"]))))
    for name in tables.keys() & {"routes", "stops", "trips", "shapes", "stop_times"}:
        table = tables[name]
        ids = table.columns.intersection(["route_id", "stop_id", "parent_station", "trip_id", "shape_id"])
        tables[name] = pd.concat(table.assign(**{field: table[field] + f"_{n}" for field in ids}) for n in copies)
    return _write(path, tables)


def _write(path: Path, tables: dict[str, object]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, table in tables.items():
            with io.TextIOWrapper(archive.open(f"{name}.txt", "w", force_zip64=True), "utf-8", newline="") as file:
                pd.DataFrame(table).to_csv(file, index=False)
    return path


def _ids(prefix: str, numbers: np.ndarray) -> np.ndarray:
    return np.array([f"{prefix}{number}" for number in numbers.tolist()], object)
