"""The band's layers, from planned or observed departures."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import shapely

from ..checks import Number
from ..errors import InputError
from ..geo.projection import WGS84
from ..gtfs.calendar import date_text, day_origin
from ..gtfs.feed import FeedSource
from ..gtfs.observed import Observed
from ..gtfs.schedule import Schedule
from ..gtfs.shapes import line_shapes
from ..gtfs.timetable import Timetable
from ..progress import Progress
from ..reading.clock import Clock, Moment
from ..reading.table import Source, as_table
from ..reading.timestamps import DAY
from ..result import Layer
from .bounds import Bounds
from .simulation import Simulation
from .windows import DAY_MINUTES, OFFSET_VERSION, clock_minutes, offset_in_minutes, period_texts


@dataclass(frozen=True)
class Service:
    timetable: Timetable
    origin: int  # the instant that the timetable's seconds count from
    clock: Clock
    lines: Layer  # route_id, route_name, direction_id


@dataclass(frozen=True)
class Band:
    layers: dict[str, Layer]
    figures: dict[str, float] = field(default_factory=dict)
    alone: dict[float, float] = field(default_factory=dict)  # by window, were it used on every route


def read_service(
    gtfs: FeedSource | None,
    date: Moment | None,
    observed: Source | None,
    fields: tuple[str | None, str | None, str | None],
    trips: Source | None,
    clock: Clock,
    log: list[str],
    progress: Progress,
) -> Service:
    """Given both, the departures are the observed ones, and the feed supplies stops, routes and shapes."""
    day = _day(date)
    if gtfs is not None:
        schedule = Schedule(gtfs)
        planned = _planned(
            schedule, day if observed is None else None, log, progress.part(0, 1 if observed is None else 0.5)
        )
        if observed is None:
            return planned
        clock, progress = replace(clock, zone=clock.zone or schedule.clock.zone), progress.part(0.5, 1)
        trips = schedule.trips if trips is None else trips
    assert observed is not None
    source = Observed(as_table(observed), *fields, None if trips is None else as_table(trips))
    timetable, origin = source.timetable(None if gtfs is None else schedule.stops, clock, day, log, progress)
    log.append(f"The windows rest on {len(timetable.time):,} observed departures.")
    if gtfs is None:
        return Service(timetable, origin, clock, Layer(timetable.lines))
    routes, own = planned.lines.table.groupby("route_id").indices, line_shapes(timetable, None, progress.part(1, 1))
    assert planned.lines.geometry is not None
    for line, route in enumerate(timetable.lines["route_id"]):
        if route in routes and len(parts := shapely.get_parts(planned.lines.geometry[routes[route]])):
            own[line] = shapely.multilinestrings(parts)
    return Service(timetable, origin, clock, _lines(timetable, schedule, own))


def _day(date: Moment | None) -> int | None:
    try:
        start = Clock().period(date and str(date)[:10], None)[1].start
    except InputError:
        raise InputError(f"DATE must be a date such as 2026-03-01, not {date!r}.") from None
    return None if start is None else start // DAY


def _planned(schedule: Schedule, day: int | None, log: list[str], progress: Progress) -> Service:
    chosen = schedule.service_day(day)
    timetable = schedule.timetable([] if chosen is None else [chosen], log, progress.part(0, 0.9))
    if chosen is not None:
        why = ", the busiest service day" if day is None else ""
        log.append(f"The feed has {len(timetable.trips):,} trips on {date_text(chosen)}{why}.")
    lines = _lines(timetable, schedule, line_shapes(timetable, schedule.feed, progress.part(0.9, 1)))
    return Service(timetable, day_origin(chosen or 0, schedule.clock), schedule.clock, lines)


def _lines(timetable: Timetable, schedule: Schedule, shapes: np.ndarray) -> Layer:
    lines = timetable.lines.copy()
    lines.insert(1, "route_name", lines["route_id"].map(schedule.route_names()).astype(object))
    return Layer(lines, shapes, WGS84, dimensions=1)


def simulate(
    service: Service,
    bounds: Bounds,
    target: float,
    times_of_day: str | None,
    offset: Number | None,
    with_stops: bool,
    log: list[str],
    progress: Progress,
) -> Band:
    starts = _period_starts(times_of_day, bounds)
    timetable = service.timetable
    run = Simulation(timetable, service.origin, service.clock, bounds, starts)
    progress(0.1)
    whole_day = run.groups(run.line, len(timetable.lines))
    progress(0.15)
    origin = run.best_offset(whole_day) if offset is None else offset_in_minutes(offset)
    log.append(f"Windows start {origin:g} minutes after midnight (offset version {OFFSET_VERSION}).")
    progress(0.2)
    row = run.line * np.int64(len(starts)) + run.periods(origin)
    levels = [whole_day if len(starts) == 1 else run.groups(row, len(timetable.lines) * len(starts))]
    progress(0.25)
    stations, count = timetable.stops.stations(), len(timetable.stops)
    member, places = pd.factorize(row * count + stations[run.stop])
    progress(0.3)
    if with_stops:
        levels.append(run.groups(member, len(places)))
    alone = run.choose(levels, origin, target, progress.part(0.35, 0.9))

    def described(rows: np.ndarray) -> pd.DataFrame:
        table = service.lines.table.iloc[rows // len(starts)].reset_index(drop=True)
        directions = table["direction_id"].where(table["direction_id"] != "", None)
        usual = directions.dropna().isin(["0", "1"]).all()
        table["direction_id"] = pd.to_numeric(directions).astype("Int64") if usual else directions
        if len(starts) > 1:
            table["time_of_day"] = np.array(period_texts(starts), object)[rows % len(starts)]
        return table

    lines = levels[0]
    rows = np.arange(len(lines.floor))
    table = described(rows).assign(trips=_trips(timetable, run, row, len(rows)), **run.columns(lines, origin))
    output = replace(service.lines.take(rows // len(starts)), table=table).take(np.flatnonzero(lines.departures))
    layers = {"output": output}
    progress(0.95)
    if with_stops:
        served_row, stop = np.divmod(np.sort(pd.unique(row * count + run.stop)), count)
        group = pd.Index(places).get_indexer(served_row * count + stations[stop])
        results = pd.DataFrame({"trips": levels[1].departures, **run.columns(levels[1], origin)})
        stops = timetable.stops.layer.take(stop)
        parts = [
            stops.table[["stop_id", "stop_name"]],
            described(served_row),
            results.iloc[group].reset_index(drop=True),
        ]
        layers["stops"] = replace(stops, table=pd.concat(parts, axis=1))
    overall = float(lines.alone @ lines.departures / max(1, lines.departures.sum()))
    return Band(layers, {"offset": origin, "alone_share": overall}, alone)


def _trips(timetable: Timetable, run: Simulation, row: np.ndarray, rows: int) -> np.ndarray:
    """The trips with a departure in each row. Where trips are not known, the departures at its busiest stop."""
    if any(len(path) > 1 for path in timetable.paths):
        seen = np.zeros((len(timetable.trips), rows // len(timetable.lines)), bool)
        seen[run.trip, row % seen.shape[1]] = True
        trip, period = np.nonzero(seen)
        return np.bincount(timetable.trips["line"].to_numpy()[trip] * seen.shape[1] + period, minlength=rows)
    busiest = pd.DataFrame({"row": row, "stop": run.stop}).value_counts().groupby("row").max()
    return busiest.reindex(range(rows), fill_value=0).to_numpy(np.int64)


def _period_starts(times_of_day: str | None, bounds: Bounds) -> tuple[int, ...]:
    starts = sorted({minute % DAY_MINUTES for minute in clock_minutes("TIMES_OF_DAY", times_of_day or "")})
    starts = starts if len(starts) > 1 else sorted({0, *starts})
    if len(starts) > 1 and np.diff(starts, append=starts[0] + DAY_MINUTES).min() < bounds.ceiling:
        raise InputError(f"The times in TIMES_OF_DAY must be at least a window apart ({bounds.ceiling:g} minutes).")
    return tuple(starts)
