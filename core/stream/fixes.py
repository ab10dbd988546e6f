"""Hands out the fixes of a stream tick by tick. All of it is private."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from ..geo.snapping import Snapper
from ..privacy.digest import Digest
from ..progress import Progress
from ..reading.fixes import FixReader
from ..reading.person_column import People
from ..reading.table import Table
from .settings import Settings, duration

_SORTED_AT_ONCE = 400_000
_SAMPLE = 300_000
_ROUND_STEPS = (5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800)  # seconds
_REPORTS_TO_TELL = 2  # intervals, after which everybody has reported again
_SILENT_SHARE = 0.25  # of the period
_NOT_A_PERSON = "Pick the vehicle, the device or the card. If there is none, set UNIT=fix, which hides single fixes."


class Fixes:
    def __init__(
        self,
        table: Table,
        person_field: str,
        time_field: str,
        snapper: Snapper,
        settings: Settings,
        progress: Progress,
        *,
        live: bool = False,
    ) -> None:
        self._settings = settings
        self._people = people = (
            People(table, None, None)
            if settings.by_fix
            else People(table, person_field, _NOT_A_PERSON, others=[time_field])
        )
        self._reader = FixReader(table, people, time_field, snapper, settings.clock, settings.period, live=live)
        self.digest = Digest(settings.period)
        self.chunks: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # times in order, people, cells
        for chunk in self._reader.chunks(progress):
            order = np.argsort(chunk["time"], kind="stable")
            self.chunks.append((chunk["time"][order], chunk["person"][order], chunk["cell"][order]))
            self.digest.add(chunk["time"], chunk["person"])
        self.log, self.warnings = self._reader.log, self._reader.warnings

    def __len__(self) -> int:
        return sum(len(time) for time, _, _ in self.chunks)

    def refuse_row_numbers(self) -> None:
        """For the first batch of a live feed. In a short one, each real person may well have a single fix."""
        ends = [int(end) for time, _, _ in self.chunks for end in (*time[:1], *time[-1:])]
        span = max(ends, default=0) - min(ends, default=0)
        if span >= _REPORTS_TO_TELL * self._settings.step * (self._settings.hold + 1):
            self._people.refuse_misfit(self._reader.left_out)
        else:
            self._people.refuse_counting("If they are vehicles, let the first batch cover more time steps.")

    def missing(self) -> str | None:
        """What is wrong, if nobody could be counted for the last part of the period, or for all of it."""
        settings, latest = (
            self._settings,
            max((int(time[-1]) for time, _, _ in self.chunks if len(time)), default=None),
        )
        advice = "The counts there are noise alone. Check that INPUT is up to date, and check TIME_ZONE."
        if latest is None:
            return None if settings.in_gap().all() else f"No usable fix lies between START and END. {advice}"
        silent = np.count_nonzero(~settings.in_gap()[(latest - settings.start) // settings.step + 1 :])
        if silent > max(settings.hold + 1, settings.ticks * _SILENT_SHARE):
            last = settings.clock.stamps(np.array([latest]))[0]
            return f"The last fix is from {last}, and {silent:,} time steps follow it. {advice}"
        return self._reader.all_astray()

    def undercount(self) -> str | None:
        """What is wrong, if people report less often than the ticks and HOLD allow for."""
        person, time = self.sample()
        later = (person[1:] == person[:-1]) & (time[1:] > time[:-1])
        if np.count_nonzero(later) < 5:
            return None
        settings = self._settings
        interval = pd.Series(np.diff(time)[later]).groupby(person[1:][later]).median().median()
        if interval <= 1.1 * settings.step * (settings.hold + 1):
            return None
        # The advice is published once it is followed, so it is a round value, and not one vehicle's own interval.
        step = next((s for s in _ROUND_STEPS if interval <= 1100 * s), 3600 * math.ceil(interval / 3_600_000))
        window = f", with WINDOW {math.ceil(settings.window * settings.step / 1000 / step)} for a path as long as now"
        return (
            f"The feed reports about every {interval / 1000:,.0f} s, but a time step is {duration(settings.step)}, so "
            f"people are missing from many time steps. Set STEP to {step}"
            f"{window * (settings.granularity == 'w-event' and not settings.by_fix)}; or set HOLD to "
            f"{math.ceil(1000 * step / settings.step) - 1}, which keeps each last fix for that many more time steps "
            "and doubles the noise."
        )

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """All the fixes of enough people for statistics: (person, time), in that order."""
        one_in = np.uint64(len(self) // _SAMPLE + 1)
        picks = [(person[keep], time[keep]) for time, person, _ in self.chunks for keep in [person % one_in == 0]]
        person, time = map(np.concatenate, zip(*picks, strict=True))
        order = np.lexsort((time, person))
        return person[order], time[order]

    def by_tick(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For every tick: the time, the person and the cell (−1: none) of each of its fixes."""
        settings = self._settings
        span = max(1, settings.ticks * _SORTED_AT_ONCE // max(len(self), _SORTED_AT_ONCE))
        for first in range(0, settings.ticks, span):
            ticks = np.arange(first, min(first + span, settings.ticks) + 1)
            bounds = settings.instants(ticks[[0, -1]])
            parts = [[column[slice(*np.searchsorted(chunk[0], bounds))] for column in chunk] for chunk in self.chunks]
            time, person, cell = map(np.concatenate, zip(*parts, strict=True))
            order = np.argsort(time, kind="stable")
            time, person, cell = time[order], person[order], cell[order]
            for start, end in pairwise(np.searchsorted(time, settings.instants(ticks))):
                yield time[start:end], person[start:end], cell[start:end]
