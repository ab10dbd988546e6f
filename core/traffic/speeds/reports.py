"""What speeds add to the public statement of a traffic release, and to its private diagnostics."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ...privacy.legs import Legs
from ...privacy.lookups import Lookup
from ...privacy.meter import Receipt
from ...report.model import Chart, Diagnostics, Fact, Section, Series, Statement
from ...result import Layer
from ...views.sum_error import SumError
from ..layers import Views
from ..settings import Settings
from . import tuning
from .flow import HOUR, Flow, StreetRows
from .street_rows import rows_lookup

_TOO_SLOW = (
    "The feed reports less often than every two minutes, so the way between two positions is not known. Speeds and "
    "the vehicles that pass a street are left blank. Vehicle-km are given for areas and for the whole network."
)
_READING = (
    "A vehicle is under way while it drives or waits in a queue. A stop of up to two minutes counts in full, and one "
    "of five minutes or more is parking. Only vehicle_minutes includes parking.",
    "The speed is the vehicle-km divided by the time under way. The vehicles that pass are the vehicle-km divided by "
    "the length of the street. They count only the vehicles that report their positions, and not all traffic.",
    "A street is split by direction and by time interval as far as its traffic allows. The delay is the extra travel "
    "time against the street's quietest interval. A speed that is too uncertain is left blank.",
    "The margins allow for the noise, and for the usual error of the way between two positions. They are wider on a "
    "short street, and on one with a busy road close beside it. A short fast road among slow ones can still come out "
    "too slow. A field whose name begins with modelled has no margin, and cannot show an event on one street.",
)
_EXTREME = 100  # rows


def warnings(flow: Flow) -> list[str]:
    return [_TOO_SLOW] if flow.pace.too_slow else []


def statement(
    plain: Callable[[Receipt], Statement], flow: Flow, layers: dict[str, Layer], receipt: Receipt
) -> Statement:
    stated, totals = plain(receipt), layers["totals"].table
    whole, (reading, *others) = totals.iloc[0], stated.sections

    def total(field: str, label: str, margin: str = "") -> Fact:
        value, margin = float(whole[field]), whole[margin or f"{field}_margin95"]
        return Fact(field, label, value, f"{value:,.{int(value < 200)}f} ± {margin:,.{int(value < 200)}f}")

    added = [total("vehicle_minutes", "Vehicle-minutes in all", "margin95"), total("vehicle_km", "Vehicle-km in all")]
    if np.isfinite(whole["speed_kmh"]):
        added.append(total("speed_kmh", "Mean speed (km/h)"))
    errors = _sum_errors(flow)
    added.append(Fact("speed_errors", "Sums of km and of minutes under way", errors, "see Summarize a release"))
    facts = [new for fact in stated.facts for new in (added if fact.key == "vehicle_minutes" else [fact])]
    sections = [replace(reading, items=[*warnings(flow), *_READING, *reading.items[1:]])]
    if totals["speed_kmh"].iloc[1:].notna().any():
        speeds = totals["speed_kmh"].to_numpy()[1:]
        line = Series("speed", np.arange(1, len(speeds) + 1)[np.isfinite(speeds)], speeds[np.isfinite(speeds)])
        sections.append(Section("Mean speed", chart=Chart("Time interval", "km/h", [line])))
    published = "This is how many vehicles passed along each street and how fast, in all and by time."
    if flow.pace.too_slow:
        published = "This is how long vehicles spent on the roads, and how far they drove in each area and in all."
    elif layers["output"].table.empty:
        published = "This is how far vehicles drove in each area and how fast, where there were enough of them to tell."
    return replace(stated, published=published, facts=facts, sections=[*sections, *others])


def _sum_errors(flow: Flow) -> dict[str, list[dict[str, float]]]:
    """For each field, the errors of a sum of the model over the period and within one band."""
    minutes = [replace(each, relative=max(each.relative, flow.pace.whole_error)) for each in flow.model.sum_errors()]
    speed = float(flow.km.sum() / max(flow.model.by_segment.sum(), 1e-9))
    per_km = max(flow.groups.middle / HOUR / tuning.NOISE, speed)  # the noise on km, for each minute of noise

    def of_km(error: SumError) -> SumError:
        per_place, per_count = error.per_place * per_km**2, error.per_count * per_km**2 / max(speed, 1e-9)
        return replace(error, per_place=per_place, per_count=per_count, resolution=error.resolution * speed)

    found = {"vehicle_km": [of_km(error) for error in minutes]}
    if not flow.pace.too_slow:
        found["moving_minutes"] = minutes
    return {field: [error.to_dict() for error in errors] for field, errors in found.items()}


def true_figures(legs: Legs, rows: StreetRows, shown: Views, settings: Settings) -> dict[str, pd.DataFrame]:
    """Private: the true `vehicle_km` and `speed_kmh` of each row of the layers that have them with margins."""
    lookups = {"output": Lookup(shown.street_rows, ("cell",)), "areas": Lookup(shown.area_rows, ("cell",))}
    if len(rows.street):
        lookups["speeds"] = rows_lookup(rows.numbers, shown.street_rows, settings)
    sums = {key: legs.true_sums(lookup, len(shown.layers[key].table)) for key, lookup in lookups.items()}
    by_band = legs.true_sums(Lookup(settings.band_of_tick, ("tick",)), len(settings.bands))
    sums["totals"] = np.column_stack([by_band.sum(axis=1), by_band])[:, : len(shown.layers["totals"].table)]
    return {
        key: pd.DataFrame({"vehicle_km": km * settings.tick_minutes / HOUR, "speed_kmh": km / np.maximum(ticks, 1e-9)})
        for key, (_, ticks, km) in sums.items()
    }


def diagnostics(
    plain: Callable[[], Diagnostics], legs: Legs, street_rows: StreetRows, shown: Views, settings: Settings
) -> Diagnostics:
    names, rows = {"output": "Streets", "speeds": "Speeds", "areas": "Areas", "totals": "Totals"}, []
    for key, true in true_figures(legs, street_rows, shown, settings).items():
        table = shown.layers[key].table
        if key == "speeds":
            true = true.assign(vehicles=true.pop("vehicle_km") / table["length_km"])
        for field in true:
            given = table[field].notna()
            errors = (table[field] - true[field])[given].abs()
            held = 100.0 * (errors <= table[f"{field}_margin95"][given])
            relative: pd.Series = 100 * errors / np.maximum(np.maximum(table[field], true[field]), 1e-9)
            highest = held[true[field][given].nlargest(_EXTREME).index].mean()
            rows.append((names[key], field, int(given.sum()), relative.mean(), held.mean(), highest))
    columns = ["Layer", "Field", "Rows", "Mean error (%)", "Within the margin (%)", f"Of the {_EXTREME} highest (%)"]
    found, section = plain(), Section("Accuracy of speeds", table=pd.DataFrame(rows, columns=columns))
    return replace(found, sections=[found.sections[0], section, *found.sections[1:]])
