"""The departures that a band rests on, planned or observed, with their routes on the map."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..geo.projection import WGS84
from ..progress import Progress
from ..reading.clock import Clock
from ..reading.table import as_table
from ..result import Layer
from .calendar import date_text, day_origin
from .observed import Observed
from .schedule import Schedule
from .shapes import line_shapes
from .timetable import Timetable


@dataclass(frozen=True)
class Service:
    timetable: Timetable
    origin: int  # the instant that the timetable's seconds count from
    clock: Clock
    lines: Layer  # route_id, direction_id and, from a feed, route_name
    days: str  # that the departures are of, in words


def planned_service(schedule: Schedule, day: int | None, log: list[str], progress: Progress) -> Service:
    chosen = schedule.service_day(day)
    timetable = schedule.timetable([] if chosen is None else [chosen], log, progress.part(0, 0.9))
    if chosen is not None:
        why = ", the busiest service day" if day is None else ""
        log.append(f"The feed has {len(timetable.trips):,} trips on {date_text(chosen)}{why}.")
    lines = _lines(timetable, schedule, line_shapes(timetable, schedule.feed, progress.part(0.9, 1)))
    days = "none" if chosen is None else date_text(chosen)
    return Service(timetable, day_origin(chosen or 0, schedule.clock), schedule.clock, lines, days)


def observed_service(
    observed: Observed, schedule: Schedule | None, day: int | None, clock: Clock, log: list[str], progress: Progress
) -> Service:
    """A feed, if there is one, supplies the stops, the routes of the trips and their shapes."""
    days = "all the observed days together" if day is None else date_text(day)
    if schedule is None:
        timetable, origin = observed.timetable(None, clock, day, log, progress)
        return Service(timetable, origin, clock, Layer(timetable.lines), days)
    busiest = schedule.service_day(None)
    planned = schedule.timetable([] if busiest is None else [busiest], [], progress.part(0, 0.35))
    planned_shapes = line_shapes(planned, schedule.feed, progress.part(0.35, 0.4))
    observed = replace(observed, trips=observed.trips or as_table(schedule.trips), routes=schedule.route_ids)
    timetable, origin = observed.timetable(schedule.stops, clock, day, log, progress.part(0.4, 1))
    shapes, routes = line_shapes(timetable, None, progress.part(1, 1)), planned.lines.groupby("route_id").indices
    for line, route in enumerate(timetable.lines["route_id"]):
        if route in routes and len(parts := shapely.get_parts(planned_shapes[routes[route]])):
            shapes[line] = shapely.multilinestrings(parts)
    return Service(timetable, origin, clock, _lines(timetable, schedule, shapes), days)


def _lines(timetable: Timetable, schedule: Schedule, shapes: np.ndarray) -> Layer:
    lines = timetable.lines.copy()
    lines.insert(1, "route_name", lines["route_id"].map(schedule.route_names()).astype(object))
    return Layer(lines, shapes, WGS84, dimensions=1)
