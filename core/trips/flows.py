"""Trips between places: a gravity model, moved towards the measured flows between districts.

The model is a table between *nodes*. A node is one place or, on a large network, a few quiet neighbours, so that no
table has places × places cells.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..estimate.districts import districts, filled, is_alone, weighted_middles, with_elsewhere
from ..estimate.estimate import OwnCells
from ..estimate.updating import TINY, fit_margins, summed, update, update_in_steps
from ..privacy.lookups import Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Riders
from ..progress import Progress
from . import tuning
from .crowds import IN_CROWDED_PAIR
from .lone import shared_table
from .request import SIDES, Request

_GRAVITY_ROUNDS = 6


@dataclass(frozen=True)
class Flows:
    """What was measured. `node` is by row of the places, and `district` is by node; elsewhere is last in both."""

    node: np.ndarray
    district: np.ndarray
    pooled: bool  # the two directions were measured together
    table: Measurement
    noisy: np.ndarray  # kept trips [district, district]
    noise: np.ndarray  # their variances
    kept: np.ndarray  # the fitted kept trips [node, node]
    expected: np.ndarray  # kept trips [district, district] by the gravity model alone
    spread: float  # how far the flows between districts differ from the gravity model

    @property
    def scale(self) -> float:
        """Of the noise on one direction between two districts."""
        return self.table.scale / (1 + self.pooled)


def supported_flow_districts(kept: float, scale: float, places: int) -> int:
    count = int(tuning.DISTRICTS_PER_ROOT * np.sqrt(max(kept, 0) / scale))
    return places if places <= tuning.NEARLY_ALL * count else count


def pairs_may_stand_out(kept: np.ndarray, scale: float) -> bool:
    """Whether enough places are so busy that single pairs of them could be told from noise."""
    return bool(np.count_nonzero(kept >= tuning.STANDING_OUT * scale * 2 * np.log(len(kept))) >= tuning.ENOUGH_PLACES)


def measure_flows(
    riders: Riders,
    request: Request,
    ends: list[np.ndarray],
    large: OwnCells,
    epsilons: tuple[Fraction, Fraction],
    pooled: bool,
    per_trip: float,
    progress: Progress,
) -> Flows:
    """`ends` has the kept boardings and alightings by row. `epsilons` are for the distances and for the flows."""
    busy = (ends[0] + ends[1])[:-1] / 2
    node = with_elsewhere(_nodes(request, busy, large))
    leaving, arriving = (np.bincount(node, side) for side in ends)
    weights, xy = (leaving + arriving)[:-1] / 2, weighted_middles(filled(request.xy), busy, node[:-1])
    keys = tuple(request.end(side, node) for side in SIDES)

    classes, steps = _distance_classes(xy)

    def with_low_cap(name: str, cells: np.ndarray, epsilon: Fraction, parts: int) -> Measurement:
        """Only the shape of the distances is needed, and a rider makes few round trips, so a low cap does for both."""
        cap, affordable = riders.bounds.cap, tuning.DISTANCE_NOISE * busy.sum() * float(epsilon)
        most = int(np.ceil(np.clip(affordable, cap / parts, cap)))
        return riders.clipped(name, Lookup(cells, keys, IN_CROWDED_PAIR), None, int(cells.max()) + 1, most, epsilon)

    round_trips = with_low_cap("round trips", np.where(classes, -1, 0), epsilons[0] * tuning.LOOPS, tuning.LOOP_PARTS)
    by_distance = with_low_cap(
        "trips by distance", classes - 1, epsilons[0] * (1 - tuning.LOOPS), tuning.DISTANCE_PARTS
    )
    gravity = _gravity(classes, steps, by_distance, round_trips, leaving, arriving, per_trip)
    progress(0.4)

    count = supported_flow_districts(busy.sum(), float(riders.bounds.cap / epsilons[1]), len(xy))
    district = with_elsewhere(districts(xy, weights, count))
    size = int(district.max()) + 1
    directed = np.arange(size**2, dtype=np.int64).reshape(size, size)
    both_ways = np.unique(np.minimum(directed, directed.T), return_inverse=True)[1].reshape(size, size)
    cell = both_ways if pooled else directed
    name = f"flows between {'districts' if size < request.rows else request.places.noun + 's'}"
    lookup = Lookup(cell, tuple(request.end(side, district[node]) for side in SIDES), IN_CROWDED_PAIR)
    table = shared_table(riders, request, name, lookup, int(cell.max()) + 1, epsilons[1], None, progress.part(0.4, 0.7))

    expected = summed(gravity, district, district) + TINY
    in_cell = np.bincount(cell.ravel(), expected.ravel())
    centres, first = weighted_middles(xy, weights, district[:-1]), np.unique(cell, return_index=True)[1]

    def step(labels: np.ndarray, usual_spread: float) -> tuple[np.ndarray, float]:
        return np.unique(labels.ravel()[first], return_inverse=True)[1], usual_spread

    def between(groups: int) -> tuple[np.ndarray, float]:
        coarse = with_elsewhere(districts(centres, np.ones(size - 1), groups))
        return step(np.minimum.outer(coarse, coarse) * size + np.maximum.outer(coarse, coarse), tuning.FLOW_SPREAD / 2)

    to_cells = [between(size // 3), step(both_ways, tuning.FLOW_SPREAD), step(cell, tuning.DIRECTION_SPREAD)]
    fitted, spread = update_in_steps(in_cell, table.values, table.variance, per_trip, to_cells)
    kept = gravity * (fitted / in_cell)[cell][np.ix_(district, district)]
    noisy = table.values[cell] * expected / in_cell[cell]
    noise = 2 * (table.scale / np.bincount(cell.ravel())[cell]) ** 2
    return Flows(node, district, pooled, table, noisy, noise, kept, expected, spread)


def other_flows(flows: Flows, ends: list[np.ndarray], large: OwnCells) -> np.ndarray:
    """Trips [node, node] that add up to `ends`, beside the `large` pairs, whose kept trips the table holds too."""
    rest, taken, alone = flows.kept + TINY, np.zeros_like(flows.kept), is_alone(flows.node)
    if len(large.values):
        pairs = flows.node[large.rows], flows.node[large.columns]
        np.add.at(taken, pairs, large.values)
        measured, taken = (summed(table, flows.district, flows.district) for table in (rest, taken))
        own = alone[large.rows] & alone[large.columns]
        rest[pairs[0][own], pairs[1][own]] = TINY
        left = summed(rest, flows.district, flows.district)
        rest *= (np.maximum(measured - taken, 0.05 * left) / left)[np.ix_(flows.district, flows.district)]
    leaving, arriving = (np.bincount(flows.node, side) + TINY for side in ends)
    return fit_margins(rest, leaving, arriving, rounds=60)


def _nodes(request: Request, busy: np.ndarray, large: OwnCells) -> np.ndarray:
    """Numbered along the tour of the places. The ends of the largest pairs are nodes of their own."""
    alone = busy > busy.sum() / tuning.MOST_NODES
    largest = np.argsort(-large.values)[: tuning.MOST_NODES // 4]
    alone[large.rows[largest]] = alone[large.columns[largest]] = True
    node = districts(request.xy, busy, tuning.MOST_NODES, alone)
    first_visit = np.unique(node[request.places.tour[:-1]], return_index=True)[1]
    return np.argsort(np.argsort(first_visit))[node]


def _distance_classes(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of nodes: its class, and its distance in classes. Class 0 is loops, and the last is elsewhere."""
    distances = np.hypot(*(np.subtract.outer(x, x) for x in xy.T))
    np.fill_diagonal(distances, np.inf)
    spacing = max(float(np.median(distances.min(axis=1))), 1.0) if len(xy) > 1 else 1.0
    np.fill_diagonal(distances, 0)
    steps = 1 + np.log(np.maximum(distances / spacing, 0.7)) / np.log(tuning.DISTANCE_STEP)
    classes = np.maximum(steps.astype(np.int64), 1)
    np.fill_diagonal(classes, 0)
    return np.pad(classes, (0, 1), constant_values=classes.max() + 1), steps


def _gravity(
    classes: np.ndarray,
    steps: np.ndarray,
    table: Measurement,
    round_trips: Measurement,
    leaving: np.ndarray,
    arriving: np.ndarray,
    per_trip: float,
) -> np.ndarray:
    """Trips in proportion to the two ends and to a smooth function of distance, which is fitted to `table`."""
    flat, count = classes.ravel(), len(table.values) + 1
    independent = np.outer(leaving, arriving) / max(arriving.sum(), TINY) + TINY**2
    at_random = np.bincount(flat, independent.ravel(), count) + TINY
    total, known = at_random.sum(), at_random[:-1].sum()
    loops = np.clip(round_trips.values[0], min(round_trips.scale, at_random[0]), known)
    size = max(table.values.sum(), table.scale)
    expected = _decay(at_random[1:-1] * size / total, table.values[:-1], table.variance)
    found = update(expected, table.values[:-1], table.variance, per_trip, tuning.DISTANCE_SPREAD).mean
    wanted = np.concatenate([[loops], found * (known - loops + TINY) / (found.sum() + TINY), at_random[-1:]])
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


def _decay(at_random: np.ndarray, noisy: np.ndarray, noise: float) -> np.ndarray:
    """The trips in each class of distance, if their ratio to those `at_random` is a parabola on logarithmic axes."""
    from scipy.optimize import least_squares

    position = np.arange(len(noisy)) - np.argmax(noisy) if len(noisy) else noisy
    sd = np.sqrt(noise + (tuning.DISTANCE_SPREAD * noisy) ** 2 + 1)

    def curve(terms: np.ndarray) -> np.ndarray:
        return np.asarray(at_random * np.exp(np.clip(np.polyval(terms, position), -40, 20)) + TINY)

    def misfit(terms: np.ndarray) -> np.ndarray:
        return np.append((curve(terms) - noisy) / sd, (terms[:2] - tuning.USUAL_DECAY) / tuning.DECAY_SD)

    start = [*tuning.USUAL_DECAY, np.log(max(noisy.max(), 1) / at_random[np.argmax(noisy)]) if len(noisy) else 0]
    return curve(least_squares(misfit, start, bounds=(-np.inf, [0, np.inf, np.inf]), loss="soft_l1").x)
