"""The band's layers, from planned or observed departures."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..gtfs.calls import changes
from ..gtfs.service import Service
from ..gtfs.timetable import Timetable
from ..progress import Progress
from ..result import Layer
from ..taps.windows import DAY_MINUTES, clock_minutes, period_texts
from .bounds import Bounds, percent
from .simulation import Groups, Simulation

_UNIDENTIFIED = "These trips may be of several routes, or out of service. Give TRIPS or GTFS to tell."


@dataclass(frozen=True)
class Band:
    layers: dict[str, Layer]
    figures: dict[str, float] = field(default_factory=dict)
    alone: dict[float, float] = field(default_factory=dict)  # by window, were it used on every route


def simulate(
    service: Service,
    bounds: Bounds,
    target: float,
    starts: tuple[int, ...],
    offset: float | None,
    with_stops: bool,
    log: list[str],
    progress: Progress,
) -> Band:
    """A row of the band is a line in a period of the day, and is numbered line × periods + period."""
    timetable = service.timetable
    run = Simulation(timetable, service.origin, service.clock, bounds, starts)
    progress(0.1)
    whole_day = run.groups(run.line, len(timetable.lines))
    progress(0.15)

    def rows_of(run: Simulation, offset: float | None) -> tuple[float, np.ndarray, Groups]:
        offset = run.best_offset(whole_day) if offset is None else offset
        row = run.line.astype(np.int64) * len(starts) + run.periods(offset)
        return offset, row, run.groups(row, len(whole_day.floor) * len(starts)) if starts[1:] else deepcopy(whole_day)

    asked, (offset, row, lines) = offset, rows_of(run, offset)
    levels = [lines]
    progress(0.25)
    stations, count = timetable.stops.stations(), len(timetable.stops)
    first = np.flatnonzero(changes(row) | changes(run.stop))  # most departures follow one of the same row and stop
    served = row[first] * count + run.stop[first]
    member, places = pd.factorize(row[first] * count + stations[run.stop[first]])
    progress(0.3)
    if with_stops:
        levels.append(run.groups(np.repeat(member, np.diff(first, append=len(row))), len(places)))
    alone = run.choose(levels, offset, target, progress.part(0.35, 0.8))
    if bounds.is_round:
        free = run.under(replace(bounds, is_round=False))
        free_offset, _, free_lines = rows_of(free, asked)
        free.choose([free_lines], free_offset, target, progress.part(0.8, 0.9))
        log.append(_cost_of_rounding(lines, free_lines))
    else:
        log.append(
            f"Windows are to the minute, and start {offset:g} minutes after midnight. For windows that add up by the "
            "hour and compare between routes, set WINDOW_SIZES to round."
        )

    identified = timetable.trips["identified"].to_numpy(bool) if "identified" in timetable.trips else None

    def verdicts(groups: Groups) -> dict[str, Any]:
        """Trips with no known route may be of several routes, or out of service, so they prove no protection."""
        if identified is None:
            return run.columns(groups, offset)
        unproven = groups.protected & (np.bincount(groups.member, ~identified[run.trip], len(groups.floor)) > 0)
        columns = run.columns(replace(groups, protected=groups.protected & ~unproven), offset)
        return columns | {"advice": np.where(unproven, _UNIDENTIFIED, columns["advice"])}

    def described(rows: np.ndarray) -> pd.DataFrame:
        table = service.lines.table.iloc[rows // len(starts)].reset_index(drop=True)
        directions = table["direction_id"].where(table["direction_id"] != "", None)
        usual = directions.dropna().isin(["0", "1"]).all()
        table["direction_id"] = pd.to_numeric(directions).astype("Int64") if usual else directions
        if len(starts) > 1:
            table["time_of_day"] = np.array(period_texts(starts), object)[rows % len(starts)]
        return table

    rows = np.arange(len(lines.floor))
    table = described(rows).assign(trips=_trips(timetable, run, row, len(rows)), **verdicts(lines))
    output = replace(service.lines.take(rows // len(starts)), table=table).take(np.flatnonzero(lines.departures))
    layers = {"output": output}
    progress(0.95)
    if with_stops:
        served_row, stop = np.divmod(np.unique(served), count)
        group = pd.Index(places).get_indexer(served_row * count + stations[stop])
        results = pd.DataFrame({"trips": levels[1].departures, **verdicts(levels[1])})
        stops = timetable.stops.layer.take(stop)
        parts = [
            stops.table[["stop_id", "stop_name"]],
            described(served_row),
            results.iloc[group].reset_index(drop=True),
        ]
        layers["stops"] = replace(stops, table=pd.concat(parts, axis=1))
    return Band(layers, {"offset": offset, "alone_share": _mean(lines, lines.alone)}, alone)


def _mean(groups: Groups, values: np.ndarray) -> float:
    """Over the departures that have a value."""
    weights = groups.departures * ~np.isnan(values)
    return float(np.nan_to_num(values) @ weights / max(1, weights.sum()))


def _cost_of_rounding(rounded: Groups, free: Groups) -> str:
    means = [f"{_mean(each, each.window):.0f}" for each in (rounded, free)]
    compared = {
        "the mean window is {} minutes in place of {}": [] if np.isnan(rounded.window).all() else means,
        "{} of departures are on protected routes in place of {}": [
            percent(_mean(each, each.protected)) for each in (rounded, free)
        ],
        "{} of departures are on routes with no window in place of {}": [
            percent(_mean(each, np.isnan(each.window))) for each in (rounded, free)
        ],
    }
    costs = [text.format(*pair) for text, pair in compared.items() if len(set(pair)) > 1]
    return (
        f"Round windows nest, so rows add up and routes compare. Against "
        f"windows to the minute, {', and '.join(costs) or 'they cost nothing here'}."
    )


def _trips(timetable: Timetable, run: Simulation, row: np.ndarray, rows: int) -> np.ndarray:
    """The trips with a departure in each row. Where trips are not known, the departures at its busiest stop."""
    if any(len(path) > 1 for path in timetable.paths):
        seen = np.zeros((len(timetable.trips), rows // len(timetable.lines)), bool)
        seen[run.trip, row % seen.shape[1]] = True
        trip, period = np.nonzero(seen)
        return np.bincount(timetable.trips["line"].to_numpy()[trip] * seen.shape[1] + period, minlength=rows)
    busiest = pd.DataFrame({"row": row, "stop": run.stop}).value_counts().groupby("row").max()
    return busiest.reindex(range(rows), fill_value=0).to_numpy(np.int64)


def period_starts(times_of_day: str | None, bounds: Bounds) -> tuple[int, ...]:
    starts = sorted({minute % DAY_MINUTES for minute in clock_minutes("TIMES_OF_DAY", times_of_day or "")})
    starts = starts if len(starts) > 1 else sorted({0, *starts})
    if len(starts) > 1 and np.diff(starts, append=starts[0] + DAY_MINUTES).min() < bounds.ceiling:
        raise InputError(f"The times in TIMES_OF_DAY must be at least a window apart ({bounds.ceiling:g} minutes).")
    step = min(bounds.ceiling, 60)
    if bounds.is_round and any(start % step for start in starts):
        raise InputError(
            f"Round windows need the times in TIMES_OF_DAY to be multiples of {step:g} minutes. Move them, or set "
            "WINDOW_SIZES to narrowest."
        )
    return tuple(starts)
