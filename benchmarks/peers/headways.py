"""Headways from GTFS, beside gtfs_kit."""

from pathlib import Path

import gtfs_kit
import numpy as np
import pandas as pd

from transit_privacy.core import cloaking_window_band
from transit_privacy.core.gtfs.calendar import date_text
from transit_privacy.core.gtfs.schedule import Schedule
from transit_privacy.core.progress import SILENT

from ..feeds import DATE, repeat_feed, write_feed
from ..measure import Comparison, timed
from ..traffic_accuracy import SHARED


def compare(folder: Path, size: float) -> list[Comparison]:
    path = write_feed(folder / "feed.zip", round(2_000_000 * size))
    agreement = f"departures and mean and longest headways agree at {cross_check(path, DATE):,} stops, by direction"
    rows = [Comparison("Headways from GTFS", "gtfs_kit", *best_times(path), agreement)]
    for city in ("seattle", "cairns", "berlin", "salvador") if SHARED.exists() else ():
        path = repeat_feed(SHARED / f"data/gtfs/{city}.zip", folder / f"{city}.zip", round(2_000_000 * size))
        rows.append(Comparison(f"the same from copies of {city}'s feed", "gtfs_kit", *best_times(path), "not checked"))
    return rows


def best_times(path: Path) -> tuple[float, float]:
    """Ours and the peer's, of three runs each in turn, on the busiest day."""
    date = date_text(Schedule(path).service_day(None)).replace("-", "")
    times = [
        (
            timed(lambda: cloaking_window_band(gtfs=path))[0],
            timed(lambda: gtfs_kit.read_feed(path, dist_units="km").compute_stop_stats([date]))[0],
        )
        for _ in range(3)
    ]
    return tuple(np.min(times, axis=0))


def cross_check(path: Path, date: str) -> int:
    """Returns how many stops were compared. gtfs_kit counts arrivals that nobody can board, so those go first."""
    feed = gtfs_kit.read_feed(path, dist_units="km")
    calls = feed.stop_times
    untimed = calls.loc[calls["departure_time"].isna(), "stop_id"]
    boards = calls["stop_sequence"] < calls.groupby("trip_id")["stop_sequence"].transform("max")
    feed.stop_times = calls[boards & (calls.get("pickup_type", pd.Series(0, calls.index)).fillna(0) != 1)]
    theirs = feed.compute_stop_stats(
        [date], headway_start_time="00:00:00", headway_end_time="48:00:00", split_directions=True
    )
    theirs = theirs.set_index(["stop_id", theirs["direction_id"].astype(int)]).sort_index()

    timetable = Schedule(path).timetable([(pd.Timestamp(date) - pd.Timestamp(0)).days], [], SILENT)
    direction = timetable.lines["direction_id"].astype(int).to_numpy()[timetable.series_line[timetable.series]]
    rows = pd.DataFrame({"stop": timetable.stops.ids[timetable.stop], "way": direction, "at": timetable.time / 60})
    rows = rows.sort_values("at")
    rows["gap"] = rows.groupby(["stop", "way"])["at"].diff()
    ours = rows.groupby(["stop", "way"])["gap"].agg(["size", "mean", "max"])
    assert list(ours.index) == list(theirs.index)
    assert list(ours["size"]) == list(theirs["num_trips"])
    timed_stops = ~ours.index.isin(untimed, "stop")  # gtfs_kit leaves blank times blank
    headways = theirs.loc[timed_stops, ["mean_headway", "max_headway"]].astype(float)
    np.testing.assert_allclose(ours.loc[timed_stops, ["mean", "max"]], headways)
    return len(headways)
