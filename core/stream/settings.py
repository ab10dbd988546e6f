"""All that follows from a stream's parameters: its ticks, its sensitivity and the accountant's window."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..errors import InputError
from ..period import Period
from ..privacy import presence
from ..reading.clock import Clock
from ..report.model import words
from . import tuning

GRANULARITIES = ("w-event", "event", "user")
MEASURES = ("positions", "moves")
_USUAL_MEAN = 30 * 60_000


@dataclass(frozen=True)
class Settings:
    epsilon: Fraction
    granularity: str
    window: int  # ticks, as the user asked
    step: int  # milliseconds
    hold: int
    measure: str
    allocator: str
    estimate: bool
    floor: float | None
    max_distance: float
    clock: Clock
    period: Period
    gaps: tuple[Period, ...]
    mean_ticks: int | None = None
    time_band: int = 60  # minutes
    by_fix: bool = False  # each fix counts as a person of its own

    @property
    def start(self) -> int:
        return int(self.period.first)

    @property
    def ticks(self) -> int:
        return self.period.ticks(self.step)

    @property
    def protected_ticks(self) -> int:
        return {"event": 1, "w-event": self.window, "user": self.ticks}[self.granularity]

    @property
    def carry_over(self) -> int:
        """How many later ticks a fix can affect."""
        return presence.carry_over(self.hold, self.measure == "moves")

    @property
    def bounds(self) -> presence.Bounds:
        return presence.bounds(self.granularity, self.window, self.ticks, self.hold, self.measure == "moves")

    @property
    def noisy(self) -> bool:
        return self.bounds.sensitivity * self.bounds.ticks / self.epsilon > tuning.NEGLIGIBLE_SCALE

    @property
    def sparse_mean_ticks(self) -> int:
        """The ticks in a published mean where the cells are not crowded: one, if there is next to no noise."""
        return max(round(_USUAL_MEAN / self.step), 1) if self.noisy else 1

    @property
    def band_ticks(self) -> int:
        return max(round(self.time_band * 60_000 / self.step), 1)

    @property
    def unit(self) -> str:
        if self.by_fix:
            return "one fix"
        if self.granularity == "user":
            return "one person's whole presence in the period"
        if self.granularity == "event":
            return "one person's position in one time step"
        return (
            f"one person's path during any {duration(self.window * self.step)} (all that they reported in the time "
            "steps that this time touches)"
        )

    def instants(self, ticks: np.ndarray) -> np.ndarray:
        """When these ticks begin."""
        return np.minimum(self.start + ticks.astype(np.int64) * self.step, int(self.period.last))

    def in_gap(self) -> np.ndarray:
        """For each tick, whether it overlaps a declared outage."""
        starts = self.instants(np.arange(self.ticks))
        overlaps = [(starts < gap.last) & (starts + self.step > gap.first) for gap in self.gaps]
        return np.any([np.zeros(self.ticks, bool), *overlaps], axis=0)


def declared_gaps(text: str | None, clock: Clock) -> tuple[Period, ...]:
    """Outages written as start/end, with semicolons between them."""
    bounds = [part.split("/") for part in (text or "").split(";") if part.strip()]
    if any(len(pair) != 2 or not all(map(str.strip, pair)) for pair in bounds):
        raise InputError(f"GAPS must look like 2026-03-01T02:00/2026-03-01T03:30, with ; between them, not {text!r}.")
    periods = [clock.period(start.strip(), end.strip()) for start, end in bounds]
    if any(own.zone != clock.zone for own, _ in periods):
        raise InputError("GAPS has a UTC offset but START has none. Set TIME_ZONE.")
    return tuple(period for _, period in periods)


def duration(milliseconds: float) -> str:
    for unit, size in (("hour", 3_600_000), ("minute", 60_000)):
        if milliseconds >= 2 * size or milliseconds == size:
            return f"{words(milliseconds / size)} {unit}{'' if milliseconds == size else 's'}"
    return f"{words(milliseconds / 1000)} s"
