"""The one model that every published figure is a view of. It is fitted to the noisy measurements alone."""

from dataclasses import dataclass, replace

import numpy as np

from .. import limits
from ..privacy.riders import NoisyPairs
from ..progress import Progress
from ..views.outlines import positions_in_metres
from .correction import Correction
from .districts import is_alone
from .flows import Flows, corrected_flows
from .grain import grains
from .joining import Pairs, Rows, split_pairs, whole_pairs
from .measuring import Measured
from .place_counts import PlaceCounts, shrunk
from .profiles import Split, split_by_slot
from .request import Request
from .rounding import Lumps, round_to_totals, split_whole
from .sides import by_place
from .slot_weights import slot_weights
from .uncertainty import Resolution, variance_of_sums
from .updating import TINY, fit_margins, summed, update, whole_if_certain

_PAIR_SPREAD = 0.5  # of a pair's slots, around the profile of its origin


@dataclass(frozen=True)
class Side:
    """The boardings or the alightings. `trips` is whole numbers [row, slot], and `fitted` is that before rounding."""

    trips: np.ndarray
    fitted: np.ndarray
    by_place: np.ndarray  # the variance of each row's total, without the errors that rows have in common
    from_noise: np.ndarray  # the part of that which comes from the noise; the rest is a cautious allowance
    resolutions: list[Resolution]
    scale: float  # of the noise on a row's total
    own_slots: np.ndarray  # whether a row's slots have noise of their own, rather than a share of a district's
    slot_scale: float  # of that noise


@dataclass(frozen=True)
class Model:
    """`stops` are the stops within zones. `large_trips` belongs to the large pairs, and `rows` to `pairs`."""

    correction: Correction
    sides: list[Side]
    stops: list[Side]
    large_trips: np.ndarray
    pairs: Pairs | None
    rows: Rows | None

    @property
    def grain(self) -> int:
        return self.rows.grain if self.rows else 1

    def sums(self, side: Side, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trips of a side, summed by a label for each row and for each slot, and their variances."""
        trips, fitted = summed(side.trips, rows, columns), summed(side.fitted, rows, columns)
        variances = variance_of_sums(side.fitted, side.by_place, side.resolutions, rows, columns)
        return trips.astype(np.int64), variances + self.correction.shared_variance(fitted) + (trips - fitted) ** 2


def fit_model(measured: Measured, request: Request, progress: Progress) -> Model:
    correction = Correction.of(measured.tables, measured.bounds)
    places = by_place(measured, correction)
    kept, trips = [side.kept for side in places], [side.trips for side in places]
    total = np.array([round(correction.total.value)])
    whole = [_in_tour(request.places.tour, side, np.zeros(request.rows, np.int64), total) for side in trips]
    progress(0.1)

    large_trips = np.zeros(0, np.int64)
    if measured.large_pairs:
        large_trips = _large_trips(measured.large_pairs, kept, trips, whole)
    flows = pairs = rows = None
    if measured.flows:
        flows = corrected_flows(measured.flows, whole, measured.large_pairs, large_trips)
    progress(0.15)

    splits = _by_slot(measured, request, correction, kept, trips, flows)
    quotas = round_to_totals(splits[0].trips.sum(axis=0), np.zeros(len(request.slots), np.int64), total)
    sides = []
    for number, (split, totals, place) in enumerate(zip(splits, whole, places, strict=True)):
        own, scale = np.zeros(request.rows, bool), 0.0
        for profile in [profiles[-1] for profiles in measured.profiles[number : number + 1]]:
            own, scale = np.append(is_alone(profile.district[:-1]), False), profile.table.scale
        table = _whole_slots(request.places.tour, split.trips, totals, quotas)
        errors = place.variance, place.from_noise, split.resolutions
        sides.append(Side(table, split.trips, *errors, measured.places[-1].scale, own, scale))
    progress(0.2)

    if measured.flows and flows is not None:
        for grain in grains(flows, measured.flows.node, sides[0].trips):
            pairs = whole_pairs(flows, measured.flows.node, whole[0], whole[1], grain)
            if "model" in request.layers or measured.corridor_times:
                rows = _rows(measured, measured.flows, pairs, sides, grain, progress.part(0.3, 1))
            if not rows or len(rows.trips) <= limits.MODEL_ROWS.most:
                break
        limits.MODEL_ROWS.check(len(rows.trips) if rows else 0)
    return Model(correction, sides, _stops(measured, request, correction, whole), large_trips, pairs, rows)


def _rows(measured: Measured, flows: Flows, pairs: Pairs, sides: list[Side], grain: int, progress: Progress) -> Rows:
    boardings, alightings = sides[0].trips, sides[1].fitted
    if boardings.shape[1] == 1 or not len(pairs.trips):
        return Rows(np.arange(len(pairs.trips)), np.zeros(len(pairs.trips), np.int64), pairs.trips, grain)
    times, lumps, district = None, None, flows.district[flows.node]
    if measured.corridors and measured.corridor_times:
        times = measured.corridors, measured.corridor_times, _corridor_parts(measured, pairs)
        district = measured.corridors.district
    if grain > 1:
        # What one pair gets too much in a slot, the next pair between the same districts gets too little.
        between = district[pairs.origins] * len(district) + district[pairs.destinations]
        lumps = Lumps(grain, np.argsort(between, kind="stable"))
    own_slots = _pairs_by_slot(measured, pairs, sides[0].fitted)
    weights = slot_weights(pairs, boardings, alightings, times, own_slots, progress.part(0, 0.3))
    return split_pairs(pairs, boardings, weights, lumps, progress.part(0.3, 1))


def _by_slot(
    measured: Measured,
    request: Request,
    correction: Correction,
    kept: list[np.ndarray],
    trips: list[np.ndarray],
    flows: np.ndarray | None,
) -> list[Split]:
    slots, per_trip = request.slots, measured.per_trip
    if len(slots) == 1:
        return [Split(side[:, None], []) for side in trips]
    even = np.outer(kept[0], np.full(len(slots), 1 / len(slots)))
    boardings = split_by_slot(request, measured.profiles[0], even, trips[0], correction, per_trip)
    if not request.destinations:
        return [boardings]
    totals, leaving = boardings.trips.sum(axis=0), boardings.trips + TINY
    if table := measured.pair_times:
        in_pairs = whole_if_certain(table.kept, table.kept, np.sqrt(2) * table.scale)
        shares = np.maximum(in_pairs.reshape(request.rows, *leaving.shape).sum(axis=0), TINY)
    elif measured.flows and flows is not None:
        by_node = summed(leaving, measured.flows.node, np.arange(len(slots)))
        shares = (flows.T @ (by_node / by_node.sum(axis=1, keepdims=True)))[measured.flows.node] + TINY
    else:
        # A place sees the same categories in both directions, but not at the same times.
        by_group = summed(leaving, np.arange(request.rows), slots.group)
        shares = (by_group / by_group.sum(axis=0))[:, slots.group] * leaving.sum(axis=0)
    expected = fit_margins(shares, kept[1], totals * kept[1].sum() / totals.sum())
    profiles = measured.profiles[1] if len(measured.profiles) > 1 else []
    alightings = split_by_slot(request, profiles, expected, trips[1], correction, per_trip, totals)
    of_system = [resolution for resolution in boardings.resolutions if not resolution.rows.any()]
    return [boardings, replace(alightings, resolutions=of_system + alightings.resolutions)]


def _in_tour(tour: np.ndarray, values: np.ndarray, groups: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to the total of each group."""
    order, whole = tour[np.argsort(groups[tour], kind="stable")], np.empty(len(values), np.int64)
    whole[order] = round_to_totals(values[order], groups[order], totals)
    return whole


def _whole_slots(tour: np.ndarray, fitted: np.ndarray, totals: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    whole, by_slot = np.zeros(fitted.shape, np.int64), fitted[tour].T + TINY**2
    for slot, part in split_whole(totals[tour], np.zeros(len(tour), np.int64), quotas[None], by_slot.__getitem__):
        whole[tour, slot] = part
    return whole


def _large_trips(
    large: NoisyPairs, kept: list[np.ndarray], trips: list[np.ndarray], whole: list[np.ndarray]
) -> np.ndarray:
    """A pair is corrected as its two ends are. The pairs of a place add up to no more than its count."""
    ends = large.origins, large.destinations
    leaving, arriving = ((trips[side] / (kept[side] + TINY))[ends[side]] for side in (0, 1))
    values = np.round(large.kept * np.sqrt(leaving * arriving))
    for end, room in zip(ends, whole, strict=True):
        values = np.floor(values * np.minimum(1, room / np.maximum(np.bincount(end, values, len(room)), 1))[end])
    return values.astype(np.int64)


def _pairs_by_slot(measured: Measured, pairs: Pairs, boardings: np.ndarray) -> np.ndarray | None:
    """Kept trips [slot, pair], where they were measured. They are shrunk towards the profile of their origin."""
    table = measured.pair_times
    if table is None or not len(pairs.trips):
        return None
    noisy = table.kept.reshape(len(boardings), len(boardings), -1)[pairs.origins, pairs.destinations].T
    profiles = boardings[pairs.origins].T + TINY
    expected = profiles * np.maximum(noisy.sum(axis=0), table.scale) / profiles.sum(axis=0)
    found = update(expected.ravel(), noisy.ravel(), 2 * table.scale**2, measured.per_trip, _PAIR_SPREAD)
    return found.mean.reshape(noisy.shape)


def _corridor_parts(measured: Measured, pairs: Pairs) -> np.ndarray:
    """The trips in each measured part of a corridor, scaled to the corridor's trips in the model."""
    corridors, times = measured.corridors, measured.corridor_times
    if corridors is None or times is None:
        return np.zeros(0)
    count = len(times.part) - 1
    number = corridors.numbers(count)[corridors.district[pairs.origins], corridors.district[pairs.destinations]]
    corridor = np.unique(times.part, return_index=True)[1] // times.part.shape[1]
    kept, scale = times.table.kept, times.table.scale
    noisy = whole_if_certain(np.maximum(kept, scale / 4), kept, np.sqrt(2) * scale)
    return noisy * (np.bincount(number, pairs.trips, count + 1) / np.bincount(corridor, noisy))[corridor]


def _stops(measured: Measured, request: Request, correction: Correction, zones: list[np.ndarray]) -> list[Side]:
    """The stops of a zone add up to the zone."""
    sides, xy = [], positions_in_metres(request.stops.layer) if measured.stops else np.zeros((0, 2))
    for table, totals in zip(measured.stops, zones, strict=False):
        counts = shrunk(table, xy, request.stops.tour)
        added = correction.added(counts.mean, table.blocks, table)
        trips = counts.mean + added.mean
        variance = counts.variance * (trips / counts.mean) ** 2 + added.variance
        moved = PlaceCounts(trips, variance).given_sums(request.places.of_stop, totals, np.zeros(len(totals))).mean
        whole = _in_tour(request.stops.tour, moved, request.places.of_stop, totals)
        errors, own = (variance, variance - added.variance), np.zeros(len(trips), bool)
        sides.append(Side(whole[:, None], trips[:, None], *errors, [], table.scale, own, 0.0))
    return sides
