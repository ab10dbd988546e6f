"""Reads taps in chunks into a compact form, with each rider's trips together. All of it is private."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..period import Period
from ..privacy.batches import Batches
from ..privacy.capping import histogram
from ..privacy.rider_days import RiderDays
from ..progress import Progress
from ..reading.by_person import read_by_person
from ..reading.columns import NO_PLACE, OUTSIDE_PERIOD
from ..reading.left_out import LARGE_SHARE, LeftOut, Reason
from ..reading.records import Column, Columns, RecordReader
from ..reading.table import Table
from .columns import UNLISTED_GROUP, Cards
from .pairing import NO_EXIT, pair, pair_by_vehicle

OfExit = Mapping[str, tuple[str, int]]  # for a column: the name of its value at the exit, and that value with no exit
_SAMPLED = 32  # one trip in so many settles most places
_SHARED_IDS = Reason("their id has several trips, and the unit is one trip")


@dataclass(frozen=True)
class Batch:
    """All the trips of some riders: `sizes[0]` of the first, then `sizes[1]` of the second, and so on.

    `columns` has "origin" and, if they were read, "destination" (−1 where unknown), "group" and "band".
    """

    sizes: np.ndarray
    keys: np.ndarray
    columns: Columns
    pairing: "_PairingNotes | None" = None

    def by_day(self) -> "Batch":
        """With each day, or week, of a rider as a unit of its own."""
        days = RiderDays.of(self)
        return Batch(days.sizes, days.keys, dict(days.columns))

    def totals(self) -> np.ndarray:
        """Its trips, its riders, and its trips with no known destination."""
        lost = np.count_nonzero(self.columns.get("destination", 0) < 0)
        return np.array([self.sizes.sum(), len(self.sizes), lost], np.int64)

    def trips_at(self, end: str, places: int) -> np.ndarray:
        return np.bincount(self.columns[end].astype(np.int64) + 1, minlength=places + 1)[1:].astype(np.int64)

    def riders_at(self, ends: Sequence[str], places: int) -> np.ndarray:
        """How many riders have any of these `ends` of a trip at each place, counted up to three."""
        place, last = np.concatenate([self.columns[end] for end in ends]), np.cumsum(self.sizes)

        def count(rows: np.ndarray) -> np.ndarray:
            rider = np.searchsorted(last, rows % max(len(place) // len(ends), 1), "right")
            return _up_to_three(place[rows].astype(np.int64), rider, places)

        in_sample = count(np.arange(0, len(place), _SAMPLED))
        return np.asarray(np.maximum(in_sample, count(np.flatnonzero((in_sample < 3)[place])))[:-1])


def _up_to_three(place: np.ndarray, rider: np.ndarray, places: int) -> np.ndarray:
    riders = np.zeros(places + 1, np.int64)  # the last is for NO_PLACE
    for _ in range(3):  # taking away one rider of each place is much quicker than sorting
        one = np.full(places + 1, -1, np.int64)
        one[place] = rider
        riders += one >= 0
        others = one[place] != rider
        place, rider = place[others], rider[others]
    return riders


@dataclass(frozen=True)
class _PairingNotes:
    left_out: LeftOut
    entries: Counter[int]  # how many ids have each number of entries
    kept: int


@dataclass(frozen=True)
class Trips:
    batches: Batches[Batch]
    log: list[str]
    warnings: list[str]

    @property
    def sizes(self) -> Counter[int]:
        """How many riders made each number of trips."""
        return self.batches.sum(lambda batch: histogram(batch.sizes))


@dataclass(frozen=True)
class Pairing:
    longest: int  # milliseconds from an entry to its exit
    period: Period
    mode_field: str | None  # an entry and its exit have the same value in it
    of_exit: OfExit


@dataclass(frozen=True)
class TripReader:
    """Unless trips are grouped `by_rider`, each is a rider of its own."""

    cards: Cards
    noun: str
    pairing: Pairing | None
    from_times: Mapping[str, Callable[[np.ndarray], np.ndarray]]
    by_rider: bool
    complete: bool = True  # no more destinations will be found

    def read(self, table: Table, columns: Mapping[str, Column | None], progress: Progress) -> Trips:
        """`columns` are those that `TripSource.read` names."""
        reader = RecordReader(table, columns)
        batches = read_by_person(reader, self._batch, progress, dict if self.pairing else self._timed)
        if self.pairing:
            self._refuse_misfit(batches.sum(lambda batch: [batch.pairing] if batch.pairing else []), reader.left_out)

        trips, riders, lost = batches.sum(Batch.totals)
        log = [f"Read {trips:,} trips" + f" of {riders:,} riders" * self.by_rider + ".", *reader.log]
        if self.pairing and self.pairing.mode_field:
            log.append(f"An entry is paired only with an exit of the same {self.pairing.mode_field!r}.")
        warnings = reader.warnings
        if not trips:
            raise InputError(f"Every record of {table.name} is for 0 riders, so there is no trip to count.")
        if lost and self.complete:
            line = f"{lost:,} trips have no known destination. They count as boardings only."
            (warnings if lost > trips / 2 else log).append(line)
        return Trips(batches, log, warnings)

    def _timed(self, rows: Columns) -> Columns:
        rows.pop("exit", None)
        for name, of_instants in self.from_times.items():
            rows[name] = of_instants(rows["time"])
        rows.pop("time", None)
        return rows

    def _paired(self, rows: Columns, pairing: Pairing) -> tuple[Columns, _PairingNotes]:
        """Rows are judged after pairing: an exit must not join an earlier entry because its own was left out."""
        card, left_out = pd.factorize(rows["person"])[0].astype(np.int64), LeftOut("records")
        is_exit = rows.pop("exit")
        owner, taps = card << 32 | rows.pop("mode", 0), (rows["time"], is_exit, pairing.longest)
        aboard = rows.pop("vehicle_trip", None)
        entries, exits = pair(owner, *taps) if aboard is None else pair_by_vehicle(owner, aboard, *taps)
        numbers, alone = rows.pop("row"), is_exit.copy()
        alone[exits[exits != NO_EXIT]] = False
        left_out.count_rows(Reason("they are exits with no entry before them"), numbers[alone])
        trips = {name: values[entries] for name, values in rows.items()}
        trips["destination"] = np.where(exits == NO_EXIT, NO_PLACE, rows["origin"][exits]).astype(rows["origin"].dtype)
        for column, (name, missing) in pairing.of_exit.items():
            trips[name] = np.where(exits == NO_EXIT, missing, rows[column][exits])
        faults = {
            OUTSIDE_PERIOD: ~pairing.period.holds(trips["time"]),
            Reason(f"they have no known {self.noun} to start from"): trips["origin"] == NO_PLACE,
            UNLISTED_GROUP: trips.get("group", 0) < 0,
            # Were the first one kept, taking it out of the data would put the second in its place.
            _SHARED_IDS: (np.bincount(card[entries])[card[entries]] > 1) & (not self.by_rider),
        }
        usable = np.ones(len(entries), bool)
        for reason, bad in faults.items():
            left_out.count_rows(reason, numbers[entries[usable & bad]])
            usable &= ~np.asarray(bad)
        sizes = histogram(np.unique(card[entries], return_counts=True)[1])
        notes = _PairingNotes(left_out, sizes, int(np.count_nonzero(usable)))
        return self._timed({name: values[usable] for name, values in trips.items()}), notes

    def _refuse_misfit(self, batches: list[_PairingNotes], left_out: LeftOut) -> None:
        sizes = Counter[int]()
        for notes in batches:
            left_out.add_notes(notes.left_out.notes())
            sizes += notes.entries
        self.cards.refuse_single_records(sizes)
        entries = sum(size * ids for size, ids in sizes.items())
        if left_out.counts[_SHARED_IDS] > LARGE_SHARE * entries:
            raise InputError(
                f"The ids in {self.cards.field!r} have several trips each, so they are riders. Set UNIT to rider. "
                "With the unit trip, entries and exits are paired by an id of the trip, such as a ticket number."
            )
        if not any(notes.kept for notes in batches):
            reason = left_out.counts.most_common(1)[0][0]
            raise InputError(f"No trip can be used, mainly because {reason.text}. Check the fields and the period.")

    def _batch(self, rows: Columns) -> Batch:
        rows, notes = self._paired(rows, self.pairing) if self.pairing else (rows, None)
        riders, keys = pd.factorize(rows.pop("person"))
        # Sorting numbers that carry their row is several times quicker than argsort.
        order = np.sort(riders.astype(np.int64) << 32 | np.arange(len(riders), dtype=np.int64)) & 0xFFFFFFFF
        if "party" in rows:
            order = np.repeat(order, rows.pop("party")[order])
            riders = riders[order]
        columns = {name: values[order] for name, values in rows.items()}
        if not self.by_rider:  # a single trip is kept whole, so it needs no key
            return Batch(np.ones(len(order), np.int64), np.broadcast_to(np.uint64(0), len(order)), columns, notes)
        sizes = np.bincount(riders, minlength=len(keys))
        return Batch(sizes[sizes > 0], keys[sizes > 0], columns, notes)
