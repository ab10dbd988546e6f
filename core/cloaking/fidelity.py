"""What cloaking costs: the shape of the day, the order of transfers, and the records withheld. All private."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from ..progress import Progress
from ..reading.clock import Clock
from ..reading.timestamps import DAY
from ..taps.grouping import BATCH, distinct_people, group, person_batches
from ..taps.places import has_positions, places_for
from ..taps.source import Taps, TapSource
from ..taps.windows import MINUTE, DailyWindows, clock_text, local_days, window_of
from .cells import CloakedDays
from .settings import Settings

TRANSFER_MINUTES = 60
SWEEP_WINDOWS = (15, 30, 60, 120)
SWEEP_CELLS = (0, 250, 500, 1000, 2000)
_SECONDS = DAY // 1000
_NEAR_TIE = 0.95  # an hour with this share of the peak's taps is as good as the peak


@dataclass(frozen=True)
class Profile:
    """Each bin's share of the day's records, before and after. Bins are `step` seconds long."""

    step: int
    true: np.ndarray
    released: np.ndarray
    leeway: float = 0  # seconds that the peak hour may shift, because the windows cannot place it better

    @property
    def correlation(self) -> float:
        varies = np.ptp(self.true) > 0 and np.ptp(self.released) > 1e-12
        return float(np.corrcoef(self.true, self.released)[0, 1]) if varies else np.nan

    @property
    def amplitude(self) -> float:
        return float(self.released.max() / self.true.max())

    @property
    def peak_preserved(self) -> bool:
        true, released = self._hours(self.true), self._hours(self.released)
        before = np.flatnonzero(true >= _NEAR_TIE * true.max())
        after = _top(released) if self.leeway else np.array([self._peak(self.released)])
        apart = np.abs(before[:, None] - after[:: len(after) // 300 + 1])
        return bool(np.minimum(apart, len(true) - apart).min() * self.step <= self.leeway)

    def peak_text(self, shares: np.ndarray) -> str:
        minute = self._peak(shares) * self.step / 60
        return f"{clock_text(minute)}–{clock_text((minute + 60) % 1440)}"

    def peak_in_words(self) -> str:
        before, after = self.peak_text(self.true), self.peak_text(self.released)
        if before == after:
            return f"The busiest hour is {before}, in the feed as in the taps."
        both, hours = f"The busiest hour is {after} in the feed, and {before} in the taps.", self._hours(self.true)
        if not self.peak_preserved:
            return f"{both} The peak has moved."
        if (share := hours[self._peak(self.released)] / hours.max()) >= _NEAR_TIE:
            return f"{both} The two are nearly tied: {after} has {share:.0%} as many taps."
        return f"{both} That is as close as these windows can place it."

    def _hours(self, shares: np.ndarray) -> np.ndarray:
        """The share of the hour that starts at each bin."""
        bins = 3600 // self.step
        return np.convolve(np.append(shares, shares[: bins - 1]), np.ones(bins), "valid")

    def _peak(self, shares: np.ndarray) -> int:
        """Where the busiest hour starts. A wide window makes a flat top, and the middle of that counts."""
        top = _top(self._hours(shares))
        return int(top[(len(top) - 1) // 2])


def _top(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(values >= values.max() * (1 - 1e-9))


class Fidelity:
    """Follows a cloaking from day to day, and keeps only totals and a sample of the taps."""

    def __init__(self, source: TapSource, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self.released = self.transfers = self.transfers_lost = 0
        self.taps_by_second = np.zeros(_SECONDS)
        self._latest = np.zeros((5, 0), np.int64)  # the taps that a transfer in the next batch may start from
        self._cells = 0
        # The sample has every nth of the sweep's widest windows. n shares no factor with a day, so all hours come up.
        self._every = next(n for n in count(len(source) // BATCH or 1) if n % 2 and n % 3)
        self._sample: list[Taps] = []
        self._sampled_block: int | None = None

    def add(self, days: CloakedDays, progress: Progress) -> None:
        taps, settings = days.taps, self._settings
        if not len(taps):
            return
        local = settings.clock.to_local(taps.instant)
        self.taps_by_second += np.bincount(local % DAY // 1000, minlength=_SECONDS)
        self.released += int(np.count_nonzero(days.cell >= 0))
        block = (local - round(settings.offset * MINUTE)) // (max(SWEEP_WINDOWS) * MINUTE) % self._every
        self._sampled_block = int(block[0]) if self._sampled_block is None else self._sampled_block
        self._sample.append(taps.take(block == self._sampled_block))
        self._add_transfers(days, progress)

    def sweep(self, progress: Progress) -> pd.DataFrame | None:
        """The share of taps in cells of enough people, by cell size (rows) and window (columns)."""
        if not self._sample:
            return None
        taps, settings = Taps.join(self._sample), self._settings
        days, kept = local_days(taps.instant, settings.clock), list(map(taps.codes, settings.kept))
        sizes = SWEEP_CELLS if has_positions(self._source) else SWEEP_CELLS[:1]
        shares = pd.DataFrame(np.nan, list(sizes), list(SWEEP_WINDOWS))
        places = {size: places_for(self._source, "stop", size).of(taps) for size in sizes}
        for width in SWEEP_WINDOWS:
            window = window_of(DailyWindows((width,), settings.offset).edges(days, settings.clock), taps.instant)
            for size, place in places.items():
                progress(1)
                cell = group(place, window, *kept)[0]
                shares.loc[size, width] = np.mean(distinct_people(cell, taps.person)[cell] >= settings.min_people)
        return shares

    def _add_transfers(self, days: CloakedDays, progress: Progress) -> None:
        start, end = (np.append(days.cells[edge].to_numpy(np.int64), 0)[days.cell] for edge in ("start", "end"))
        cell = np.where(days.cell >= 0, days.cell + self._cells, -1)
        rows = np.hstack([self._latest, [days.taps.person.view(np.int64), days.taps.instant, cell, start, end]])
        total, lost = _transfers(rows, progress) - _transfers(self._latest, progress.part(1, 1))
        self.transfers, self.transfers_lost = self.transfers + int(total), self.transfers_lost + int(lost)
        self._latest = rows[:, rows[1] >= rows[1].max() - (TRANSFER_MINUTES + 2 * self._settings.jitter) * MINUTE]
        self._cells += len(days.cells)


def profiles(true: np.ndarray, cells: pd.DataFrame, clock: Clock) -> tuple[Profile, Profile]:
    """By the hour, and in bins finer than the windows. Released records are spread evenly over their windows."""
    start, end, people = (cells[name].to_numpy() for name in ("start", "end", "people"))
    first, length = clock.to_local(start) % DAY // 1000, (end - start) // 1000
    days = int((first + length).max()) // _SECONDS + 1
    rises, falls = (np.bincount(second, people / length, days * _SECONDS) for second in (first, first + length))
    released = np.cumsum(rises - falls).reshape(days, _SECONDS).sum(axis=0).clip(0)

    def binned(step: int, leeway: float) -> Profile:
        before, after = (values.reshape(-1, step).sum(axis=1) / values.sum() for values in (true, released))
        return Profile(step, before, after, leeway)

    fine = next(step for step in (300, 60, 10) if 3 * step <= max(length.min(), 30))
    return binned(3600, 0), binned(fine, np.average(length, weights=people))


def _transfers(taps: np.ndarray, progress: Progress) -> np.ndarray:
    """How many transfers have both taps released, and how many of those no longer show which came first."""
    (people, instant, cell, start, end), counts = taps, np.zeros(2, np.int64)
    for rows in person_batches(people, progress):
        rows = rows[np.argsort(instant[rows])]
        person = pd.factorize(people[rows])[0].astype(np.int64)
        order = np.sort(person << 32 | np.arange(len(rows))) & 0xFFFFFFFF
        rows, person = rows[order], person[order]
        wait = np.diff(instant[rows])
        moved = (np.diff(person) == 0) & (wait > 0) & (wait <= TRANSFER_MINUTES * MINUTE)
        before, after = rows[:-1][moved], rows[1:][moved]
        both = (cell[before] >= 0) & (cell[after] >= 0) & (cell[before] != cell[after])
        counts += np.count_nonzero(both), np.count_nonzero(start[after[both]] < end[before[both]])
    return counts
