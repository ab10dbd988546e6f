"""The one model that every published figure is a view of. It is fitted to the noisy measurements alone."""

from dataclasses import dataclass, replace

import numpy as np

from .. import limits
from ..estimate.correction import Correction
from ..estimate.districts import is_alone
from ..estimate.estimate import Estimate, OwnCells
from ..estimate.rounding import Bundles, round_in_order, round_table, round_to_totals
from ..estimate.shrinkage import MARGIN_PER_SD
from ..estimate.totals import given_sums
from ..estimate.updating import TINY, fit_margins, summed, update, whole_if_certain
from ..progress import Progress
from . import tuning
from .bundling import sample_weights
from .flows import Flows, other_flows
from .joining import Pairs, Rows, split_pairs, whole_pairs
from .measuring import Measured
from .places import ByPlace, corrected
from .profiles import Split, split_by_slot
from .request import Request
from .slot_weights import slot_weights
from .unchained import spread_unchained


@dataclass(frozen=True)
class Side:
    """The boardings or the alightings. The values of the `estimate` are whole numbers."""

    estimate: Estimate
    from_noise: (
        np.ndarray
    )  # the part of each row's variance which comes from the noise; the rest is a cautious allowance
    scale: float  # of the noise on a row's total
    own_slots: np.ndarray  # whether a row's slots have noise of their own, rather than a share of a district's
    slot_scale: float  # of that noise
    surprise: float = 0.0  # see `Split`


@dataclass(frozen=True)
class Model:
    """`stops` are the stops within zones. `own_pairs` are those that were measured alone: crowds and large pairs.

    `rows` belong to `pairs`, which leave out the trips in slots that have no exits.
    """

    correction: Correction
    sides: list[Side]
    stops: list[Side]
    own_pairs: Pairs | None = None
    pairs: Pairs | None = None
    rows: Rows | None = None
    spread: float = 1.0  # the trips at known destinations for each one that was chained to them

    @property
    def weight(self) -> int:
        return self.rows.weight if self.rows else 1


def fit_model(measured: Measured, request: Request, progress: Progress) -> Model:
    correction, crowds, tour = measured.correction(), measured.crowds, request.places.tour
    total = round(correction.total.value)
    places = [
        corrected(counts, measured.profiles[side], shared, correction, correction.kept.value - own.values.sum(), spread)
        for side, (counts, own, spread) in enumerate(zip(measured.places, crowds.sides, crowds.spread, strict=True))
        for shared in [measured.profiles[1 - side] if measured.pooled else []]
    ]
    slots = len(request.slots)
    split = Split(places[0].trips[:, None], [])
    if slots > 1:
        even = np.outer(places[0].kept, np.full(slots, 1 / slots))
        split = split_by_slot(request, measured.profiles[0], even, places[0].trips, correction, measured.per_trip)
    leaving, arriving = (np.bincount(own.columns, own.values, slots) for own in (crowds.sides[0], crowds.sides[-1]))
    if ((least := tuning.ROOM_FOR_CROWD * (arriving - leaving)) > split.trips.sum(axis=0)).any():
        wanted = np.maximum(least, split.trips.sum(axis=0))
        split = replace(split, trips=fit_margins(split.trips, places[0].trips, wanted))
    fitted = crowds.sides[0].added_to(split.trips) + TINY
    quotas = round_to_totals(fitted.sum(axis=0), np.zeros(slots, np.int64), np.array([total]))
    boardings = round_table(tour, fitted, _whole(tour, fitted.sum(axis=1), total), quotas)
    sides = [_side(measured, 0, places[0], split, boardings, correction)]
    progress(0.1)
    if not request.destinations:
        return Model(correction, sides, _stops(measured, request, correction, sides))

    spread = spread_unchained(places[1], measured, request)
    # From here on, only trips that may have a known destination count.
    exits = np.ones(slots, bool) if measured.exits is None else measured.exits > 0
    boardings, quotas, arriving = (
        boardings * exits,
        quotas * exits,
        spread.alightings.trips + crowds.sides[1].by_row(request.rows),
    )
    arriving[-1] = max(arriving[-1] - (total - quotas.sum()), TINY)
    ends = [boardings.sum(axis=1), _whole(tour, arriving, int(quotas.sum()))]
    own = _own_pairs(measured, places, ends, spread.by_origin)
    others = [end - taken for end, taken in zip(ends, own.ends(request.rows), strict=True)]
    flows = None
    if measured.flows:
        flows = other_flows(measured.flows, others, measured.large_pairs)
    surprise = split.surprise
    split = _arrivals(measured, request, correction, spread.alightings, sides[0].estimate, flows, own, ends[1])
    split = replace(split, surprise=max(split.surprise, surprise))
    fitted = (crowds.sides[1].added_to(split.trips) + TINY) * exits
    alightings = round_table(tour, fitted, ends[1], quotas)
    sides.append(_side(measured, 1, spread.alightings, split, alightings, correction, ~exits))
    model = Model(correction, sides, _stops(measured, request, correction, sides), own, spread=spread.factor)
    progress(0.2)

    if measured.flows and flows is not None:
        for weight in sample_weights(flows, measured.flows.node, boardings):
            pairs, rows = whole_pairs(flows, measured.flows.node, others[0], others[1], weight, own), None
            if "model" in request.layers or measured.corridor_times:
                rows = _rows(measured, measured.flows, pairs, boardings, fitted, weight, progress.part(0.3, 1))
            model = replace(model, pairs=pairs, rows=rows)
            if not rows or len(rows.trips) <= limits.MODEL_ROWS.most:
                break
        limits.MODEL_ROWS.check(len(model.rows.trips) if model.rows else 0)
    return model


def _whole(tour: np.ndarray, values: np.ndarray, total: int) -> np.ndarray:
    return round_in_order(tour, values, np.zeros(len(values), np.int64), np.array([total]))


def _side(
    measured: Measured,
    number: int,
    place: ByPlace,
    split: Split,
    whole: np.ndarray,
    correction: Correction,
    absent: np.ndarray | None = None,
) -> Side:
    own, scale, crowds = np.zeros(len(whole), bool), 0.0, measured.crowds.sides[number]
    for profile in measured.profiles[number][-1:]:
        own, scale = np.append(is_alone(profile.district[:-1]), False), profile.table.scale
    # People who stand out in one slot may ride one way. A table of both sides then has half of them at each end.
    may_be_an_end = measured.pooled & (place.trips >= tuning.SURPRISE_AT_AN_END * split.surprise)
    variance = place.variance + may_be_an_end * (split.surprise / 2 / MARGIN_PER_SD) ** 2
    estimate = Estimate(whole, split.trips, variance, correction, split.resolutions, crowds, absent)
    return Side(estimate, place.from_noise, measured.places[number].table.scale, own, scale, split.surprise)


def _arrivals(
    measured: Measured,
    request: Request,
    correction: Correction,
    place: ByPlace,
    boardings: Estimate,
    flows: np.ndarray | None,
    own: Pairs,
    whole: np.ndarray,
) -> Split:
    """The alightings by slot, without their crowds. `whole` has those of each row, in the slots that have exits."""
    slots, crowds, leaving = request.slots, measured.crowds.sides[1], boardings.own.added_to(boardings.fitted) + TINY
    known = np.ones(len(slots)) if measured.exits is None else measured.exits
    trips = np.maximum(whole - crowds.by_row(request.rows), TINY) if (known == 0).any() else place.trips
    if len(slots) == 1:
        return Split(trips[:, None], [])
    if table := measured.pair_times:
        in_pairs = whole_if_certain(table.values, table.values, np.sqrt(table.variance))
        shares = np.maximum(in_pairs.reshape(request.rows, *leaving.shape).sum(axis=0), 0)
    elif measured.flows and flows is not None:
        node = measured.flows.node
        by_node = summed(leaving * (known > 0) + TINY, node, np.arange(len(slots)))
        by_node /= by_node.sum(axis=1, keepdims=True)
        shares = (flows.T @ by_node)[node]
        shares *= (np.maximum(whole - own.ends(request.rows)[1], TINY) / shares.sum(axis=1))[:, None]
        np.add.at(shares, own.destinations, own.trips[:, None] * by_node[node[own.origins]])
    else:
        # A place sees the same categories in both directions, but not at the same times.
        by_group = summed(boardings.fitted + TINY, np.arange(request.rows), slots.group)
        shares = (by_group / by_group.sum(axis=0))[:, slots.group] * leaving.sum(axis=0) * known
    without = replace(crowds, values=-crowds.values)
    shares = np.maximum(without.added_to(shares), tuning.LEFT_BY_CROWD * shares) * (known > 0) + TINY
    totals = np.maximum(without.added_to(leaving).sum(axis=0), TINY)
    if measured.exits is not None:
        shares[-1] = totals * (1 - known) + TINY
        trips = np.append(trips[:-1], max(totals.sum() - trips[:-1].sum(), TINY))
    expected = fit_margins(shares, place.kept, totals * place.kept.sum() / totals.sum())
    split = split_by_slot(request, measured.profiles[1], expected, trips, correction, measured.per_trip, totals)
    split.trips[:-1] *= known > 0
    # All alightings of a slot are its boardings, less those with an unknown end.
    of_system = [resolution for resolution in boardings.resolutions if not resolution.rows.any()]
    return replace(split, resolutions=of_system + split.resolutions)


def _rows(
    measured: Measured,
    flows: Flows,
    pairs: Pairs,
    boardings: np.ndarray,
    alightings: np.ndarray,
    weight: int,
    progress: Progress,
) -> Rows:
    if boardings.shape[1] == 1 or not len(pairs.trips):
        return Rows(np.arange(len(pairs.trips)), np.zeros(len(pairs.trips), np.int64), pairs.trips, weight)
    times, bundles, district = None, None, flows.district[flows.node]
    if measured.corridors and measured.corridor_times:
        times = measured.corridors, measured.corridor_times, _corridor_parts(measured, pairs)
        district = measured.corridors.district
    if weight > 1:
        # What one pair gets too much in a slot, the next pair between the same districts gets too little.
        between = district[pairs.origins] * len(district) + district[pairs.destinations]
        bundles = Bundles(weight, np.argsort(between, kind="stable"))
    own_slots = _pairs_by_slot(measured, pairs, boardings)
    weights = slot_weights(pairs, boardings, alightings, times, own_slots, progress.part(0, 0.3))
    return split_pairs(pairs, boardings, weights, bundles, progress.part(0.3, 1))


def _own_pairs(measured: Measured, places: list[ByPlace], whole: list[np.ndarray], growth: np.ndarray) -> Pairs:
    """A large pair is corrected as its two ends are. The pairs of a place add up to no more than its count."""
    large = measured.large_pairs
    factors = [(side.trips / side.kept)[end] for side, end in zip(places, (large.rows, large.columns), strict=True)]
    own = (
        replace(large, values=large.values * np.sqrt(factors[0] * factors[1]) * growth[large.rows])
        + measured.crowds.pairs
    )
    values = np.round(own.values)
    for end, room in zip((own.rows, own.columns), whole, strict=True):
        values = np.floor(values * np.minimum(1, room / np.maximum(np.bincount(end, values, len(room)), 1))[end])
    return Pairs.summed(own.rows, own.columns, values, len(whole[0]))


def _pairs_by_slot(measured: Measured, pairs: Pairs, boardings: np.ndarray) -> np.ndarray | None:
    """Kept trips [slot, pair], where they were measured. They are shrunk towards the profile of their origin."""
    table = measured.pair_times
    if table is None or not len(pairs.trips):
        return None
    noisy = table.values.reshape(len(boardings), len(boardings), -1)[pairs.origins, pairs.destinations].T
    profiles = boardings[pairs.origins].T + TINY
    expected = profiles * np.maximum(noisy.sum(axis=0), table.scale) / profiles.sum(axis=0)
    found = update(expected.ravel(), noisy.ravel(), table.variance, measured.per_trip, tuning.PAIR_SPREAD)
    return found.mean.reshape(noisy.shape)


def _corridor_parts(measured: Measured, pairs: Pairs) -> np.ndarray:
    """The trips in each measured part of a corridor, scaled to the corridor's trips in the model."""
    corridors, times = measured.corridors, measured.corridor_times
    if corridors is None or times is None:
        return np.zeros(0)
    count = len(times.part) - 1
    number = corridors.numbers(count)[corridors.district[pairs.origins], corridors.district[pairs.destinations]]
    corridor = np.unique(times.part, return_index=True)[1] // times.part.shape[1]
    kept = times.table.values
    noisy = whole_if_certain(np.maximum(kept, times.table.scale / 4), kept, np.sqrt(times.table.variance))
    return noisy * (np.bincount(number, pairs.trips, count + 1) / np.bincount(corridor, noisy))[corridor]


def _stops(measured: Measured, request: Request, correction: Correction, zones: list[Side]) -> list[Side]:
    """The stops of a zone add up to the zone."""
    sides, zone = [], request.places.of_stop
    for counts, side in zip(measured.stops, zones, strict=False):
        stops, totals = (
            corrected(counts, [], [], correction, correction.kept.value, OwnCells()),
            side.estimate.values.sum(axis=1),
        )
        whole = round_in_order(
            request.stops.tour,
            given_sums(stops.trips, np.minimum(stops.variance, stops.trips**2), zone, totals, 0)[0],
            zone,
            totals,
        )
        absent = side.estimate.absent
        absent = None if absent is None else absent.all(keepdims=True)
        estimate = Estimate(whole[:, None], stops.trips[:, None], stops.variance, correction, absent=absent)
        sides.append(Side(estimate, stops.from_noise, counts.table.scale, np.zeros(len(whole), bool), 0.0))
    return sides
