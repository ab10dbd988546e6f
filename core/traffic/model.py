"""One consistent estimate of every segment in every band, from all the noisy tables."""

from dataclasses import dataclass

import numpy as np

from ..estimate.products import dot
from ..estimate.shrinkage import MARGIN_PER_SD
from ..estimate.updating import TINY
from ..network.graph import Network
from ..views.sum_error import SumError
from . import tuning
from .counts import Counts, fit_counts
from .grouping import Grouping, choose_grouping
from .measuring import Measurements
from .profiles import fit_profiles
from .settings import Settings


@dataclass(frozen=True)
class Model:
    """In vehicle-minutes. A segment's traffic in a band is its total times the share in its row of `profiles`."""

    measured: Measurements
    counts: Counts
    grouping: Grouping
    by_segment: np.ndarray
    profiles: np.ndarray  # [row, band]
    profile_of: np.ndarray  # each segment's row

    def sum_errors(self) -> tuple[SumError, SumError]:
        """For sums of the model over the whole period, and within one band."""
        measured, counts, total = self.measured, self.counts, max(self.counts.total.value, TINY)
        factor = measured.correction.factor
        variances = (measured.estimates.sd * counts.factors) ** 2 + counts.excess.sd**2
        per_count = tuning.SHARED_ERROR * float(variances.sum()) / total
        relative = float(np.hypot((1 - 1 / factor) / MARGIN_PER_SD, min(counts.total.variance**0.5 / total, 1)))
        typical_group = dot(counts.shared, counts.shared) / total
        whole = SumError(0, per_count, tuning.BLOCK_SPREAD, typical_group, relative)
        if measured.has_streets:
            per_run = len(measured.groups) / len(counts.shared)  # segments
            resolution, together = min(typical_group, 2 * measured.by_group.scale), tuning.RUNS_TOGETHER * per_run
            per_place = float(counts.noise.mean()) / per_run
            whole = SumError(per_place, per_count, tuning.RUN_SPREAD, resolution, relative, together)
        bands = self.profiles.shape[1]
        if bands == 1:
            return whole, whole
        cell = total / (measured.districts.max() + 1) / bands
        own = tuning.PROFILE_SPREAD if measured.has_streets else whole.unevenness
        unevenness = (own**2 + measured.by_band.variance * (factor / cell) ** 2) ** 0.5
        per_count = per_count / bands + tuning.VISIT_MINUTES
        return whole, SumError(whole.per_place / bands**2, per_count, unevenness, cell, relative, whole.together)


def fit_model(measured: Measurements, network: Network, settings: Settings, street_sds: float = 0) -> Model:
    """Streets are made long enough for the target error, or for their traffic to be `street_sds` times its error."""
    counts, groups, followed = fit_counts(measured), measured.groups, measured.followed
    grouping = choose_grouping(measured, counts, network, settings.target_error, street_sds)
    # The excess of single people is spread over their whole street or area, so the model does not show where they were.
    shared, excess, _ = counts.sums(grouping.rows)
    by_group = counts.shared / counts.factors * (1 + excess / np.maximum(shared, TINY**3))[grouping.rows]
    by_segment = by_group[groups] * measured.shares

    by_band, durations = measured.by_band, settings.band_minutes
    of_segments, of_districts = np.split(by_band.values, [len(followed)])
    xy, others = measured.positions, by_group * ~measured.look.follow
    zones, profiles = fit_profiles(of_districts, by_band.variance, measured.districts, xy, others, durations)
    profile_of = zones[groups]
    if followed.size:
        own, lasting = by_segment[followed, None] * profiles[profile_of[followed]], durations > 0
        own[:, lasting] = measured.look.figures(
            of_segments[:, lasting], by_band.variance, own[:, lasting], groups[followed], network.middles[followed]
        )
        by_segment[followed], profile_of[followed] = own.sum(axis=1), len(profiles) + np.arange(len(followed))
        profiles = np.vstack([profiles, own / by_segment[followed, None]])
    return Model(measured, counts, grouping, by_segment * counts.factors[groups], profiles, profile_of)
