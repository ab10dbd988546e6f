"""What is measured, and for how much of ε. Each choice follows from the noisy values before it.

1. The total, which says how fine the other tables can be.
2. A coarse survey of where the traffic is.
3. Each run's traffic over the whole period. Runs are longer where the survey found little.
4. The traffic in each time band: of each segment that gets a second look, and of all others by district.

Where traffic is too faint for any street, the third table has blocks of streets in the place of runs.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.spatial import cKDTree

from ..estimate.correction import Correction, blocks_along
from ..estimate.districts import compact_districts, equal_districts
from ..estimate.shrinkage import Posterior, shrink
from ..geo.curve import curve_order
from ..network.graph import Network
from ..network.joining import runs_for
from ..network.prior import estimate_counts
from ..privacy.lookups import Axis
from ..privacy.measurement import Measurement
from ..privacy.meter import Meter
from ..privacy.paths import Paths
from ..progress import Progress
from . import tuning
from .second_look import SecondLook
from .settings import Settings

_MOST_SURVEY_CELLS, _MOST_DISTRICTS, _MOST_DISTRICT_CELLS = 5000, 500, 1_000_000


@dataclass(frozen=True)
class Measurements:
    """Public, and in vehicle-minutes. A group is a run or, without `has_streets`, a block."""

    has_streets: bool
    groups: np.ndarray  # of each segment
    shares: np.ndarray  # each segment's estimated part of its group
    by_group: Measurement
    estimates: Posterior  # by group, from `by_group` alone, and without the excess of single people
    districts: np.ndarray  # of each group
    look: SecondLook
    by_band: Measurement  # [row, band]: the `followed` segments, and then the districts without them
    correction: Correction

    @property
    def followed(self) -> np.ndarray:
        return np.flatnonzero(self.look.follow[self.groups])


def measure(paths: Paths, meter: Meter, network: Network, settings: Settings, progress: Progress) -> Measurements:
    minutes, size, tables = settings.tick_minutes, len(network), []

    def scale(epsilon: Fraction) -> float:
        return float(paths.sensitivity / epsilon) * minutes

    def on_map(name: str, groups: np.ndarray, epsilon: Fraction) -> Measurement:
        """Capped people may drive where nobody else does, so quiet roads count towards blocks of overflow too."""

        def blocking(kept: np.ndarray, scale: float) -> np.ndarray:
            return blocks_along(curve_order(network.middles_of(groups)))(kept + kept.mean(), scale)

        return paths.places(name, groups, epsilon, blocking).times(minutes)

    for share in tuning.TOTAL_SHARES:
        everything = Axis("cell", np.zeros(size, np.int64), 1)
        tables.append(paths.table("the total", [everything], share * meter.epsilon).times(minutes))
        total = max(float(tables[-1].values[0]), 0)
        if total > tuning.CLEAR_TOTAL * tables[-1].scale:
            break
    longest_runs = int(runs_for(network, np.zeros(size), 1).max()) + 1
    has_streets = total / scale(meter.remaining) >= min(tuning.FAINT_TOTAL, tuning.FAINT_RUN * longest_runs)

    epsilon = (tuning.SURVEY_SHARE if has_streets else tuning.FAINT_SURVEY_SHARE) * meter.epsilon
    count = min(total / scale(epsilon) / tuning.SURVEY_COUNT, size / tuning.SURVEY_SEGMENTS, _MOST_SURVEY_CELLS)
    cells = equal_districts(network.middles, np.ones(size), int(count))
    survey = paths.places("a survey of the network", cells, epsilon).times(minutes)
    per_metre = _per_metre(network, cells, survey)
    progress(0.2)

    bands = int(np.count_nonzero(settings.band_minutes))
    for_time = meter.remaining * _time_share(total / scale(meter.remaining) / size, bands, has_streets)
    epsilon = meter.remaining - for_time
    if has_streets:
        groups = runs_for(network, per_metre, scale(epsilon))
        by_group = on_map("runs of segments", groups, epsilon)
        estimate = estimate_counts(network, by_group.values, by_group.scale, groups)
        estimates, shares = estimate.counts, estimate.shares
        look = SecondLook.choose(estimate, np.bincount(groups), scale(for_time), bands)
    else:
        density = per_metre + 1e-3 * per_metre.mean() + 1e-12
        count = total / scale(epsilon) / tuning.BLOCK_COUNT
        groups = equal_districts(network.middles, network.exposure * np.sqrt(density), int(count))
        by_group = on_map("blocks of streets", groups, epsilon)
        estimates, weights = shrink(by_group.values, by_group.scale), network.exposure * density
        shares = weights / np.bincount(groups, weights)[groups]
        look = SecondLook(np.zeros(len(by_group.values), bool), {})
    progress(0.8)

    count = _district_count(max(total - estimates.mean[look.follow].sum(), 0) / scale(for_time), bands)
    weights = (estimates.mean * ~look.follow) ** tuning.DISTRICT_POWER
    districts, own = compact_districts(network.middles_of(groups), weights, count), look.follow[groups]
    rows = np.where(own, np.cumsum(own, dtype=np.int64) - 1, own.sum() + districts[groups])
    axes = [
        Axis("cell", rows, int(own.sum() + districts.max()) + 1),
        Axis("tick", settings.band_of_tick, len(settings.bands)),
    ]
    by_band = paths.table("busy segments and districts by time interval", axes, for_time).times(minutes)
    correction = Correction.of([*tables, survey, by_group, by_band], paths.bounds, unit=settings.step_minutes)
    return Measurements(has_streets, groups, shares, by_group, estimates, districts, look, by_band, correction)


def _per_metre(network: Network, cells: np.ndarray, survey: Measurement) -> np.ndarray:
    """The traffic per metre of road around each segment: that of the three nearest cells, by inverse distance."""
    densities = shrink(survey.values, survey.scale).mean / np.bincount(cells, network.lengths)
    ranks = np.arange(1, min(3, len(densities)) + 1)
    distances, nearest = cKDTree(network.middles_of(cells)).query(network.middles, ranks)
    return np.average(densities[nearest], axis=1, weights=1 / (distances + 50) ** 2)


def _time_share(per_segment: float, bands: int, has_streets: bool) -> Fraction:
    """Once the whole period is measured well, further ε buys more by time. `per_segment` is in noise scales."""
    usual = round(float(np.interp(np.log(per_segment + 1e-9), np.log(tuning.TIME_PERCENT_AT), tuning.TIME_PERCENT)))
    return Fraction(tuning.ONE_BAND_PERCENT if bands == 1 else usual if has_streets else tuning.FAINT_TIME_PERCENT, 100)


def _district_count(total: float, bands: int) -> int:
    """For a `total` in noise scales. Once districts are many, more data also makes each one's counts more exact."""
    count = total / bands / tuning.DISTRICT_COUNT
    fewer = tuning.MANY_DISTRICTS * (count / tuning.MANY_DISTRICTS) ** tuning.DISTRICT_GROWTH
    return int(min(count, fewer, _MOST_DISTRICTS, _MOST_DISTRICT_CELLS / bands))
