"""Choose epsilon for trips: what each ε, unit and interval would publish."""

from collections.abc import Sequence
from dataclasses import asdict
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd

from .. import limits
from ..checks import Number, positive
from ..errors import InputError
from ..privacy.units import DAYS_OF
from ..progress import SILENT, Progress
from ..publishing.published import AnyRelease
from ..reading.clock import Clock
from ..result import Analysis, Layer, Private
from ..trips.forecast import Population, forecast
from ..views.bands import DAY_MINUTES, time_bands
from ..views.slots import Slots
from .choice import compared_epsilons
from .preview_report import WHOLE, findings, report
from .riders import BY_HOUR, Riders, described_riders, request_for

_MONDAY = pd.Timestamp("2001-01-01")  # where the period is taken to begin
_FIELDS = {"places": "places_published", "share": "share_published", "slot_threshold": "interval_threshold"}


def preview_trips(
    earlier: AnyRelease | None = None,
    *,
    riders: Number | None = None,
    trips: Number | None = None,
    places: Number | None = None,
    days: Number | None = None,
    time_band: Number | None = None,
    alightings: bool = False,
    target_error: Number = 0.1,
    epsilons: str | Sequence[Number] | None = None,
    progress: Progress = SILENT,
) -> Analysis:
    """Forecasts `privatize_trips` with its model, from an `earlier` release or from declared numbers. Spends nothing.

    "output" has a row for each unit, for the whole period and for `time_band` (or hours), and for each of `epsilons`:
    `unit`, `interval`, `epsilon`, `epsilon_regular` (of a rider who travels every day), `cap`, `threshold`,
    `places_published`, `share_published`, `interval_threshold` and `share_in_intervals`.
    """
    positive("TARGET_ERROR", target_error, at_most=1)
    known, compared = described_riders(earlier, riders, trips, places, days), sorted(compared_epsilons(epsilons))
    positive("1 ÷ the smallest of EPSILONS", float(1 / compared[0]), at_most=10**4)
    if time_band and time_band >= DAY_MINUTES and not known.days:
        raise InputError("Counts by date need DAYS.")
    clock, period = Clock().period(str(_MONDAY), str(_MONDAY + pd.Timedelta(days=known.days or 1)))
    bands = time_bands(60 if time_band is None else time_band, False, clock, period)
    size, destinations = len(known.trips), alightings or known.destinations
    rows = []
    for number, (unit, mean) in enumerate(known.means.items()):
        progress(number / len(known.means))
        units = -(-(known.days or 1) // DAYS_OF[unit]) if unit in DAYS_OF else int(unit == "rider")
        for slots in (Slots(None), Slots(bands)):
            limits.TRIP_CELLS.check(size * len(slots))
            people = Population(known.trips, _slot_shares(slots), mean, known.balanced)
            for epsilon in compared:
                request = request_for(size, slots, destinations, epsilon, target_error, units)
                choice = {"unit": unit, "interval": str(slots.bands or WHOLE), "epsilon": float(epsilon)}
                rows.append(
                    choice | {"epsilon_regular": float(epsilon * units) or None} | asdict(forecast(request, people))
                )
    table = pd.DataFrame(rows).rename(columns=_FIELDS | {"share_in_slots": "share_in_intervals"})
    table = table.astype({"epsilon_regular": float, "threshold": "Int64", "interval_threshold": "Int64"})
    table["share_in_intervals"] = table["share_in_intervals"].where(table["interval"] != WHOLE)
    table = table.round({"share_published": 2, "share_in_intervals": 2})
    return _analysis(table, known, destinations, min(compared, key=lambda epsilon: abs(np.log(float(epsilon)))))


def _slot_shares(slots: Slots) -> np.ndarray:
    """Of the trips, on usual days."""
    if not slots.bands or slots.bands.dated:
        return np.full(len(slots), 1 / len(slots))
    minutes = np.arange(DAY_MINUTES, dtype=np.int64)
    return np.bincount(minutes // slots.bands.minutes, BY_HOUR[minutes // 60] / BY_HOUR.sum() / 60)


def _analysis(table: pd.DataFrame, known: Riders, destinations: bool, usual: Fraction) -> Analysis:
    """The key figures are those of the strongest unit, for the whole period, at the `usual` ε."""
    at_usual = table[table["epsilon"] == float(usual)]
    first, lines = at_usual.iloc[0], findings(at_usual, known, destinations)
    figures = {
        "threshold": None if pd.isna(first["threshold"]) else int(first["threshold"]),
        "stops_lost": len(known.trips) - int(first["places_published"]),
        "riders_published": float(first["share_published"]),
    }
    return Analysis({"output": Layer(table)}, figures, Private(partial(report, table, known, lines), lines))
