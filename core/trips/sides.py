"""Boardings and alightings: whether one table can serve both, and where they differ all the same.

Over whole days most riders come back, and one table has half the noise of two.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..estimate.districts import districts, with_elsewhere
from ..estimate.shrinkage import MARGIN_PER_SD
from ..estimate.updating import TINY
from ..privacy.lookups import Lookup
from ..privacy.riders import Riders
from ..progress import Progress
from . import tuning
from .crowds import IN_CROWD
from .places import PlaceCounts, measure_places
from .request import SIDES, Request

BALANCE = "comparing boardings with alightings"


def usual_end(request: Request, side: str, labels: np.ndarray | None = None) -> Lookup:
    """Leaves out the crowds of that side."""
    return replace(request.end(side, labels), unless=IN_CROWD[side])


def measure_imbalance(riders: Riders, request: Request, kept: float, epsilon: Fraction) -> float | None:
    """The relative difference between boardings and alightings, if it is so small that one table can serve both.

    One-way stops, a morning alone and unknown destinations all show here. `epsilon` is about what the places will get.
    """
    places, cap, kept = len(request.places), riders.bounds.cap, max(kept, 1)
    levels, count = [np.arange(request.rows, dtype=np.int64)], int(kept / tuning.BALANCE_DISTRICT)
    if count < places / 4:
        levels.append(with_elsewhere(districts(request.xy, np.ones(places), count)))
    imbalance, largest = tuning.IMBALANCE
    least, most, too_much = (share * request.epsilon for share in tuning.BALANCE_SHARES)
    for labels in levels:
        by_chance = min(np.sqrt(labels.max() * kept / np.pi), kept)
        limit = min(by_chance + largest * kept, tuning.IMBALANCE_PER_SCALE * places * cap / float(epsilon))
        needed = least * int(np.ceil(tuning.BALANCE_SCALES * cap / limit / float(least)))
        if needed > too_much:
            return None
        boardings, alightings = (usual_end(request, side, labels) for side in SIDES)
        cost, cells = min(needed, most), int(labels.max()) + 1
        found = riders.difference(BALANCE, boardings, alightings, cells, cost)
        if limit < found < limit + tuning.RETEST_SCALES * cap / cost:
            found = (found + 4 * riders.difference(BALANCE, boardings, alightings, cells, 2 * cost)) / 5
        if found > limit:
            return None
        imbalance = max(imbalance, (found - by_chance) / kept)
    return imbalance


def measure_sides(
    riders: Riders, request: Request, epsilon: Fraction, imbalance: float | None, progress: Progress
) -> list[PlaceCounts]:
    """A table for each side or, given their `imbalance`, one of their mean."""
    noun, rows, xy, tour = request.places.noun, request.rows, request.xy, request.places.tour
    if imbalance is None:
        part = epsilon / len(request.sides)
        ends = {f"{SIDES[side]} by {noun}": [usual_end(request, side)] for side in request.sides}
        return [measure_places(riders, request, *each, xy, tour, part, progress) for each in ends.items()]
    # Unknown destinations get a last row of their own.
    both = [usual_end(request, "origin"), usual_end(request, "destination", np.append(np.arange(rows - 1), rows))]
    name, for_gaps = f"boardings and alightings together, by {noun}", epsilon * tuning.DIFFERENCE_SHARE
    pooled = measure_places(riders, request, name, both, xy, np.append(tour, rows), epsilon - for_gaps, progress)
    mean, unknown = pooled.mean[:-2], np.minimum(2 * pooled.mean[-2:], pooled.mean.sum())
    half, allowance = _half_differences(riders, request, mean, pooled.table.scale, for_gaps)
    allowance += mean / 4 + (imbalance * (mean - np.abs(half))) ** 2
    sides = []
    for sign, lost, of_lost in zip((1, -1), unknown, pooled.variance[-2:], strict=True):
        known = np.maximum(mean * (pooled.mean.sum() - lost) / mean.sum() + sign * half, TINY)
        kept, variance = np.append(known, lost), np.append(pooled.variance[:-2], 4 * of_lost)
        sides.append(PlaceCounts(pooled.table, kept, variance, pooled.most[:-1], np.append(allowance, 0)))
    return sides


def _half_differences(
    riders: Riders, request: Request, mean: np.ndarray, scale: float, epsilon: Fraction
) -> tuple[np.ndarray, np.ndarray]:
    """How far the boardings of each place are above the `mean` of both sides, and the variance of that.

    Only busy places are measured, since the difference at a quiet one is small. A rider's returns cancel out, and what
    is left counts as one trip at most. That hides a part of what regulars do, and the variance allows for it.
    """
    busy = mean >= min(tuning.DIFFERENCE_FROM * scale, mean.max())
    labels = np.append(np.where(busy, np.cumsum(busy, dtype=np.int64) - 1, -1), -1)
    boardings, alightings = (usual_end(request, side, labels) for side in SIDES)
    name = f"boardings less alightings, by busy {request.places.noun}"
    table = riders.clipped(name, boardings, alightings, int(busy.sum()), 1, epsilon).times(1 / 2)
    noisy = np.zeros(len(mean))
    noisy[busy] = np.clip(table.values, -mean[busy], mean[busy])
    # A difference is possible from a few scales on, and believed when noise would seldom give it to any place.
    possible = tuning.DIFFERENCE_SCALES * table.scale
    believed = np.abs(noisy) > possible + table.scale * np.log(1 + np.count_nonzero(mean > possible))
    half = noisy * believed
    of_regulars = np.minimum(np.abs(noisy) * riders.bounds.cap, mean - np.abs(half))
    doubt = np.interp(np.abs(noisy) / table.scale, tuning.DOUBTED_SCALES, (0, 1)) * of_regulars
    doubt = np.maximum(doubt, np.abs(noisy) - table.scale)
    return half, np.where(believed, table.variance + (of_regulars / 2) ** 2, (doubt / MARGIN_PER_SD) ** 2)


def measure_exits(riders: Riders, request: Request, epsilon: Fraction) -> np.ndarray:
    """For each slot, the share of its category's trips that have a known destination. It is 0 if none seem to."""
    category, count = request.slots.category, int(request.slots.category.max()) + 1
    unknown = request.end("destination", (np.arange(request.rows) == request.rows - 1).astype(np.int64))
    lookup = Lookup(2 * category[:, None] + np.arange(2), (request.slots.lookup(), unknown))
    table = riders.table("trips with a known destination", [lookup], 2 * count, epsilon)
    known, lost = table.values.reshape(count, 2).T / table.scale
    none = (known < np.clip(lost / 10, 2, tuning.REAL_SCALES)) & (lost > tuning.REAL_SCALES)
    known, lost = np.maximum(known, 1), np.where(lost > 2, lost, TINY)
    return np.where(none, 0, known / (known + lost))[category]
