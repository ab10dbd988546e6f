"""The pattern: each cell's share of the total, as the long pools have shown it.

Faint cells are measured in groups, which get smaller as the pools get longer: blocks at first, and then runs of road
segments. Each pattern is the prior of the next. Busy cells are followed one by one.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...estimate.districts import equal_districts, weighted_middles
from ...estimate.shrinkage import shrink
from ...estimate.totals import with_total
from ...estimate.updating import TINY, update
from ...network.graph import Network
from ...network.joining import runs_for
from ...network.prior import estimate_counts
from ...privacy.pools import Pooled
from .. import tuning
from .hierarchy import Hierarchy
from .significance import certainly_not_empty, significant
from .tracker import Tracker


@dataclass(frozen=True)
class Pattern:
    """`shares` add up to 1, and err by `variances`.

    The cells of one of `runs` were measured together; those in a block have −1. A cell is `clear` if it was measured
    alone, and stood out. One person, who was always present, would have the share `person`. `signal` is what all cells
    together held in the measurements, in noise scales.
    """

    shares: np.ndarray
    variances: np.ndarray
    runs: np.ndarray
    clear: np.ndarray
    person: float = 1.0
    signal: float = 0.0
    time: float = np.nan  # the middle of its latest pool

    @classmethod
    def even(cls, sizes: np.ndarray) -> "Pattern":
        shares = sizes / sizes.sum()
        return cls(shares, shares, np.full(len(sizes), -1), np.zeros(len(sizes), bool))

    @classmethod
    def published(cls, shares: np.ndarray, noise: float, person: float) -> "Pattern":
        """A map without margins. A shrunk share errs by about its `noise`, or by about itself if that is less."""
        variances = tuning.EARLIER_ERROR * np.minimum(shares + tuning.EMPTY_UNIT_SHARE / shares.size, noise) ** 2
        return cls(shares, variances, np.arange(len(shares)), shares > 2 * noise, person, 2**0.5 / noise)

    def partition(self, signal: float, xy: np.ndarray, network: Network | None) -> tuple[np.ndarray, np.ndarray]:
        """For a pool that will hold `signal` noise scales: each cell's group, and whether that is a run."""
        expected, runs, least = signal * self.shares, np.arange(len(xy)), tuning.FAINT_CELL
        if network and signal >= tuning.ROAD_PRIOR_SIGNAL:
            runs, least = runs_for(network, expected / network.exposure, 1), tuning.FAINT_RUN
        by_run = np.bincount(runs, expected)
        faint = by_run < least
        labels = np.cumsum(~faint) - 1
        if faint.any():
            middles, weights = weighted_middles(xy, np.ones(len(xy)), runs)[faint], by_run[faint]
            count = int(min(weights.sum() / tuning.BLOCK_SIGNAL, tuning.MOST_BLOCKS))
            labels[faint] = labels[-1] + 1 + equal_districts(middles, np.sqrt(weights), count)
        return labels[runs], ~faint[runs]

    def after(self, pooled: Pooled, total: float, in_run: np.ndarray, network: Network | None) -> "Pattern":
        """Takes a pool of groups, in which `total` people were present on average."""
        signal, groups = total * pooled.length / pooled.scale, np.asarray(pooled.groups)
        noisy, expected = pooled.times(1 / pooled.scale), signal * np.bincount(groups, self.shares)  # in noise scales
        outweighs = signal > tuning.SIGNAL_TO_REPLACE * self.signal
        if network and outweighs and signal >= tuning.ROAD_PRIOR_SIGNAL / 2 and in_run.any():
            fit, kept = estimate_counts(network, noisy.values, 1, groups, self.shares), 1.0
            means, variances, expected, within = fit.counts.mean, fit.counts.sd**2, fit.expected, fit.shares
        else:
            errors = signal**2 * np.bincount(groups, self.variances)
            found = update(expected, noisy.values, noisy.variance, 0, tuning.USUAL_CHANGE, errors)
            means, variances, within = found.mean, found.variance, signal * self.shares / expected[groups]
            kept = min(tuning.USUAL_CHANGE / found.spread, 1) ** 2  # a pattern that proves wrong counts for less
        # What stands far above its prior, by no more than one person could add, may be one parked vehicle.
        lowered = np.minimum(
            means, np.maximum(tuning.ABOVE_EXPECTED * expected, means - max(signal / total - tuning.ALLOWANCE, 0))
        )
        variances = variances + (means - lowered) ** 2
        means = with_total(lowered, variances, signal)
        uneven = (tuning.BLOCK_SPREAD * means) ** 2 * (1 - np.bincount(groups, within**2))
        clear = (np.bincount(groups) == 1) & significant(noisy.values / 2**0.5)
        return Pattern(
            means[groups] * within / signal + TINY**2,
            (variances[groups] + uneven[groups] * (~in_run & outweighs)) * within / signal**2,
            np.where(in_run, groups, -1) if outweighs else self.runs,
            clear[groups] if outweighs else self.clear,
            1 / total,
            min(float(np.hypot(signal, kept * self.signal)), tuning.LONGEST_POOL * total),
            (pooled.start + pooled.end) / 2 if outweighs else self.time,
        )

    def tracked(self, tracker: Tracker, hierarchy: Hierarchy, prior: np.ndarray) -> "Pattern":
        """From the cells' filters. Cells with like surroundings and a like `prior` share are shrunk together."""
        filters, scale = tracker.filters, np.sqrt(tracker.tail_noise / 2)
        standard, classes = filters.share / (2**0.5 * scale), None
        if len(prior) >= tuning.CELLS_FOR_CLASSES:
            by_surroundings, by_prior = tuning.CLASS_QUANTILES[len(prior) >= tuning.CELLS_FOR_FINE_CLASSES]
            around = _classes(hierarchy.surroundings(filters.share), by_surroundings)
            classes = around * (len(by_prior) + 1) + _classes(prior, by_prior)
        posterior = shrink(filters.share, scale, groups=classes, laplace_share=tracker.laplace_share)
        mean = posterior.mean
        clear = mean > np.where(self.clear, tuning.SDS_TO_STAY, tuning.SDS_TO_APPEAR) * posterior.sd
        clear &= significant(standard, tracker.laplace_share, self.clear, classes)
        if clear.sum() < tuning.FEW_SIGNIFICANT:  # the largest values may be noise, and the prior was fitted to them
            mean = np.where(certainly_not_empty(standard), mean, np.minimum(mean, scale + 2 * prior))
        variances = np.minimum(posterior.sd, 4 * mean) ** 2 * (filters.noise / tracker.tail_noise).clip(max=1)
        variances += filters.process * (mean + 0.1 / mean.size)
        shares, runs = with_total(mean, variances, 1), hierarchy.zone_of[0]
        person = tuning.BUSY_PERSON * tracker.person
        return replace(self, shares=shares, variances=variances, runs=runs, clear=clear, person=person)


def _classes(values: np.ndarray, quantiles: tuple[float, ...]) -> np.ndarray:
    sample = np.sort(values[:: values.size // 5000 + 1])
    return sum((values > sample[int(quantile * sample.size)] for quantile in quantiles), np.zeros(values.size, np.intp))
