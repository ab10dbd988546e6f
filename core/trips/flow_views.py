"""The model as flows between places, as corridors between districts, and row by row."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np
import pandas as pd
import shapely

from ..geo.flows import flow_lines
from ..geo.projection import metric_crs, transform
from ..publishing.listing import joined
from ..result import Layer
from ..views.areas import Areas
from ..views.outlines import member_lists
from .corridors import Corridors
from .counts import Counts, mean_columns
from .districts import is_alone, weighted_centres
from .measuring import Measured
from .model import Model
from .place_views import least_count
from .request import Request
from .slots import Parts

_SELECTION = 4 / 3  # pairs that pass a threshold have had more than their share of noise
_DIRECTION = 0.12  # how far one direction is taken to differ from the mean of both, where only that was measured
_LUMP_VARIANCE = 1 / 3  # of what lumps would add if their remainders were not carried along a corridor
_TURN = np.linspace(0, 2 * np.pi, 17)
_LOOP = 0.15 * np.column_stack([-np.sin(_TURN), 1 - np.cos(_TURN)])  # in distances between places


@dataclass(frozen=True)
class FlowView:
    """A row for each published pair of places."""

    layer: Layer
    origins: np.ndarray
    destinations: np.ndarray
    counts: Counts
    threshold: int


@dataclass(frozen=True)
class CorridorView:
    """A row for each of `parts`, whose rows are the `corridors`."""

    layer: Layer
    corridors: Corridors
    parts: Parts
    counts: Counts


def flow_view(request: Request, measured: Measured, model: Model) -> FlowView:
    """Only pairs that had noise of their own can be published. Trips that end where they began are drawn as a loop."""
    places, large, flows = request.places, measured.large_pairs, measured.flows
    origins = destinations = trips = np.zeros(0, np.int64)
    scale = least = 0.0
    noise: float | np.ndarray = 0.0
    if large:
        origins, destinations, trips = large.origins, large.destinations, model.large_trips
        scale, least, noise = large.scale, large.threshold, 2 * (_SELECTION * large.scale) ** 2
        if flows and model.pairs:
            alone = is_alone(flows.node)
            in_model = pd.Series(model.pairs.trips, model.pairs.origins * request.rows + model.pairs.destinations)
            summed = in_model.reindex(origins * request.rows + destinations, fill_value=0).to_numpy()
            trips = np.where(alone[origins] & alone[destinations], summed, trips)
    elif flows and model.pairs:
        alone = np.append(is_alone(flows.district[flows.node])[:-1], False)
        own = alone[model.pairs.origins] & alone[model.pairs.destinations]
        origins, destinations, trips = model.pairs.origins[own], model.pairs.destinations[own], model.pairs.trips[own]
        scale, noise = flows.scale, 2 * (flows.scale * np.where(origins == destinations, 1 + flows.pooled, 1)) ** 2
        least = scale * log(max(alone.sum(), 1) ** 2 / 2) * (request.target_error is not None)
    threshold = max(least_count(request, model, scale), ceil(least), 1)
    shown = trips >= threshold
    variances = _variances(measured, model, trips, noise, pooled=not large)[shown]
    origins, destinations = origins[shown], destinations[shown]
    counts = Counts(trips[shown], variances, shown[shown])
    days = None if request.days is None else np.full(len(origins), request.days.sum())
    ends = {"origin": _ids(request, origins), "destination": _ids(request, destinations)}
    table = joined(ends, _count_columns(counts, days))
    if places.layer.geometry is None:
        return FlowView(Layer(table), origins, destinations, counts, threshold)
    lines = flow_lines(places.xy[origins], places.xy[destinations], places.layer.crs)
    local = (origins == destinations) & ~shapely.is_missing(lines)
    if local.any():
        low, high = np.nanquantile(places.xy, [0.1, 0.9], axis=0)
        spacing = (high - low).max() / np.sqrt(len(places))
        lines[local] = shapely.linestrings(places.xy[origins[local], None] + spacing * _LOOP)
    return FlowView(
        Layer(table, _drawable(lines), places.layer.crs, dimensions=1), origins, destinations, counts, threshold
    )


def corridor_view(request: Request, measured: Measured, model: Model) -> CorridorView | None:
    """The largest corridors have a row for each part that was measured, and the others one row for all slots."""
    corridors, times, pairs, slots = measured.corridors, measured.corridor_times, model.pairs, request.slots
    if corridors is None or pairs is None:
        return None
    count = len(corridors.kept)
    corridor = corridors.numbers(count)[corridors.district[pairs.origins], corridors.district[pairs.destinations]]
    split = times.part[:-1] if times else np.zeros((0, len(slots)), np.int64)
    measured_parts = int(split.max(initial=-1)) + 1
    unsplit = np.repeat(measured_parts + np.arange(count - len(split) + 1)[:, None], len(slots), axis=1)
    part = np.vstack([split, unsplit])  # its last row is the trips in no corridor
    if times and model.rows:
        trips = np.bincount(part[corridor[model.rows.pair], model.rows.slot], model.rows.trips, part.max() + 1)
    else:
        trips = np.bincount(corridor, pairs.trips, count + 1)
    parts, trips = Parts.of(part[:-1]), trips[:-1].astype(np.int64)
    variances = _variances(measured, model, trips, corridors.noise[parts.rows], pooled=True)
    if times:
        of_parts = _variances(measured, model, trips, 2 * times.table.scale**2, pooled=False)
        of_parts = of_parts + _LUMP_VARIANCE * (model.grain - 1) * trips
        variances = np.where(np.bincount(parts.rows)[parts.rows] > 1, of_parts, variances)
    counts = Counts(trips, variances, np.ones(len(trips), bool))

    district, busy = corridors.district[:-1], sum(side.fitted[:-1].sum(axis=1) for side in model.sides)
    members = np.array(member_lists(request.places.ids, Areas(district, np.ones(district.max() + 1))), dtype=object)
    busiest = pd.Series(busy).groupby(district).idxmax().to_numpy()
    ends = {"origin": corridors.origins[parts.rows], "destination": corridors.destinations[parts.rows]}
    table = joined(
        {"corridor_id": parts.rows.astype(np.int64) + 1},
        {f"{name}_near": _ids(request, busiest[end]) for name, end in ends.items()},
        dict(slots.columns(parts)),
        _count_columns(counts, None if request.days is None else slots.days(request.days, parts)),
        {"corridor_total": np.bincount(parts.rows, trips, count).astype(np.int64)[parts.rows]}
        if len(slots) > 1
        else {},
        {f"{name}_stop_ids": members[end] for name, end in ends.items()},
    )
    layer, placed = request.places.layer, np.isfinite(request.xy).all(axis=1)
    if layer.geometry is None or layer.crs is None or not placed.any():
        return CorridorView(Layer(table), corridors, parts, counts)
    centres = weighted_centres(np.nan_to_num(request.xy), (busy + 1) ** 2 * placed, district)
    centres = transform(centres, metric_crs(layer.geometry, layer.crs), layer.crs)
    centres[np.bincount(district, placed) == 0] = np.nan
    lines = flow_lines(centres[ends["origin"]], centres[ends["destination"]], layer.crs)
    return CorridorView(Layer(table, _drawable(lines), layer.crs, dimensions=1), corridors, parts, counts)


def model_layer(request: Request, model: Model) -> Layer:
    """A row for each origin, destination and slot that has a trip. An unknown end is NULL."""
    if model.pairs and model.rows:
        ends = {
            "origin": model.pairs.origins[model.rows.pair],
            "destination": model.pairs.destinations[model.rows.pair],
        }
        slot, trips = model.rows.slot, model.rows.trips
    else:
        origins, slot = np.nonzero(model.sides[0].trips)
        ends, trips = {"origin": origins}, model.sides[0].trips[origins, slot]
    described = request.slots.columns()
    if request.slots.timed:
        described = described.drop(columns="band", errors="ignore")
    ids = {name: _ids(request, rows) for name, rows in ends.items()}
    return Layer(joined(ids, dict(described.iloc[slot].reset_index(drop=True)), {"trips": trips}, copy=False))


def _variances(
    measured: Measured, model: Model, trips: np.ndarray, noise: float | np.ndarray, *, pooled: bool
) -> np.ndarray:
    """`noise` is the variance of the kept trips. With `pooled`, they come from the table of flows."""
    correction = model.correction
    variances = noise * correction.factor**2 + correction.unevenness(trips) + correction.shared_variance(trips)
    if pooled and measured.pooled:
        variances = variances + (_DIRECTION * trips) ** 2 + trips / 2
    return np.asarray(variances)


def _drawable(lines: np.ndarray) -> np.ndarray:
    """A line between places at one position has no length, and is not valid."""
    return np.where(shapely.is_valid(lines), lines, np.array(None))


def _count_columns(counts: Counts, days: np.ndarray | None) -> dict[str, object]:
    return {"noisy_count": counts.trips, "margin95": counts.margins, **mean_columns(None, counts, days)}


def _ids(request: Request, rows: np.ndarray) -> pd.Series:
    """The ids of these rows, in their own type; NULL for elsewhere."""
    ids = request.places.ids.reset_index(drop=True)
    if (rows == len(ids)).any():
        ids = (ids.astype("Int64") if ids.dtype.kind in "iu" else ids).reindex(range(len(ids) + 1))
    return ids.iloc[rows].reset_index(drop=True)
