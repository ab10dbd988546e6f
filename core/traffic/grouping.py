"""Chooses the streets and the areas to publish. They are drawn from shared traffic, so one person alone draws none."""

from dataclasses import dataclass

import numpy as np

from ..estimate.districts import equal_districts
from ..estimate.shrinkage import MARGIN_PER_SD, Posterior
from ..network.graph import Network
from ..network.joining import join_streets
from ..views.areas import MEAN_ERROR_PER_SD, Areas, merge_areas
from . import tuning
from .counts import Counts
from .measuring import Measurements

_LEAST_TOTAL_SDS = 5.0  # noise alone all but never gives such a total
_MOST_BLOCKS = 3000
_ROUNDING = 0.2  # minutes, by which a value and its margin may come nearer when they are written


@dataclass(frozen=True)
class Grouping:
    """`streets` and `areas` give each group's row in those layers, or −1."""

    streets: np.ndarray
    street_ids: np.ndarray
    areas: np.ndarray
    regions: Areas  # of each group, on a street or not; they give the areas their outlines

    @property
    def rows(self) -> np.ndarray:
        """Each group's street, else its area, else 0 for all that is not published."""
        return np.where(self.streets < 0, self.areas + 1, self.areas.max() + 2 + self.streets)


def choose_grouping(
    measured: Measurements, counts: Counts, network: Network, target_error: float, street_sds: float
) -> Grouping:
    streets, ids = np.full(len(counts.shared), -1, np.int64), np.zeros(0, np.int64)
    blocks = np.arange(len(streets))
    if measured.has_streets:
        if counts.total.value >= _LEAST_TOTAL_SDS * counts.total.variance**0.5:
            streets, ids = _streets(measured, counts, network, MEAN_ERROR_PER_SD / target_error, street_sds)
        count = min(len(blocks) // tuning.RUNS_PER_BLOCK, _MOST_BLOCKS)
        blocks = equal_districts(network.middles_of(measured.groups), np.ones(len(blocks)), count)
    off_streets = streets < 0
    minutes, variances = (np.bincount(blocks, values * off_streets) for values in (counts.shared, counts.noise))
    areas = merge_areas(network.middles_of(blocks[measured.groups]), minutes, variances + 1e-9, target_error)
    of_group = np.where(off_streets, areas.of_place[blocks], -1)
    shared, _, variances = counts.sums(of_group, len(areas))
    published = areas.published & (shared > MARGIN_PER_SD * np.sqrt(variances) + _ROUNDING)
    return Grouping(streets, ids, _rows(published)[of_group], Areas(areas.of_place[blocks], published))


def _streets(
    measured: Measurements, counts: Counts, network: Network, least_sds: float, street_sds: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each run's row, and the id of each row. A street of an earlier release stays while it is above its margin."""
    first_segments, kept = np.unique(measured.groups, return_index=True)[1], network.kept_streets
    sds = np.sqrt(counts.noise + counts.excess.sd**2)
    new = join_streets(network, Posterior(counts.shared, sds), max(least_sds, street_sds), measured.groups)
    clear = new.published | (new.counts.mean > least_sds * new.counts.sd)
    numbers = np.where(kept < 0, kept.max() + 1 + new.of_segment, kept)
    _, first, streets = np.unique(numbers[first_segments], return_index=True, return_inverse=True)
    kept, long_enough = kept[first_segments[first]], clear[new.of_segment[first_segments[first]]]
    shared, excess, variances = counts.sums(streets)
    published = (
        (long_enough | (kept >= 0)) & (shared > MARGIN_PER_SD * np.sqrt(variances) + _ROUNDING) & (excess <= shared)
    )
    ids = kept[published]
    return _rows(published)[streets], np.where(ids < 0, max(network.kept_streets.max(), 0) + np.cumsum(ids < 0), ids)


def _rows(published: np.ndarray) -> np.ndarray:
    """The row of each, and of −1."""
    return np.append(np.where(published, np.cumsum(published, dtype=np.int64) - 1, -1), -1)
