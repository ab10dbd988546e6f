"""What a table of trips says about observed trips: their routes, and whether they carried riders."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.ids import plain_ids
from ..reading.table import Table
from .feed import read_texts

STATUS_FIELDS = ("trip_type", "schedule_relationship")
_NO_BOARDING = r"dead.?head|layover|pull.?(?:in|out)|(?:not.in|out.of).service|non.?revenue|cancel|skipped|deleted"


def out_of_service(statuses: np.ndarray) -> np.ndarray:
    """Whether each value of a field in STATUS_FIELDS says that nobody could board."""
    return pd.Series(statuses, dtype=object).str.contains(_NO_BOARDING, case=False).to_numpy(bool)


def look_up(trips: pd.DataFrame, table: Table, routes: frozenset[str]) -> pd.DataFrame:
    """`route_id`, `direction_id` and `in_service` for each `trip` and `date`, from TIDES trips_performed or GTFS.

    Where the table marks trips that are out of service, a trip that it lacks may be one of them.
    `routes` are the ids in a feed, if there is one.
    """
    trip_id = table.find("trip_id_performed") or "trip_id"
    rows = read_texts(table, [trip_id, "route_id"], ["direction_id", "service_date", *STATUS_FIELDS])
    for name in (trip_id, "route_id", "direction_id"):
        rows[name] = plain_ids(rows[name], routes if name == "route_id" else ())
    rows = rows[rows[trip_id] != ""]
    idle = np.any([out_of_service(rows[name].to_numpy()) for name in STATUS_FIELDS], axis=0)
    known = rows[["route_id", "direction_id"]].assign(trip=rows[trip_id], in_service=~idle)
    reused = known.drop_duplicates()["trip"].duplicated().any() and (trips["date"] != "").any()
    keys = ["trip", "date"] if reused else ["trip"]
    known = known.assign(date=_digits(rows["service_date"])).sort_values("in_service", kind="stable")
    found = trips.assign(date=_digits(trips["date"]))[keys].merge(known.drop_duplicates(keys), "left", keys)
    missing = found["in_service"].isna()
    if idle.any() and missing.sum() > len(found) / 2:
        raise InputError(f"Most observed trips are not in {table.name}. Check the trip ids and service dates of both.")
    in_service = np.where(missing, not idle.any(), found["in_service"]).astype(bool)
    return found[["route_id", "direction_id"]].fillna("").assign(in_service=in_service)


def _digits(dates: pd.Series) -> pd.Series:
    """2026-03-02, 20260302 and 2026-03-02 00:00:00 are one date."""
    return dates.str.replace(r"\D", "", regex=True).str[:8].astype(object)
