"""Tolerances for statistical tests, all from one false-failure rate."""

import numpy as np
from scipy import stats

FALSE_FAILURE = 1e-9  # the chance that one check fails although the code is right
Z = stats.norm.isf(FALSE_FAILURE / 2)


def assert_fits(observed, probabilities):
    """Pearson's test of observed counts against exact probabilities."""
    expected = np.asarray(probabilities) * np.sum(observed)
    assert expected.min() > 20, "too few draws for the chi-squared approximation"
    statistic = np.sum((np.asarray(observed) - expected) ** 2 / expected)
    assert statistic < stats.chi2.isf(FALSE_FAILURE, len(expected) - 1)


def assert_mean(samples, expected):
    """The mean of independent samples is `expected`, within its standard error."""
    samples = np.asarray(samples, float).ravel()
    assert abs(samples.mean() - expected) <= Z * samples.std() / np.sqrt(samples.size)


def share_bounds(hits, trials):
    """Clopper-Pearson bounds on a probability."""
    low = stats.beta.ppf(FALSE_FAILURE, hits, trials - hits + 1) if hits else 0.0
    high = stats.beta.isf(FALSE_FAILURE, hits + 1, trials - hits) if hits < trials else 1.0
    return low, high


def proven_loss(event_a, event_b):
    """A lower bound on the privacy loss, from whether one event held in runs on two neighbouring inputs."""
    loss = 0.0
    for a, b in ((event_a, event_b), (event_b, event_a)):
        for hits_a, hits_b in ((np.sum(a), np.sum(b)), (len(a) - np.sum(a), len(b) - np.sum(b))):
            low, high = share_bounds(hits_a, len(a))[0], share_bounds(hits_b, len(b))[1]
            loss = max(loss, np.log(low / high) if low else 0.0)
    return loss
