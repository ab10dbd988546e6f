"""Asks for the noisy tables, one after another. Each request depends on the noisy answers before it, and on no more."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from ..estimate.correction import Correction
from ..estimate.estimate import OwnCells
from ..estimate.means import apart, shares
from ..estimate.totals import Total
from ..estimate.updating import NEGLIGIBLE_SCALE, TINY
from ..privacy.batches import Batches
from ..privacy.capping import CHOOSING, Bounds
from ..privacy.crowds import LOOKING
from ..privacy.lookups import Batch, Lookup
from ..privacy.measurement import Measurement
from ..privacy.meter import Meter
from ..privacy.riders import Riders
from ..progress import Progress
from ..taps.legs import END_KIND, UNKNOWN
from . import tuning
from .budget import Spender, later_shares, split_budget
from .corridors import Corridors, CorridorTimes, choose_corridors, divisible, measure_corridor_times
from .crowds import IN_CROWDED_PAIR, SetAside, set_crowds_aside, total_of
from .flows import Flows, measure_flows, pairs_may_stand_out, supported_flow_districts
from .large_cells import LARGE_CELLS, pairs_are_publishable, slots_are_publishable
from .lone import shared_table
from .places import PlaceCounts, measure_places
from .profiles import Profile, fit_profiles, measure_profiles, supported_districts
from .request import SIDES, Request
from .sides import BALANCE, measure_exits, measure_imbalance, measure_sides

_SIZE = "the number of trips"
PREPARATION = (CHOOSING, _SIZE, LOOKING, BALANCE, LARGE_CELLS)  # the steps that only choose what to measure
_MOST_PAIR_CELLS = 1_000_000


@dataclass
class Measured:
    """Public: differentially private as a whole. If `pooled`, one table serves the `places` of both sides."""

    bounds: Bounds
    sizes: list[Measurement]
    crowds: SetAside
    pooled: bool
    places: list[PlaceCounts]
    end_kinds: Measurement | None = None  # trips whose destination is recorded, inferred and unknown
    exits: np.ndarray | None = None  # by slot: the share of known destinations, where many are unknown
    stops: list[PlaceCounts] = field(default_factory=list)  # within zones
    large_table: Measurement | None = None
    large_pairs: OwnCells = field(default_factory=OwnCells)  # its kept trips [origin, destination]
    flows: Flows | None = None
    corridors: Corridors | None = None
    corridor_times: CorridorTimes | None = None
    pair_times: Measurement | None = None  # [origin, destination, slot], where trips are so plentiful that it says more
    profiles: list[list[Profile]] = field(default_factory=lambda: [[], []])  # of boardings, and of alightings

    @property
    def per_trip(self) -> float:
        """The variance of a cell for each of its trips."""
        return max(1.0, self.bounds.cap / tuning.REPEATS)

    @property
    def unchained(self) -> float:
        """The share of the trips that are to be spread over the destinations. It is 0 if too few were chained."""
        if self.end_kinds is None:
            return 0.0
        share = max(float(shares(self.end_kinds, self.correction()).values[UNKNOWN]), TINY)
        return share if share <= tuning.UNKNOWN_SHARES[1] else 0.0

    def correction(self) -> Correction:
        """From the tables that hold every trip once, or all but those of crowds."""
        tables = [(table, Total(0, 0)) for table in (*self.sizes, *(counts.table for counts in self.stops))]
        if self.pooled:
            tables.append((self.places[0].table, total_of(self.crowds.at(0), self.crowds.at(1))))
        else:
            tables += [(counts.table, total_of(self.crowds.at(side))) for side, counts in enumerate(self.places)]
        for profiles, crowds in zip(self.profiles, self.crowds.sides, strict=False):
            tables += [(profile.table, total_of(crowds)) for profile in profiles]
        if self.flows:
            tables.append((self.flows.table, total_of(self.crowds.pairs)))
        found = Correction.of([table for table, _ in tables], self.bounds, [crowds for _, crowds in tables])
        least = found.total.value - tuning.CLEAR_TOTAL * found.total.variance**0.5
        return found if found.least is not None or least >= 0 else Correction(Total(0.0, np.inf), least=0)


def measure(batches: Batches[Batch], riders: Riders, meter: Meter, request: Request, progress: Progress) -> Measured:
    """Spends all that is left of the meter's ε, but for the `later_shares`."""
    cap, sizes = riders.bounds.cap, _measure_size(riders, request)
    kept = max(float(sizes[-1].values[0]), sizes[-1].scale) if sizes else 0.0
    crowds = set_crowds_aside(batches, riders, meter, request, kept)
    end_kinds = _measure_end_kinds(riders, meter) if request.inferred else None
    budget = split_budget(request, kept, cap, by_slot=request.may_favour_slots)
    spender = Spender(budget, meter, cap, sum(later_shares(request).values(), Fraction(0)))
    if request.may_favour_slots and not slots_are_publishable(riders, request, kept, spender.scale("departures")):
        spender.budget = split_budget(request, kept, cap, by_slot=False)
    # Large pairs and corridors by slot take nothing from the places while they may turn out to be unsupported.
    optional = drop_unsupported(spender, request, kept)
    if optional and spender.budget.large_pairs and "od" in request.layers:
        optional = not pairs_are_publishable(riders, request, kept, spender.scale("large_pairs"))
    for_places = spender.budget.without("flow_times", *(["large_pairs"] if optional else []))

    imbalance = None
    if request.destinations:
        imbalance = measure_imbalance(riders, request, kept, for_places.epsilon("places", spender.remaining))
    epsilon = for_places.epsilon("places", spender.remaining)
    spender.drop("places")
    places = measure_sides(riders, request, epsilon, imbalance, progress.part(0, 0.2))
    measured = Measured(riders.bounds, sizes, crowds, imbalance is not None, places, end_kinds)
    unknown = places[-1].mean[-1] / places[-1].mean.sum() if request.destinations else 0
    if (
        unknown > tuning.UNKNOWN_SHARES[len(request.slots.categories) < 2]
        and spender.remaining
        and not measured.unchained
    ):
        measured.exits = measure_exits(
            riders, request, min(request.epsilon * tuning.EXITS_SHARE, spender.remaining / 4)
        )

    if spender.budget.stops:
        _measure_stops(riders, request, measured, spender, progress.part(0.2, 0.3))
    busy = places[0].mean[:-1]
    if optional and spender.budget.large_pairs and not pairs_may_stand_out(busy, spender.scale("large_pairs")):
        spender.drop("large_pairs")
    _measure_flows(riders, request, measured, spender, progress.part(0.3, 0.7))
    _measure_slots(riders, request, measured, spender, progress.part(0.7, 1))
    return measured


def _measure_end_kinds(riders: Riders, meter: Meter) -> Measurement:
    kinds, epsilon = Lookup(np.arange(3, dtype=np.int64), (END_KIND,)), meter.remaining * tuning.EXITS_SHARE
    return riders.table("trips with an inferred destination", [kinds], 3, epsilon, apart)


def _measure_size(riders: Riders, request: Request) -> list[Measurement]:
    """Every later choice rests on it, so a number that is small beside its noise is measured again, more exactly."""
    sizes: list[Measurement] = []
    few_riders = riders.bounds.epsilon > request.epsilon / 6
    for share in tuning.SIZE_SHARES if request.destinations or len(request.slots) > 1 or few_riders else ():
        sizes.append(riders.table(_SIZE, [Lookup(np.zeros((), np.int64))], 1, request.epsilon * share))
        if sizes[-1].values[0] >= tuning.CLEAR_SCALES * sizes[-1].scale:
            break
    return sizes


def drop_unsupported(spender: Spender, request: Request, kept: float) -> bool:
    """Drops what the size of the data rules out. Returns whether large pairs would only add to the other flows."""
    if spender.budget.pair_times:
        cells = request.rows**2 * len(request.slots)
        useful = max(kept / cells / tuning.PAIR_CELL_SCALES, NEGLIGIBLE_SCALE)
        if cells > _MOST_PAIR_CELLS or spender.scale("pair_times") > useful:
            spender.drop("pair_times")
    budget, places = spender.budget, len(request.places)
    if budget.flows:
        spender.drop("large_pairs")
        if places > min(supported_flow_districts(kept, spender.scale("flows"), places), tuning.MOST_NODES):
            spender.budget = budget if request.models_flows else budget.without("flows", "distances")
    if budget.arrivals:
        columns = request.slots.groups if request.slots.groups > 1 else len(request.slots)
        scale, fewest = spender.scale("arrivals"), min(tuning.FEWEST_ARRIVAL_DISTRICTS, places)
        if scale > NEGLIGIBLE_SCALE and supported_districts(kept, scale, columns) < fewest:
            spender.drop("arrivals")
    return bool(spender.budget.flows)


def _measure_stops(riders: Riders, request: Request, measured: Measured, spender: Spender, progress: Progress) -> None:
    """The stops within zones: a table for each side."""
    stops, part = request.stops, spender.take("stops") / len(request.sides)
    xy = request.stop_xy
    for side in request.sides:
        name, lookups = f"{SIDES[side]} by stop", [Lookup(stops.of_stop, (side,))]
        measured.stops.append(measure_places(riders, request, name, lookups, xy, stops.tour, part, progress))


def _measure_flows(riders: Riders, request: Request, measured: Measured, spender: Spender, progress: Progress) -> None:
    places, crowded = len(request.places), measured.crowds.pairs
    if spender.budget.large_pairs:
        name, epsilon = f"large flows between {request.places.noun}s", spender.take("large_pairs")
        keys = replace(request.end("origin"), unless=IN_CROWDED_PAIR), request.end("destination")
        table = measured.large_table = riders.large_pairs(name, *keys, places, epsilon, progress.part(0, 0.3))
        shared = table.values > (request.one_person(riders.bounds.cap) if request.units > 1 else 0)
        cells = np.divmod(np.asarray(table.cells)[shared], places)
        measured.large_pairs = OwnCells(*cells, table.values[shared], np.full(shared.sum(), table.variance))
    if not spender.budget.flows:
        return
    for_times = spender.budget.flow_times
    spender.drop("flow_times")
    for_distances = spender.take("distances")
    epsilons = for_distances, spender.take("flows", for_distances)
    ends = []
    for side, end in enumerate((crowded.rows, crowded.columns)):
        scattered = measured.crowds.at(side).by_row(request.rows) - np.bincount(end, crowded.values, request.rows)
        ends.append(measured.places[side].mean + np.maximum(scattered, 0))
    # A crowd that scatters goes one way, so the two directions are then measured apart.
    both_ways = measured.pooled and all(
        end.sum() < (1 + tuning.SCATTERED) * counts.mean.sum()
        for end, counts in zip(ends, measured.places, strict=True)
    )
    alone = measured.large_pairs + crowded
    measured.flows = measure_flows(
        riders, request, ends, alone, epsilons, both_ways, measured.per_trip, progress.part(0.3, 1)
    )
    if "corridors" in request.layers:
        busy = (ends[0] + ends[1]) / 2
        measured.corridors = choose_corridors(request, measured.flows, busy, crowded, riders.bounds.cap)
        spender.budget = replace(spender.budget, flow_times=for_times)
        if for_times and not divisible(request, measured.corridors, spender.scale("flow_times")):
            spender.drop("flow_times")


def _measure_slots(riders: Riders, request: Request, measured: Measured, spender: Spender, progress: Progress) -> None:
    slots = request.slots
    if spender.budget.pair_times:
        cells = np.arange(request.rows**2 * len(slots), dtype=np.int64).reshape(request.rows, request.rows, -1)
        lookup = Lookup(cells, (request.end("origin"), request.end("destination"), slots.lookup()))
        table = " × ".join([f"flows between {request.places.noun}s", *slots.names])
        measured.pair_times = shared_table(riders, request, table, lookup, cells.size, spender.take("pair_times"))
    for number, (side, name) in enumerate(zip(request.sides, ("departures", "arrivals"), strict=False)):
        if getattr(spender.budget, name):
            # The place of a crowd stands alone, since it may be as unusual for its regulars.
            counts, crowded = measured.places[number], measured.crowds.at(number).by_row(request.rows) > 0
            margin = np.where(crowded, np.inf, 2 * counts.table.scale)
            part = progress.part(number / 3, (number + 1) / 3)
            measured.profiles[number] = measure_profiles(
                riders, request, side, counts.mean, margin, spender.take(name), part
            )
    if measured.corridors and spender.budget.flow_times:
        even = np.outer(measured.places[0].mean, np.full(len(slots), 1 / len(slots)))
        departures = fit_profiles(request, measured.profiles[0], even, measured.per_trip)[0]
        measured.corridor_times = measure_corridor_times(
            riders, request, measured.corridors, departures, spender.take("flow_times"), progress.part(2 / 3, 1)
        )
