"""Which window a record gets: one for all, or its route's or stop's from a band."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from ..gtfs.timetable import ROUTE_FIELDS
from ..reading.faults import refuse_rows
from ..reading.ids import IdIndex, is_numeric, texts
from ..reading.numbers import numbers
from ..reading.place_list import short_hash
from ..reading.table import Table
from ..taps.source import TapSource
from ..taps.windows import DAY_MINUTES, OFFSET_VERSION, clock_minutes
from .bounds import NARROWEST
from .departures import Departures

_WEEK = 7 * DAY_MINUTES  # keeps the minutes of different keys apart
_NUMBERS = {
    "chosen_window_min": "width",
    "ceiling_min": "ceiling",
    "floor_min": "floor",
    "offset_min": "offset",
    "offset_version": "version",
}
_TEXTS = ("time_of_day", "first_last", "time_zone")
Matching = Literal["all", "stop", "route", "route or stop"]


@dataclass(frozen=True)
class WindowRules:
    """The keys are the stops and then the routes, or just 0 for all."""

    by: Matching
    widths: np.ndarray  # [key, period], in minutes; NaN for no window
    offset: float = 0
    starts: tuple[int, ...] = (0,)
    floors: np.ndarray | None = None  # [key]
    ends: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["key", "start", "end"], dtype=np.int64))

    def key(self, stop: np.ndarray, route: np.ndarray, stops: int) -> np.ndarray:
        if "route" in self.by:
            return np.where((route > 0) | (self.by == "route"), stops + route, stop)
        return stop if self.by == "stop" else np.zeros_like(stop)

    def near_an_end(self, key: np.ndarray, minute: np.ndarray, length: np.ndarray) -> np.ndarray:
        """Whether windows that start at these minutes of the day come near a first or last service."""
        days = self.ends["key"].to_numpy(np.int64)[:, None] * _WEEK + np.arange(-1, 3) * DAY_MINUTES
        opens = np.sort(days + self.ends[["start"]].to_numpy() - NARROWEST, axis=None)
        closes = np.sort(days + self.ends[["end"]].to_numpy() + NARROWEST, axis=None)
        start = key.astype(np.int64) * _WEEK + minute
        return np.searchsorted(opens, start + length) > np.searchsorted(closes, start, "right")


class BandTable:
    """The output of Cloaking window band, in any format. A shapefile cuts names to ten letters."""

    def __init__(self, table: Table) -> None:
        self._table = table
        fields = {name: found for name in (*_NUMBERS, *_TEXTS) if (found := table.find(name, name[:10]))}
        if "chosen_window_min" not in fields:
            raise InputError(f"BAND ({table.name}) has no chosen_window_min. Use an output of Cloaking window band.")
        raw = table.read(fields.values())
        self._rows = rows = pd.DataFrame(index=range(len(raw)))
        for name, short in _NUMBERS.items():
            rows[short] = numbers(raw[fields[name]], table.decimal) if name in fields else np.nan
        for name in _TEXTS:  # in a band from a headway table, these names would be the user's own
            rows[name] = texts(raw[fields[name]]) if {name, "offset_version"} <= fields.keys() else ""
        bad = ((rows["width"] < 1) | (rows["width"] > DAY_MINUTES)).to_numpy()
        refuse_rows(raw[fields["chosen_window_min"]], bad, "is not a window from 1 to 1,440 minutes.")
        if (rows["version"].dropna() != OFFSET_VERSION).any() or rows["offset"].nunique() > 1:
            raise InputError(
                f"BAND must have one offset_min, of offset_version {OFFSET_VERSION}. Make it again with this "
                "version of Cloaking window band."
            )
        self.offset: float = next(iter(rows["offset"].dropna()), 0.0)
        self.zone: str | None = next(filter(None, rows["time_zone"]), None)
        spans = [clock_minutes("BAND's time_of_day", text) or [0] for text in rows["time_of_day"]]
        self._starts = tuple(sorted({minute % DAY_MINUTES for span in spans for minute in span})) or (0,)
        rows["period"] = np.searchsorted(self._starts, [span[0] for span in spans])
        rows["ends"] = pd.Series([text.replace(",", " ").split() for text in rows["first_last"]], dtype=object)

    @property
    def widths(self) -> list[float]:
        return sorted(set(self._rows["width"].dropna().tolist()))

    @property
    def ceiling(self) -> float:
        """The longest headway that can have a window."""
        return float(max(max(self._rows["ceiling"].dropna(), default=np.inf), *self.widths, 0))

    @property
    def knows_first_and_last(self) -> bool:
        return bool((self._rows["first_last"] != "").any())

    @property
    def route_ids(self) -> frozenset[str]:
        name = self._table.find(*ROUTE_FIELDS)
        return frozenset(self._ids(name)[0].ids if name else ())

    @property
    def identity(self) -> str:
        """The same for the same windows, in any format and order."""
        ids = [self._ids(name) for name in (self._table.find(*ROUTE_FIELDS), self._table.find("stop_id")) if name]
        rows = zip(
            *(index.ids[listed] for index, listed in ids),
            self._rows["width"].round(3),
            self._rows["time_of_day"],
            strict=True,
        )
        return short_hash("\n".join(sorted(" ".join(map(str, row)) for row in rows)).encode())

    def rules(
        self, taps: TapSource, stop_field: str, route_field: str | None, timetable: Departures | None, offset: float
    ) -> WindowRules:
        table, stops = self._table, len(taps.stops)
        band_route, band_stop = table.find(route_field or "", *ROUTE_FIELDS), table.find(stop_field, "stop_id")
        matches = []
        if band_stop:
            index, listed = self._ids(band_stop)
            matches.append(self._matched(listed, np.arange(stops), taps.stops.positions(index)))
        elif band_route and timetable:
            index, listed = self._ids(band_route)
            stop, route = timetable.routes_at_stops()
            matches.append(self._matched(listed, stop, index.positions(route)))
        by_stop = bool(matches)
        has_routes = route_field is not None and len(taps.labels[route_field]) > 1
        if not (by_stop or (band_route and (has_routes or not len(taps)))) and self._rows["width"].isna().any():
            raise InputError(
                "Some rows of BAND have no window, and the records cannot be matched to its rows. Set ROUTE_FIELD "
                "(BAND needs route_id), give GTFS too, or use the windows at stops (OUTPUT_STOPS) as BAND."
            )
        if route_field and band_route:
            index, listed = self._ids(band_route)
            found = taps.labels[route_field].positions(index, "BAND")
            matches.append(self._matched(listed, stops + np.arange(len(found)), found))
            if not by_stop:  # a record with no route may be on any
                matches.append(self._rows.assign(key=stops))
            return self._rules("route or stop" if by_stop else "route", pd.concat(matches), stops, len(found), offset)
        if by_stop:
            return self._rules("stop", matches[0], stops, 0, offset)
        return self._rules("all", self._rows.assign(key=0), 0, 1, offset)

    def _ids(self, name: str) -> tuple[IdIndex, np.ndarray]:
        """The band's distinct ids, and each row's position among them."""
        column = self._table.read([name])[name]
        listed, ids = pd.factorize(texts(column))
        return IdIndex(np.asarray(ids, object), numeric=is_numeric(column)), listed

    def _matched(self, listed: np.ndarray, key: np.ndarray, found: np.ndarray) -> pd.DataFrame:
        """Each `key` takes the band's rows whose `listed` id is the one it `found`."""
        return pd.DataFrame({"key": key, "id": found}).merge(self._rows.assign(id=listed), on="id")

    def _rules(self, by: Matching, rows: pd.DataFrame, stops: int, routes: int, offset: float) -> WindowRules:
        """Among the `rows` of a key, the widest window holds."""
        widths, floors = np.full((stops + routes, len(self._starts)), np.nan), np.full(stops + routes, np.nan)
        np.fmax.at(widths, (rows["key"], rows["period"]), rows["width"])
        np.fmax.at(floors, rows["key"], rows["floor"].fillna(np.inf))
        # Taps do not tell the direction, so a route has a window only if both have.
        none = rows[rows["width"].isna() & (rows["key"] >= stops)]
        widths[none["key"], none["period"]] = np.nan
        spans = rows[["key", "ends"]].explode("ends").dropna()
        codes, distinct = pd.factorize(spans["ends"])
        minutes = np.array([(m := clock_minutes("BAND's first_last", text))[:1] + m[-1:] for text in distinct], int)
        ends = pd.DataFrame(minutes.reshape(-1, 2)[codes], columns=["start", "end"]).assign(key=spans["key"].to_numpy())
        return WindowRules(by, widths, offset, self._starts, floors, ends)
