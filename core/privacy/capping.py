"""Bounds what one rider adds, and chooses the bounds privately.

A trip is cut into SHARES equal shares. A rider's shares are either *kept* at their stops, or go to the
*overflow*, which is counted over whole blocks of stops with more noise. For every rider,

    kept ÷ cap + overflow ÷ outer cap ≤ SHARES.

So a rider within the cap keeps everything, a busier one keeps less, and trips past the outer cap are not counted.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from .exponential import private_ceiling, private_quantile
from .meter import Meter

SHARES = 64
LARGEST_CAP = 100_000
CANDIDATES = (*range(1, 8), *(step << octave for octave in range(12) for step in range(8, 16)))
CHOOSING = "choosing the bounds"

# None of these numbers bears on the guarantee. They were tuned on generated riders, and on Guadalajara's.
_STEP = Fraction(1, 200)  # of ε: the unit of all costs here
_COUNT_STEPS = (1, 4, 20)  # the riders are counted again, more exactly, until their number is clear
_CLEAR_SCALES, _DOUBT_SCALES = 8, 3  # noise scales: of a number that is clear, and by which one may be too high
_SHARPNESS = 14  # ε × rank: a cap above every rider is then e^7 times less likely than the right one
_LEAST_RANK = 140  # at ε = 1; no fewer riders can be told from none for a tenth of ε
# The more noise there is for each rider, the more riders are capped, and the lower the outer cap is.
_NOISE_PER_RIDER = (3, 12)  # 2 × cells ÷ ε ÷ riders
_MOST_CAPPED = (1 / 3, 0.46)  # of the riders
_HEADROOM = (2.0, 1.3)  # the outer cap, over a number of trips that few riders exceed
_MOST_OVER_CAP = (20, 12)  # that number over a chosen cap: from where the cap is raised, and to where
_CEILING_STEPS = (6, 50)  # the least that the outer cap costs, and the most
_CEILING_RIDERS = (22, 45)  # riders × its ε: the least that lifts the outer cap above nearly all riders, and enough
_UNCOUNTED = 0.6  # the standard deviation of the trips past the outer cap, in that number of trips ÷ its ε


@dataclass(frozen=True)
class Bounds:
    """Public. `epsilon` is what choosing them cost."""

    cap: int
    outer_cap: int
    capped: int  # about how many riders are above the cap
    epsilon: Fraction
    uncounted: float = 0.0  # the standard deviation of the trips past the outer cap; infinite among too few riders


def histogram(sizes: np.ndarray) -> Counter[int]:
    """How many people have each of `sizes`. The histograms of batches add up."""
    return Counter(dict(zip(*(part.tolist() for part in np.unique(sizes, return_counts=True)), strict=True)))


def choose_bounds(sizes: Counter[int], cap: int | None, cells: int, meter: Meter) -> Bounds:
    """Spends 4% of the meter's ε among many riders, and up to 38% among few. `sizes` is a `histogram`.

    Raising the cap by one adds noise of about 1 ÷ ε in each of `cells`, and saves one trip of each rider above it.
    The two balance where cells ÷ ε riders are above it (Amin, Kulesza, Muñoz and Vassilvitskii,
    ICML 2019). The correction makes up for about half of a lost trip, so twice as many are put above it, but
    at most a third to a half of all riders.
    """
    epsilon, step, before = meter.epsilon, meter.epsilon * _STEP, meter.remaining

    def count(above: int, cost: Fraction) -> int:
        people = sum(riders for size, riders in sizes.items() if size > above)
        return max(int(meter.counts(CHOOSING, np.array([people], np.int64), 1, cost).values[0]), math.ceil(1 / cost))

    for steps in _COUNT_STEPS:
        riders = count(0, steps * step)
        if riders * steps * step >= _CLEAR_SCALES:
            break
    fewest, balanced, rank = max(riders - _DOUBT_SCALES / float(steps * step), 1), 2 * cells / float(epsilon), None
    if cap is None and riders * epsilon >= 3 * _LEAST_RANK:
        most = riders * float(np.interp(balanced / riders, _NOISE_PER_RIDER, _MOST_CAPPED))
        rank = math.ceil(max(min(balanced, most), _LEAST_RANK / float(epsilon)))
        cap_cost = step * math.ceil(_SHARPNESS / (rank * step))
        cap = private_quantile(sizes, CANDIDATES, rank, cap_cost, meter.pay(CHOOSING, cap_cost))

    cost = step * min(max(math.ceil(_CEILING_RIDERS[1] / (fewest * step)), _CEILING_STEPS[0]), _CEILING_STEPS[1])
    busiest = private_ceiling(sizes, CANDIDATES, cost, meter.pay(CHOOSING, cost))
    headroom = np.interp(balanced / riders, _NOISE_PER_RIDER, _HEADROOM) if rank else _HEADROOM[0]
    cap = cap or max(busiest // 2, 1)
    if rank and busiest > _MOST_OVER_CAP[0] * cap:
        cap, rank = busiest // _MOST_OVER_CAP[1], None  # many visitors have pushed the cap far under the regulars
    outer_cap, capped = max(4 * cap, math.ceil(headroom * busiest)), min(count(cap, step), riders)
    if rank is not None and abs(rank - capped) * step <= _CLEAR_SCALES - _DOUBT_SCALES:
        # The rank that the cap was aimed at is a second estimate. A larger difference means that many riders are tied.
        capped = (rank + capped) // 2
    uncounted = math.hypot(busiest * _UNCOUNTED / cost, outer_cap) if fewest * cost >= _CEILING_RIDERS[0] else math.inf
    return Bounds(cap, outer_cap, capped, before - meter.remaining, uncounted)


def allowances(sizes: np.ndarray, bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
    """How many shares each rider keeps, and how many go to the overflow."""
    cap, outer_cap = bounds.cap, bounds.outer_cap
    counted = np.minimum(sizes, outer_cap).astype(np.int64)
    if outer_cap == cap:
        return SHARES * counted, 0 * counted
    kept = np.minimum(SHARES * counted, SHARES * cap * (outer_cap - counted) // (outer_cap - cap))
    return kept, SHARES * counted - kept


def deal(shares: np.ndarray, sizes: np.ndarray, keys: np.ndarray, salt: np.uint64) -> np.ndarray:
    """Deals each rider's `shares` over their trips: evenly, and at random where they do not divide.

    This is systematic sampling. Every trip has the same chance, so the order of the records has no effect.
    The random start is a hash of the rider's key and of `salt`, which is drawn once for a release. So a rider's shares
    depend on no other rider, and are the same wherever and however often they are dealt. The bound holds for any salt.
    """
    each, spare = np.divmod(shares, sizes)
    dealt, uneven = np.repeat(each, sizes), np.flatnonzero(spare)
    first, sizes, spare = (np.cumsum(sizes) - sizes)[uneven], sizes[uneven], spare[uneven]
    start = (pd.util.hash_array(keys[uneven] ^ salt, categorize=False) >> np.uint64(1)).astype(np.int64) % sizes
    rider = np.repeat(np.arange(len(uneven)), spare)
    turn = np.arange(len(rider)) - (np.cumsum(spare) - spare)[rider]
    dealt[first[rider] + (start[rider] + turn * sizes[rider]) // spare[rider]] += 1
    return dealt
