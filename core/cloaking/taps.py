"""Fare taps in memory, as compact arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from ..gtfs.stops import Stops
from ..period import Period
from ..progress import Progress
from ..reading.clock import NO_TIME, Clock
from ..reading.labels import Labels
from ..reading.people import NO_PERSON, person_keys
from ..reading.places import PlaceReader
from ..reading.standards import tap_chunks
from ..reading.table import Table
from ..reading.times import TimeReader


@dataclass(frozen=True)
class Taps:
    """True data. Only records with a person, a time in the period and a known stop are here."""

    stops: Stops
    person: np.ndarray
    instant: np.ndarray
    stop: np.ndarray  # positions in `stops`
    labels: dict[str, Labels]  # of the other fields that were read
    codes: dict[str, np.ndarray]  # each record's label in those fields
    left_out: int

    def __len__(self) -> int:
        return len(self.person)


def read_taps(
    table: Table,
    person_field: str | None,
    time_field: str,
    stop_field: str,
    others: Sequence[str],
    stops: Stops | None,
    clock: Clock,
    period: Period,
    log: list[str],
    progress: Progress,
) -> Taps:
    """With no `person_field`, each record is a person. With no `stops`, they are those that the records name."""
    times, named = TimeReader(table, time_field, clock), Labels(stop_field)
    labels = {field: Labels(field) for field in others}
    positions = _Positions(table, wanted=stops is None)
    parts: list[list[np.ndarray]] = [[] for _ in range(3 + len(labels))]
    dropped = dict.fromkeys(("no person id", "no time", "a time outside the period", "no known stop"), 0)
    fields = [person_field, *times.fields, stop_field, *labels, *positions.fields]
    for chunk in tap_chunks(table, fields, log, progress.part(0, 0.97)):
        person = person_keys(chunk[person_field]) if person_field else pd.util.hash_array(chunk.index.to_numpy())
        instant, stop = times(chunk), named(chunk)
        positions.add(chunk, stop, len(named))
        usable = np.ones(len(chunk), bool)
        for reason, fault in zip(dropped, (person == NO_PERSON, instant == NO_TIME, ~period.holds(instant))):  # noqa: B905
            dropped[reason] += int(np.count_nonzero(usable & fault))
            usable &= ~fault
        for part, column in zip(
            parts, (person, instant, stop, *(read(chunk) for read in labels.values())), strict=True
        ):
            part.append(column[usable])
    stops = positions.stops(named, log) if stops is None else stops
    listed = named.positions(stops.index(), "the stop list")
    parts[2] = [listed[stop] for stop in parts[2]]
    known = [stop >= 0 for stop in parts[2]]
    dropped["no known stop"] = sum(int(np.count_nonzero(~rows)) for rows in known)
    columns = []
    while parts:
        progress(1)
        columns.append(np.concatenate([part[rows] for part, rows in zip(parts.pop(0), known, strict=True)]))
    log.extend(f"{count:,} records were left out: they have {reason}." for reason, count in dropped.items() if count)
    person, instant, stop, *codes = columns
    return Taps(stops, person, instant, stop, labels, dict(zip(labels, codes, strict=True)), sum(dropped.values()))


class _Positions:
    """The records' coordinates are their stops' only if all at a stop agree. Otherwise they are people's."""

    def __init__(self, table: Table, *, wanted: bool) -> None:
        self._reader = PlaceReader(table) if wanted else None
        self.fields = self._reader.fields if self._reader else []
        self._xy = np.zeros((0, 2))
        self._agree = True

    def add(self, chunk: pd.DataFrame, stop: np.ndarray, stops: int) -> None:
        if self._reader and self.fields and self._agree:
            xy = self._reader.points(chunk)
            given = np.isfinite(xy).all(axis=1) & (stop > 0)
            xy, stop = xy[given], stop[given]
            self._xy = np.vstack([self._xy, np.full((stops - len(self._xy), 2), np.nan)])
            new = np.isnan(self._xy[stop, 0])
            self._xy[stop[new]] = xy[new]
            self._agree = bool((self._xy[stop] == xy).all())

    def stops(self, named: Labels, log: list[str]) -> Stops:
        if not self._agree:
            log.append("The records' own positions differ within a stop, so they are not used. For a map, set STOPS.")
        if not (self._reader and self.fields and self._agree):
            return Stops.named(named)
        points = np.where(np.isnan(self._xy[:, 0]), None, shapely.points(np.nan_to_num(self._xy)))
        return Stops.named(named, points, self._reader.crs)
