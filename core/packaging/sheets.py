"""A layer as a reader looks through it: places, each with rows by time and by category."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from ..reading.ids import texts
from ..reading.names import usual_name
from ..report.dates import day_in_words, days_in_words
from .figures import Shown, figures_of, whole_period
from .overview import busiest_time, is_timed, sums_all_days
from .tables import Table

_HOUR, _DAY = 3_600_000, 86_400_000
_SWITCHES = ("day_type", "time_of_day")  # of the product's own fields; any of the publisher's may be a category
_MOST_OPTIONS = 500


class Choice(NamedTuple):
    label: str
    codes: np.ndarray
    options: list[str]


class Times(NamedTuple):
    """The steps of a slider. Each row has one of the spans, which runs from one step up to another."""

    steps: list[str]
    spans: list[tuple[int, int, str]]
    codes: np.ndarray
    hours: np.ndarray | None  # of each row, if they differ
    busiest: int


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table

    @cached_property
    def filters(self) -> list[Choice]:
        """They pick among the places, and have a code for each."""
        rows = self.table.rows.iloc[self.first]
        return [_choice(label, rows[field]) for label, field in self.table.route_fields.items()]

    @cached_property
    def facets(self) -> list[Choice]:
        """They pick among the rows of one place, and have a code for each row."""
        table = self.table
        fields = [f for f in map(str, table.rows) if f in _SWITCHES or table.is_supplied(f)]
        found = (_choice(f.replace("_", " ").capitalize(), table.rows[f]) for f in fields if self._varies(f))
        return [choice for choice in found if len(choice.options) <= _MOST_OPTIONS]

    @property
    def places(self) -> np.ndarray:
        return self.table.places[0]

    @property
    def first(self) -> np.ndarray:
        return self.table.places[1]

    @cached_property
    def is_place(self) -> np.ndarray:
        """Among places with shapes, one with none stands for the rest, or for another kind of row."""
        return ~shapely.is_missing(self.shapes) | (self.dimension < 0)

    @cached_property
    def shapes(self) -> np.ndarray:
        """Of each place, in the layer's CRS."""
        shapes, codes = self.table.shapes
        return np.append(shapes, [None])[codes[self.first]]

    @cached_property
    def dimension(self) -> int:
        """−1 if it has no shapes."""
        return int(shapely.get_dimensions(self.shapes).max(initial=-1))

    @cached_property
    def ids(self) -> np.ndarray:
        return texts(self.table.ids.iloc[self.first])

    @cached_property
    def names(self) -> np.ndarray:
        """What a reader calls each place."""
        rows = self.table.rows.iloc[self.first]
        noun = str(self.table.ids.name).lower().removesuffix("id").strip("_ ").replace("_", " ") or "place"
        names = f"{noun[:1].upper()}{noun[1:]} " + self.ids.astype(object)
        for ends in (("origin", "destination"), ("from_stop_id", "to_stop_id"), ("from_stop_name", "to_stop_name")):
            if set(ends) <= set(rows):
                start, end = (texts(rows[field]).astype(object) for field in ends)
                names = np.where((start == "") | (end == ""), names, start + " → " + end)
        if field := usual_name(list(rows.columns)) or (
            "route_name" if noun == "route" and "route_name" in rows else None
        ):
            given = texts(rows[field]).astype(object)
            names = np.where(given == "", names, "Route " + given if field == "route_name" else given)
        return np.asarray(names, object)

    @cached_property
    def has_name(self) -> np.ndarray:
        """Whether it is called by more than its id."""
        field = usual_name(list(self.table.rows.columns))
        return texts(self.table.rows[field].iloc[self.first]) != "" if field else np.zeros(len(self.first), bool)

    @cached_property
    def notes(self) -> np.ndarray:
        """The id of each place, and the other texts that the publisher gave it. They can be searched for too."""
        table, notes = self.table, np.full(len(self.first), "", object)
        named = (usual_name(list(table.rows.columns)), *table.route_fields.values())
        for field in map(str, table.rows):
            is_text = table.rows[field].dtype.kind == "O" or field == table.ids.name
            is_given = table.is_supplied(field) or field == "stop_id"
            if is_text and is_given and field not in named and not self._varies(field):
                values = texts(table.rows[field].iloc[self.first]).astype(object)
                notes = np.where(values == "", notes, notes + np.where(notes == "", "", "; ") + f"{field} " + values)
        return notes

    @cached_property
    def times(self) -> Times | None:
        table, rows = self.table, self.table.rows
        if not is_timed(table) or rows["start_time"].isna().any():
            return None
        edges = pd.Index(pd.concat([rows["start_time"].drop_duplicates(), rows["end_time"].drop_duplicates()]))
        edges = edges.unique().sort_values()
        starts, ends = (edges.get_indexer(pd.Index(rows[edge])) for edge in ("start_time", "end_time"))
        if len(edges) == 2:  # every row has the same time
            return None
        _, first, codes = np.unique(starts.astype(np.int64) * len(edges) + ends, return_index=True, return_inverse=True)
        clock = table.local(pd.Series(edges))
        nominal = sums_all_days(rows) or clock[0] // _DAY == (clock[-1] - 1) // _DAY
        steps = [_span_in_words(*pair, nominal) for pair in pairwise(clock)]
        spans = [
            (int(starts[r]), int(ends[r]), _span_in_words(clock[starts[r]], clock[ends[r]], nominal)) for r in first
        ]
        hours = np.maximum(clock[ends] - clock[starts], 1) / _HOUR
        busiest = busiest_time(table)
        step = min(int(edges.get_indexer([busiest[0]], method="pad")[0]), len(steps) - 1) if busiest else 0
        return Times(steps, spans, codes, hours if np.ptp(hours) and hours.min() < 23 else None, step)

    @cached_property
    def figures(self) -> list[Shown]:
        found = figures_of(self.table, self.times.hours if self.times else None)
        is_split = bool(self.times or self.facets)
        own = self.table.kind.figures
        found = [each for each in found if not (is_split and each.field in own and own[each.field].of_period)]
        return [each for n, each in enumerate(found) if all(each.title != other.title for other in found[:n])]

    @cached_property
    def largest_options(self) -> list[int]:
        """Of each facet, the option that a map opens on."""
        values = np.nan_to_num(self.figures[0].values)
        return [int(np.bincount(facet.codes, values).argmax()) for facet in self.facets]

    def opening_rows(self) -> np.ndarray:
        """Those of the busiest time and the largest categories."""
        chosen = np.ones(len(self.places), bool)
        for facet, option in zip(self.facets, self.largest_options, strict=True):
            chosen &= facet.codes == option
        if times := self.times:
            chosen &= np.array([start <= times.busiest < end for start, end, _ in times.spans])[times.codes]
        return np.flatnonzero(chosen)

    def whole(self) -> "Sheet | None":
        """A row for each place, if the layer's rows repeat the figures of the whole period."""
        if not (self.times or self.facets) or (totals := whole_period(self.table)).empty:
            return None
        layer, figures = self.table.layer.take(self.first), {each.field for each in self.figures}
        steady = [f for f in map(str, layer.table) if not (self._varies(f) or f in totals or f in figures)]
        steady = [f for f in steady if f not in ("start_time", "end_time", "band") and not f.endswith("margin95")]
        table = pd.concat([layer.table[steady], totals], axis=1)
        return Sheet(replace(self.table, layer=replace(layer, table=table)))

    def places_in(self, other: "Sheet") -> np.ndarray:
        """For each place, that of `other` which has its id or else runs along it, on the same route. −1 if none."""
        own, others = self._on_routes(), other._on_routes()
        if self.table.ids.name == other.table.ids.name:
            known = pd.Series(np.arange(len(others)), others + other.ids)
            return known[~known.index.duplicated()].reindex(own + self.ids, fill_value=-1).to_numpy()
        found = np.full(len(own), -1)
        if self.dimension == other.dimension == 1:
            middles = shapely.line_interpolate_point(self.shapes, 0.5, normalized=True)
            near = 1e-4 * np.nan_to_num(shapely.length(self.shapes))
            place, match = shapely.STRtree(other.shapes).query(middles, predicate="dwithin", distance=near)
            found[place[own[place] == others[match]]] = match[own[place] == others[match]]
        return found

    def areas_in(self, groups: "Sheet") -> np.ndarray:
        """For each place, that of `groups` which lists it. −1 if none."""
        lists = groups.table.rows[groups.table.list_fields[0]].iloc[groups.first].reset_index(drop=True)
        listed = lists.dropna().map(json.loads).explode().dropna()
        known = pd.Series(listed.index, texts(listed))
        return known[~known.index.duplicated()].reindex(self.ids, fill_value=-1).to_numpy()

    def _on_routes(self) -> np.ndarray:
        keys = np.full(len(self.first), "", object)
        for choice in self.filters:
            keys = keys + np.array(choice.options, object)[choice.codes] + "\n"
        return keys

    def _varies(self, field: str) -> bool:
        return not self.table.is_steady(self.table.rows[field])


class Entry(NamedTuple):
    """An entry in the page's list of layers. It has one of the sheets, or both."""

    whole: Sheet | None
    split: Sheet | None  # by time or by category

    @property
    def main(self) -> Sheet:
        return next(sheet for sheet in self if sheet)


def entries_of(tables: Sequence[Table]) -> list[Entry]:
    """Those with shapes first, and among them the one that the release opens on. Models are left out."""
    sheets: dict[str, Sheet] = {}
    for table in tables:
        is_listed = len(table.shapes[0]) or table.key == "output" or table.text.listed
        if is_listed and len(table.rows) and not table.text.modelled and not table.text.shown_by:
            sheet = Sheet(table)
            sheets |= {table.key: sheet} if sheet.figures else {}
    entries: dict[str, Entry] = {}
    for key, sheet in sheets.items():
        whole = sheets.get(sheet.table.text.whole)
        if not (sheet.times or sheet.facets) and whole and whole.table.ids.name == sheet.table.ids.name:
            entries.setdefault(whole.table.key, Entry(whole, None))
        elif not (sheet.times or sheet.facets):
            entries.setdefault(key, Entry(sheet, None))
        elif whole and whole.dimension == sheet.dimension and not (whole.times or whole.facets):
            entries[whole.table.key] = Entry(whole, sheet)
        else:
            entries[key] = Entry(sheet.whole(), sheet)
    spatial = {key: entry.main.table.rows for key, entry in entries.items() if entry.main.dimension >= 0}
    first = tables[0].kind.maps(spatial, tables[0].statement.value("share_published"))[0] if spatial else []
    return [entries[key] for key in dict.fromkeys([*first, *spatial, *entries])]


def _choice(label: str, values: pd.Series) -> Choice:
    codes, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
    return Choice(label, codes, [text or "not stated" for text in texts(pd.Series(distinct))])


def _span_in_words(start: int, end: int, nominal: bool) -> str:
    """Of two clock times, in milliseconds. The date of `nominal` ones goes without saying, or has no meaning."""
    first, last = (pd.Timestamp(moment, unit="ms") for moment in (start, end))
    hours = f"{first:%H:%M} to {last:%H:%M}".replace("to 00:00", "to 24:00")
    if nominal:
        return hours
    if start % _DAY or end % _DAY:
        return f"{day_in_words(first)}, {hours}" + (f" on {day_in_words(last)}" if end - start > _DAY else "")
    return days_in_words(first, last)
