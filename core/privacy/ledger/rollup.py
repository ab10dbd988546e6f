"""Many releases as one, so that a total need not read them all."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from ...period import Period
from ..units import Unit
from .charge import Charge, Debit


@dataclass(frozen=True)
class Rollup:
    """`count` releases with windows, from entry `first` to entry `last`. `open` reads them, by their numbers.

    They differ from `like` only in their periods, which together fill `times`, and in their debits, which are in
    order and add up to `spent`. All of them spent the same number of times their ε, rounded up.
    """

    like: Charge
    first: int
    last: int
    count: int
    spent: Fraction
    times: list[tuple[int, int]]
    open: Callable[[], dict[int, Charge]]

    @property
    def name(self) -> tuple[int, int, int]:
        """No other set of releases ever has it: one that joins raises `last`, and one that leaves lowers `count`."""
        return self.first, self.last, self.count

    @property
    def unit(self) -> Unit:
        return self.like.unit

    @property
    def bounded(self) -> bool:
        return self.like.bounded

    @cached_property
    def period(self) -> Period:
        """From the first start to the last end."""
        return Period(self.times[0][0], self.times[-1][1], zoned=self.like.period.zoned)

    @cached_property
    def periods(self) -> list[Period]:
        return [Period(start, end, zoned=self.like.period.zoned) for start, end in self.times]

    @cached_property
    def mean(self) -> Charge:
        """A release that spent what these did on average."""
        debits = (Debit(*self.times[0], self.spent / self.count),)
        return replace(self.like, windows=self.like.windows and replace(self.like.windows, debits=debits))


Release = Charge | Rollup


class Memo:
    """Losses that were worked out from rollups. A question names all that its answer depends on, so none goes stale."""

    def __init__(self) -> None:
        self.known: dict[str, str] = {}
        self.asked: dict[str, str] = {}

    def answer(self, question: object, work_out: Callable[[], Fraction | float]) -> Fraction | float:
        key = hashlib.sha256(repr(question).encode()).hexdigest()[:32]
        if key not in self.known:
            self.known[key] = str(work_out())
        self.asked[key] = loss = self.known[key]
        return float(loss) if loss == "inf" else Fraction(loss)


def expanded(releases: Mapping[int, Release], which: Callable[[Rollup], bool]) -> dict[int, Release]:
    """The releases by their numbers, with some rollups opened. A rollup goes by the number of its first."""
    found: dict[int, Release] = {}
    for number, release in releases.items():
        found |= release.open() if isinstance(release, Rollup) and which(release) else {number: release}
    return dict(sorted(found.items()))


def earliest(releases: Mapping[int, Release], count: int | None = None) -> dict[int, Charge]:
    """The `count` releases with the lowest numbers, or all. It opens only the rollups that may hold one."""
    found: dict[int, Charge] = {}
    for number, release in sorted(releases.items()):
        if count and sum(earlier < number for earlier in found) >= count:
            break
        found |= release.open() if isinstance(release, Rollup) else {number: release}
    return dict(sorted(found.items())[:count])


def count_of(releases: Iterable[Release]) -> int:
    return sum(release.count if isinstance(release, Rollup) else 1 for release in releases)
