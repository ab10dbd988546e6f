"""What one release costs. All of it is declared or noisy, and so public."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from ...period import Period
from ..units import Unit


class Debit(NamedTuple):
    """`epsilon` spent on the data of one tick, from `start` up to `end` (milliseconds)."""

    start: int
    end: int
    epsilon: Fraction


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
    debits: tuple[Debit, ...] = ()
    mid_tick: bool = False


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
        ratios = [debit.epsilon.as_integer_ratio() for debit in self.windows.debits] if self.windows else []
        denominator = math.lcm(*{below for _, below in ratios})
        return Fraction(sum(above * denominator // below for above, below in ratios), denominator)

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
