"""One population's releases and ceiling, within one transaction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from ...errors import BudgetError
from ...period import Period
from ...progress import SILENT, Progress
from .. import units
from ..local_days import DAY
from .cache.rollups import Memo, opened
from .cache.summary import STEP, Summary, summarised
from .charge import Charge
from .encoding import from_body, to_body
from .store import SMALL, Entry, Store
from .totals import ZONE_SLACK, overlap

UNPUBLISHED_REASON = "The earlier runs were never published, and I did not choose among them by their true error"
_SHORT = 2 * DAY  # the entries of a period up to this long are read one by one
# None stands for the unit of each release. A ceiling that names no unit, as in format 1, has that meaning.
CEILING_UNITS = {
    "own": None,
    "boarding": units.BOARDING,
    "path": units.path(30 * 60_000, "any 30 minutes of a path", step=60_000),
    "person": units.PERSON,
    **{name: units.rider_days(name) for name in units.DAYS_OF},
}


@dataclass(frozen=True)
class Ceiling:
    epsilon: Fraction | None = None
    unit: str = "own"
    policy: str | None = None


class Account:
    def __init__(self, store: Store, population: str, progress: Progress = SILENT) -> None:
        self.store, self.population, self._progress = store, population, progress
        self.withdrawn = {entry.body["run"] for entry in store.entries("unpublished")}
        self._charges: dict[int, Charge] = {}
        self._opened_at, self._batches_added = store.count, 0
        self._last = store.checksum_of(store.count)
        self._memo = Memo(progress)
        self.total = self._memo.total  # `totals.total`, for charges that may be rolled up

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.store, self._memo, self._progress)

    def learn_from(self, other: "Account") -> None:
        """Takes the answers that were worked out on a copy of this ledger, unless the file has been replaced since."""
        if other._last == self.store.checksum_of(other._opened_at):
            self._memo.known |= other._memo.known

    def keep_summary(self) -> None:
        """Refreshes the summary after a change. Of the batches of live feeds, only one in a thousand does."""
        added = self.store.count - self._opened_at
        if added > self._batches_added or (added and self.store.count - summarised(self.store) >= SMALL):
            for _ in range(added // STEP + 1):
                self.summary.refresh()

    def ceiling(self) -> Ceiling:
        entries = self.store.entries("ceiling", self.population)
        body = entries[-1].body if entries else {}
        return Ceiling(body.get("epsilon") and Fraction(body["epsilon"]), body.get("unit", "own"), body.get("policy"))

    def with_ceilings(self) -> list[str]:
        """The populations that have a ceiling in force."""
        latest = {entry.population: entry.body.get("epsilon") for entry in self.store.entries("ceiling")}
        return sorted(population for population, epsilon in latest.items() if epsilon)

    def set_ceiling(self, ceiling: Ceiling) -> None:
        body = {"epsilon": ceiling.epsilon and str(ceiling.epsilon), "unit": ceiling.unit, "policy": ceiling.policy}
        self.store.append("ceiling", self.population, body)

    def near(self, period: Period, length: int, beside: Charge) -> dict[int, Charge]:
        """As `entries_near`, by their numbers. A long period is read from the summary, with live feeds rolled up."""
        if period.last - period.first <= _SHORT:
            return {entry.id: self.charge(entry, beside) for entry in self.entries_near(period, length)}
        first, last = _margins(period, length)
        charges = self.summary.releases().get(self.population, {}).items()
        return {n: _on_clock(c, beside) for n, c in charges if c.period.last > first and _span(c)[0] < last}

    def overlapping(self, charge: Charge) -> dict[int, Charge]:
        """The releases that overlap a charge. Batches stay rolled up only where all of them lie in its period."""
        own = charge.period
        near = opened(
            self.near(own, 0, charge),
            lambda c: overlap(c.period, own) and (c.period.first < own.first or c.period.last > own.last),
        )
        placed = {number: _on_clock(other, charge) for number, other in near.items()}
        return {number: other for number, other in placed.items() if overlap(other.period, own)}

    def entries_near(self, period: Period, length: int = 0) -> list[Entry]:
        """The releases that count, and that may touch a unit of this length in the period."""
        return self.counted(self.store.entries("release", self.population, *_margins(period, length)))

    def counted(self, releases: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in releases if entry.id not in self.withdrawn]

    def charge(self, entry: Entry, beside: Charge | None = None) -> Charge:
        if entry.id not in self._charges:
            self._charges[entry.id] = from_body(entry.body)
        return _on_clock(self._charges[entry.id], beside)

    def entries_stating(self, facts: Mapping[str, Any]) -> list[Entry]:
        """The releases that a statement's facts fit. Those of earlier plugins do not give the entry's number."""
        number, population = facts.get("ledger_entry"), facts["population"]
        if number is None:
            entries = self.store.entries("release", population)
        else:
            entries = [self.store.entry(number)] if number <= self.store.count else []
        stated = ("release", population, facts.get("unit"), facts.get("epsilon"), facts.get("period"))
        return [
            entry
            for entry in entries
            if (entry.kind, entry.population, entry.body.get("unit")) == stated[:3]
            and (float(self.charge(entry).epsilon or 0), str(self.charge(entry).period)) == stated[3:]
        ]

    def add(
        self, charge: Charge, policy: str | None, fingerprints: Iterable[bytes], builds_on: Iterable[int] = ()
    ) -> int:
        body = {**to_body(charge), "policy": policy, "builds_on": sorted(builds_on)}
        self._batches_added += charge.live
        return self.store.append("release", self.population, body, _span(charge), fingerprints)

    def withdraw(self, releases: Iterable[Entry]) -> None:
        leaving = {entry.id: entry for entry in self.counted(releases)}
        self.refuse_withdrawing(list(leaving.values()))
        for entry in leaving.values():
            self.store.append("unpublished", entry.population, {"run": entry.id, "reason": UNPUBLISHED_REASON})
            self.withdrawn.add(entry.id)

    def refuse_withdrawing(self, releases: list[Entry]) -> None:
        """A release counts as published while one that builds on it does. A live batch builds on all before it."""
        numbers = {entry.id for entry in releases}
        feeds = {_live_feed(entry): entry.id for entry in sorted(releases, key=lambda entry: -entry.id)}
        for later in self.store.releases_after(min(numbers)) if numbers else ():
            needed = numbers.intersection(later.body.get("builds_on", ()))
            if (feed := _live_feed(later)) and feeds.get(feed, later.id) < later.id:
                needed.add(feeds[feed])
            if needed and later.id not in numbers and later.id not in self.withdrawn:
                raise BudgetError(
                    f"Ledger run {min(needed)} cannot be marked as never published: run {later.id} builds on it, and "
                    "so shows something of it. If that run was never published either, mark both in Manage privacy "
                    "ledger. For a live feed, that means every later batch."
                )


def _live_feed(entry: Entry) -> tuple[str, str] | None:
    """Format 1 marks a live feed in its name alone."""
    windows = entry.body["windows"]
    return (
        (entry.population, windows["feed"])
        if windows and windows.get("live", windows["feed"].startswith("live "))
        else None
    )


def same_feed(one: Charge, other: Charge) -> bool:
    return one.windows is not None and other.windows is not None and one.windows.feed == other.windows.feed


def _span(charge: Charge) -> tuple[float, float]:
    """The time that it bears on."""
    windows = charge.windows
    return charge.period.first - (windows.carry_over * windows.step if windows else 0), charge.period.last


def _margins(period: Period, length: int) -> tuple[float, float]:
    return period.first - length - ZONE_SLACK, period.last + length + ZONE_SLACK


def _on_clock(charge: Charge, beside: Charge | None) -> Charge:
    """Format 1 cannot tell UTC from no zone, so its batches of a live feed take the clock of the batch `beside`."""
    if beside and beside.live and charge.subject is None and same_feed(charge, beside):
        return replace(charge, period=replace(charge.period, zoned=beside.period.zoned))
    return charge
