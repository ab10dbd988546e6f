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
from ..privacy.legs import Legs
from ..privacy.lookups import Axis
from ..privacy.measurement import Measurement
from ..privacy.meter import Meter
from ..privacy.paths import Paths
from ..privacy.riders import Blocking
from ..progress import Progress
from . import tuning
from .second_look import SecondLook
from .settings import Settings

BY_TIME = "busy segments and districts by time interval"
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
    positions: np.ndarray  # of each group; those that lie near each other have a like pattern over time

    @property
    def followed(self) -> np.ndarray:
        return np.flatnonzero(self.look.follow[self.groups])


@dataclass(frozen=True)
class Survey:
    """What the first two tables say, and how the third one is therefore laid out and read."""

    network: Network
    tables: list[Measurement]
    total: float
    per_metre: np.ndarray
    has_streets: bool

    @classmethod
    def take(cls, paths: Paths | Legs, meter: Meter, network: Network, minutes: float, need: float = 1) -> "Survey":
        """A tick lasts so many `minutes`. Streets `need` so many times the traffic that they do in a plain table."""
        size, tables, sensitivity = len(network), [], paths.sensitivity * minutes
        for share in tuning.TOTAL_SHARES:
            everything = Axis("cell", np.zeros(size, np.int64), 1)
            tables.append(paths.table("the total", [everything], share * meter.epsilon).times(minutes))
            total = max(float(tables[-1].values[0]), 0)
            if total > tuning.CLEAR_TOTAL * tables[-1].scale:
                break
        longest_runs = int(runs_for(network, np.zeros(size), 1).max()) + 1
        least = min(tuning.FAINT_TOTAL, tuning.FAINT_RUN * longest_runs)
        has_streets = total * float(meter.remaining) / (need * sensitivity) >= least

        epsilon = (tuning.SURVEY_SHARE if has_streets else tuning.FAINT_SURVEY_SHARE) * meter.epsilon
        count = total * float(epsilon) / sensitivity / tuning.SURVEY_COUNT
        count = min(count, size / tuning.SURVEY_SEGMENTS, _MOST_SURVEY_CELLS)
        cells = equal_districts(network.middles, np.ones(size), int(count))
        survey = paths.places("a survey of the network", cells, epsilon).times(minutes)
        return cls(network, [*tables, survey], total, _per_metre(network, cells, survey), has_streets)

    @property
    def name(self) -> str:
        return "runs of segments" if self.has_streets else "blocks of streets"

    def groups(self, scale: float) -> np.ndarray:
        """Each segment's run or block, for noise of this `scale`."""
        if self.has_streets:
            return runs_for(self.network, self.per_metre, scale)
        weights = self.network.exposure * np.sqrt(self._density)
        return equal_districts(self.network.middles, weights, int(self.total / scale / tuning.BLOCK_COUNT))

    def blocking(self, groups: np.ndarray) -> Blocking:
        """Capped people may drive where nobody else does, so quiet roads count towards blocks of overflow too."""
        return lambda kept, scale: blocks_along(curve_order(self.network.middles_of(groups)))(kept + kept.mean(), scale)

    def estimates(
        self, groups: np.ndarray, table: Measurement, time_scale: float, bands: int
    ) -> tuple[Posterior, np.ndarray, SecondLook]:
        """Each group's traffic, each segment's share of it, and the second look of a table with noise of that scale."""
        if self.has_streets:
            found = estimate_counts(self.network, table.values, table.scale, groups)
            return found.counts, found.shares, SecondLook.choose(found, np.bincount(groups), time_scale, bands)
        weights, look = self.network.exposure * self._density, SecondLook(np.zeros(len(table.values), bool), {})
        return shrink(table.values, table.scale), weights / np.bincount(groups, weights)[groups], look

    def districts(self, xy: np.ndarray, counts: np.ndarray, look: SecondLook, scale: float, bands: int) -> np.ndarray:
        count = _district_count(max(self.total - counts[look.follow].sum(), 0) / scale, bands)
        return compact_districts(xy, (counts * ~look.follow) ** tuning.DISTRICT_POWER, count)

    @property
    def _density(self) -> np.ndarray:
        return np.asarray(self.per_metre + 1e-3 * self.per_metre.mean() + 1e-12)


def measure(paths: Paths, meter: Meter, network: Network, settings: Settings, progress: Progress) -> Measurements:
    minutes, bands = settings.tick_minutes, int(np.count_nonzero(settings.band_minutes))

    def scale(epsilon: Fraction) -> float:
        return float(paths.sensitivity / epsilon) * minutes

    survey = Survey.take(paths, meter, network, minutes)
    progress(0.2)
    per_segment = survey.total / scale(meter.remaining) / len(network)
    for_time = meter.remaining * _time_share(per_segment, bands, survey.has_streets)
    epsilon = meter.remaining - for_time
    groups = survey.groups(scale(epsilon))
    by_group = paths.places(survey.name, groups, epsilon, survey.blocking(groups)).times(minutes)
    estimates, shares, look = survey.estimates(groups, by_group, scale(for_time), bands)
    progress(0.8)

    xy = network.middles_of(groups)
    districts = survey.districts(xy, estimates.mean, look, scale(for_time), bands)
    by_band = paths.table(BY_TIME, time_axes(groups, look, districts, settings), for_time).times(minutes)
    correction = Correction.of([*survey.tables, by_group, by_band], paths.bounds, unit=settings.step_minutes)
    return Measurements(
        survey.has_streets, groups, shares, by_group, estimates, districts, look, by_band, correction, xy
    )


def time_axes(groups: np.ndarray, look: SecondLook, districts: np.ndarray, settings: Settings) -> list[Axis]:
    own = look.follow[groups]
    rows = np.where(own, np.cumsum(own, dtype=np.int64) - 1, own.sum() + districts[groups])
    return [
        Axis("cell", rows, int(own.sum() + districts.max()) + 1),
        Axis("tick", settings.band_of_tick, len(settings.bands)),
    ]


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
