"""What a release says of every place, the withheld ones too, and how far any sum of them may be from the truth."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ..views.sum_error import SumError
from .withheld import Pools

_CUT_UNEVENNESS = 0.5  # the variance of the share of a place's count that lies in a part p of it, over p × (1 − p)
_LEAST_UNEVENNESS = 0.3  # between the patterns over time of two places


@dataclass(frozen=True)
class Sums:
    """`changing` is the part of `variances` that is drawn anew in each release, and so stays in a difference."""

    values: np.ndarray
    variances: np.ndarray
    changing: np.ndarray

    def times(self, factor: float) -> "Sums":
        return Sums(self.values * factor, self.variances * factor**2, self.changing * factor**2)


@dataclass(frozen=True)
class ByBand:
    """The model's rows, summed by place and by the release's own bands, which run from `starts` up to `ends`."""

    counts: sparse.csr_matrix
    starts: pd.Series
    ends: pd.Series
    error: SumError
    total_variances: np.ndarray  # of the whole system in each band; NaN where they are not published
    rounding: float = 0.0  # the variance for each trip that the model's rows add to that of the release's own counts

    def sums(
        self, shares: sparse.csr_matrix, places: np.ndarray, wider: sparse.csr_matrix, per_count: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """[zone, wider band]: the sums, and the variance that the split by time gives them.

        A model leans on the system's pattern where a district's own is noisy. So it is off by no more than that
        pattern is, plus the usual difference between places, plus chance (`per_count`).
        """
        parts = (shares @ self.counts @ wider.T).toarray()
        cells = np.outer(places, wider.getnnz(axis=1))
        # What the model gets wrong at one time of day, it gets wrong on every date. Over whole days that cancels.
        times, distinct = pd.factorize(self.starts.dt.time)
        dates = (wider @ indicator(times, len(distinct)).T).toarray()
        days = np.where(dates.all(axis=1), 1, dates.max(axis=1))
        measured = self.error.variance(parts + 1, cells, repeats=days)
        totals = wider @ np.asarray(self.counts.sum(axis=0)).ravel()
        of_zone = parts.sum(axis=1, keepdims=True) / max(totals.sum(), 1e-9)
        share = np.maximum(parts / np.maximum(totals, 1e-9), of_zone)
        unevenness = max(self.error.unevenness, _LEAST_UNEVENNESS)
        chance = per_count + self.rounding + 1
        local = SumError(self.error.per_place, chance, unevenness, np.inf, together=self.error.together)
        of_place = local.variance(parts + 1, cells) * np.clip(1 - share, 0, 1)
        return parts, np.fmin(measured, of_place + share**2 * (wider @ self.total_variances)) * (places > 0)[:, None]


@dataclass(frozen=True)
class Estimates:
    """One measure, such as boardings. `counts` has a row for each place, and a last one for unknown places.

    `groups` labels the places of each published area or street, whose variance is in `group_variances`.
    Where the release gives means per day, these are the totals over `days`.
    `lasting` is a further error that a like release would repeat at the same places.
    """

    counts: np.ndarray
    error: SumError
    total_variance: float
    groups: np.ndarray
    group_variances: np.ndarray
    pools: Pools | None = None
    by_band: ByBand | None = None
    days: int = 1
    lasting: SumError = field(default_factory=SumError)
    leaning: np.ndarray | None = None  # a lasting error of each place that has the same sign as its neighbours'
    long_tailed: bool = False  # a few frequent riders can make a true sum much larger than its estimate

    def total(self) -> Sums:
        return self.sums(sparse.csr_matrix(np.ones((1, len(self.counts)))))

    def sums(self, shares: sparse.csr_matrix, labels: np.ndarray | None = None, bands: int = 1) -> Sums:
        """By zone and band. `shares` [zone, row] says how much of each place is in each zone.

        `labels` gives each of the release's bands its place among `bands` wider ones.
        """
        values, places = shares @ self.counts, shares @ np.ones(len(self.counts))
        own = self._variances(shares, np.maximum(values, 0), places)
        published = self._as_published(shares, places)
        lasting = self.lasting.variance(np.clip(self.counts.sum() - values, 0, np.maximum(values, 0)), places)
        if self.leaning is not None:
            lasting = lasting + (shares @ self.leaning * (1 - places / len(self.counts))) ** 2
        changing, variances = (np.where(np.isnan(published), each, published) for each in (own, own + lasting))
        if self.long_tailed:
            # The variance grows with the true sum, which is larger than an estimate that came out too low.
            upper = self._variances(shares, np.maximum(values, 0) + np.sqrt(own), places)
            changing, variances = np.fmin(published, own), np.fmax(published, upper) + lasting
        whole = Sums(values[:, None], variances[:, None], changing[:, None])
        if labels is None or self.by_band is None:
            return whole.times(1 / self.days)
        parts, within = self.by_band.sums(shares, places, indicator(labels, bands), self.error.per_count)
        share = parts / np.maximum(whole.values, 1e-9)
        within = within * np.clip(1 - share, 0, 1)
        return Sums(parts, share**2 * whole.variances + within, share**2 * whole.changing + within)

    def _variances(self, shares: sparse.csr_matrix, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        cut = _CUT_UNEVENNESS * (shares - shares.multiply(shares)) @ self.counts**2
        cut = cut + (self.pools.variances(shares) if self.pools else 0)
        # A zone that holds nearly everything is the total, less the little that is outside it.
        others = len(self.counts) - places
        rest = (self.error.variance(np.maximum(self.counts.sum() - values, 0), others) + cut) * (others > 0)
        nearly_all = (np.sqrt(self.total_variance) + np.sqrt(rest)) ** 2
        return np.where(others > 0, np.minimum(self.error.variance(values, places) + cut, nearly_all), nearly_all)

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
