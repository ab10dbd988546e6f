"""Gives the busiest and the least expected roads their own figures by time.

Whatever happens on a road in one hour is also in its total, which has been measured well. So the totals say where to
look. Those segments leave their districts and get rows of their own in the same table, which costs no further ε.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..estimate.updating import TINY, update
from ..network.prior import NetworkEstimate
from . import tuning

_MOST_CELLS = 5_000_000
_USUAL_PARTS = np.array([0.02, 0.06, 0.12, 0.2, 0.3, 0.42, 0.56, 0.7, 0.85])  # of a run's traffic, beside an event


@dataclass(frozen=True)
class SecondLook:
    """The runs that get a row for each of their segments."""

    follow: np.ndarray  # by run
    suspects: dict[int, float]  # those of them in which an event is sought, with the total that the prior expected

    @classmethod
    def choose(cls, estimate: NetworkEstimate, sizes: np.ndarray, scale: float, bands: int) -> "SecondLook":
        """For runs of `sizes` segments, and a table with noise of this `scale`."""
        counts, suspect = estimate.counts.mean, np.zeros(len(sizes), bool)
        for suspicion in (counts - estimate.expected, counts):
            suspect |= _highest(~suspect & (suspicion >= tuning.EVENT * scale), suspicion, sizes, tuning.SUSPECTS)
        busy = _highest(counts >= tuning.PLENTY * scale * bands * sizes, counts, sizes, _MOST_CELLS / bands)
        return cls(suspect | busy, {int(run): float(estimate.expected[run]) for run in np.flatnonzero(suspect)})

    def figures(
        self, noisy: np.ndarray, noise: float, expected: np.ndarray, runs: np.ndarray, xy: np.ndarray
    ) -> np.ndarray:
        """[segment, band]: moves what the model `expected` towards the `noisy` values, and keeps each run's total.

        The segments lie in these `runs`, with their middles at `xy`.
        """
        expected, noise = expected + TINY, noise + TINY
        found = update(expected.ravel(), noisy.ravel(), noise, tuning.VISIT_MINUTES, tuning.BAND_SPREAD)
        values = found.mean.reshape(noisy.shape)
        for run, usual in self.suspects.items():
            rows = np.flatnonzero(runs == run)
            end = xy[rows[np.argmax(np.hypot(*(xy[rows] - xy[rows].mean(axis=0)).T))]]
            rows = rows[np.argsort(np.hypot(*(xy[rows] - end).T), kind="stable")]
            means = _with_event(noisy[rows], noise, expected[rows], usual)
            surprise = noisy[rows] - means
            prior = _scatter(means) + np.maximum(surprise**2 - tuning.OUTLIER_SDS**2 * noise, 0)
            values[rows] = np.maximum(means + surprise * prior / (prior + noise), TINY * means)
        totals, sums = (np.bincount(runs, each.sum(axis=1))[runs] for each in (expected, values))
        return values * (totals / sums)[:, None]


def _highest(candidates: np.ndarray, values: np.ndarray, sizes: np.ndarray, segments: float) -> np.ndarray:
    """Marks the `candidates` with the highest `values`, until they have so many `segments`."""
    ranked = np.flatnonzero(candidates)[np.argsort(-values[candidates], kind="stable")]
    return np.isin(np.arange(len(values)), ranked[np.cumsum(sizes[ranked]) - sizes[ranked] < segments])


def _with_event(noisy: np.ndarray, noise: float, expected: np.ndarray, usual: float) -> np.ndarray:
    """The posterior mean of one run, [segment in order, band], which may hold one event (a Bayesian scan).

    An event takes some segments side by side for some bands in a row. A depot is one that lasts the whole period. The
    rest of the run's traffic has the `expected` pattern, and is likely to be near its `usual` total.
    """
    total, (segments, bands) = expected.sum(), noisy.shape

    def fit(means: np.ndarray) -> np.ndarray:
        scale = np.sqrt((noise + _scatter(means)) / 2)
        return -np.abs(noisy - means) / scale - np.log(scale)

    def prior(part: np.ndarray | float) -> np.ndarray:
        """Student's law with 4 degrees of freedom, for the logarithm of the rest."""
        return -2.5 * np.log1p((np.log(part * total / usual) / tuning.TOTAL_SPREAD) ** 2 / 4)

    parts = _USUAL_PARTS[:, None, None]
    rest = parts * expected
    without = fit(rest)
    of_rest = without.sum(axis=(1, 2), keepdims=True) + prior(parts) + np.log(np.gradient(np.log(parts), axis=0))
    shapes = list(product(_sizes(segments), _sizes(bands)))
    evidence, means = [fit(expected).sum() + prior(1.0)], [expected]
    for width, length in shapes:
        event = (1 - parts) * (total / length if length < bands else expected.sum(axis=0)) / width
        scores = of_rest + _window_sums(fit(rest + event) - without, width, length)
        weights = np.exp(scores - scores.max())
        evidence.append(scores.max() + np.log(weights.sum() * tuning.EVENT_ODDS / len(shapes) / weights[0].size))
        weights /= weights.sum()
        inside = _window_sums(weights, width, length, partly=True)
        means.append((weights.sum(axis=(1, 2), keepdims=True) * rest + np.maximum(inside, 0) * event).sum(axis=0))
    return np.average(means, axis=0, weights=np.exp(np.array(evidence) - max(evidence)))


def _scatter(means: np.ndarray) -> np.ndarray:
    """The variance of the true cells around a model that is right about the whole."""
    return tuning.VISIT_MINUTES * means + (tuning.BAND_SPREAD * means) ** 2


def _sizes(most: int) -> list[int]:
    return [*(size for size in tuning.EVENT_SIZES if size < most), most]


def _window_sums(values: np.ndarray, width: int, length: int, *, partly: bool = False) -> np.ndarray:
    """Over every rectangle of this size that lies in the last two axes, wholly or else `partly`."""
    (count, rows, columns), top, left = values.shape, (width - 1) * partly, (length - 1) * partly
    padded = np.zeros((count, 1 + rows + 2 * top, 1 + columns + 2 * left))  # far quicker than np.pad
    padded[:, 1 + top : 1 + top + rows, 1 + left : 1 + left + columns] = values
    running = padded.cumsum(axis=1).cumsum(axis=2)
    by_width = running[:, width:] - running[:, :-width]
    return by_width[:, :, length:] - by_width[:, :, :-length]
