"""What cloaking costs: the shape of the day, the order of transfers, and the records withheld. All private."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from ..progress import Progress
from ..reading.clock import Clock
from ..reading.timestamps import DAY
from .cells import Cells, Plan
from .grouping import BATCH, distinct_people, group, person_batches
from .places import places_for
from .taps import Taps
from .windows import MINUTE, Layout, clock_text, local_days, window_of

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


def profiles(taps: Taps, cells: Cells, clock: Clock, progress: Progress) -> tuple[Profile, Profile]:
    """By the hour, and in bins finer than the windows. Released records are spread evenly over their windows."""
    true = np.zeros(_SECONDS)
    for done in range(0, len(taps), BATCH):
        progress(done / len(taps))
        true += np.bincount(clock.to_local(taps.instant[done : done + BATCH]) % DAY // 1000, minlength=_SECONDS)
    start, end, people = (cells.table[name].to_numpy() for name in ("start", "end", "people"))
    first, length = clock.to_local(start) % DAY // 1000, (end - start) // 1000
    days = int((first + length).max()) // _SECONDS + 1
    rises, falls = (np.bincount(second, people / length, days * _SECONDS) for second in (first, first + length))
    released = np.cumsum(rises - falls).reshape(days, _SECONDS).sum(axis=0).clip(0)

    def binned(step: int, leeway: float) -> Profile:
        before, after = (values.reshape(-1, step).sum(axis=1) / values.sum() for values in (true, released))
        return Profile(step, before, after, leeway)

    fine = next(step for step in (300, 60, 10) if 3 * step <= max(length.min(), 30))
    return binned(3600, 0), binned(fine, np.average(length, weights=people))


def transfers(taps: Taps, cells: Cells, progress: Progress) -> tuple[int, int]:
    """How many transfers have both taps released, and how many of those no longer show which came first."""
    start, end = cells.table["start"].to_numpy(), cells.table["end"].to_numpy()
    total = lost = 0
    for rows in person_batches(taps.person, progress):
        rows = rows[np.argsort(taps.instant[rows])]
        person = pd.factorize(taps.person[rows])[0]
        order = np.sort(person << 32 | np.arange(len(rows))) & 0xFFFFFFFF
        rows, person = rows[order], person[order]
        wait, cell = np.diff(taps.instant[rows]), cells.of_tap[rows]
        moved = (np.diff(person) == 0) & (wait > 0) & (wait <= TRANSFER_MINUTES * MINUTE)
        before, after = cell[:-1][moved], cell[1:][moved]
        both = (before >= 0) & (after >= 0) & (before != after)
        total += int(both.sum())
        lost += int(np.count_nonzero(start[after[both]] < end[before[both]]))
    return total, lost


def sweep(taps: Taps, plan: Plan, progress: Progress) -> pd.DataFrame:
    """The share of taps in cells of enough people, by cell size (rows) and window (columns)."""
    rows, offset = _sample(taps, plan, progress), plan.rules.offset
    person, instant, stop = taps.person[rows], taps.instant[rows], taps.stop[rows]
    days = local_days(instant, plan.clock)
    kept = [taps.codes[field][rows] for field in plan.kept]
    sizes = SWEEP_CELLS if np.isfinite(taps.stops.degrees()).any() else SWEEP_CELLS[:1]
    shares = pd.DataFrame(np.nan, list(sizes), list(SWEEP_WINDOWS))
    places = {size: places_for(taps.stops, "stop", size).of_stop[stop] for size in sizes}
    for width in SWEEP_WINDOWS:
        window = window_of(Layout((width,), offset).edges(days, plan.clock), instant)
        for size, place in places.items():
            progress(1)
            cell = group(place, window, *kept)[0]
            shares.loc[size, width] = np.mean(distinct_people(cell, person)[cell] >= plan.min_people)
    return shares


def _sample(taps: Taps, plan: Plan, progress: Progress) -> np.ndarray:
    """The rows in every nth of the sweep's widest windows. n shares no factor with a day, so all hours come up."""
    every = next(n for n in count(len(taps) // BATCH or 1) if n % 2 and n % 3)
    blocks = []
    for done in range(0, len(taps), BATCH):
        progress(1)
        local = plan.clock.to_local(taps.instant[done : done + BATCH]) - round(plan.rules.offset * MINUTE)
        blocks.append((local // (max(SWEEP_WINDOWS) * MINUTE) % every).astype(np.int16))
    block = np.concatenate(blocks)
    return np.flatnonzero(block == block[0])
