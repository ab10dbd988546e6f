"""What the entries add up to: the batches of live feeds rolled up day by day, and a memo of losses.

It is made from the entries alone, in their order, and covers the first `upto`. Whoever uses it adds the rest, so it
does not matter who wrote them. One that is missing or fails its checksum covers none.
"""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ...period import Period
from ...progress import Progress
from ..local_days import DAY
from ..units import BOARDING
from .charge import Charge
from .encoding import from_body
from .rollup import Memo, Release, Rollup
from .spans import merged
from .store import SMALL, Entry, Store
from .totals import highest, lies_at_one_time, total

VERSION = 2  # raise it when rollups, or the way in which totals.py works out a loss, change
STEP = 5000  # entries that are rolled up at a time, and that each refresh checks again
_DAYS_HELD = 35  # a month is then read once, for the totals of all units


class _Tally(NamedTuple):
    """The fields of a `Rollup` that are stored."""

    first: int
    last: int
    batches: int
    spent: Fraction
    times: list[tuple[int, int]]


class Summary:
    """Holds a tally for each kind of batch and each day, and the numbers of all other entries.

    A kind goes by the number of its first batch.
    """

    def __init__(self, store: Store, memo: Memo, progress: Progress) -> None:
        self._store, self._memo, self._progress = store, memo, progress
        self.entry = cache(lambda number: store.numbered(number, number)[0])
        self._charge = cache(lambda number: from_body(self.entry(number).body))
        self._day = lru_cache(_DAYS_HELD)(self._read_day)
        self.upto, body = store.summary(VERSION)
        self._checked: int = body.get("checked", 0)
        self._others: set[int] = set(body.get("others", ()))
        self._tallies = {
            (like, day): _Tally(first, last, batches, Fraction(spent), [(start, end) for start, end in times])
            for like, day, first, last, batches, spent, times in body.get("rollups", ())
        }
        likes = {like for like, _ in self._tallies}
        self._kinds = {_kind(self.entry(like), self._charge(like)): like for like in likes}
        memo.known |= body.get("memo", {})

    def releases(self) -> dict[str, dict[int, Release]]:
        """The releases that count, by population and number."""
        self._advance(self._store.count)
        return self._releases()

    def rollups(self) -> Iterator[tuple[Entry, Rollup]]:
        """The rolled-up batches, each rollup with an entry that is like its own."""
        for (like, day), tally in self._tallies.items():
            yield self.entry(like), Rollup(self._charge(like), *tally, partial(self._open, like, day, tally))

    def others(self) -> list[Entry]:
        """The entries that are in no rollup."""
        return [self.entry(number) for number in sorted(self._others)]

    def forget(self) -> None:
        self.upto, self._checked, self._others, self._tallies, self._kinds = 0, 0, set(), {}, {}
        self._memo.known.clear()

    def refresh(self) -> bool:
        """Takes in the next `STEP` entries, and works out what will be asked. True if anything was saved."""
        if self._store.count < SMALL or self._store.count == self._store.summarised() == self.upto:
            return False
        if self._store.count - self.upto <= STEP:
            self._check_again()
        self._advance(min(self.upto + STEP, self._store.count))
        self._memo.asked.clear()
        for releases in self._releases().values():
            highest(releases.values(), self._memo)
            # An ordinary release asks for whole days: for a boarding, or under a ceiling for the unit of a feed.
            feeds = [rollup for rollup in releases.values() if isinstance(rollup, Rollup) and rollup.like.live]
            for unit, zoned in {(unit, rollup.period.zoned) for rollup in feeds for unit in (BOARDING, rollup.unit)}:
                times = [time for rollup in feeds if unit in (BOARDING, rollup.unit) for time in rollup.times]
                period = Period(min(times)[0] - DAY, max(times)[1] + DAY, zoned=zoned)
                total(unit, releases.values(), [period], self._memo)
        rollups = [(*key, *tally[:3], str(tally.spent), tally.times) for key, tally in self._tallies.items()]
        body = {"checked": self._checked, "others": sorted(self._others), "rollups": rollups, "memo": self._memo.asked}
        return self._store.save_summary(VERSION, self.upto, body)

    def _check_again(self) -> None:
        """Rolled-up entries are seldom read, so each refresh checks the next stretch of them for damage."""
        self._store.check()
        last = min(self._checked + STEP, self.upto)
        self._store.numbered(self._checked + 1, last)
        self._checked = last if last < self.upto else 0

    def _advance(self, upto: int) -> None:
        while self.upto < upto:
            self._progress(0)
            self._day.cache_clear()
            for entry in self._store.numbered(self.upto + 1, min(self.upto + STEP, upto)):
                self._take_in(entry)
                self.upto = entry.id

    def _take_in(self, entry: Entry) -> None:
        if entry.kind == "release" and (kind := _kind(entry, charge := from_body(entry.body))):
            self._add((self._kinds.setdefault(kind, entry.id), _day_of(charge)), entry.id, charge)
            return
        self._others.add(entry.id)
        if entry.kind == "unpublished" and (run := entry.body["run"]) not in self._others:
            key = (self._kinds[_kind(self.entry(run), self._charge(run))], _day_of(self._charge(run)))
            for number, batch in self._open(*key, self._tallies.pop(key)).items():
                if number != run:
                    self._add(key, number, batch)
            self._others.add(run)

    def _add(self, key: tuple[int, int], number: int, batch: Charge) -> None:
        self._tallies[key] = _with(self._tallies.get(key), number, batch)

    def _releases(self) -> dict[str, dict[int, Release]]:
        others = self.others()
        withdrawn = {entry.body["run"] for entry in others if entry.kind == "unpublished"}
        found = [(rollup.first, like.population, rollup) for like, rollup in self.rollups()]
        kept = [entry for entry in others if entry.kind == "release" and entry.id not in withdrawn]
        populations: dict[str, dict[int, Release]] = defaultdict(dict)
        for number, population, release in sorted([*found, *((e.id, e.population, self._alone(e.id)) for e in kept)]):
            populations[population][number] = release
        return dict(populations)

    def _alone(self, number: int) -> Release:
        """A run with windows is a rollup of one, so that the memo spares its debits too."""
        charge = self._charge(number)
        if not _can_roll_up(charge):
            return charge
        return Rollup(charge, *_with(None, number, charge), lambda: {number: charge})

    def _open(self, like: int, day: int, tally: _Tally) -> dict[int, Charge]:
        self._progress(0)
        alike = self._day(self.entry(like).population, day)[_kind(self.entry(like), self._charge(like))]
        batches = {n: batch for n, batch in alike.items() if tally.first <= n <= tally.last and n not in self._others}
        if len(batches) != tally.batches:
            raise sqlite3.DatabaseError("entries are missing or corrupt")
        return batches

    def _read_day(self, population: str, day: int) -> dict[object, dict[int, Charge]]:
        kinds: dict[object, dict[int, Charge]] = defaultdict(dict)
        for entry in self._store.releases_ending(population, day * DAY, (day + 1) * DAY):
            charge = from_body(entry.body)
            kinds[_kind(entry, charge)][entry.id] = charge
        return kinds


def _can_roll_up(charge: Charge) -> bool:
    """Whether it has a bound, a period that ends, and debits that lie in order within it."""
    if not (charge.windows and charge.bounded and lies_at_one_time(charge.unit)):
        return False
    times = [charge.period.first, *(debit.start for debit in charge.windows.debits), charge.period.last - 1]
    return math.isfinite(times[-1] - times[0]) and times == sorted(times)


def _kind(entry: Entry, charge: Charge) -> object:
    """What the batches of one rollup have in common. None for a release that is not rolled up with others."""
    if not (charge.windows and charge.live and charge.epsilon and _can_roll_up(charge)):
        return None
    spent = max(1, math.ceil(charge.spent / charge.epsilon))
    listed = tuple(map(entry.body.get, ("unit", "epsilon", "policy")))
    windows = replace(charge.windows, debits=())
    return entry.population, listed, charge.unit, windows, charge.period.zoned, charge.subject is None, spent


def _day_of(batch: Charge) -> int:
    return (int(batch.period.last) - 1) // DAY


def _with(tally: _Tally | None, number: int, charge: Charge) -> _Tally:
    first, _, batches, spent, times = tally or _Tally(number, number, 0, Fraction(0), [])
    times = merged([*times, (int(charge.period.first), int(charge.period.last))])
    return _Tally(first, number, batches + 1, spent + charge.spent, times)
