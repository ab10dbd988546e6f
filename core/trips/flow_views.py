"""The model as flows between places, as corridors between districts, and row by row."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np
import pandas as pd
import shapely

from ..estimate.districts import is_alone, weighted_middles
from ..estimate.estimate import Figures, OwnCells
from ..estimate.shrinkage import MARGIN_PER_SD
from ..geo.flows import flow_lines
from ..geo.projection import metric_crs, transform
from ..publishing.listing import joined
from ..result import Layer
from ..views.areas import Areas, meets_target
from ..views.names import busiest, flow_names, group_names
from ..views.outlines import member_lists
from ..views.slots import Parts, Slots
from ..views.sums import View
from . import tuning
from .corridors import Corridors
from .measuring import Measured
from .model import Model
from .place_views import least_count
from .request import Request

_BUNDLE_VARIANCE = 1 / 3  # of what bundles would add if their remainders were not carried along a corridor
_TURN = np.linspace(0, 2 * np.pi, 17)
_LOOP = 0.15 * np.column_stack([-np.sin(_TURN), 1 - np.cos(_TURN)])  # in distances between places


@dataclass(frozen=True)
class FlowView(View):
    """A row for each published pair of places. `pairs` are origin × rows + destination."""

    pairs: np.ndarray
    threshold: int


@dataclass(frozen=True)
class CorridorView(View):
    """A row for each of `parts`, whose rows are the `corridors`. The layer has those that are shown."""

    corridors: Corridors
    parts: Parts

    @property
    def published(self) -> int:
        return len(np.unique(self.parts.rows[self.measures[0].shown]))


def flow_view(request: Request, measured: Measured, model: Model) -> FlowView:
    """Only pairs that had noise of their own can be published. Trips that end where they began are drawn as a loop."""
    places, rows, flows, large = request.places, request.rows, measured.flows, measured.large_table
    in_model, crowds, found = model.pairs or model.own_pairs, measured.crowds.pairs, measured.large_pairs
    if in_model is None:
        raise ValueError("Flows need destinations.")
    pairs, values = in_model.origins * rows + in_model.destinations, in_model.trips

    def of_pairs(cells: OwnCells, each: np.ndarray) -> np.ndarray:
        return pd.Series(each, cells.rows * rows + cells.columns).reindex(pairs, fill_value=0).to_numpy()

    crowded, noise, scale, least = of_pairs(crowds, crowds.values), np.zeros(len(pairs)), 0.0, 0.0
    noisy = of_pairs(found, found.values)
    has_noise = noisy > 0
    if large:
        # The other trips of a crowd's pair may have stayed just under the threshold.
        scale, least = large.scale, large.threshold
        noise = np.where(has_noise, tuning.PAIR_SELECTION * large.variance, (least / tuning.UNSEEN_PARTS) ** 2)
    elif flows:
        district = flows.district[flows.node]
        alone = np.append(is_alone(district)[:-1], False)
        has_noise = alone[in_model.origins] & alone[in_model.destinations]
        cells = district[in_model.origins], district[in_model.destinations]
        scale, noisy, noise = flows.scale, flows.noisy[cells], flows.noise[cells]
        least = scale * log(max(alone.sum(), 1) ** 2 / 2) * (request.target_error is not None)
    one_person = request.one_person(measured.bounds.cap)
    threshold = max(least_count(request, model.correction.factor, scale, one_person), ceil(least), 1)
    variances = _variances(measured, model, np.maximum(values - crowded, 0), noisy, noise, pooled=not large)
    if not large:
        # A crowd's pair may share its cell with many others. Its other trips are among those of both its ends.
        ends_of_pairs = in_model.origins, in_model.destinations
        others = [
            np.bincount(end, np.maximum(values - crowded, 0))[end] ** 2 + side.estimate.variances[end]
            for end, side in zip(ends_of_pairs, model.sides, strict=True)
        ]
        variances = np.where(has_noise, variances, np.minimum(*others) / MARGIN_PER_SD**2)
    variances += of_pairs(crowds, crowds.variances)
    shown = (
        has_noise
        & (values >= threshold)
        & ((values**2 > MARGIN_PER_SD**2 * variances) | (request.target_error is None))
    )
    shown |= (crowded > 0) & meets_target(values, variances, 2 * request.merging_target)
    figures = Figures(values[shown], variances[shown], shown[shown])
    origins, destinations = np.divmod(pairs[shown], rows)
    ends = {"origin": _ids(request, origins), "destination": _ids(request, destinations)}
    names = flow_names(places.labels[origins], places.labels[destinations])
    layer = Layer(joined(ends, _count_columns(request, figures, Slots(None), Slots(None).each()), names))
    if places.layer.geometry is not None:
        lines = flow_lines(places.xy[origins], places.xy[destinations], places.layer.crs)
        local = (origins == destinations) & ~shapely.is_missing(lines)
        if local.any():
            low, high = np.nanquantile(places.xy, [0.1, 0.9], axis=0)
            spacing = (high - low).max() / np.sqrt(len(places))
            lines[local] = shapely.linestrings(places.xy[origins[local], None] + spacing * _LOOP)
        layer = Layer(layer.table, _drawable(lines), places.layer.crs, dimensions=1)
    return FlowView(layer, [figures], pairs[shown], threshold)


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
    crowds = measured.crowds.pairs
    crowded = corridors.numbers(count)[corridors.district[crowds.rows], corridors.district[crowds.columns]]
    own, of_own = (np.bincount(crowded, each, count + 1)[parts.rows] for each in (crowds.values, crowds.variances))
    noisy, noise = corridors.noisy[parts.rows], corridors.noise[parts.rows]
    variances = _variances(measured, model, np.maximum(trips - own, 0), noisy, noise, pooled=True) + of_own
    if times:
        noisy = np.resize(times.table.values, len(trips))
        of_parts = _variances(measured, model, trips, noisy, times.table.variance, pooled=False)
        of_parts = of_parts + _BUNDLE_VARIANCE * (model.weight - 1) * trips
        variances = np.where(np.bincount(parts.rows)[parts.rows] > 1, of_parts, variances)
    counts = Figures(trips, variances, np.ones(len(trips), bool))
    counts = counts.where(np.bincount(parts.rows, counts.margins < trips, count)[parts.rows] > 0)

    district = corridors.district[:-1]
    busy = np.sum([side.estimate.values[:-1].sum(axis=1) for side in model.sides], axis=0)
    members = np.array(member_lists(request.places.ids, Areas(district, np.ones(district.max() + 1))), dtype=object)
    near, names = busiest(district, busy), group_names(request.places, district, busy)
    ends = {"origin": corridors.origins[parts.rows], "destination": corridors.destinations[parts.rows]}
    table = joined(
        {"corridor_id": parts.rows.astype(np.int64) + 1},
        flow_names(*(names[end] for end in ends.values())),
        {f"{name}_near": _ids(request, near[end]) for name, end in ends.items()},
        dict(slots.columns(parts)),
        _count_columns(request, counts, slots, parts),
        {"corridor_total": np.bincount(parts.rows, trips, count).astype(np.int64)[parts.rows]}
        if len(slots) > 1
        else {},
        {f"{name}_stop_ids": members[end] for name, end in ends.items()},
    )
    layer, placed = request.places.layer, np.isfinite(request.xy).all(axis=1)
    if layer.geometry is None or layer.crs is None or not placed.any():
        return CorridorView(Layer(table).take(np.flatnonzero(counts.shown)), [counts], corridors, parts)
    centres = weighted_middles(np.nan_to_num(request.xy), (busy + 1) ** 2 * placed, district)
    centres = transform(centres, metric_crs(layer.geometry, layer.crs), layer.crs)
    centres[np.bincount(district, placed) == 0] = np.nan
    lines = flow_lines(centres[ends["origin"]], centres[ends["destination"]], layer.crs)
    drawn = Layer(table, _drawable(lines), layer.crs, dimensions=1)
    return CorridorView(drawn.take(np.flatnonzero(counts.shown)), [counts], corridors, parts)


def model_layer(request: Request, model: Model) -> Layer:
    """A row for each origin, destination and slot that has a trip. An unknown end is NULL."""
    boardings, pairs, rows = model.sides[0].estimate.values, model.pairs, model.rows
    if pairs and rows:
        ends = {"origin": pairs.origins[rows.pair], "destination": pairs.destinations[rows.pair]}
        slot, trips = rows.slot, rows.trips
        if (no_exits := model.sides[1].estimate.absent) is not None and no_exits.any():
            origins, slots = np.nonzero(boardings * no_exits)
            more = origins, np.full(len(origins), len(request.places))
            ends = {name: np.append(end, added) for (name, end), added in zip(ends.items(), more, strict=True)}
            slot, trips = np.append(slot, slots), np.append(trips, boardings[origins, slots])
    else:
        origins, slot = np.nonzero(boardings)
        ends, trips = {"origin": origins}, boardings[origins, slot]
    described = request.slots.columns()
    if request.slots.timed:
        described = described.drop(columns="band", errors="ignore")
    ids = {name: _ids(request, end) for name, end in ends.items()}
    return Layer(joined(ids, dict(described.iloc[slot].reset_index(drop=True)), {"trips": trips}, copy=False))


def _variances(
    measured: Measured, model: Model, trips: np.ndarray, noisy: np.ndarray, noise: float | np.ndarray, *, pooled: bool
) -> np.ndarray:
    """`noisy` are the measured kept trips, and `noise` their variance. With `pooled`, they are from the table of flows.

    Where the model has moved far from the measurement, either may be right.
    """
    correction, factor = model.correction, model.correction.factor * model.spread
    variances = noise * factor**2 + correction.unevenness(trips) + correction.shared_variance(trips)
    variances = variances + (tuning.UNCHAINED_SPREAD * (1 - 1 / model.spread) * trips) ** 2
    variances = np.maximum(variances, (trips - noisy * factor) ** 2 / 2)
    if pooled and measured.flows and measured.flows.pooled:
        variances = variances + (tuning.DIRECTION * trips) ** 2 + trips / 2
    return np.asarray(variances)


def _drawable(lines: np.ndarray) -> np.ndarray:
    """A line between places at one position has no length, and is not valid."""
    return np.where(shapely.is_valid(lines), lines, np.array(None))


def _count_columns(request: Request, figures: Figures, slots: Slots, parts: Parts) -> dict[str, object]:
    means = request.fields.means(None, figures, slots, parts)
    return {"noisy_count": figures.values, "margin95": figures.margins, **means}


def _ids(request: Request, rows: np.ndarray) -> pd.Series:
    """The ids of these rows, in their own type; NULL for elsewhere."""
    ids = request.places.ids.reset_index(drop=True)
    if (rows == len(ids)).any():
        ids = (ids.astype("Int64") if ids.dtype.kind in "iu" else ids).reindex(range(len(ids) + 1))
    return ids.iloc[rows].reset_index(drop=True)
