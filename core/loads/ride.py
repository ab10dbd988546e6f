"""A release as the files that GTFS-ride adds to a feed. All of it is public."""

import io
import zipfile

import pandas as pd

from ..gtfs.calendar import date_text
from ..result import Layer

_RIDERSHIP_ONLY = 2  # the value of ride_files


def ride_files(stops: Layer, days: tuple[int, int]) -> bytes:
    """A ZIP. ridership.txt has the system, each route, and each stop of a route and direction."""
    rows = stops.table.rename(columns={"boardings": "total_boardings", "alightings": "total_alightings"})
    counts, (first, last) = ["total_boardings", "total_alightings"], (date_text(day).replace("-", "") for day in days)
    parts = [rows[counts].sum().to_frame().T, rows.groupby("route_id", as_index=False)[counts].sum()]
    ridership = pd.concat([*parts, rows[[*counts, "route_id", "direction_id", "stop_id"]]])
    ridership.insert(2, "ridership_start_date", first)
    ridership.insert(3, "ridership_end_date", last)
    info = pd.DataFrame({"ride_files": [_RIDERSHIP_ONLY], "ride_start_date": first})
    if last > first:  # the specification allows no other
        info["ride_end_date"] = last
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, table in (("ridership.txt", ridership), ("ride_feed_info.txt", info)):
            archive.writestr(name, table.to_csv(index=False))
    return packed.getvalue()
