"""The stored summary of a long ledger: the tallies of its live feeds, and the memo.

It is made from the entries alone, in their order, and covers the first `upto`. Whoever uses it adds the rest, so it
does not matter who wrote them. One that is missing or fails its checksum covers none.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

from ....period import Period
from ....progress import Progress
from ...local_days import DAY
from ...units import BOARDING
from ..charge import Charge
from ..encoding import from_body
from ..store import SMALL, Entry, Store
from ..totals import highest
from .rollups import Memo, Rollup, Tally, alone, can_roll_up, tally_up

VERSION = 3  # raise it when tallies, or the way in which totals.py works out a loss, change
STEP = 5000  # entries that are taken in at a time, and that each refresh checks again
_DAYS_HELD = 35  # a month is then read once, for the totals of all units


def summarised(store: Store) -> int:
    """How many entries the summary claims to cover. It only tells when to refresh it."""
    (upto,) = _row(store, "SELECT upto FROM summary") or (0,)
    return upto if isinstance(upto, int) and upto <= store.count else 0


class Summary:
    """Holds the tallies of each kind of batch, none longer than a day, and the numbers of all other entries.

    A kind goes by the number of its first batch.
    """

    def __init__(self, store: Store, memo: Memo, progress: Progress) -> None:
        self._store, self._memo, self._progress = store, memo, progress
        self._entry = cache(store.entry)
        self._charge = cache(lambda number: from_body(self._entry(number).body))
        self._alone = cache(lambda number: alone(self._charge(number), number))
        self._day = lru_cache(_DAYS_HELD)(self._read_day)
        upto, text, checksum = _row(store, "SELECT upto, CAST(body AS BLOB), CAST(checksum AS BLOB) FROM summary") or (
            0,
            b"",
            b"",
        )
        intact = bool(text) and checksum == self._checksum(upto, text).encode()
        self.upto: int = upto if intact else 0
        body = json.loads(text) if intact else {}
        self._checked: int = body.get("checked", 0)
        self._others: set[int] = set(body.get("others", ()))
        self._tallies = {int(like): list(map(Tally._make, rows)) for like, rows in body.get("tallies", {}).items()}
        self._kinds = {_kind(self._entry(like), self._charge(like)): like for like in self._tallies}
        memo.known |= body.get("memo", {})

    def releases(self) -> dict[str, dict[int, Charge]]:
        """The releases that count, by population and number."""
        self._advance(self._store.count)
        return self._releases()

    def rollups(self) -> Iterator[tuple[Entry, Rollup]]:
        """The batches of live feeds, each rollup with an entry that is like its own."""
        for like, tallies in self._tallies.items():
            for tally in tallies:
                yield self._entry(like), Rollup.of(self._charge(like), tally, partial(self._open, like, tally))

    def others(self) -> list[Entry]:
        """The entries that are in no rollup."""
        return [self._entry(number) for number in sorted(self._others)]

    def forget(self) -> None:
        self.upto, self._checked, self._others, self._tallies, self._kinds = 0, 0, set(), {}, {}
        self._memo.known.clear()

    def refresh(self) -> bool:
        """Takes in the next `STEP` entries, and works out what will be asked. True if anything was saved."""
        if self._store.count < SMALL or self._store.count == summarised(self._store) == self.upto:
            return False
        if self._store.count - self.upto <= STEP:
            self._check_again()
        self._advance(min(self.upto + STEP, self._store.count))
        self._memo.asked.clear()
        for releases in self._releases().values():
            highest(releases.values(), self._memo.total)
            # An ordinary release asks for whole days: for a boarding, or under a ceiling for the unit of a feed.
            feeds = [charge for charge in releases.values() if isinstance(charge, Rollup) and charge.live]
            for unit, zoned in {(unit, rollup.period.zoned) for rollup in feeds for unit in (BOARDING, rollup.unit)}:
                times = [(feed.tally.start, feed.tally.end) for feed in feeds if unit in (BOARDING, feed.unit)]
                period = Period(min(times)[0] - DAY, max(times)[1] + DAY, zoned=zoned)
                self._memo.total(unit, releases.values(), [period])
        return self.save()

    def save(self) -> bool:
        """False for a file that can only be read, such as a backup."""
        body = {"checked": self._checked, "others": sorted(self._others), "tallies": self._tallies}
        text, database = json.dumps(body | {"memo": self._memo.asked}, separators=(",", ":")), self._store.database
        try:
            database.execute("CREATE TABLE IF NOT EXISTS summary (upto INTEGER, checksum TEXT, body TEXT)")
            database.execute("DELETE FROM summary")
            row = (self.upto, self._checksum(self.upto, text.encode()), text)
            database.execute("INSERT INTO summary VALUES (?, ?, ?)", row)
        except sqlite3.OperationalError as error:
            if "readonly" not in str(error):
                raise
            return False
        return True

    def _checksum(self, upto: int, body: bytes) -> str:
        """It takes in the last entry covered, so the summary of a copy that went another way does not pass."""
        return self._store.keyed(repr(("summary", VERSION, upto, self._store.checksum_of(upto))).encode() + body)

    def _check_again(self) -> None:
        """Batches are seldom read, so each refresh checks the next stretch of them for damage."""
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
        if entry.kind == "release" and (kind := _kind(entry, batch := from_body(entry.body))):
            tallies = self._tallies.setdefault(self._kinds.setdefault(kind, entry.id), [])
            tally_up(tallies, entry.id, batch, [_day_of(batch.period.last)])
            return
        self._others.add(entry.id)
        if entry.kind == "unpublished" and (run := entry.body["run"]) not in self._others:
            like = self._kinds[_kind(self._entry(run), self._charge(run))]
            place = next(n for n, tally in enumerate(self._tallies[like]) if tally.first <= run <= tally.last)
            rest: list[Tally] = []
            for number, batch in self._open(like, self._tallies[like][place]).items():
                if number != run:
                    tally_up(rest, number, batch, [])
            self._tallies[like][place : place + 1] = rest
            self._others.add(run)

    def _releases(self) -> dict[str, dict[int, Charge]]:
        others = self.others()
        withdrawn = {entry.body["run"] for entry in others if entry.kind == "unpublished"}
        found = [(rollup.tally.first, like.population, rollup) for like, rollup in self.rollups()]
        kept = [entry for entry in others if entry.kind == "release" and entry.id not in withdrawn]
        populations: dict[str, dict[int, Charge]] = defaultdict(dict)
        for number, population, release in sorted([*found, *((e.id, e.population, self._alone(e.id)) for e in kept)]):
            populations[population][number] = release
        return dict(populations)

    def _open(self, like: int, tally: Tally) -> dict[int, Charge]:
        self._progress(0)
        alike = self._day(self._entry(like).population, _day_of(tally.end))[
            _kind(self._entry(like), self._charge(like))
        ]
        batches = {n: batch for n, batch in alike.items() if tally.first <= n <= tally.last and n not in self._others}
        if len(batches) != tally.batches:
            raise sqlite3.DatabaseError("entries are missing or corrupt")
        return batches

    def _read_day(self, population: str, day: int) -> dict[object, dict[int, Charge]]:
        kinds: dict[object, dict[int, Charge]] = defaultdict(dict)
        for entry in self._store.releases_ending(population, day, day + DAY):
            charge = from_body(entry.body)
            kinds[_kind(entry, charge)][entry.id] = charge
        return kinds


def _row(store: Store, query: str) -> tuple[Any, ...] | None:
    exists = store.database.execute("SELECT 1 FROM sqlite_master WHERE name = 'summary'").fetchone()
    row: tuple[Any, ...] | None = exists and store.database.execute(query).fetchone()
    return row


def _kind(entry: Entry, charge: Charge) -> object:
    """What the batches of one rollup have in common. None for a release that is not rolled up with others."""
    if not (charge.windows and charge.live and can_roll_up(charge)):
        return None
    listed = tuple(map(entry.body.get, ("unit", "epsilon", "policy")))
    windows = replace(charge.windows, debits=())
    return entry.population, listed, charge.unit, windows, charge.period.zoned, charge.subject is None


def _day_of(end: float) -> int:
    """The start of the day in which a period ends."""
    return (int(end) - 1) // DAY * DAY
