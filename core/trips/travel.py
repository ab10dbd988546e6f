"""Mean minutes and kilometres of trips, and how they are distributed.

A trip counts for a bound at most, which is chosen from the noisy distribution. One table then gives a row's count and
both of its sums: see `Corners`.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd

from ..estimate.correction import Correction
from ..estimate.districts import districts
from ..estimate.estimate import Figures
from ..estimate.means import apart, means, rounded_margins, shares
from ..estimate.totals import Total, combined
from ..estimate.updating import TINY
from ..privacy.lookups import Amount, Batch, Corners, Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Riders
from ..publishing.listing import joined
from ..report.model import Fact
from ..result import Layer
from ..taps.legs import KM, MINUTES
from ..views.areas import Areas, meets_target
from ..views.outlines import area_layer
from ..views.slots import Parts
from ..views.widening import widen
from . import tuning
from .corridors import choose_corridors
from .flow_views import CorridorView, corridor_view
from .measuring import Measured
from .model import Model
from .request import SIDES, Request

_EDGES = {
    MINUTES: (0, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 720),
    KM: (0, 0.5, 1, 2, 3, 5, 7.5, 10, 15, 20, 30, 50, 75, 100, 200, 500),
}
_DECIMALS = {MINUTES: 1, KM: 2}
_CLASS_SDS = 3.0  # the trips of a published class, in standard deviations of their noise
_UNTIMED = "not timed"
_FIELDS = ("mean_minutes", "minutes_margin95", "mean_km", "km_margin95")


@dataclass(frozen=True)
class Travel:
    layer: Layer
    most: dict[str, float]
    share_timed: float | None

    @property
    def facts(self) -> list[Fact]:
        share = self.share_timed
        return [
            Fact(
                "share_timed", "Trips with a travel time", share, "withheld" if share is None else f"about {share:.0%}"
            ),
            *(Fact(f"most_{name}", f"In a mean, the most {name} of a trip", most) for name, most in self.most.items()),
        ]


def measure_travel(
    riders: Riders, request: Request, measured: Measured, model: Model, longest: float, epsilon: Fraction
) -> Travel:
    """Spends `epsilon`. `longest` is the most minutes of a trip that is timed."""
    slots, least = request.slots, request.one_person(riders.bounds.cap)
    across = np.hypot(*(np.nanmax(request.stop_xy, axis=0) - np.nanmin(request.stop_xy, axis=0))) / 1000
    limits = {MINUTES: longest, KM: float(np.ceil(across + tuning.PLACE_KM))}
    edges = {name: np.array([*(e for e in _EDGES[name] if e < limit), limit], float) for name, limit in limits.items()}
    riders.mark(partial(_classes, edges))
    classes = {}
    for name, own in edges.items():
        lookup = Lookup(np.arange(len(own) - 1, dtype=np.int64), (f"class of {name}",), _UNTIMED)
        classes[name] = riders.table(f"trips by {name}", [lookup], len(own) - 1, epsilon * tuning.CLASSES_SHARE, apart)
    most = {name: _bound(table, edges[name]) for name, table in classes.items()}
    lost = np.array([[_lost(table, edges[name], most[name])] for name, table in classes.items()])
    corners = Corners([Amount(name, bound) for name, bound in most.items()])
    for_one = max(_needed(table, edges[name], most[name]) for name, table in classes.items())
    for_one *= tuning.TRAVEL_SPARE * riders.bounds.cap / request.merging_target
    for_means = epsilon * (1 - 2 * tuning.CLASSES_SHARE)
    epsilons, view = _split(request, for_means, for_one, corridors=True), None
    if "areas" in epsilons:
        view = _corridors(request, measured, model, for_one / float(epsilons["corridors"]))
    if not view:
        epsilons = _split(request, for_means, for_one, corridors=False)

    tolerated = request.merging_target * tuning.MAIN_TOLERANCE  # the rows are planned to meet the target itself

    def measure(name: str, lookup: Lookup, rows: int) -> Figures:
        timed = [replace(lookup, unless=_UNTIMED)]
        table = riders.table(f"minutes and km of {name}", timed, rows, epsilons[name], apart, amount=corners)
        found = means(table, corners.worth, model.correction, least + tuning.REAL_SCALES * table.scale)
        # The nearer a mean is to its bound, the more of its trips were cut.
        cut = found.values * (lost + (found.values / corners.worth.max(axis=1, keepdims=True)) ** 4 / 2)
        found = replace(found, variances=found.variances + cut**2)
        return found.where(found.shown & meets_target(found.values, found.variances, tolerated))

    tables = [_rows("all trips", measure("all trips", Lookup(np.zeros((), np.int64)), 1))]
    boardings, areas = model.sides[0].estimate.values + TINY, Layer(pd.DataFrame())
    if "intervals" in epsilons:
        rows = boardings.sum(axis=0) / boardings.sum() * float(epsilons["intervals"]) / for_one
        runs = Parts.of(widen(rows[None, :, None], slots.per_group, lambda sums: sums[..., 0] >= 1))
        found = measure("intervals", Lookup(runs.numbers[0], (slots.lookup(),)), runs.count)
        tables.append(_rows("interval" if slots.timed else "category", found, dict(slots.columns(runs))))
    if view:
        count, named = len(view.corridors.kept), view.layer.table
        numbers, ends = view.corridors.numbers(count), (request.end(side, view.corridors.district) for side in SIDES)
        found = measure("corridors", Lookup(np.where(numbers < count, numbers, -1), tuple(ends)), count)
        table = _rows("corridor", found).iloc[named["corridor_id"] - 1].reset_index(drop=True)
        table = joined(dict(table), dict(named.filter(regex="^(name|origin|destination)")))
        tables.append(table.dropna(subset=list(_FIELDS), how="all"))
    tables += [_distribution(name, edges[name], each, model.correction, least) for name, each in classes.items()]
    if "areas" in epsilons:
        count = int(min(float(epsilons["areas"]) / for_one, len(request.places)))
        district = districts(request.xy, busy := boardings[:-1].sum(axis=1), count)
        areas = area_layer(request.places, Areas(district, np.ones(district.max() + 1, bool)), busy)
        found = measure("areas", request.end("origin", np.append(district, -1)), len(areas.table))
        tables.append(_rows("area", found, dict(areas.table[["name", "stop_ids"]])))
    timed = combined([Total.of(table) for table in classes.values()])
    share = round(min(timed.value / max(model.correction.kept.value, 1), 1.0), 2)
    return Travel(_one_layer(tables, areas), most, share if tables[0]["mean_minutes"].notna().any() else None)


def _needed(table: Measurement, edges: np.ndarray, most: float) -> float:
    """The relative mean error of the mean of all trips, with noise of scale 1. `table` has their classes."""
    counts = np.maximum(table.values, TINY) * (edges[:-1] < most)
    mean = np.average(edges[:-1] + np.diff(edges) / 2, weights=counts)
    return float(np.sqrt(2) * np.hypot(mean, most - mean) / mean / max(table.values.sum(), 1))


def _split(request: Request, epsilon: Fraction, for_one: float, *, corridors: bool) -> dict[str, Fraction]:
    """A row of all trips needs the ε `for_one`. Intervals and areas are left out if they would have very few rows."""
    weights = {name: weight for name, weight in tuning.TRAVEL_WEIGHTS.items() if corridors or name != "corridors"}
    for name, most in (("intervals", len(request.slots)), ("areas", len(request.places))):
        if most < 2 or epsilon * weights[name] / sum(weights.values()) < tuning.FEWEST_TRAVEL_ROWS * for_one:
            del weights[name]
    return {name: epsilon * weight / sum(weights.values()) for name, weight in weights.items()}


def _corridors(request: Request, measured: Measured, model: Model, share: float) -> CorridorView | None:
    """A mean needs that `share` of the trips, far more than a count does. So these are coarser than those of counts."""
    if not (measured.flows and measured.corridors):
        return None
    busy, cap = sum(side.mean for side in measured.places) / 2, measured.bounds.cap
    fewest = share * tuning.CORRIDOR_NEED * model.correction.kept.value
    corridors = choose_corridors(request, measured.flows, np.asarray(busy), measured.crowds.pairs, cap, fewest)
    if len(corridors.kept) < 2:
        return None
    return corridor_view(request, replace(measured, corridors=corridors, corridor_times=None), model)


def _classes(edges: dict[str, np.ndarray], batch: Batch) -> dict[str, np.ndarray]:
    classes = {name: np.searchsorted(own[1:-1], batch.columns[name], "right") for name, own in edges.items()}
    marks = {f"class of {name}": found.astype(np.int8) for name, found in classes.items()}
    return marks | {_UNTIMED: np.isnan(batch.columns[MINUTES])}


def _bound(table: Measurement, edges: np.ndarray) -> float:
    """One class past the first edge that few trips exceed. The less noise there is, the fewer that are."""
    beyond = np.append(np.cumsum(table.values[::-1])[::-1], 0)
    noise = np.sqrt(np.arange(len(edges))[::-1] * table.variance)
    few = np.clip(tuning.CUT_TRIPS * beyond[0], 2 * noise, 20 * noise) + 0.5
    return float(edges[min(int(np.argmax(beyond <= few)) + 1, len(edges) - 1)])


def _lost(table: Measurement, edges: np.ndarray, most: float) -> float:
    """The share of the sum that lies past the bound, from the classes that stand out from their noise."""
    counts, middles = np.maximum(table.values - 2 * table.scale, TINY), edges[:-1] + np.diff(edges) / 2
    return float(counts @ np.maximum(middles - most, 0) / (counts @ middles))


def _distribution(
    name: str, edges: np.ndarray, table: Measurement, correction: Correction, least: float
) -> pd.DataFrame:
    """Thin classes are joined with their neighbours."""
    cells = np.column_stack([table.values, np.full(len(table.values), table.variance)])
    run = widen(cells[None], len(cells), lambda sums: sums[..., 0] > least + _CLASS_SDS * np.sqrt(abs(sums[..., 1])))[0]
    found, edges = shares(table, correction, least, run), edges[np.unique(run, return_index=True)[1]]
    values, margins = np.round(found.values, 3), rounded_margins(found.variances, 3)
    shown = found.shown & (margins < values)
    classes = {"travel_of": f"class of {name}", "class_from": edges, "class_to": np.append(edges[1:], np.nan)}
    return pd.DataFrame(
        classes | {"share": np.where(shown, values, np.nan), "share_margin95": np.where(shown, margins, np.nan)}
    )


def _rows(travel_of: str, found: Figures, names: dict[str, object] | None = None) -> pd.DataFrame:
    columns = []
    for values, variances, shown, decimals in zip(
        found.values, found.variances, found.shown, _DECIMALS.values(), strict=True
    ):
        columns += [
            np.where(shown, each, np.nan) for each in (np.round(values, decimals), rounded_margins(variances, decimals))
        ]
    return joined({"travel_of": [travel_of] * len(columns[0])}, dict(zip(_FIELDS, columns, strict=True)), names or {})


def _one_layer(tables: list[pd.DataFrame], areas: Layer) -> Layer:
    """The last rows are those of the `areas`, and only they have shapes."""
    blank = {name: table[name].iloc[:0] for table in tables for name in table}
    filled = [{name: table.get(name, none.reindex(table.index)) for name, none in blank.items()} for table in tables]
    whole = pd.concat(map(pd.DataFrame, filled), ignore_index=True)
    if areas.geometry is None:
        return Layer(whole)
    return replace(areas, table=whole, geometry=np.append(np.full(len(whole) - len(areas.table), None), areas.geometry))
