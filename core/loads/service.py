"""How many vehicles the timetable runs along each hop. All of it is public."""

from dataclasses import dataclass

import numpy as np

from ..gtfs.calendar import Calendar
from ..period import Period
from ..reading.clock import Clock
from ..views.bands import Bands
from .network import Departures

_DAY = 86_400
_OTHER_DAYS = 0.01  # the weight of a trip that does not run in the period, since the feed may be a little out of date


@dataclass(frozen=True)
class Service:
    """`vehicles` are those on each hop. It is None unless the days are known and the feed covers them."""

    weights: np.ndarray  # [hop, band]
    ending: np.ndarray  # the share of the vehicles that go no further
    vehicles: np.ndarray | None
    days: tuple[int, int] | None  # the first and the last


def service_in(
    period: Period, clock: Clock, bands: Bands | None, calendar: Calendar, departures: Departures, hops: int
) -> Service:
    seconds, edges = departures.seconds.astype(np.int64), bands.edges // 1000 if bands else np.array([0, _DAY])
    cell = departures.hop * (len(edges) - 1) + np.searchsorted(edges, seconds % _DAY, "right") - 1
    runs, days = _runs(period, clock, calendar, departures)
    vehicles, weights, ending = (
        np.bincount(cell, each, hops * (len(edges) - 1)).reshape(hops, -1)
        for each in (runs, runs + _OTHER_DAYS, (runs + _OTHER_DAYS) * departures.is_last)
    )
    opens, closes = calendar.limits()
    covered = days and opens <= days[0] and days[1] <= closes + 1 and vehicles.any()
    return Service(weights, ending / np.maximum(weights, _OTHER_DAYS), vehicles.sum(axis=1) if covered else None, days)


def _runs(
    period: Period, clock: Clock, calendar: Calendar, departures: Departures
) -> tuple[np.ndarray, tuple[int, int] | None]:
    """How often each departure runs, and the days. With no period, those are known only for a feed of a single day."""
    if period.start is None or period.end is None:
        opens, closes = calendar.limits()
        runs = np.sum([calendar.running(day) for day in range(opens, np.clip(closes, opens, opens + 365) + 1)], axis=0)
        return runs[departures.service], (opens, closes) if opens == closes else None
    start, end = clock.to_local(np.array([period.start, period.end], np.int64)) // 1000
    # The service days whose departure falls in the period. One at 25:10 belongs to the day before.
    first, after = (-((departures.seconds.astype(np.int64) - moment) // _DAY) for moment in (start, end))
    earliest, service = int(first.min()), departures.service
    runs = np.cumsum([calendar.running(day) for day in range(earliest - 1, int(after.max()))], axis=0)
    return runs[after - earliest, service] - runs[first - earliest, service], (
        int(start // _DAY),
        int((end - 1) // _DAY),
    )
