"""The boardings and the alightings of each place, from every table that counts them."""

from dataclasses import dataclass

import numpy as np

from .correction import Correction
from .measuring import Measured
from .place_counts import PlaceCounts
from .updating import TINY, TRUSTED_SDS

_SD_PER_MEAN_DIFFERENCE = 1.25
# Of the noise. A quiet place alone is known better than this, but its error is shared with its neighbours.
_LEAST_VARIANCE = 0.45
_LARGEST_LEAN = 0.95  # of the mean of both sides


@dataclass(frozen=True)
class ByPlace:
    """One side, by row: the kept trips, all trips, the variance of those, and its part from the noise."""

    kept: np.ndarray
    trips: np.ndarray
    variance: np.ndarray
    from_noise: np.ndarray


@dataclass(frozen=True)
class _Sums:
    """The kept trips of a side under each label, as a table by district counts them."""

    side: int
    labels: np.ndarray
    values: np.ndarray
    variances: np.ndarray


def by_place(measured: Measured, correction: Correction) -> list[ByPlace]:
    """The tables by district also count the trips of each district, with less noise than its places have together."""
    of_profiles = [
        _Sums(side, profile.district, profile.noisy.sum(axis=1), np.full(districts, profile.noise * columns))
        for side, profiles in enumerate(measured.profiles)
        for profile in profiles
        for districts, columns in [profile.noisy.shape]
    ]
    of_flows = []
    if flows := measured.flows:
        by_side = flows.district_sums()[: len(measured.counts)]
        of_flows = [_Sums(side, flows.district[flows.node], *sums) for side, sums in enumerate(by_side)]
    if measured.pooled:
        return _from_one_table(measured, correction, of_profiles, of_flows)
    counts = list(measured.counts)
    for sums in [*of_profiles, *of_flows]:
        counts[sums.side] = counts[sums.side].given_sums(sums.labels, sums.values, sums.variances)
    return [_corrected(measured, correction, table, each) for table, each in enumerate(counts)]


def _corrected(measured: Measured, correction: Correction, number: int, counts: PlaceCounts) -> ByPlace:
    """`counts` improve on those of the table of places with this number."""
    table, alone = measured.places[number], measured.counts[number]
    kept = counts.with_total(correction.kept.value)
    added = correction.added(kept, table.blocks, table)
    trips = kept + added.mean
    variance = np.maximum(alone.variance, _LEAST_VARIANCE * 2 * table.scale**2) * counts.variance / alone.variance
    noise = variance * (trips / kept) ** 2
    return ByPlace(kept, trips, noise + added.variance, noise)


def _from_one_table(
    measured: Measured, correction: Correction, of_one_side: list[_Sums], of_both: list[_Sums]
) -> list[ByPlace]:
    """The table of places has the mean of both sides. Boardings are that plus a *lean*, and alightings that less it.

    The sides may be nearly equal over the network and still far apart at a hub. The sums of one side show that.
    """
    counts, lean = measured.counts[0], np.zeros(len(measured.counts[0].mean) - 1)
    prior = unknown = _imbalance(measured, measured.by_side([counts.mean])[0]) + TINY
    for sums, sign in [*((sums, 0) for sums in of_both), *((sums, 1 - 2 * sums.side) for sums in of_one_side)]:
        labels, with_last = sums.labels, np.append(sums.labels, sums.labels[-1])
        surprise = sums.values - np.bincount(labels, measured.by_side([counts.mean])[sums.side] + sign * lean)
        noise, of_lean = sums.variances + np.bincount(with_last, counts.variance), np.bincount(labels, unknown)
        if sign:
            # Leans have long tails, so a surprise that noise cannot explain is taken to be one.
            widened = np.maximum(of_lean, surprise**2 - TRUSTED_SDS**2 * noise)
            # The usual leans of neighbours cancel out, and a false one would distort the few trips between districts.
            believed = np.where(np.bincount(labels) == 1, 1, 1 - of_lean / widened)
            unknown, of_lean = unknown * (widened / of_lean)[labels], widened
            gain = unknown * (believed / (of_lean + noise))[labels]
            lean, unknown = lean + sign * gain * surprise[labels], unknown * (1 - gain) + TINY
        counts = counts.given_sums(with_last, np.bincount(with_last, counts.mean) + surprise, sums.variances + of_lean)

    both, sides = _corrected(measured, correction, 0, counts), []
    for side, (kept, trips) in enumerate(zip(*map(measured.by_side, ([both.kept], [both.trips])), strict=True)):
        factor = 1 + (1 - 2 * side) * np.clip(lean[:-1] / (kept[:-1] + TINY), -_LARGEST_LEAN, _LARGEST_LEAN)
        variance, noise = (np.append(each[:-2], 4 * each[side - 2]) for each in (both.variance, both.from_noise))
        # No table shows how the overflow leans.
        left = unknown / prior
        variance += left * _imbalance(measured, trips) + np.maximum(1 - left, 0) * _imbalance(measured, trips - kept)
        sides.append(ByPlace(_leaning(kept, factor), _leaning(trips, factor), variance, noise))
    return sides


def _leaning(trips: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Multiplies the rows of places, and keeps their total."""
    moved = trips[:-1] * factor
    return np.append(moved * (trips[:-1].sum() + TINY**2) / (moved.sum() + TINY**2), trips[-1])


def _imbalance(measured: Measured, trips: np.ndarray) -> np.ndarray:
    """The variance of one side around the mean of both, where only that mean was measured."""
    return np.abs(trips) / 2 + (_SD_PER_MEAN_DIFFERENCE * (measured.imbalance or 0) * trips) ** 2
