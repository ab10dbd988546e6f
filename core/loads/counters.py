"""Reads passenger counters: TIDES stop_visits, GTFS-ride board_alight, or a plain table. All of it is private."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from ..period import Period
from ..progress import Progress
from ..reading.clock import Clock
from ..reading.columns import StopIds, Times
from ..reading.count_column import Counts
from ..reading.dates import date_field
from ..reading.left_out import LARGE_SHARE, LeftOut
from ..reading.records import Columns, RecordReader
from ..reading.table import Table, fold
from ..views.bands import Bands
from .network import OFF, ON, Network
from .placing import Choices, RouteFields, Vehicles, least

STEPS = 1024  # in one passenger. Counts may have decimals, which whole noise would leave readable.
_SEQUENCE_FIELDS = ("stop_sequence", "scheduled_stop_sequence", "trip_stop_sequence")
_TIME_FIELDS = ("actual_departure_time", "actual_arrival_time", "service_departure_time", "service_arrival_time")


@dataclass(frozen=True)
class Counted:
    trips: np.ndarray  # [cell, band], in STEPS
    log: list[str]
    warnings: list[str]


def usual_counts(table: Table) -> tuple[str | None, str | None]:
    """The fields of boardings and alightings, where they have the names of GTFS-ride or TIDES."""
    return table.find("boardings", "boarding_1"), table.find("alightings", "alighting_1")


class _VisitTimes(Times):
    """A vehicle has no departure from its last stop, and no arrival at its first. The other time then stands in."""

    def __init__(self, table: Table, field: str, clock: Clock, period: Period, *, dates_suffice: bool) -> None:
        super().__init__(table, field, clock, period, dates_suffice=dates_suffice)
        name = fold(self.field)
        other = name.replace("departure", "arrival") if "departure" in name else name.replace("arrival", "departure")
        self._other = table.find(other) if other != name else None
        self.fields = [*self.fields, self._other]

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        own = chunk[self.field]
        if self._other and (blank := own.isna() | (own == "")).any():
            own = own if own.dtype.kind == chunk[self._other].dtype.kind == "M" else own.astype(object)
            chunk = chunk.assign(**{self.field: own.mask(blank, chunk[self._other].astype(own.dtype))})
        return super().read(chunk, left_out)


class CounterSource:
    """No row is read until `read`."""

    not_protected = ("A rider. Counters do not know who travels, so each boarding of a person adds its own ε.",)

    def __init__(
        self,
        table: Table,
        boardings: str | None,
        alightings: str | None,
        stop: str | None,
        time: str | None,
        clock: Clock,
        period: Period,
    ) -> None:
        if not (boardings and alightings):
            raise InputError("Passenger counters need both BOARDINGS_FIELD and ALIGHTINGS_FIELD.")
        self._table, self._counts = table, [table.field(boardings), table.field(alightings)]
        if self._counts[0] == self._counts[1]:
            raise InputError("BOARDINGS_FIELD and ALIGHTINGS_FIELD must be two different fields.")
        self._stop = table.field(stop) if stop else table.find("stop_id")
        self.time_field = time or table.find(*_TIME_FIELDS)
        self.dated_by, self._clock, self._period = self.time_field or date_field(table, clock, period), clock, period
        self.sequence_field = table.find(*_SEQUENCE_FIELDS)

    def read(self, network: Network, fields: RouteFields, bands: Bands | None, progress: Progress) -> Counted:
        if not self._stop:
            raise InputError("Set ORIGIN_FIELD to the field that has the stop_id of the GTFS feed.")
        table, choices, time, clock, period = self._table, Choices(network), self.dated_by, self._clock, self._period
        is_timed = bands or period.start is not None or period.end is not None
        columns = {
            "time": _VisitTimes(table, time, clock, period, dates_suffice=not bands) if time and is_timed else None,
            "stop": StopIds(table, self._stop, network.stops),
            "choice": Vehicles(table, fields, network, choices),
            "sequence": Counts(table, self.sequence_field, [], summed=True) if self.sequence_field else None,
            "start": Counts(table, self._counts[0], self._counts, summed=True),
            "end": Counts(table, self._counts[1], self._counts, summed=True),
        }
        reader, size = RecordReader(table, columns, noun="rows"), len(bands) if bands else 1
        trips, total = np.zeros((len(network.cells) + 1, size)), np.zeros(2)
        for rows in reader.chunks(progress):
            band = bands.of(rows["time"]) if bands else 0
            for side, end in ((ON, "start"), (OFF, "end")):
                cell = np.append(network.ends[side], len(network.cells))[self._hops(rows, end, network, choices)]
                trips += np.bincount(cell * size + band, np.floor(rows[end] * STEPS), trips.size).reshape(trips.shape)
                total[side] += rows[end].sum()
        log, warnings = [f"Read {total[ON]:,.0f} boardings and {total[OFF]:,.0f} alightings.", *reader.log], list[str]()
        if lost := trips[-1].sum() / STEPS:
            line = (
                f"{lost:,.0f} boardings and alightings fit no route of the feed at their stop, or fit both directions. "
                "Check ROUTE_FIELD and DIRECTION_FIELD, and that the feed is of the same period."
            )
            if lost > total.sum() / 4:
                raise InputError(line)
            (warnings if lost > LARGE_SHARE * total.sum() else log).append(f"{line} They were left out.")
        return Counted(trips[:-1].astype(np.int64), log, [*reader.warnings, *warnings])

    def _hops(self, rows: Columns, end: str, network: Network, choices: Choices) -> np.ndarray:
        """The hop that has each row's stop at this `end`, or −1. Of two passes, it is the one with the row's number."""
        hops, (row, hop) = network.hops, choices.hops_at(rows["choice"], rows["stop"], end)
        gap = np.zeros(len(row))
        if self.sequence_field:
            numbers = hops["position"] + 1 if fold(self.sequence_field) == _SEQUENCE_FIELDS[-1] else hops["sequence"]
            gap = np.abs(numbers.to_numpy()[hop] + (end == "end") - rows["sequence"][row]).clip(0, 2**30)
        exact = choices.stops[end][hop] == rows["stop"][row]
        kept = exact | (np.bincount(row, exact)[row] == 0)
        row, hop, gap = row[kept], hop[kept], gap[kept]
        best, found, line = least(row, gap), np.full(len(rows["stop"]), -1), hops["line"].to_numpy()
        found[row[best]] = hop[best]
        found[row[line[hop] != line[found[row]]]] = -1
        return found
