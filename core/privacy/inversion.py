"""Exact sampling by inversion.

A draw is the number of k ≥ 1 with U < S(k), where U is uniform on [0, 1) and S(k) = P(draw ≥ k).
The bits of U are read only as far as the comparison needs them: 15 settle nearly every draw through a
look-up, 64 nearly all the rest, and a tie reads on. S(k) is irrational, so every tie ends.
"""

from collections.abc import Callable
from decimal import Context, Decimal
from enum import Enum, auto
from fractions import Fraction
from functools import lru_cache

import numpy as np

RandomBytes = Callable[[int], bytes]
DIGIT = 256
_LOOKUP_BITS = 15  # the sixteenth is the sign
_UNSETTLED = np.iinfo(np.int16).min


class Law(Enum):
    """With q = exp(−1 / scale):"""

    LAPLACE = auto()  # S(k) = 2q^k / (1 + q), and a random sign
    GEOMETRIC = auto()  # S(k) = q^k
    LAST_DIGIT = auto()  # a geometric modulo DIGIT: S(k) = (q^k − q^DIGIT) / (1 − q^DIGIT)


def exp_bounds(rate: Fraction, precision: int) -> tuple[int, int]:
    """Integers around exp(−rate) × 2^precision, for rate ≥ 0."""
    if rate > precision:
        return 0, 1
    context = Context(prec=precision // 3 + 20)  # rounds correctly, far below the last bit
    value = context.exp(context.divide(Decimal(-rate.numerator), Decimal(rate.denominator)))
    nearest = int(Fraction(value) * 2**precision)
    return max(0, nearest - 1), nearest + 2


def thresholds(law: Law, scale: Fraction, length: int, bits: int) -> list[int]:
    """⌊S(k) × 2^bits⌋ for k = 1 … length, exactly: interval arithmetic, refined until both ends agree."""
    precision = bits + 128
    while True:
        one = 1 << precision
        q_low, q_high = exp_bounds(1 / scale, precision)
        powers = [(q_low, q_high)]
        for _ in range(length):
            low, high = powers[-1]
            powers.append((low * q_low >> precision, (high * q_high >> precision) + 1))
        end_low, end_high = powers.pop()
        if law is Law.LAPLACE:
            ratios = [(2 * low, one + q_high, 2 * high, one + q_low) for low, high in powers]
        elif law is Law.GEOMETRIC:
            ratios = [(low, one, high, one) for low, high in powers]
        else:
            ratios = [(low - end_high, one - end_low, high - end_low, one - end_high) for low, high in powers]
        floors = [(a << bits) // b for a, b, _, _ in ratios]
        if floors == [(c << bits) // d for _, _, c, d in ratios]:
            return floors
        precision *= 2


class Table:
    """Draws min(value, length) under one law and scale."""

    def __init__(self, law: Law, scale: Fraction) -> None:
        self._law, self._scale = law, scale
        self.length = DIGIT - 1 if law is Law.LAST_DIGIT else int(8 * scale) + 1
        self._rising = np.array(thresholds(law, scale, self.length, 64)[::-1], np.uint64)
        edges = (self._rising >> np.uint64(64 - _LOOKUP_BITS)).astype(np.int64)
        widths = np.diff(edges, prepend=0, append=1 << _LOOKUP_BITS)
        sizes = np.repeat(np.arange(self.length, -1, -1, dtype=np.int16), widths)
        lookup = np.stack([sizes, -sizes if law is Law.LAPLACE else sizes])
        lookup[:, edges] = _UNSETTLED
        self._lookup = lookup.reshape(-1)

    def draw(self, size: int, random_bytes: RandomBytes) -> np.ndarray:
        words = np.frombuffer(random_bytes(2 * size), np.uint16)
        draws = self._lookup.take(words)
        unsettled = np.flatnonzero(draws == _UNSETTLED)
        if unsettled.size:
            draws[unsettled] = self._refine(words[unsettled].astype(np.uint64), random_bytes)
        return draws

    def _refine(self, words: np.ndarray, random_bytes: RandomBytes) -> np.ndarray:
        more = np.frombuffer(random_bytes(8 * words.size), np.uint64)
        uniform = words << np.uint64(64 - _LOOKUP_BITS) | more >> np.uint64(_LOOKUP_BITS)
        passed = np.searchsorted(self._rising, uniform, side="right")
        sizes = self.length - passed
        for tie in np.flatnonzero(self._rising[passed - 1] == uniform):
            sizes[tie] = self._break_tie(int(uniform[tie]), random_bytes)
        negative = (words >> np.uint64(_LOOKUP_BITS) == 1) & (self._law is Law.LAPLACE)
        return np.where(negative, -sizes, sizes)

    def _break_tie(self, uniform: int, random_bytes: RandomBytes) -> int:
        bits = 64
        while True:
            bits += 64
            uniform = uniform << 64 | int.from_bytes(random_bytes(8), "big")
            floors = thresholds(self._law, self._scale, self.length, bits)
            if uniform not in floors:
                return sum(uniform < floor for floor in floors)


@lru_cache(maxsize=128)
def table_for(law: Law, scale: Fraction) -> Table:
    return Table(law, scale)
