"""Reads taps in chunks into a compact form, with each rider's trips together. All of it is private."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ..period import Period
from ..progress import Progress
from ..reading.clock import NO_TIME
from ..reading.ids import IdIndex, is_numeric, text_codes, texts
from ..reading.people import NO_PERSON, doubts, person_keys
from ..reading.standards import tap_chunks
from ..reading.table import Table
from ..reading.times import TimeReader
from .bands import Bands
from .places import Places

_BATCH_ROWS = 1 << 20
_PILES = 256  # riders are dealt onto piles by their key, so that no step has to sort all the trips at once

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Batch:
    """All the trips of some riders: `sizes[0]` of the first, then `sizes[1]` of the second, and so on.

    `columns` has "origin" and, if they were read, "destination" (−1 where unknown) and "band".
    """

    sizes: np.ndarray
    columns: Columns


@dataclass(frozen=True)
class Fields:
    person: str
    origin: str
    destination: str | None
    times: TimeReader | None


@dataclass(frozen=True)
class Trips:
    batches: list[Batch]
    log: list[str]
    warnings: list[str]

    @property
    def sizes(self) -> np.ndarray:
        """How many trips each rider made."""
        return np.concatenate([batch.sizes for batch in self.batches])

    def each_batch(self, progress: Progress) -> Iterator[Batch]:
        for done, batch in enumerate(self.batches):
            progress(done / len(self.batches))
            yield batch


def read_trips(
    table: Table, fields: Fields, stops: Places, bands: Bands | None, period: Period, progress: Progress
) -> Trips:
    reader = _Reader(fields, stops, bands, period)
    log: list[str] = []
    wanted = [fields.person, fields.origin, fields.destination, *(fields.times.fields if fields.times else [])]
    chunks = [_piled(reader.usable(chunk)) for chunk in tap_chunks(table, wanted, log, progress.part(0, 0.9))]
    reader.refuse_if_mostly_unknown()
    batches = list(_batches(chunks, progress.part(0.9, 1)))

    trips, riders = sum(batch.sizes.sum() for batch in batches), sum(len(batch.sizes) for batch in batches)
    log.append(f"Read {trips:,} trips of {riders:,} riders.")
    log += [f"{rows:,} records were left out: {reason}." for reason, rows in reader.left_out.items() if rows]
    if lost := reader.no_destination + reader.destinations.unknown:
        log.append(f"{lost:,} records have no destination in STOPS. They count as boardings only.")
    warnings = doubts(riders, trips)
    if sum(reader.left_out.values()) > trips:
        reason = max(reader.left_out, key=reader.left_out.__getitem__)
        warnings.append(f"Most records were left out, mainly because {reason}.")
    return Trips(batches, log, warnings)


class _Reader:
    def __init__(self, fields: Fields, stops: Places, bands: Bands | None, period: Period) -> None:
        self._fields, self._bands, self._period = fields, bands, period
        self._stop_type = np.min_scalar_type(-len(stops))
        self.origins, self.destinations = (IdIndex(texts(stops.ids), numeric=is_numeric(stops.ids)) for _ in "od")
        self.left_out: dict[str, int] = {}
        self.no_destination = 0

    def usable(self, chunk: pd.DataFrame) -> Columns:
        fields = self._fields
        columns = {
            "rider": person_keys(chunk[fields.person]),
            "origin": self.origins.positions(chunk[fields.origin]).astype(self._stop_type),
        }
        faults = {"they have no person id": columns["rider"] == NO_PERSON}
        faults["their stop is not in STOPS"] = columns["origin"] < 0
        if fields.destination:
            columns["destination"] = self._destinations(chunk[fields.destination])
        if fields.times:
            columns["time"] = fields.times(chunk)
            faults["they have no time"] = columns["time"] == NO_TIME
            faults["they lie outside the period"] = ~self._period.holds(columns["time"])
        good = np.ones(len(chunk), bool)
        for reason, bad in faults.items():
            self.left_out[reason] = self.left_out.get(reason, 0) + int(np.count_nonzero(good & bad))
            good &= ~bad
        if not good.all():
            columns = {name: values[good] for name, values in columns.items()}
        instants = columns.pop("time", None)
        if self._bands and instants is not None:
            columns["band"] = self._bands.of(instants).astype(np.min_scalar_type(len(self._bands)))
        return columns

    def _destinations(self, column: pd.Series) -> np.ndarray:
        """Many riders never tap off, so an empty destination is no sign of a wrong field."""
        codes, ids = text_codes(column)
        distinct = pd.Series(ids, name=column.name, dtype=object)
        null = person_keys(distinct) == NO_PERSON  # empty, NULL, n/a and the like
        null[null] = ~distinct[null].isin(self.destinations.ids)
        given = ~null[codes]
        self.no_destination += int(np.count_nonzero(~given))
        stops = np.full(len(column), -1, self._stop_type)
        stops[given] = self.destinations.positions(column[given])
        return stops

    def refuse_if_mostly_unknown(self) -> None:
        self.origins.refuse_if_mostly_unknown(self._fields.origin)
        if self._fields.destination:
            self.destinations.refuse_if_mostly_unknown(self._fields.destination)


def _piled(columns: Columns) -> tuple[np.ndarray, Columns]:
    """Where each pile starts, and the rows in the order of their piles."""
    pile = columns["rider"].astype(np.uint8)
    order = np.argsort(pile, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(pile, minlength=_PILES)))
    return starts, {name: values[order] for name, values in columns.items()}


def _batches(chunks: list[tuple[np.ndarray, Columns]], progress: Progress) -> Iterator[Batch]:
    count = min(_PILES, sum(int(starts[-1]) for starts, _ in chunks) // _BATCH_ROWS + 1)
    for first, last in pairwise(np.linspace(0, _PILES, count + 1).astype(int)):
        progress(first / _PILES)
        columns = {
            name: np.concatenate([rows[name][starts[first] : starts[last]] for starts, rows in chunks])
            for name in chunks[0][1]
        }
        riders = pd.factorize(columns.pop("rider"))[0]
        # Sorting numbers that carry their row is several times quicker than argsort.
        order = np.sort(riders.astype(np.int64) << 32 | np.arange(len(riders))) & 0xFFFFFFFF
        yield Batch(np.bincount(riders), {name: values[order] for name, values in columns.items()})
