"""The times, places and categories of records, as columns for the record reader."""

import re
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from ..errors import InputError
from ..period import Period
from .clock import NO_TIME, Clock
from .faults import Faults
from .ids import is_numeric, text_codes
from .labels import Labels
from .left_out import LARGE_SHARE, LeftOut, Reason
from .people import is_blank
from .place_list import Places
from .places import PlaceReader
from .records import ENOUGH_TO_JUDGE, Column
from .table import Table
from .times import TimeReader

NO_PLACE = -1
OUTSIDE_PERIOD = Reason("they lie outside the period", intended=True)
_DECIMAL_ZEROS = re.compile(r"^(\d+\.\d*[1-9])0+$|^(\d+)\.0+$")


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
        if left_out.total == left_out.rows and outside >= max(ENOUGH_TO_JUDGE, left_out.rows / 2):
            first, last = self._clock.stamps(np.array([min(self._extremes), max(self._extremes)]))
            raise InputError(
                f"None of the {left_out.noun} lies between START and END. They run from {first} to {last}. "
                "Check TIME_ZONE too."
            )


class StopIds(Column):
    """Rows of a public list. Unless the stop is `required`, a record without one stays, with NO_PLACE."""

    noted = ("_index", "_restored", "_given", "_unknown", "_examples")

    def __init__(self, table: Table, field: str, stops: Places, *, required: bool = True) -> None:
        self.field, self._required = table.field(field), required
        self.fields = [self.field]
        self._index, self._type = stops.index(), np.min_scalar_type(-len(stops) - 1)
        self._shortened = {} if is_numeric(stops.ids) else _shortened(stops.id_texts)
        self._restored: dict[str, str] = {}
        self._given = self._unknown = 0
        self._examples: dict[str, None] = {}

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        column = chunk[self.field]
        stops = self._index.positions(column, faults=left_out.faults)
        blank, missing = np.zeros(len(stops), bool), np.flatnonzero((stops < 0) & left_out.usable)
        if missing.size:
            codes, ids = text_codes(column.iloc[missing])
            found = np.array([self._shortened.get(text, NO_PLACE) for text in ids])
            empty = np.array([is_blank(text) for text in ids])
            stops[missing], blank[missing] = found[codes], empty[codes]
            self._restored |= dict(zip(ids[found >= 0], self._index.ids[found[found >= 0]], strict=True))
            self._examples |= dict.fromkeys(ids[(found < 0) & ~empty][:5])
        unknown = left_out.usable & (stops < 0) & ~blank
        self._given += int(np.count_nonzero(left_out.usable & ~blank))
        self._unknown += int(np.count_nonzero(unknown))
        if self._required:
            left_out.add(Reason("they have no stop"), blank, column)
            left_out.add(Reason("their stop is not in the stop list"), unknown, column)
        return stops.astype(self._type)

    def refuse_misfit(self, left_out: LeftOut) -> None:
        if self._unknown > max(self._given / 2, 10) or 0 < self._unknown == self._given == left_out.rows:
            raise InputError(f"{self._finding()} Check both id fields, and leading zeros.")

    def log(self) -> list[str]:
        pairs = [f"{short!r} as {full!r}" for short, full in self._restored.items()]
        return [f"Ids that lost the zeros at their end were read as listed: {', '.join(pairs[:5])}."] * bool(pairs)

    def warnings(self) -> list[str]:
        return [self._finding()] if not self._required and self._unknown > LARGE_SHARE * self._given else []

    def _finding(self) -> str:
        ours, theirs = (", ".join(map(repr, list(ids)[:5])) for ids in (self._examples, self._index.ids[:5]))
        return (
            f"{self._unknown:,} of {self._given:,} values of {self.field!r} are not in the stop list. "
            f"The records have ids like {ours}; the list has ids like {theirs}."
        )


def _shortened(ids: np.ndarray) -> dict[str, int]:
    """A spreadsheet saves the id 7001.10 as 7001.1. These are the short forms that stand for one listed id only."""
    pairs = [(match[1] or match[2], row) for row, text in enumerate(ids) if (match := _DECIMAL_ZEROS.match(text))]
    spellings = Counter(short for short, _ in pairs)
    return {short: row for short, row in pairs if spellings[short] == 1}


class Positions(Column):
    """Coordinates, [n, 2], in `crs`. Unless they are `required`, a record without any stays, with NaN."""

    def __init__(self, table: Table, *, required: bool = True) -> None:
        self._table, self._required = table, required
        self._reader = PlaceReader(table).require()
        self.fields, self.numeric, self.crs = self._reader.fields, self._reader.numeric, self._reader.crs

    def start(self, faults: Faults) -> None:
        self._reader = PlaceReader(self._table, faults=faults if self._required else Faults(live=faults.live))

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        xy = self._reader.points(chunk)
        if self._required:
            left_out.add(Reason("they have no position, or 0, 0"), np.isnan(xy[:, 0] + xy[:, 1]), chunk[self.fields[0]])
        return xy


class Texts(Column):
    """The number of each record's text in `labels`. The labels come from the records, so they are private."""

    def __init__(self, table: Table, field: str) -> None:
        self.labels = Labels(table.field(field))
        self.fields = [self.labels.field]

    def read(self, chunk: pd.DataFrame, left_out: LeftOut) -> np.ndarray:
        return self.labels(chunk)
