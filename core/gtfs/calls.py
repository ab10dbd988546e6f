"""stop_times.txt and frequencies.txt: each call of a trip at a stop, with its time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import limits
from ..geo.ranges import ranges
from ..progress import Progress
from ..reading.faults import refuse_rows
from ..reading.ids import IdIndex, text_codes, texts
from ..reading.numbers import numbers
from ..reading.table import Table
from .feed import Feed, read_texts
from .values import BLANK, TIME_BYTES, ByteIds, seconds

_DAY = 86_400
_NO_PICKUP = ("1", "2")  # none, and by booking only: that vehicle may not run
_ON_DEMAND_FIELDS = ("location_id", "location_group_id", "start_pickup_drop_off_window", "end_pickup_drop_off_window")


class Calls(NamedTuple):
    """In order of trip, then of call. `time` is in seconds; `boards` is false where nobody can get on.

    `sequence` is the call's stop_sequence.
    """

    trip: np.ndarray
    stop: np.ndarray
    time: np.ndarray
    boards: np.ndarray
    sequence: np.ndarray

    def take(self, rows: np.ndarray) -> "Calls":
        return Calls(*(column[rows] for column in self))


def changes(values: np.ndarray) -> np.ndarray:
    """Whether each value starts a new run of equal ones."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def read_calls(table: Table, trips: IdIndex, wanted: np.ndarray, stops: IdIndex, progress: Progress) -> Calls:
    """The fixed calls of the `wanted` trips, with blank times filled in. GTFS-Flex zones and windows are no calls."""
    trip_id, stop_id, sequence = map(table.field, ("trip_id", "stop_id", "stop_sequence"))
    leaves = table.find("departure_time") or table.field("arrival_time")
    arrives = table.find("arrival_time") or leaves
    pickup, along = table.find("pickup_type"), table.find("shape_dist_traveled")
    wanted, parts = np.append(wanted, False), []
    demand_fields = [field for field in map(table.find, _ON_DEMAND_FIELDS) if field]
    fields = [trip_id, stop_id, sequence, leaves, arrives, pickup, along, *demand_fields]
    trip_ids, stop_ids = ByteIds(trips), ByteIds(stops)
    table.byte_widths = {trip_id: trip_ids.width, stop_id: stop_ids.width, leaves: TIME_BYTES, arrives: TIME_BYTES}
    for chunk in table.chunks(fields, progress.part(0, 0.9), numeric=[sequence, along or sequence]):
        trip = trip_ids.positions(chunk[trip_id])
        chunk, trip = (chunk, trip) if wanted[trip].all() else (chunk[wanted[trip]], trip[wanted[trip]])
        order = numbers(chunk[sequence])
        refuse_rows(chunk[sequence], ~((order >= 0) & (order < 2**32)), "is not a stop's number in its trip.")
        fixed, stop = np.ones(len(chunk), bool), np.full(len(chunk), -1, np.int32)
        for field in demand_fields:
            fixed &= texts(chunk[field]) == ""
        stop[fixed] = stop_ids.positions(chunk[stop_id][fixed] if demand_fields else chunk[stop_id])
        departure, arrival = seconds(chunk[leaves]), seconds(chunk[arrives])
        boards = stop >= 0
        if pickup:
            codes, kinds = text_codes(chunk[pickup])
            boards &= ~np.isin(kinds, _NO_PICKUP)[codes]
        distance = numbers(chunk[along], grouped=False) if along else np.full(len(chunk), np.nan)
        key = trip.astype(np.int64) << 32 | order.astype(np.int64)
        parts.append((key, stop, departure, arrival, boards, distance.astype(np.float32), fixed))
        limits.STOP_TIMES.check(sum(len(part[0]) for part in parts))
    key, *columns = map(np.concatenate, zip(*parts, strict=True))
    del parts
    if (key[1:] <= key[:-1]).any():
        rows = np.argsort(key)
        progress(0.95)
        rows = rows[changes(key[rows])]
        key, columns = key[rows], [column[rows] for column in columns]
    progress(1)
    stop, departure, arrival, boards, distance, fixed = columns
    trip = (key >> 32).astype(np.int32)
    boards &= ~np.roll(changes(trip), -1)  # nobody boards at the end
    if not fixed.all():
        trip, stop, departure, arrival, boards, distance = (column[fixed] for column in (trip, *columns[:-1]))
    return Calls(trip, stop, _filled(trip, departure, arrival, distance), boards, key.astype(np.uint32)[fixed])


def _filled(trip: np.ndarray, departure: np.ndarray, arrival: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Blank times lie between their neighbours: by distance where the feed gives it, else evenly."""
    time = np.where(departure == BLANK, arrival, departure)
    blank = np.flatnonzero(time == BLANK)
    if not blank.size or blank.size == len(time):
        return time + _DAY * _midnights_passed(trip, time)
    timed = np.flatnonzero(time != BLANK)
    dwell = np.where(arrival == BLANK, 0, (time - arrival) % _DAY)
    time[timed] += _DAY * _midnights_passed(trip[timed], time[timed])
    following = np.cumsum(time != BLANK)[blank]
    before, after = timed[np.maximum(following - 1, 0)], timed[np.minimum(following, len(timed) - 1)]
    between = (before < blank) & (blank < after) & (trip[before] == trip[after])
    blank, before, after = blank[between], before[between], after[between]
    with np.errstate(invalid="ignore", divide="ignore"):
        share = (distance[blank] - distance[before]) / (distance[after] - distance[before])
    share = np.where((share >= 0) & (share <= 1), share, (blank - before) / (after - before))
    time[blank] = time[before] + np.rint(share * np.maximum(time[after] - dwell[after] - time[before], 0))
    return time


def _midnights_passed(trip: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Some feeds follow 23:50 with 00:10, where the reference has 24:10."""
    first = changes(trip)
    passed = np.cumsum((np.roll(time, 1) - time > _DAY // 2) & ~first, dtype=np.int32)
    return passed - np.maximum.accumulate(np.where(first, passed, 0)) if passed.any() else passed


def read_frequencies(feed: Feed, trips: IdIndex) -> pd.DataFrame:
    """`trip`, `start`, `headway` and `runs` for each row of frequencies.txt. A trip at end_time does not run."""
    if "frequencies" not in feed:
        return pd.DataFrame(np.zeros((0, 4), np.int64), columns=["trip", "start", "headway", "runs"])
    with feed.table("frequencies") as table:
        rows = read_texts(table, ["trip_id", "start_time", "end_time", "headway_secs"])
        start, end, headway = seconds(rows["start_time"]), seconds(rows["end_time"]), numbers(rows["headway_secs"])
        refuse_rows(rows["headway_secs"], ~(headway >= 1), "must be 1 second or more. Correct or remove the row.")
        refuse_rows(rows["start_time"], start == BLANK, "is empty.")
        refuse_rows(rows["end_time"], end < start, "is before start_time. Write 25:10:00 for 01:10 next day.")
    runs = np.ceil((end - start) / headway).astype(np.int64)
    found = pd.DataFrame({"trip": trips.positions(rows["trip_id"]), "start": start, "headway": headway, "runs": runs})
    return found[found["trip"] >= 0]


def expand(calls: Calls, frequencies: pd.DataFrame, trips: int) -> tuple[Calls, np.ndarray]:
    """Replaces each template trip by its runs. Also returns, for every trip number, the trip that it copies."""
    if frequencies.empty:
        return calls, np.arange(trips)
    runs = frequencies["runs"].to_numpy()
    template, start, headway = (np.repeat(frequencies[f].to_numpy(), runs) for f in ("trip", "start", "headway"))
    start = start + np.rint(headway * ranges(0, runs)).astype(np.int32)
    first = np.searchsorted(calls.trip, template)
    sizes = np.searchsorted(calls.trip, template, "right") - first
    limits.STOP_TIMES.check(len(calls.trip) + int(sizes.sum()))
    copies = calls.take(ranges(first, sizes))
    shift = np.repeat(start[sizes > 0] - calls.time[first[sizes > 0]], sizes[sizes > 0])
    copies = copies._replace(
        trip=np.repeat(np.arange(trips, trips + len(template), dtype=np.int32), sizes),
        time=np.where(copies.time == BLANK, BLANK, copies.time + shift).astype(np.int32),
    )
    plain = calls.take(~np.isin(calls.trip, frequencies["trip"].to_numpy()))
    return Calls(*map(np.concatenate, zip(plain, copies, strict=True))), np.append(np.arange(trips), template)
