"""What a release says of every place, the withheld ones too, and how far any sum of them may be from the truth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..estimate.shrinkage import MARGIN_PER_SD
from ..estimate.tuning import TRUSTED_SDS
from ..estimate.updating import TINY
from ..publishing.schema import Measure, Ratio
from ..views.sum_error import SumError
from . import tuning
from .withheld import Pools


@dataclass(frozen=True)
class Sums:
    """`changing` is the part of `variances` that is drawn anew in each release, and so stays in a difference.

    `cut` is the part of both that is there because a zone has only some of a place.
    A value that the release does not have is NaN. One that only its model knows has NaN variances.
    """

    values: np.ndarray
    variances: np.ndarray
    changing: np.ndarray
    cut: np.ndarray | float = 0.0

    def times(self, factor: float) -> "Sums":
        return Sums(self.values * factor, self.variances * factor**2, self.changing * factor**2, self.cut * factor**2)

    def widened(self, crowds: np.ndarray) -> "Sums":
        """The margins also cover `crowds` that the release could not have seen."""
        more = (crowds / MARGIN_PER_SD) ** 2
        return Sums(self.values, self.variances + more, self.changing + more, self.cut)

    def over(self, other: "Sums", ratio: Ratio) -> "Sums":
        """By the delta method. Where `other` is too near zero to divide by, it is NaN, or by time only modelled."""
        own, other = self._as_part_of_ratio(), other._as_part_of_ratio()
        unclear = other.values < 2 * MARGIN_PER_SD * other.variances**0.5
        if other.values.shape[1] > 1:
            other, unclear = other.widened(np.where(unclear, np.nan, 0)), np.zeros(unclear.shape, bool)
        below = np.where((other.values > 0) & ~unclear, other.values, np.nan)
        values = self.values / below

        def variances(above: np.ndarray, others: np.ndarray, correlation: float) -> np.ndarray:
            return (above + values**2 * others - 2 * correlation * values * np.sqrt(above * others)) / below**2

        changing = variances(own.changing, other.changing, ratio.change_correlation or ratio.correlation)
        found = Sums(values, variances(own.variances, other.variances, ratio.correlation), changing)
        return found.times(ratio.factor)

    def _as_part_of_ratio(self) -> "Sums":
        """A part of a road with more than its share of the minutes has more of the km too, so most of that cancels."""
        cancelled = (1 - tuning.CUT_IN_RATIO**2) * self.cut
        return Sums(self.values, self.variances - cancelled, self.changing - cancelled)


@dataclass(frozen=True)
class ByBand:
    """The model's rows, summed by place and by the release's own bands, which run from `starts` up to `ends`."""

    counts: sparse.csr_matrix
    starts: pd.Series
    ends: pd.Series
    error: SumError
    total_variances: np.ndarray  # of the whole system in each band; NaN where they are not published

    def sums(self, shares: sparse.csr_matrix, wider: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
        """[zone, wider band]: the sums, and the variance that the split by time gives them.

        A model takes the system's pattern where a district's own is noisy. So it is off by no more than that
        pattern is, plus the usual difference between places, plus chance.
        """
        parts, places = (shares @ self.counts @ wider.T).toarray(), shares @ np.ones(shares.shape[1])
        cells = np.outer(places, wider.getnnz(axis=1))
        # What the model gets wrong at one time of day, it gets wrong on every date. Over whole days that cancels.
        times, distinct = pd.factorize(self.starts.dt.time)
        dates = (wider @ indicator(times, len(distinct)).T).toarray()
        days = np.where(dates.all(axis=1), 1, dates.max(axis=1))
        measured = self.error.variance(parts + 1, cells, repeats=days)
        totals = wider @ np.asarray(self.counts.sum(axis=0)).ravel()
        of_zone = parts.sum(axis=1, keepdims=True) / max(totals.sum(), TINY)
        share = np.maximum(parts / np.maximum(totals, TINY), of_zone)
        unevenness = max(self.error.unevenness, tuning.TIME_UNEVENNESS)
        local = replace(self.error, unevenness=unevenness, resolution=np.inf, relative=0)
        of_place = local.variance(parts + 1, cells) * np.clip(1 - share, 0, 1)
        variances = np.fmin(measured, of_place + share**2 * (wider @ self.total_variances))
        return parts, variances * (places > 0)[:, None]


@dataclass(frozen=True)
class Estimates:
    """One measure. Each array by place has a last row for unknown places. Means per day are totals here.

    `groups` labels the places of each area or street. Their variances are the release's own, or NaN where it has none.
    """

    measure: Measure
    counts: np.ndarray
    total_variance: float
    groups: np.ndarray
    group_variances: np.ndarray
    pools: Pools | None = None
    by_band: ByBand | None = None

    @property
    def incomplete(self) -> bool:
        """Many records lack this measure. So a sum that cannot be told from zero is blank: it need not be small."""
        whole = self.measure.total
        return bool(self.measure.partial and whole and not self.counts.sum() >= tuning.COMPLETE * whole[0])

    def total(self) -> Sums:
        return self.sums(sparse.csr_matrix(np.ones((1, len(self.counts)))))

    def sums(self, shares: sparse.csr_matrix, labels: np.ndarray | None = None, bands: int = 1) -> Sums:
        """By zone and band. `shares` [zone, row] says how much of each place is in each zone.

        `labels` gives each of the release's bands its place among `bands` wider ones. A sum in a band is only
        modelled if it is smaller than a crowd that the release could have missed there.
        """
        whole = self._whole_period(shares)
        if labels is None or self.by_band is None:
            return whole.times(1 / self.measure.days)
        parts, within = self.by_band.sums(shares, indicator(labels, bands))
        share = parts / np.maximum(whole.values, TINY)
        within = within * np.clip(1 - share, 0, 1)
        variances, changing = (share**2 * each + within for each in (whole.variances, whole.changing))
        found = Sums(np.where(np.isnan(whole.values), np.nan, parts), variances, changing, share**2 * whole.cut)
        if bands == 1:
            return found
        # The system's own pattern was measured, so a crowd can be misplaced only between the zone and the rest.
        outside = np.maximum(self.counts.sum() - shares @ self.counts, 0)
        crowds = np.minimum(self.unseen(shares, self.by_band.error), outside)[:, None]
        return found.widened(np.where(crowds > np.maximum(parts, 1), np.nan, crowds))

    def unseen(self, shares: sparse.csr_matrix, error: SumError) -> np.ndarray:
        """The largest crowd that could be in each zone and be missed by a table with this `error`.

        Each area, street or other place was measured over the whole period, so it holds no larger crowd than its count.
        """
        alone = len(self.group_variances) + np.arange(len(self.counts))
        members = indicator(np.where(self.groups < 0, alone, self.groups), alone[-1] + 1)
        largest = (shares.multiply(self.counts[None]).tocsr() @ members.T).max(axis=1).toarray().ravel()
        return np.minimum(largest, error.resolution if error.unseen is None else error.unseen)

    def _whole_period(self, shares: sparse.csr_matrix) -> Sums:
        error, total = SumError(**self.measure.error), max(self.counts.sum(), 1)
        values, places = shares @ self.counts, shares @ np.ones(len(self.counts))
        sizes = np.maximum(values, 0)
        # The correction for a cap, and the shares of places in a measured cell, are much the same next time.
        relative = min(error.relative, max(tuning.REGIONAL_ANEW * error.relative, self.total_variance**0.5 / total))
        anew = replace(error, unevenness=0, relative=relative)
        repeated = SumError(0, 0, error.unevenness, error.resolution, (error.relative**2 - relative**2) ** 0.5)
        lasting = repeated.variance(np.clip(total - values, 0, sizes), places)
        # Noise hides whether a place is empty or only quiet, so a whole district of either kind is off the same way.
        bias = (
            tuning.QUIET_BIAS * self.counts * np.exp(-np.abs(self.counts) / max(tuning.QUIET * error.resolution, TINY))
        )
        lasting = lasting + (shares @ bias * (1 - places / len(self.counts))) ** 2

        cut = tuning.CUT_UNEVENNESS * (shares - shares.multiply(shares)) @ self.counts**2
        changing = self._variances(anew, shares, sizes, places, cut)
        # The variance grows with the true sum, which is larger than an estimate that came out too low.
        variances = self._variances(anew, shares, sizes + np.sqrt(changing), places, cut) + lasting
        cut = changing - self._variances(anew, shares, sizes, places, 0 * cut)
        published = self._as_published(shares, places)
        variances, changing = np.where(np.isnan(published), variances, published), np.fmin(published, changing)
        if self.incomplete:
            values = np.where(sizes > TRUSTED_SDS * np.sqrt(variances), values, np.nan)
        return Sums(values[:, None], variances[:, None], changing[:, None], cut[:, None])

    def _variances(
        self, error: SumError, shares: sparse.csr_matrix, sums: np.ndarray, places: np.ndarray, cut: np.ndarray
    ) -> np.ndarray:
        cut = cut + (self.pools.variances(shares) if self.pools else 0) + shares @ self._beyond_model
        # A zone that holds nearly everything is the total, less the little that is outside it.
        others = len(self.counts) - places
        rest = (error.variance(np.maximum(self.counts.sum() - sums, 0), others) + cut) * (others > 0)
        nearly_all = (np.sqrt(self.total_variance) + np.sqrt(rest)) ** 2
        return np.where(others > 0, np.minimum(error.variance(sums, places) + cut, nearly_all), nearly_all)

    @cached_property
    def _beyond_model(self) -> np.ndarray:
        """A group whose own variance is more than the error model gives it shares the excess among its places."""
        members, counts = indicator(self.groups, len(self.group_variances)), np.maximum(self.counts, 0)
        sums = members @ counts
        modelled = SumError(**self.measure.error).variance(sums, members.getnnz(axis=1))
        return counts * (members.T @ (np.fmax(self.group_variances - modelled, 0) / (sums + TINY)))

    def _as_published(self, shares: sparse.csr_matrix, places: np.ndarray) -> np.ndarray:
        """The release's own variance of each zone that is exactly one of its groups, and NaN for the others."""
        members = indicator(self.groups, len(self.group_variances))
        common = (shares @ members.T).tocoo()
        exact = (common.data == places[common.row]) & (common.data == members.getnnz(axis=1)[common.col])
        variances = np.full(len(places), np.nan)
        variances[common.row[exact]] = self.group_variances[common.col[exact]]
        return variances


def indicator(labels: np.ndarray, size: int) -> sparse.csr_matrix:
    """[label, item], with 1 where the item has that label. A label of −1 is none."""
    items = np.flatnonzero(labels >= 0)
    return sparse.coo_matrix((np.ones(len(items)), (labels[items], items)), (size, len(labels))).tocsr()
