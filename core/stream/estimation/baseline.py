"""The baseline: a slowly changing map of each cell's share, for cells that are too faint to follow one by one.

It starts from an earlier published map, or from the road network alone. Long pools then correct it. On a network they
are summed over runs of segments, since the sum of a faint run stands higher above the noise than its segments do.
"""

from dataclasses import dataclass

import numpy as np

from ...estimate.products import dot
from ...network.graph import Network
from ...network.joining import runs_for
from ...network.prior import estimate_counts
from ...privacy.pools import Measurement
from .. import fitted
from ..arrays import Saved
from .significance import FALSE_ALARM, certainly_not_empty

RUNS = -1  # the level of a measurement of the runs


@dataclass(frozen=True)
class Baseline:
    """`shares` add up to 1, and err by the variances `errors`. Their noise had the standard deviation `noise`."""

    shares: np.ndarray
    errors: np.ndarray
    noise: float
    runs: np.ndarray | None = None  # where it was measured by runs alone, and only divided among their segments

    @classmethod
    def published(cls, shares: np.ndarray, noise: float) -> "Baseline":
        """A map without margins. A shrunk share errs by about its noise, or by about itself if that is less."""
        return cls(shares, fitted.BASELINE_ERROR * np.minimum(_sizes(shares), noise) ** 2, noise)

    @property
    def variances(self) -> np.ndarray:
        """Of the present shares around these."""
        return self.errors + (fitted.BASELINE_CHANGE * self.shares) ** 2

    @property
    def significant(self) -> np.ndarray:
        measured = True if self.runs is None else np.bincount(self.runs)[self.runs] == 1
        return measured & (self.shares > fitted.BASELINE_SDS * self.noise)

    def excess(self, runs: np.ndarray, noisy: np.ndarray, noise: float) -> float:
        """The variance, per unit of share, by which this map is surely further off than it expects to be.

        `noisy` are the runs' shares, and `noise` is the standard deviation of their noise.
        """
        shares, variances, sizes = self._by_run(runs)
        explained = noise**2 + variances
        weights = sizes / explained**2 / (sizes**2 / explained**2).sum()
        # The square of a Laplace draw has a standard deviation of √5 times the draw's variance.
        chance = 2 * np.sqrt(5 * ((weights * explained) ** 2).sum())
        return max(float(dot(weights, (noisy - shares) ** 2 - explained) - chance), 0.0)

    def corrected(self, runs: np.ndarray, noisy: np.ndarray, noise: float, person: float) -> "Baseline":
        """This map counts for less the further it proves to be off: in all runs, or by over one `person` in one."""
        shares, variances, sizes = self._by_run(runs)
        squares, explained = (noisy - shares) ** 2, noise**2 + variances
        changed = certainly_not_empty((np.abs(noisy - shares) - person) / np.sqrt(explained))
        added = np.where(changed, squares, self.excess(runs, noisy, noise) * sizes)
        errors = self.errors + (added / sizes)[runs] * _sizes(self.shares)
        gain = (variances + added) / (variances + added + noise**2)
        factor = np.maximum(1 + gain * (noisy / shares - 1), 0.01)[runs]
        shares = self.shares * factor
        return Baseline(shares / shares.sum(), errors * (1 - gain)[runs], (self.noise**-2 + noise**-2) ** -0.5)

    def _by_run(self, runs: np.ndarray) -> list[np.ndarray]:
        return [np.bincount(runs, values) for values in (self.shares, self.variances, _sizes(self.shares))]


def _sizes(shares: np.ndarray) -> np.ndarray:
    return shares + fitted.EMPTY_UNIT_SHARE / shares.size


class BaselineLearner:
    """Keeps a weighted mean of the runs' noisy shares, and makes the `baseline` from it."""

    def __init__(self) -> None:
        self.network: Network | None = None
        self.earlier: Baseline | None = None
        self.baseline: Baseline | None = None
        self.runs: np.ndarray | None = None
        self._predictor: np.ndarray | None = None  # shares that owe nothing to the noise in the mean
        self._weighted_sums, self._weight = np.zeros(1), 0.0
        self._person = 0.0  # the share of one person

    def start_from(self, earlier: Baseline) -> None:
        if self.earlier and np.array_equal(self.earlier.shares, earlier.shares):
            return
        self.earlier, self.baseline, self._predictor = earlier, earlier, earlier.shares
        self._estimate()

    def choose_runs(self, shares: np.ndarray, squares: np.ndarray, signal: float) -> np.ndarray:
        """For a pool in which all cells together are expected to hold `signal` noise scales.

        The runs are cut afresh, and the mean begins again, if this pool will outweigh all those before it.
        """
        if self.network and signal**2 > fitted.WEIGHT_TO_RECUT * self._weight:
            around = (np.bincount(squares, shares) / np.bincount(squares, self.network.lengths))[squares]
            self.runs = runs_for(self.network, signal * np.maximum(around, shares / self.network.exposure), 1)
            self._weighted_sums, self._weight = np.zeros(1), 0.0
            self._predictor = self.baseline.shares if self.baseline else None
        return np.arange(len(shares)) if self.runs is None else self.runs

    def update(self, measurement: Measurement, total: float) -> None:
        """Takes a measurement of the runs, during which `total` people were present on average."""
        signal = total * measurement.length / measurement.scale
        kept = np.exp(-measurement.length / measurement.scale / fitted.BASELINE_MEMORY)
        self._weighted_sums = kept * self._weighted_sums + signal**2 * measurement.means / total
        self._person += (1 / total - self._person) * signal**2 / (kept * self._weight + signal**2)
        self._weight = kept * self._weight + signal**2
        self._estimate()

    def cache(self) -> Saved:
        maps = {
            name: known and {"shares": known.shares, "errors": known.errors, "noise": known.noise, "runs": known.runs}
            for name, known in (("earlier", self.earlier), ("baseline", self.baseline))
        }
        return {
            **maps,
            "runs": self.runs,
            "predictor": self._predictor,
            "weighted_sums": self._weighted_sums,
            "weight": self._weight,
            "person": self._person,
        }

    def restore(self, cache: Saved) -> None:
        self.earlier, self.baseline = (Baseline(**cache[n]) if n in cache else None for n in ("earlier", "baseline"))
        self.runs, self._weighted_sums, self._weight = cache.get("runs"), cache["weighted_sums"], cache["weight"]
        self._predictor, self._person = cache.get("predictor"), cache.get("person", 0.0)

    def _estimate(self) -> None:
        if not self._weight:
            return
        noisy, scale = self._weighted_sums / self._weight, self._weight**-0.5
        runs = np.arange(len(noisy)) if self.runs is None else self.runs
        earlier, noise = self.earlier, 2**0.5 * scale
        # An earlier map that is plainly wrong serves only as one more predictor of the network prior.
        fits = earlier and earlier.excess(runs, noisy, noise) <= earlier.variances.sum()
        if self.network and not fits and scale < 1 / fitted.NETWORK_SIGNAL:
            self.baseline = _from_network(self.network, runs, noisy, scale, self._predictor, self._person)
        elif earlier:
            self.baseline = earlier.corrected(runs, noisy, noise, self._person)


def _from_network(
    network: Network, runs: np.ndarray, noisy: np.ndarray, scale: float, predictor: np.ndarray | None, person: float
) -> Baseline:
    estimate = estimate_counts(network, noisy, scale, runs, predictor)
    # Among thousands of runs, noise alone lifts a few far above what their surroundings suggest. So can one
    # `person`, who has that share at most.
    proven = (noisy - person) / scale > np.log(noisy.size / FALSE_ALARM)
    means = np.minimum(estimate.counts.mean, np.where(proven, np.inf, fitted.ABOVE_EXPECTED * estimate.expected))
    variances, total = estimate.counts.sd**2 + (estimate.counts.mean - means) ** 2, means.sum()
    shares = np.maximum(means[runs] * estimate.shares / total, 1e-12)
    return Baseline(shares, variances[runs] * estimate.shares / total**2, 2**0.5 * scale, runs)
