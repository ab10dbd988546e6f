"""Trips between places: a gravity model, moved towards the measured flows between districts.

The model is a table between *nodes*. A node is one place or, on a large network, a few quiet neighbours, so that no
table has places × places cells.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..privacy.riders import Lookup, NoisyPairs, NoisyTable, Riders
from ..progress import Progress
from .districts import districts, filled, is_alone, weighted_centres, with_elsewhere
from .request import SIDES, Request
from .updating import TINY, fit_margins, summed, update, update_in_steps

MOST_NODES = 1500
_DISTRICTS_PER_ROOT = 0.7  # districts for each √(kept trips ÷ noise scale)
_NEARLY_ALL = 1.8  # up to this many places for a district, each is measured alone
_DISTANCE_STEP = 1.6  # the ratio of the ends of a class of distances
_GRAVITY_ROUNDS = 6
_DISTANCE_SPREAD, _FLOW_SPREAD, _DIRECTION_SPREAD = 1.0, 0.35, 0.15
_UNMEASURED_SPREAD = 0.8  # of flows that are too small to measure
_REGION_SIZES, _FEWEST_REGIONS = (81, 27, 9), 8  # districts in a region
_STANDING_OUT, _ENOUGH_PLACES = 6, 10


@dataclass(frozen=True)
class Flows:
    """What was measured. `node` is by row of the places, and `district` is by node; elsewhere is last in both."""

    node: np.ndarray
    district: np.ndarray
    pooled: bool  # the two directions were measured together
    tables: list[NoisyTable]
    noisy: np.ndarray  # kept trips [district, district]
    noise: np.ndarray  # their variances
    kept: np.ndarray  # the fitted kept trips [node, node]
    expected: np.ndarray  # kept trips [district, district] by the gravity model alone
    spread: float  # how far the flows between districts differ from the gravity model

    @property
    def scale(self) -> float:
        """Of the noise on one direction between two districts."""
        return self.tables[0].scale / (1 + self.pooled)

    def district_sums(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each side: the trips of each district by this table, and their variances.

        Cells that are expected to hold less than their noise are taken from the model.
        """
        expected = summed(self.kept, self.district, self.district)
        modelled = (_UNMEASURED_SPREAD * expected) ** 2 + 3 * expected
        values, variances = np.where(modelled > self.noise, self.noisy, expected), np.minimum(modelled, self.noise)
        return [(values.sum(axis=axis), variances.sum(axis=axis)) for axis in (1, 0)]


def supported_flow_districts(kept: float, scale: float, places: int) -> int:
    count = int(_DISTRICTS_PER_ROOT * np.sqrt(max(kept, 0) / scale))
    return places if places <= _NEARLY_ALL * count else count


def pairs_may_stand_out(kept: np.ndarray, scale: float) -> bool:
    """Whether enough places are so busy that single pairs of them could be told from noise."""
    return bool(np.count_nonzero(kept >= _STANDING_OUT * scale * 2 * np.log(len(kept))) >= _ENOUGH_PLACES)


def measure_flows(
    riders: Riders,
    request: Request,
    ends: list[np.ndarray],
    large: NoisyPairs | None,
    epsilons: tuple[Fraction, Fraction],
    pooled: bool,
    per_trip: float,
    progress: Progress,
) -> Flows:
    """`ends` has the kept boardings and alightings by row. `epsilons` are for the distances and for the flows."""
    busy = (ends[0] + ends[1])[:-1] / 2
    node = with_elsewhere(_nodes(request, busy, large))
    leaving, arriving = (np.bincount(node, side) for side in ends)
    weights, xy = (leaving + arriving)[:-1] / 2, weighted_centres(filled(request.xy), busy, node[:-1])
    keys = tuple(request.end(side, node) for side in SIDES)

    classes, steps = _distance_classes(xy)
    by_distance = riders.table("trips by distance", [Lookup(classes, keys)], int(classes.max()) + 1, epsilons[0])
    gravity = _gravity(classes, steps, by_distance, leaving, arriving, per_trip)
    progress(0.4)

    count = supported_flow_districts(busy.sum(), float(riders.bounds.cap / epsilons[1]), len(xy))
    district = with_elsewhere(districts(xy, weights, count))
    size = int(district.max()) + 1
    directed = np.arange(size**2, dtype=np.int64).reshape(size, size)
    both_ways = np.unique(np.minimum(directed, directed.T), return_inverse=True)[1].reshape(size, size)
    cell = both_ways if pooled else directed
    name = f"flows between {'districts' if size < request.rows else request.places.noun + 's'}"
    lookup = Lookup(cell, tuple(request.end(side, district[node]) for side in SIDES))
    table = riders.table(name, [lookup], int(cell.max()) + 1, epsilons[1], progress=progress.part(0.4, 0.7))

    expected = summed(gravity, district, district) + TINY
    in_cell = np.bincount(cell.ravel(), expected.ravel())
    centres, first = weighted_centres(xy, weights, district[:-1]), np.unique(cell, return_index=True)[1]

    def step(labels: np.ndarray, usual_spread: float) -> tuple[np.ndarray, float]:
        return np.unique(labels.ravel()[first], return_inverse=True)[1], usual_spread

    def between(groups: int) -> tuple[np.ndarray, float]:
        coarse = with_elsewhere(districts(centres, np.ones(size - 1), groups))
        return step(np.minimum.outer(coarse, coarse) * size + np.maximum.outer(coarse, coarse), _FLOW_SPREAD / 2)

    to_cells = [between(size // 3), step(both_ways, _FLOW_SPREAD), step(cell, _DIRECTION_SPREAD)]
    fitted, spread = update_in_steps(in_cell, table.kept, 2 * table.scale**2, per_trip, to_cells)
    # Shrinkage moves many small cells the same way. Their noisy sums between regions have no such error.
    for regions in (size // each for each in _REGION_SIZES if size // each >= _FEWEST_REGIONS):
        labels, usual = between(regions)
        sums, give = np.bincount(labels, fitted), np.minimum(fitted, table.scale) + TINY
        noise = 2 * table.scale**2 * np.bincount(labels)
        missing = update(sums, np.bincount(labels, table.kept), noise, per_trip, usual).mean - sums
        fitted = fitted + give * np.maximum(missing / np.bincount(labels, give), -0.9)[labels]
    kept = gravity * (fitted / in_cell)[cell][np.ix_(district, district)]
    share = expected / in_cell[cell]
    noise = 2 * (table.scale / np.bincount(cell.ravel())[cell]) ** 2
    return Flows(node, district, pooled, [table, by_distance], share * table.kept[cell], noise, kept, expected, spread)


def corrected_flows(
    flows: Flows, ends: list[np.ndarray], large: NoisyPairs | None, large_trips: np.ndarray
) -> np.ndarray:
    """Trips [node, node] that add up to the corrected `ends`. Large pairs keep their own `large_trips`."""
    leaving, arriving = (np.bincount(flows.node, side).astype(float) for side in ends)
    rest, fixed = flows.kept + TINY, np.zeros_like(flows.kept)
    if large:
        alone = is_alone(flows.node)
        own = alone[large.origins] & alone[large.destinations]
        pairs = flows.node[large.origins[own]], flows.node[large.destinations[own]]
        fixed[pairs] = large.kept[own]
        measured, taken = (summed(table, flows.district, flows.district) for table in (rest, fixed))
        rest *= np.maximum(1 - taken / measured, 0.05)[np.ix_(flows.district, flows.district)]
        fixed[pairs], rest[pairs] = large_trips[own], TINY
    remaining = [np.maximum(side - fixed.sum(axis=axis), TINY) for side, axis in ((leaving, 1), (arriving, 0))]
    return fixed + fit_margins(rest, remaining[0], remaining[1], rounds=60)


def _nodes(request: Request, busy: np.ndarray, large: NoisyPairs | None) -> np.ndarray:
    """Numbered along the tour of the places. The ends of the largest pairs are nodes of their own."""
    alone = busy > busy.sum() / MOST_NODES
    if large:
        largest = np.argsort(-large.kept)[: MOST_NODES // 4]
        alone[large.origins[largest]] = alone[large.destinations[largest]] = True
    node = districts(request.xy, busy, MOST_NODES, alone)
    first_visit = np.unique(node[request.places.tour[:-1]], return_index=True)[1]
    return np.argsort(np.argsort(first_visit))[node]


def _distance_classes(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of nodes: its class, and its distance in classes. Class 0 is loops, and the last is elsewhere."""
    distances = np.hypot(*(np.subtract.outer(x, x) for x in xy.T))
    np.fill_diagonal(distances, np.inf)
    spacing = max(float(np.median(distances.min(axis=1))), 1.0) if len(xy) > 1 else 1.0
    np.fill_diagonal(distances, 0)
    steps = 1 + np.log(np.maximum(distances / spacing, 0.7)) / np.log(_DISTANCE_STEP)
    classes = np.maximum(steps.astype(np.int64), 1)
    np.fill_diagonal(classes, 0)
    return np.pad(classes, (0, 1), constant_values=classes.max() + 1), steps


def _gravity(
    classes: np.ndarray,
    steps: np.ndarray,
    table: NoisyTable,
    leaving: np.ndarray,
    arriving: np.ndarray,
    per_trip: float,
) -> np.ndarray:
    """Trips in proportion to the two ends and to a smooth function of distance, which is fitted to `table`."""
    flat, count = classes.ravel(), len(table.kept)
    independent = np.outer(leaving, arriving) / max(arriving.sum(), TINY) + TINY**2
    at_random = np.bincount(flat, independent.ravel(), count) + TINY
    wanted = update(at_random, table.kept, 2 * table.scale**2, per_trip, _DISTANCE_SPREAD).mean
    # Long trips get ever rarer, so beyond the commonest distance a class that noise could explain follows the trend.
    for far in range(int(np.argmax(wanted[:-1])) + 2, count - 1):
        if table.kept[far] < 2 * table.scale:
            wanted[far] = min(wanted[far], 0.4 * wanted[far - 1] * min(1, at_random[far] / at_random[far - 1]) + TINY)
    trips = independent
    for _ in range(_GRAVITY_ROUNDS):
        trips = trips * (wanted / (np.bincount(flat, trips.ravel(), count) + TINY))[classes]
        trips = fit_margins(trips, leaving, arriving, rounds=3)
    inner = classes[:-1, :-1]
    used = np.flatnonzero(np.bincount(inner.ravel(), minlength=count)[1:]) + 1
    if used.size > 1:
        level = np.log(np.bincount(flat, trips.ravel(), count) / at_random + TINY)
        middle = np.bincount(inner.ravel(), (independent[:-1, :-1] * steps).ravel(), count) / at_random
        middle = np.clip(middle, np.arange(count) - 0.5, np.arange(count) + 1)
        smooth = np.interp(steps, np.maximum.accumulate(middle[used]), level[used])
        trips[:-1, :-1] *= np.where(inner > 0, np.exp(np.clip(smooth - level[inner], -2, 2)), 1)
    return fit_margins(trips, leaving, arriving)
