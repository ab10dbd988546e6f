"""Noise and a threshold for a table too large to visit (Cormode, Procopiuc, Srivastava and Tran, ICDT 2012).

The result has exactly the distribution of adding discrete Laplace noise to every cell, the empty ones
included, and keeping those that reach the threshold.
"""

import math
from fractions import Fraction
from itertools import count

import numpy as np

from ..progress import SILENT, Progress
from .inversion import exp_bounds
from .noise import Noise

_BLOCK = 1 << 21


def quiet_threshold(domain: int, scale: Fraction) -> int:
    """The least threshold at which under one of `domain` empty cells is expected to pass."""
    return max(1, math.floor(scale * math.log(max(domain, 1) / (1 + math.exp(-1 / scale)))) + 1)


def passing_cells(
    cells: np.ndarray,
    counts: np.ndarray,
    domain: int,
    scale: Fraction,
    threshold: int,
    noise: Noise,
    progress: Progress = SILENT,
) -> tuple[np.ndarray, np.ndarray]:
    """The cells whose noisy count reaches `threshold`, in rising order, and those counts.

    Preconditions: `cells` are distinct numbers under `domain`, with integer `counts`; all other cells are
    empty. `domain`, `scale` and `threshold` are public, and `threshold` is at least `quiet_threshold`.
    """
    lucky: set[int] = set()
    wanted = binomial_passes(domain, scale, threshold, noise)
    while len(lucky) < wanted:
        lucky.add(noise.below(domain))
    # They were drawn from the whole domain; a cell that has a count gets its own noise instead.
    empty = np.array([cell for cell in lucky if cell not in cells], np.int64)
    found, values = [empty], [threshold + noise.geometric(scale, len(empty))]
    for start in range(0, len(cells), _BLOCK):
        progress(start / len(cells))
        block = slice(start, start + _BLOCK)
        noisy = counts[block] + noise.laplace(scale, len(counts[block]))
        found.append(cells[block][noisy >= threshold])
        values.append(noisy[noisy >= threshold])
    order = np.argsort(np.concatenate(found))
    return np.concatenate(found)[order], np.concatenate(values)[order]


def binomial_passes(cells: int, scale: Fraction, threshold: int, noise: Noise) -> int:
    """Binomial(cells, P(noise ≥ threshold)), by exact inversion. Meant for a mean of a few at most."""
    uniform = bits = 0
    while True:
        uniform, bits = uniform << 128 | noise.below(1 << 128), bits + 128
        (tail_low, tail_high), (q_low, q_high) = exp_bounds(threshold / scale, bits), exp_bounds(1 / scale, bits)
        p_low = (tail_low << bits) // ((1 << bits) + q_high)
        p_high = (tail_high << bits) // ((1 << bits) + q_low) + 1
        for passes in count():
            if passes == cells or uniform < _at_most(passes, cells, p_high, bits, up=False):
                return passes
            if uniform < _at_most(passes, cells, p_low, bits, up=True):
                break  # too close to call with this many bits


def _at_most(passes: int, cells: int, p: int, bits: int, *, up: bool) -> int:
    """P(Binomial(cells, p) ≤ passes) in fixed point, with every step rounded up or down."""

    def divide(a: int, b: int) -> int:
        return -(-a // b) if up else a // b

    one = 1 << bits
    term = one
    for digit in f"{cells:b}":
        term = divide(term * term * (one - p if digit == "1" else one), one * one)
    total = term
    for k in range(passes):
        term = divide(term * (cells - k) * p, (k + 1) * (one - p))
        total += term
    return total
