"""The exponential mechanism (McSherry and Talwar, FOCS 2007), sampled exactly."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from .inversion import exp_bounds
from .noise import Noise


def private_quantile(sizes: Counter[int], candidates: Sequence[int], rank: int, epsilon: Fraction, noise: Noise) -> int:
    """The candidate that about `rank` of `sizes` exceed. It is ε-private.

    Preconditions: each person counts once in `sizes`; `rank` and the rising, positive `candidates` are public.
    A candidate's miss is how many people would have to come or go to make it right, so one person changes
    it by at most 1.
    """
    above = _above(sizes, candidates)
    misses = np.maximum(0, np.maximum(above - rank, rank - np.append(sizes.total(), above[:-1])))
    return _preferring_low(candidates, [epsilon * miss / 2 for miss in misses.tolist()], 1, noise)


def private_ceiling(sizes: Counter[int], candidates: Sequence[int], epsilon: Fraction, noise: Noise) -> int:
    """A low candidate that few of `sizes` exceed: a few times 1 ÷ ε. It is ε-private, with the same preconditions.

    One more person raises no candidate's weight, so ε need not be halved.
    """
    return _preferring_low(candidates, [epsilon * above for above in _above(sizes, candidates).tolist()], 3, noise)


def _above(sizes: Counter[int], candidates: Sequence[int]) -> np.ndarray:
    people = np.zeros(len(candidates) + 1, np.int64)
    np.add.at(people, np.searchsorted(candidates, list(sizes)), np.array(list(sizes.values()), np.int64))
    return sizes.total() - np.cumsum(people)[:-1]


def _preferring_low(candidates: Sequence[int], costs: Sequence[Fraction], power: int, noise: Noise) -> int:
    """The public weight 1 ÷ candidate^power decides where the people are too few to tell."""
    penalties = [Fraction(round(16 * power * math.log(candidate)), 16) for candidate in candidates]
    return candidates[choose([cost + penalty for cost, penalty in zip(costs, penalties, strict=True)], noise)]


def choose(costs: Sequence[Fraction], noise: Noise) -> int:
    """An index, with P(i) ∝ exp(−costs[i]), by rejection."""
    least = min(costs)
    while True:
        uniform, index = divmod(noise.below(len(costs) << 64), len(costs))
        if _is_under(costs[index] - least, uniform, noise):
            return index


def _is_under(rate: Fraction, uniform: int, noise: Noise) -> bool:
    """Whether a uniform number that starts with these 64 bits is under exp(−rate). A tie reads more bits."""
    if uniform >> max(0, 64 - int(rate)):
        return False  # it is not even under 2^−rate
    bits = 64
    while True:
        low, high = exp_bounds(rate, bits)
        if not low <= uniform < high:
            return uniform < low
        uniform, bits = uniform << 64 | noise.below(1 << 64), bits + 64
