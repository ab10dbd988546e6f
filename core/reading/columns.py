"""The times, places and categories of records, as columns for the record reader."""

from collections.abc import Container
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..errors import InputError
from ..period import Period
from .clock import NO_TIME, Clock
from .faults import Faults
from .ids import find_number, is_blank, rows_by_number, text_codes
from .labels import Labels
from .left_out import LARGE_SHARE, LeftOut, Reason
from .place_list import Places
from .places import PlaceReader
from .records import Column
from .table import Table
from .times import TimeReader

NO_PLACE = -1
OUTSIDE_PERIOD = Reason("they lie outside the period", intended=True)


class Times(Column):
    """Instants in the period."""

    noted = ("_reader", "_extremes")

    def __init__(self, table: Table, field: str, clock: Clock, period: Period, *, dates_suffice: bool = False) -> None:
        self._open = partial(TimeReader, table, field, clock, dates_suffice=dates_suffice, period=period)
        self._reader = self._open()
        self.field, self.fields = self._reader.field, self._reader.fields
        self._clock, self._period = clock, period
        self._extremes: list[int] = []  # of the times outside the period

    def start(self, faults: Faults) -> None:
        self._reader = self._open(faults=faults)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        instants = self._reader(chunk)
        left_out.add(Reason("they have no time"), instants == NO_TIME, chunk[self.field])
        outside = left_out.usable & ~self._period.holds(instants)
        if outside.any():
            self._extremes += [instants[outside].min(), instants[outside].max()]
            left_out.add(OUTSIDE_PERIOD, outside)
        return instants

    def refuse_misfit(self, left_out: LeftOut) -> None:
        outside = left_out.counts[OUTSIDE_PERIOD]
        if left_out.total == left_out.rows and outside > left_out.rows / 2:
            first, last = self._clock.stamps(np.array([min(self._extremes), max(self._extremes)]))
            raise InputError(
                f"None of the {left_out.noun} lies between START and END. They run from {first} to {last}. "
                "Check TIME_ZONE too."
            )


class StopIds(Column):
    """Rows of a public list. Unless the stop is `required`, a record without one stays, with NO_PLACE.

    An id that is not listed finds the only listed one that is the same number. `rows_at` counts each place's records,
    usable or not.
    """

    noted = ("rows_at", "_restored", "_given", "_unknown", "_examples")

    def __init__(self, table: Table, field: str, stops: Places, *, required: bool = True) -> None:
        self.field, self._required = table.field(field), required
        self.fields = [self.field]
        self._index, self._type = stops.index(), np.min_scalar_type(-len(stops) - 1)
        self._ids, self._noun = stops.id_texts, stops.noun
        self.rows_at = np.zeros(len(stops), np.int64)
        self._restored: dict[str, str] = {}
        self._given = self._unknown = 0
        self._examples: dict[str, None] = {}

    @cached_property
    def _by_number(self) -> dict[str, int]:
        return rows_by_number(self._ids)

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        column = chunk[self.field]
        stops = self._index.positions(column, faults=left_out.faults)
        blank, missing = np.zeros(len(stops), bool), np.flatnonzero(stops < 0)
        if missing.size:
            codes, ids = text_codes(column.iloc[missing])
            found = np.array([find_number(text, self._by_number) for text in ids])
            empty = np.array([is_blank(text) for text in ids])
            stops[missing], blank[missing] = found[codes], empty[codes]
            self._restored |= dict(zip(ids[found >= 0], self._index.ids[found[found >= 0]], strict=True))
        unknown = left_out.usable & (stops < 0) & ~blank
        self._examples |= dict.fromkeys(text_codes(column[unknown])[1][:-1][:5])
        self.rows_at += np.bincount(stops + 1, minlength=len(self.rows_at) + 1)[1:]
        self._given += int(np.count_nonzero(left_out.usable & ~blank))
        self._unknown += int(np.count_nonzero(unknown))
        if self._required:
            left_out.add(Reason(f"they have no {self._noun}"), blank, column)
            left_out.add(Reason(f"their {self._noun} is not in the {self._noun} list"), unknown, column)
        return stops.astype(self._type)

    def refuse_misfit(self, left_out: LeftOut) -> None:
        if self._unknown > max(self._given / 2, 10) or 0 < self._unknown == self._given == left_out.rows:
            raise InputError(f"{self._finding()} Check both id fields.")

    def log(self) -> list[str]:
        return self._read_as_listed(whole_part=False)

    def warnings(self) -> list[str]:
        """Another spelling of the whole part gets one, since a few systems do have both 094 and 94."""
        many_unknown = not self._required and self._unknown > LARGE_SHARE * self._given
        return self._read_as_listed(whole_part=True) + ([self._finding()] if many_unknown else [])

    def _read_as_listed(self, *, whole_part: bool) -> list[str]:
        pairs = [
            f"{ours!r} as {listed!r}"
            for ours, listed in self._restored.items()
            if (ours.split(".")[0] != listed.split(".")[0]) == whole_part
        ]
        return [f"Ids that are the same number were read as listed: {', '.join(pairs[:5])}."] if pairs else []

    def _finding(self) -> str:
        ours, theirs = (", ".join(map(repr, list(ids)[:5])) for ids in (self._examples, self._index.ids[:5]))
        return (
            f"{self._unknown:,} of {self._given:,} values of {self.field!r} are not in the {self._noun} list. "
            f"The records have ids like {ours}; the list has ids like {theirs}."
        )


class Positions(Column):
    """Coordinates, [n, 2], in `crs`. Unless they are `required`, a record without any stays, with NaN.

    A line gives its start or, with `line_ends`, its end.
    """

    def __init__(self, table: Table, *, required: bool = True, line_ends: bool = False) -> None:
        self._table, self._required, self._line_ends = table, required, line_ends
        self._reader = PlaceReader(table).require()
        self.fields, self.numeric, self.crs = self._reader.fields, self._reader.numeric, self._reader.crs

    def start(self, faults: Faults) -> None:
        self._reader = PlaceReader(self._table, faults=faults if self._required else Faults(live=faults.live))

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        xy = self._reader.points(chunk, line_ends=self._line_ends)
        if self._required:
            left_out.add(Reason("they have no position, or 0, 0"), np.isnan(xy[:, 0] + xy[:, 1]), chunk[self.fields[0]])
        return xy


class Texts(Column):
    """The number of each record's text in `labels`. The labels come from the records, so they are private."""

    def __init__(self, table: Table, field: str, listed: Container[str] | None = None) -> None:
        self.labels = Labels(table.field(field), listed)
        self.fields = [self.labels.field]

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        return self.labels(chunk)
