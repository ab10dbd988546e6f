"""What one release costs. All of it is declared or noisy, and so public."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from ...period import Period
from ..units import Unit


class Debit(NamedTuple):
    """`epsilon` spent on the data of one tick, from `start` up to `end` (milliseconds)."""

    start: int
    end: int
    epsilon: Fraction


Run = tuple[int, int, Fraction]  # consecutive ticks with equal debits: the start, how many, and the ε of each


class Debits(Sequence[Debit]):
    """The debits of some runs, made when they are read. A year of road traffic is one run of half a million."""

    def __init__(self, runs: list[Run], step: int) -> None:
        self.runs, self._step = runs, step
        self._before = list(accumulate((ticks for _, ticks, _ in runs), initial=0))

    def __len__(self) -> int:
        return self._before[-1]

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return tuple(map(self._at, place))
        return self._at(place)

    def __iter__(self) -> Iterator[Debit]:
        return map(self._at, range(self._before[-1]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def _at(self, place: int) -> Debit:
        run = bisect_right(self._before, place) - 1
        start = self.runs[run][0] + (place - self._before[run]) * self._step
        return Debit(start, start + self._step, self.runs[run][2])


@dataclass(frozen=True)
class Windows:
    """The part of a charge that is spent tick by tick. The meter fills in the debits.

    `feed` is the same for runs that publish the same cells. A unit costs the debits of the ticks that it touches,
    and of `carry_over` more. A `live` feed never releases a tick twice, and is never refused on its content.
    With `mid_tick`, the charge's own path may begin inside a tick, and so pays for that tick twice.
    """

    feed: str
    step: int
    carry_over: int = 0
    live: bool = False
    debits: Sequence[Debit] = ()
    mid_tick: bool = False

    @cached_property
    def runs(self) -> list[Run]:
        if isinstance(self.debits, Debits):
            return self.debits.runs
        runs: list[Run] = []
        for start, _, epsilon in self.debits:
            if runs and runs[-1][2] == epsilon and runs[-1][0] + runs[-1][1] * self.step == start:
                runs[-1] = (runs[-1][0], runs[-1][1] + 1, epsilon)
            else:
                runs.append((start, 1, epsilon))
        return runs


@dataclass(frozen=True)
class Published:
    """What a release without ε shows: a hash of its rows on each date, and a period that holds those dates."""

    span: Period
    days: Mapping[str, str]


@dataclass(frozen=True)
class Charge:
    """`epsilon` is None for a release that is not differentially private.

    `subject` names the public places and fields: runs with the same algorithm, period and subject are trials of one
    release. `layout` holds the settings that two releases without ε must share, or one could be subtracted from the
    other. `period_checked` is False where the records have no times, so the period is only the user's word.
    """

    algorithm: str
    unit: Unit
    epsilon: Fraction | None
    period: Period
    windows: Windows | None = None
    subject: str | None = ""  # None in a ledger of format 1
    layout: str | None = None
    period_checked: bool = True
    published: Published | None = None

    def __post_init__(self) -> None:
        if self.windows and self.unit.kind == "path" and not self.windows.mid_tick:
            step = self.windows.step
            object.__setattr__(self, "unit", replace(self.unit, step=step, phase=int(self.period.first) % step))
        if self.unit.kind == "days":
            self.unit.edges(self.period)  # refuses an open period

    @property
    def bounded(self) -> bool:
        """Whether ε covers all of the release."""
        return self.epsilon is not None and self.unit.kind != "none"

    @property
    def live(self) -> bool:
        return self.windows is not None and self.windows.live

    @cached_property
    def spent(self) -> Fraction:
        """The sum of its debits. It adds integers, which is far quicker."""
        runs = self.windows.runs if self.windows else []
        below = math.lcm(*{each.denominator for _, _, each in runs})
        return Fraction(sum(ticks * each.numerator * below // each.denominator for _, ticks, each in runs), below)

    @property
    def units_of_a_regular(self) -> int:
        """For a unit of days: how many a rider has who travels throughout the period."""
        return len(self.unit.edges(self.period)) - 1

    @property
    def ticks_touched(self) -> int:
        """The most ticks whose debits one unit costs."""
        if self.windows is None:
            return 1
        if self.windows.mid_tick:
            return math.ceil(self.unit.size / self.windows.step) + 2 + self.windows.carry_over
        return math.ceil(Fraction(self.unit.extent, self.windows.step)) + self.windows.carry_over

    def with_step(self, step: int, carry_over: int | None = None) -> "Charge":
        """The same charge over ticks of another length, and with another `carry_over` if one is given."""
        if self.windows is None:
            return self
        carry_over = self.windows.carry_over if carry_over is None else carry_over
        return replace(self, windows=replace(self.windows, step=step, carry_over=carry_over))
