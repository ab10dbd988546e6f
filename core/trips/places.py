"""The trips at each place: measured, shrunk by the neighbours, and corrected for the cap."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..estimate.correction import Correction, blocks_along
from ..estimate.estimate import OwnCells
from ..estimate.shrinkage import shrink
from ..estimate.totals import given_sums, with_total
from ..estimate.updating import TINY, whole_if_certain
from ..privacy.lookups import Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Riders
from ..progress import Progress
from . import tuning
from .profiles import Profile
from .request import Request


@dataclass(frozen=True)
class PlaceCounts:
    """Kept trips by row, elsewhere included, with the variances of their errors, and the `table` that they are from.

    A place that is used by little more than one person has its count without that person in `most`, and others have
    infinity there. `allowance` is a further variance, for a difference between the sides that was not measured.
    """

    table: Measurement
    mean: np.ndarray
    variance: np.ndarray
    most: np.ndarray
    allowance: np.ndarray | float = 0.0


@dataclass(frozen=True)
class ByPlace:
    """One side, by row: the kept trips, all trips, the variance of those, and its part from the noise."""

    kept: np.ndarray
    trips: np.ndarray
    variance: np.ndarray
    from_noise: np.ndarray


def measure_places(
    riders: Riders,
    request: Request,
    name: str,
    lookups: list[Lookup],
    xy: np.ndarray,
    tour: np.ndarray,
    epsilon: Fraction,
    progress: Progress,
) -> PlaceCounts:
    """A place's prior depends on its neighbours, never on its own noise. The rows of `tour` past `xy` are elsewhere."""
    cap = riders.bounds.cap
    stands_out = request.one_person(cap) > tuning.ALLOWANCE / 2 * cap / epsilon
    dominance = tuning.ALLOWANCE if stands_out else 0
    table = riders.table(name, lookups, len(tour), epsilon, blocks_along(tour), progress, dominance=dominance)
    noisy, noise, most = table.values, table.variance, np.full(len(tour), np.inf)
    if table.excess:
        excess = shrink(table.excess.values, table.scale)
        lone = (noisy < tuning.SHARED_SCALES * table.scale) & (table.excess.values > tuning.REAL_SCALES * table.scale)
        others = np.maximum(noisy - dominance / 2 * table.scale, TINY)
        most = np.where(lone & (np.arange(len(tour)) < len(xy)), others, np.inf)
        noisy, noise = noisy + excess.mean, noise + float(np.mean(excess.sd**2))
    noisy, elsewhere = noisy[: len(xy)], noisy[len(xy) :]
    groups = _equal_groups(_neighbourhood(noisy, xy))
    posterior = shrink(noisy, max(np.sqrt(noise / 2), TINY), groups=groups)
    # A prior that is a little wrong moves a whole group the same way. Its noisy sum has no such error.
    give = np.minimum(posterior.mean, posterior.sd) + TINY
    movable = np.bincount(groups, give) + TINY
    gain = 1 / (1 + noise * np.bincount(groups) / (tuning.PRIOR_ERROR * movable) ** 2)
    mean = (
        posterior.mean + give * np.maximum(gain * np.bincount(groups, noisy - posterior.mean) / movable, -0.9)[groups]
    )
    real = elsewhere > tuning.REAL_SCALES * table.scale
    mean = np.append(whole_if_certain(mean, noisy, np.sqrt(noise)), elsewhere * real)
    return PlaceCounts(table, np.maximum(mean, TINY), np.append(posterior.sd**2, noise * real) + TINY**2, most)


def corrected(
    counts: PlaceCounts,
    profiles: list[Profile],
    shared: list[Profile],
    correction: Correction,
    total: float,
    crowds: OwnCells,
) -> ByPlace:
    """The `profiles` count each district again, and the kept trips add up to `total`. `crowds` need no correction.

    `shared` are those of the other side, where one table serves both. The sides of a whole district are then equal.
    """
    kept, variance, crowded = counts.mean, counts.variance + counts.allowance, crowds.by_row(len(counts.mean))
    for profile in [*profiles, *shared]:
        noise = np.full(len(profile.noisy), profile.table.variance * profile.noisy.shape[1])
        if any(profile is other for other in shared):
            noise[np.bincount(profile.district) == 1] = 1 / TINY**2
        noise[profile.district[crowds.rows]] = 1 / TINY**2
        kept, variance = given_sums(kept, variance, profile.district, profile.noisy.sum(axis=1), noise)
    hidden = np.maximum(kept - counts.most, 0)
    left = variance / (counts.variance + counts.allowance)
    kept = with_total(kept - hidden, left * counts.variance, total - crowded.sum())
    added, of_added = correction.added(kept, counts.table)
    variance, factor = np.maximum(counts.variance, tuning.LEAST_VARIANCE * counts.table.variance), 1 + added / kept
    # A surprise in its district cannot make a place less certain than its own count and the move away from that.
    variance = np.minimum(left * variance, np.maximum(variance, counts.table.variance) + (kept - counts.mean) ** 2)
    noise = (variance + hidden**2 / 2) * factor**2 + np.bincount(crowds.rows, crowds.variances, len(kept))
    return ByPlace(
        kept + crowded, kept + crowded + added, noise + of_added + left * counts.allowance * factor**2, noise
    )


def _neighbourhood(noisy: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The mean of the nearest other places, weighted by nearness."""
    around = np.zeros(len(noisy))
    placed = np.flatnonzero(np.isfinite(xy).all(axis=1))
    if len(placed) >= 2 * tuning.PRIOR_GROUPS[0][0]:
        from scipy.spatial import cKDTree

        gaps, nearest = cKDTree(xy[placed]).query(xy[placed], tuning.NEIGHBOURS + 1)
        weights = (placed[nearest] != placed[:, None]) / (gaps + np.median(gaps[:, -1]) / 10 + TINY)
        around[placed] = (weights * noisy[placed[nearest]]).sum(axis=1) / weights.sum(axis=1)
    return around


def _equal_groups(expected: np.ndarray) -> np.ndarray:
    count = max(min(most, len(expected) // size) for size, most in tuning.PRIOR_GROUPS)
    return np.searchsorted(np.quantile(expected, np.linspace(0, 1, count + 1)[1:-1]), expected)
