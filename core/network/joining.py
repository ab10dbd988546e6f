"""Joins segments that go straight on into each other: into runs to measure, and into streets to publish."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..estimate.shrinkage import Posterior
from ..geo.pairing import cheapest_of_both, scattered
from . import tuning
from .graph import Network, components

# Given the group of each segment and two groups for each link, the cost of joining them; infinite where they may not.
JoiningCost = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def runs_for(network: Network, per_metre: np.ndarray, scale: float) -> np.ndarray:
    """Each segment's run, where noise of this `scale` is about to be added to each run's count.

    `per_metre` is a rough public estimate of the count around each segment. A busy segment is a run by itself.
    """
    fill = network.lengths * np.maximum(per_metre / (tuning.RUN_COUNT * scale), 1 / tuning.LONGEST_RUN)
    at_junction = np.where(network.degrees[_joinable(network)[:, 0]] > 2, 1.0, 0.5)

    def cost(runs: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        fills = np.bincount(runs, fill)
        joined = at_junction * np.minimum(fills[one], fills[other]) + 0.2 * (fills[one] + fills[other])
        return np.where(joined < 1, joined, np.inf)

    return _join(network, np.arange(len(network)), cost)


@dataclass(frozen=True)
class Streets:
    """`of_segment` numbers each segment's street. The other fields are by street."""

    of_segment: np.ndarray
    counts: Posterior
    published: np.ndarray


def join_streets(
    network: Network,
    counts: Posterior,
    least_sds: float,
    runs: np.ndarray | None = None,
    correlation: float = 0,
    longest: float = tuning.LONGEST_STREET,
    largest_contrast: float = tuning.LARGEST_CONTRAST,
) -> Streets:
    """Streets that are just long enough for their count to be `least_sds` standard deviations, if any length is.

    `counts` are by run, or by segment without `runs`. Parts with very different traffic stay apart.
    The errors of any two parts have this `correlation`.
    """
    runs = np.arange(len(network)) if runs is None else runs
    first_segments = np.unique(runs, return_index=True)[1]

    def sums(streets: np.ndarray) -> np.ndarray:
        return np.stack([*_sums(counts, streets[first_segments]), np.bincount(streets, network.exposure)])

    def cost(streets: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        by_street = sums(streets)
        a, b = by_street.take(one, axis=1), by_street.take(other, axis=1)
        sds_a, sds_b, sds_joined = (part[0] / np.maximum(_sd(part, correlation), 1e-9) for part in (a, b, a + b))
        contrast = np.abs(np.log((a[0] + 1e-9) / a[3] * b[3] / (b[0] + 1e-9)))
        needed = np.minimum(sds_a, sds_b) < least_sds
        helps = sds_joined >= np.minimum(np.maximum(sds_a, sds_b), least_sds)
        allowed = needed & helps & (contrast <= np.log(largest_contrast)) & (a[3] + b[3] <= longest)
        return np.where(allowed, contrast + (np.maximum(sds_a, sds_b) >= least_sds), np.inf)

    streets = _join(network, runs, cost)
    joined = summed(counts, streets[first_segments], correlation)
    return Streets(streets, joined, (joined.mean > 0) & (joined.mean >= least_sds * joined.sd))


def summed(counts: Posterior, streets: np.ndarray, correlation: float) -> Posterior:
    """By street, where the errors of any two of a street's parts have this `correlation`."""
    sums = _sums(counts, streets)
    return Posterior(sums[0], _sd(sums, correlation))


def _sums(counts: Posterior, streets: np.ndarray) -> np.ndarray:
    return np.stack([np.bincount(streets, values) for values in (counts.mean, counts.sd, counts.sd**2)])


def _sd(sums: np.ndarray, correlation: float) -> np.ndarray:
    """From the sums of the parts' standard deviations, in row 1, and of their variances, in row 2."""
    return np.sqrt(correlation * sums[1] ** 2 + (1 - correlation) * sums[2])


def _joinable(network: Network) -> np.ndarray:
    """The links across which no class, name or kept street changes. A missing label fits any other."""
    a, b = (network.links >> 1).T
    differ = [(labels[a] != labels[b]) & (np.minimum(labels[a], labels[b]) >= 0) for labels in network.labels]
    return network.links[~np.any(differ, axis=0) & (network.kept_streets[a] == network.kept_streets[b])]


def _join(network: Network, groups: np.ndarray, cost: JoiningCost) -> np.ndarray:
    """In each round, joins every two groups whose link is the cheapest of both."""
    a, b = (_joinable(network) >> 1).T
    ties = 1e-3 * scattered(len(a))
    while True:
        one, other = groups[a], groups[b]
        costs = cost(groups, one, other)
        links = np.flatnonzero((one != other) & np.isfinite(costs))
        if not links.size:
            return groups
        size = int(groups.max()) + 1
        links = links[cheapest_of_both(one[links], other[links], costs[links] + ties[links], size)]
        groups = components(size, one[links], other[links])[groups]
