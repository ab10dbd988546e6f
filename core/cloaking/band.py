"""Cloaking window band."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..checks import Number, one_of, positive
from ..errors import InputError
from ..gtfs.calendar import day_of
from ..gtfs.feed import FeedSource
from ..gtfs.observed import Observed
from ..gtfs.schedule import open_schedule
from ..gtfs.service import observed_service, planned_service
from ..progress import SILENT, Progress
from ..reading.clock import Clock, Moment
from ..reading.faults import refuse_rows
from ..reading.numbers import numbers
from ..reading.places import read_layer
from ..reading.table import Source, Table, as_table, fold
from ..report.model import Chart, Diagnostics, Fact, Section, Series, Statement
from ..result import Layer, Private, Public, Release
from ..taps.windows import offset_in_minutes
from .bounds import NO_WINDOW, VERDICTS, WEAK, Bounds, percent, round_up, some_of
from .timetable_band import Band, period_starts, simulate

_ONE_SOURCE = "Give either a headway table (INPUT and HEADWAY_FIELD), or departures (GTFS or OBSERVED)."
_OTHER_UNITS = {
    r"(_|\()(s|secs?|seconds)\)?$": "is in seconds. Divide it by 60",
    r"(per_?|/)(h|hr|hour)\)?$|(^|_)[tvb]ph$": "counts departures in an hour. Divide 60 by it",
    r"(_|\()(h|hrs?|hours)\)?$": "is in hours. Multiply it by 60",
}
_LONGEST_IN_HOURS = 1  # a table with no longer headway is more likely in hours than in minutes
_SHORTEST_HEADWAY = 0.25  # minutes; the busiest busways run a vehicle every 20 seconds or so


def cloaking_window_band(
    headways: Source | None = None,
    headway_field: str | None = None,
    *,
    gtfs: FeedSource | None = None,
    date: Moment | None = None,
    cycle: Number | str | Sequence[Number] = 120,
    resolution: Number = 4,
    min_candidates: Number = 2,
    alone_target: Number = 0.05,
    window_sizes: str = "narrowest",
    times_of_day: str | None = None,
    offset: Number | None = None,
    observed: Source | None = None,
    stop_field: str | None = None,
    route_field: str | None = None,
    time_field: str | None = None,
    trips: Source | None = None,
    clock: Clock | None = None,
    with_stops: bool = True,
    progress: Progress = SILENT,
) -> Release:
    """The window for each row of `headways`, or for each route and direction of `gtfs` or `observed`.

    `window_sizes` is "narrowest", "round" (with departures, windows that nest) or "always round" (from headways too).

    The output has `headway_min`, `floor_min`, `ceiling_min`, `feasible`, `chosen_window_min`,
    `timetable_candidates`, `guaranteed_candidates`, `timetable_bits`, `verdict`, `two_feeds` and `advice`.
    From departures it also has `route_id`, `direction_id`, `trips`, `alone_share`, `first_last`, `offset_min`,
    `offset_version` and `time_zone`, and the layer "stops" has the same for each stop of each route.
    """
    sizes = one_of("WINDOW_SIZES", window_sizes, ("narrowest", "round", "always round"))
    is_round = sizes == "always round" or (sizes == "round" and headways is None)
    bounds = replace(Bounds.of(cycle, resolution, min_candidates), is_round=is_round)
    log: list[str] = []
    if headways is not None:
        if gtfs is not None or observed is not None:
            raise InputError(_ONE_SOURCE)
        days = None
        band = Band({"output": _from_headways(as_table(headways), headway_field, bounds, log, progress)})
    else:
        target = float(positive("ALONE_TARGET", alone_target, at_most=1))
        starts, day = period_starts(times_of_day, bounds), day_of(date)
        fixed = None if offset is None else offset_in_minutes(offset)
        schedule, clock = open_schedule(gtfs, clock or Clock())
        if observed is not None:
            fields = (stop_field, route_field, time_field, None if trips is None else as_table(trips))
            source = Observed(as_table(observed), *fields)
            service = observed_service(source, schedule, day, clock, log, progress.part(0, 0.7))
        elif schedule:
            service = planned_service(schedule, day, log, progress.part(0, 0.7))
        else:
            raise InputError(_ONE_SOURCE)
        days = service.days
        band = simulate(service, bounds, target, starts, fixed, with_stops, log, progress.part(0.7, 1))

    rows = band.layers["output"].table
    counts = {verdict: int((rows["verdict"] == verdict).sum()) for verdict in VERDICTS}
    summary = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    each = "a route in one direction" if days else "a row of the input"
    summary = f"Windows of up to {bounds.ceiling:g} minutes, each for {each}: {summary}."
    widest = float(rows["chosen_window_min"].max()) if rows["feasible"].any() else None
    figures: dict[str, Any] = {verdict.replace(" ", "_"): count for verdict, count in counts.items()}
    private = Private(lambda: _report(band, summary, counts, log), [*log, summary], _warnings(rows, bounds, days))
    figures |= {**band.figures, "ceiling": bounds.ceiling, "window": widest}
    return Release(Public(band.layers, _statement(summary, figures, counts, days), figures), private)


def _from_headways(table: Table, field: str | None, bounds: Bounds, log: list[str], progress: Progress) -> Layer:
    if not field:
        raise InputError("Pick HEADWAY_FIELD: the field that holds the minutes between departures.")
    field = table.field(field)
    for pattern, problem in _OTHER_UNITS.items():
        if re.search(pattern, fold(field)):
            raise InputError(f"HEADWAY_FIELD must be in minutes, and {field!r} {problem}.")
    layer = read_layer(table, table.columns, progress)
    headway = numbers(layer.table[field], table.decimal)
    refuse_rows(layer.table[field], ~(headway > 0), "is not a headway. Give the minutes between departures, above 0.")
    refuse_rows(
        layer.table[field],
        headway < _SHORTEST_HEADWAY,
        "is too short for a headway in minutes. Multiply hours by 60, and a spreadsheet's times by 1440.",
    )
    if len(headway) and headway.max() <= _LONGEST_IN_HOURS and "min" not in fold(field):
        raise InputError(
            f"No headway in {field!r} is over {_LONGEST_IN_HOURS}, so they may be hours. Multiply them by 60 or, if "
            "they are minutes, name the field headway_min."
        )
    columns = bounds.columns(headway, headway, bounds.by_formula(headway))
    if not bounds.is_round:
        log.append("Windows follow the formula. For windows that add up by the hour, set WINDOW_SIZES to always round.")
    elif columns["feasible"].any():
        exact = replace(bounds, is_round=False).by_formula(headway)
        log.append(
            f"The formula's windows were rounded so that they nest. The mean window is "
            f"{np.nanmean(columns['chosen_window_min']):.0f} minutes in place of {np.nanmean(exact):.0f}, and "
            f"{columns['feasible'].sum():,} rows have one, in place of {np.isfinite(exact).sum():,}."
        )
    replaced = [name for name in layer.table.columns if fold(name) in columns]
    if others := [name for name in replaced if name != field]:
        log.append(f"These fields of the input were replaced by the results: {', '.join(others)}.")
    return replace(layer, table=layer.table.drop(columns=replaced).reset_index(drop=True).assign(**columns))


def _warnings(rows: pd.DataFrame, bounds: Bounds, days: str | None) -> list[str]:
    """What a feed with these windows would lose or show. A tap has no direction, so its route's worst row holds."""
    keys = [rows[name] for name in ("route_id", "time_of_day") if name in rows] if days else [rows.index]
    none, weak = ((rows["verdict"] == verdict).groupby(keys).transform("any") for verdict in (NO_WINDOW, WEAK))

    def named(chosen: pd.Series) -> str:
        if not days:
            return f"{chosen.sum():,} of {len(rows):,} rows"
        names = rows.get("route_name", rows["route_id"]).replace("", None).fillna(rows["route_id"])
        trips = rows["trips"][chosen].groupby([rows["route_id"], names]).sum().sort_values(ascending=False)
        return (
            f"{len(trips):,} of {rows['route_id'].nunique():,} routes ({some_of([name for _, name in trips.index])})"
            f"{' at some times of day' if 'time_of_day' in rows else ''}, with "
            f"{percent(trips.sum() / rows['trips'].sum())} of the trips"
        )

    found, wider = [], float(round_up(bounds.ceiling + 1))
    if none.any():
        wide = int(np.nan_to_num(round_up(max(120, 2 * rows["floor_min"][none].median())), nan=120))
        found.append(
            f"No window for {named(none)}: their gaps are over {bounds.ceiling:g} minutes. Cloak timestamps would "
            f"withhold all those taps. To keep them, set EXPOSED to widen there, and WIDE_WINDOW to {wide}."
        )
    if (weak & ~none).any():
        step = f" If users can do with windows of {wider:g} minutes, set CYCLE to {wider * bounds.resolution:g}."
        found.append(
            f"Weak windows for {named(weak & ~none)}: a window often holds one departure only, which shows the vehicle "
            f"that a rider took.{'' if np.isnan(wider) else step}"
        )
    if count := rows["two_feeds"].sum():
        found.append(
            f"A longer one of your cycles would protect {count:,} rows. The field “advice” says how to use it."
        )
    return found


def _statement(summary: str, figures: dict[str, Any], counts: dict[str, int], days: str | None) -> Statement:
    method = "Windows tried against the departures" if days else "Windows from each row's headway"
    return Statement(
        title="Cloaking windows",
        summary=f"{summary} These are the time windows that would hide which departure a tap belongs to. They were "
        "chosen from the service alone, and no rider's data was read. Cloaking is not differential privacy.",
        published="The time windows that would hide which departure a rider took.",
        protected="No rider's data was read.",
        trust="A verdict holds for the service that was read, and not for days with fewer departures.",
        facts=[
            Fact("method", "Method", method),
            Fact("service_days", "Days that the verdicts hold for", days, days or "those of the headway table"),
            Fact("epsilon", "Privacy loss ε", None, "none is spent, and none is promised"),
            Fact("ceiling_min", "Ceiling, minutes", figures["ceiling"]),
            Fact("widest_window_min", "Widest window chosen, minutes", figures["window"]),
            *(Fact(verdict.replace(" ", "_"), f"Rows: {verdict}", count) for verdict, count in counts.items()),
        ],
        not_protected=[
            "Linkage with a timetable on weak rows, where a window can still point to one departure.",
            "Rows with no window. Their taps must be withheld, or given a wider window than the ceiling.",
            "Days with less service than the days above, such as Sundays.",
            "First and last services, which no window hides.",
            "Other releases of the same taps with other windows, which narrow these.",
            "Any other fields of a headway table. The layer of windows repeats them as they are.",
        ],
        assumed_public=["The headways or departures, the routes and the stops.", "The parameters."],
    )


def _report(band: Band, summary: str, counts: dict[str, int], log: list[str]) -> Diagnostics:
    rows = band.layers["output"].table
    shown = [
        rows.columns[0],
        "route_name",
        "direction_id",
        "time_of_day",
        "floor_min",
        "alone_share",
        "verdict",
        "advice",
    ]
    troubled = rows.loc[rows["advice"].notna(), [name for name in dict.fromkeys(shown) if name in rows]]
    sections = [Section("Rows that are not protected", table=troubled)] if len(troubled) else []
    if band.alone:
        line = Series("all routes", list(band.alone), 100 * np.array(list(band.alone.values())))
        chart = Chart("Window, minutes", "Departures alone, %", [line])
        sections.insert(0, Section("One window for the whole network", chart=chart))
    return Diagnostics(
        title="Cloaking window band",
        summary=summary,
        facts=[Fact(verdict, verdict.capitalize(), count) for verdict, count in counts.items()],
        sections=[*sections, Section("Input", items=log or ["Every row was used as it is."])],
    )
