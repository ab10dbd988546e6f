"""Empirical Bayes on a road network: each run's prior is predicted from the noisy counts around it.

The logarithm of a run's true count has a Student's t prior. A regression with one small hidden layer gives its
location and spread, from the features of the run's segments. The regression is fitted to the release's own noisy
counts by maximum marginal likelihood, so it needs no training data and uses no true value. Counts are in units of
the noise scale throughout, and the fit is deterministic.
"""

from dataclasses import dataclass

import numpy as np

from ..estimate.products import inner, product
from ..estimate.shrinkage import Posterior
from . import tuning
from .features import features
from .graph import Network

_LEVEL_STEP = 0.35
_LEVELS = np.arange(-6, 8.01, _LEVEL_STEP, dtype=np.float32)  # logarithms of the counts that the prior weighs
_EDGES = np.append(0, np.exp(_LEVELS.astype(float) + _LEVEL_STEP / 2))  # the prior is flat between two edges
_HIDDEN = tuning.HIDDEN_UNITS
_BLOCK = 20_000  # runs at a time


@dataclass(frozen=True)
class NetworkEstimate:
    """`counts` and `expected` are by run. `expected` is the prior's median, which ignores the run's own noisy count.

    `shares` is the part of its run's count that each segment is estimated to have.
    """

    counts: Posterior
    expected: np.ndarray
    shares: np.ndarray


def estimate_counts(
    network: Network,
    noisy: np.ndarray,
    scale: float,
    runs: np.ndarray | None = None,
    earlier: np.ndarray | None = None,
) -> NetworkEstimate:
    """From `noisy` = true + Laplace noise of `scale`, for every run, or for every segment without `runs`.

    `earlier` holds public counts by segment from another period, in any unit. The regression then starts from
    them, and learns how far they are off.
    """
    runs = np.arange(len(network)) if runs is None else runs
    standard = np.asarray(noisy, float) / scale
    if earlier is not None:
        earlier = np.maximum(earlier, 0) / max(np.maximum(earlier, 0).mean(), 1e-9)
    table = features(network, runs, standard, earlier)
    table = (table - table.mean(axis=1)[:, None]) / (table.std(axis=1)[:, None] + np.float32(0.05))
    segments = _Segments(table, np.log(network.exposure / 100 if earlier is None else earlier + 1e-3), runs)
    regression = _Regression(segments, standard)
    regression.fit(np.inf if earlier is None else tuning.WORK_FROM_EARLIER)
    _, location, log_spread, shares = regression.predict(segments)
    # The regression is itself uncertain, the more so the fewer runs it could learn from.
    informative = float((1 / (1 + 2 * np.exp(-2 * location))).sum())
    log_spread = (
        np.log(np.exp(2 * np.clip(log_spread, *tuning.LOG_SPREADS)) + tuning.FITTED_VALUES / max(informative, 1)) / 2
    )
    mean, sd = np.empty((2, len(standard)))
    for start in range(0, len(standard), _BLOCK):
        block = slice(start, start + _BLOCK)
        mean[block], sd[block] = _posterior(_prior(location[block], log_spread[block])[0], standard[block])
    shares = shares**tuning.TRUST_IN_SHARES * network.exposure ** (1 - tuning.TRUST_IN_SHARES)
    shares /= np.bincount(runs, shares)[runs]
    return NetworkEstimate(Posterior(mean * scale, sd * scale), np.exp(location) * scale, shares)


@dataclass(frozen=True)
class _Segments:
    features: np.ndarray  # [feature, segment]
    log_exposure: np.ndarray
    runs: np.ndarray


class _Regression:
    """A run's location is the logarithm of the sum of its segments' predicted counts."""

    def __init__(self, segments: _Segments, noisy: np.ndarray) -> None:
        self._segments, self._noisy = segments, noisy
        width = len(segments.features)
        uneven = np.sin(np.arange(width * _HIDDEN) ** 2.0).reshape(width, _HIDDEN)  # makes the hidden units differ
        typical = np.clip(noisy, -_EDGES[-1], _EDGES[-1]).sum() / np.exp(segments.log_exposure).sum()
        # One vector holds all parameters. The first matrix feeds the hidden layer, and then the outputs directly.
        self._parameters = np.zeros(width * (_HIDDEN + 2) + 2 * _HIDDEN + _HIDDEN + 2, np.float32)
        first, second, self._biases = np.split(self._parameters, [width * (_HIDDEN + 2), -_HIDDEN - 2])
        self._first, self._second = first.reshape(width, -1), second.reshape(_HIDDEN, 2)
        self._first[:, :_HIDDEN] = uneven * 0.7 / width**0.5
        self._biases[_HIDDEN] = np.log(max(typical, 0.1)) - 1
        decay = tuning.WEIGHT_PRECISION * max(1, tuning.FEW_RUNS / len(noisy)) ** 0.5 / len(noisy)
        self._decay = np.repeat(np.array([decay, 0], np.float32), [len(first) + len(second), len(self._biases)])

    def predict(self, segments: _Segments) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The hidden layer [unit, segment], each run's location and log spread, and each segment's share of its run."""
        inputs = product(self._first.T, segments.features) + self._biases[:, None]
        hidden = np.tanh(inputs[:_HIDDEN])
        log_density, log_spread = product(self._second.T, hidden) + inputs[_HIDDEN:]
        counts = np.exp(log_density.clip(-30, 30) + segments.log_exposure)
        totals = np.bincount(segments.runs, counts)
        shares = counts / totals[segments.runs]
        return hidden, np.log(totals), np.bincount(segments.runs, shares * log_spread), shares

    def fit(self, most_work: float) -> None:
        """Adam (Kingma and Ba), on batches that each hold every k-th run. `most_work` bounds steps × segments."""
        batches = self._batches()
        mean, square = np.zeros((2, len(self._parameters)), np.float32)
        steps = int(min(tuning.STEPS, most_work * len(batches) / len(self._segments.runs) + 2))
        fastest = tuning.LEARNING_RATE * (tuning.STEPS / steps) ** 0.4
        for step in range(1, steps + 1):
            gradient = self._gradient(*batches[step % len(batches)])
            rate = fastest * (1 - step / steps)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            self._parameters -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7)

    def _batches(self) -> list[tuple[_Segments, np.ndarray]]:
        segments, count = self._segments, max(1, len(self._noisy) // tuning.BATCH)
        batch_of = segments.runs % count
        members = np.split(np.argsort(batch_of, kind="stable"), np.cumsum(np.bincount(batch_of))[:-1])
        return [
            (
                _Segments(
                    segments.features.take(rows, axis=1), segments.log_exposure[rows], segments.runs[rows] // count
                ),
                _moments(self._noisy[batch::count])[0].astype(np.float32),
            )
            for batch, rows in enumerate(members)
        ]

    def _gradient(self, segments: _Segments, likelihood: np.ndarray) -> np.ndarray:
        """Of the negative log likelihood per run, and of the prior on the weights. `likelihood` is [level, run]."""
        hidden, location, log_spread, shares = self.predict(segments)
        prior, by_location, by_log_spread = _prior(location, log_spread)
        posterior = prior * likelihood + 1e-30
        change = prior - posterior / posterior.sum(axis=0)
        by_run = np.array([np.einsum("lr,lr->r", change, slope) for slope in (by_location, by_log_spread)])
        by_run[1] += log_spread - log_spread.clip(*tuning.LOG_SPREADS)  # beyond its limits, it is only drawn back
        at_output = by_run.take(segments.runs, axis=1) * (shares / len(location)).astype(np.float32)
        at_inputs = np.concatenate([product(self._second, at_output) * (1 - hidden**2), at_output])
        by_weight = [inner(segments.features, at_inputs), inner(hidden, at_output), at_inputs.sum(axis=1)]
        return np.concatenate(by_weight, axis=None) + self._decay * self._parameters


def _prior(location: np.ndarray, log_spread: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[level, run]: the probabilities, and the derivatives of their unnormalized logarithms by both arguments."""
    precision = np.exp(-log_spread.clip(*tuning.LOG_SPREADS)).astype(np.float32)
    distance = (_LEVELS[:, None] - location.astype(np.float32)) * precision
    base = 1 + distance**2 / tuning.DEGREES_OF_FREEDOM
    weights = base ** (-(tuning.DEGREES_OF_FREEDOM + 1) / 2)
    slope = distance / base * ((tuning.DEGREES_OF_FREEDOM + 1) / tuning.DEGREES_OF_FREEDOM)
    return weights / weights.sum(axis=0), slope * precision, slope * distance


def _moments(noisy: np.ndarray) -> list[np.ndarray]:
    """[level, run], for the powers 0 to 2: the mean within each level of likelihood × (true − noisy)^power.

    The likelihood has the same shape for every noisy value below zero, and those are taken as zero.
    """
    offset = _EDGES[:, None] - np.clip(noisy, 0, _EDGES[-2])
    distance, side = np.abs(offset), np.sign(offset)
    tail = np.exp(-distance)
    integrals = (side * (1 - tail), 1 - tail * (1 + distance), side * (2 - tail * (distance * (distance + 2) + 2)))
    return [np.diff(integral, axis=0) / np.diff(_EDGES)[:, None] for integral in integrals]


def _posterior(prior: np.ndarray, noisy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    evidence, first, second = ((prior * moment).sum(axis=0) for moment in _moments(noisy))
    shift = first / evidence
    return np.maximum(np.maximum(noisy, 0) + shift, 0), np.sqrt(np.maximum(second / evidence - shift**2, 0))
