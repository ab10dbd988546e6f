"""The gaps between departures, and where service begins and ends."""

from typing import NamedTuple

import numpy as np

from .calls import changes

BREAK_SECONDS = 2 * 3600
BREAK_RATIO = 3


class Gaps(NamedTuple):
    """For each departure: the seconds until the next, which mean nothing if it is the `last` before a stop."""

    seconds: np.ndarray
    last: np.ndarray

    @property
    def first(self) -> np.ndarray:
        return np.roll(self.last, 1)


def gaps(series: np.ndarray, time: np.ndarray) -> Gaps:
    """Of departures in order of series and time. A gap far longer than the series' usual one is a break."""
    seconds, last = np.roll(time, -1) - time, np.roll(changes(series), -1)
    long = ~last & (seconds >= BREAK_SECONDS)
    if long.any():
        count = int(series[-1]) + 1
        rows = ~last & (np.bincount(series[long], minlength=count) > 0)[series]
        usual = GroupedGaps(series[rows], seconds[rows], count).quantile(0.5)
        last[long] = seconds[long] > BREAK_RATIO * usual[series[long]]
    return Gaps(seconds, last)


def headways(between: Gaps, time: np.ndarray, shortest_service: int) -> np.ndarray:
    """Which gaps are headways. A few departures within `shortest_service` seconds, between breaks, have none."""
    first, last = np.flatnonzero(between.first), np.flatnonzero(between.last)
    return ~between.last & np.repeat(time[last] - time[first] >= shortest_service, last - first + 1)


class GroupedGaps:
    """Gaps in order of length within each of `groups`. A figure is NaN for a group that has none."""

    def __init__(self, group: np.ndarray, seconds: np.ndarray, groups: int) -> None:
        keys = group.astype(np.int64) << 32 | seconds
        keys.sort()
        limits = np.searchsorted(keys, np.arange(groups + 1, dtype=np.int64) << 32)
        self._first, self._end = limits[:-1], limits[1:]
        self._seconds = np.append(keys.astype(np.int32), np.int32(0))

    def quantile(self, share: float) -> np.ndarray:
        """The least gap that this share of the group does not exceed."""
        rank = np.ceil(np.round(share * (self._end - self._first), 6)).astype(np.int64) - 1
        return np.where(self._end > self._first, self._seconds[self._first + rank], np.nan)

    def median_by_time(self) -> np.ndarray:
        """The least gap such that half of the group's time passes in gaps no longer.

        Unlike a quantile of the gaps, it stays long when each departure is recorded many times.
        """
        passed = np.cumsum(self._seconds, dtype=np.int64)
        start, end = (passed[row] - self._seconds[row] for row in (self._first, self._end))
        return np.where(end > start, self._seconds[np.searchsorted(passed, (start + end + 1) // 2)], np.nan)
