"""The one source of noise: exact discrete Laplace draws from the operating system's random bytes.

The distribution is that of Ghosh, Roughgarden and Sundararajan's geometric mechanism. Floating point
takes no part in a draw, so none of its gaps can show in the output.
"""

import math
import os
from fractions import Fraction

import numpy as np

from ..checks import Number, positive
from .inversion import DIGIT, Law, RandomBytes, table_for

_BLOCK = 1 << 17  # draws at a time; keeps the work in the processor's cache
_LARGEST_TABLE_SCALE = 256
_LARGEST_SCALE = 2**56  # a draw then overflows 64 bits with probability under exp(-64)


class Noise:
    """Draws noise. With a `seed` the draws can be repeated, so nothing made from them is publishable."""

    def __init__(self, seed: int | None = None) -> None:
        self.publishable = seed is None
        self._bytes: RandomBytes = os.urandom if seed is None else np.random.default_rng(seed).bytes

    def laplace(self, scale: Number, size: int | tuple[int, ...]) -> np.ndarray:
        """Integers with P(k) ∝ exp(−|k| / scale)."""
        exact = positive("The noise scale (sensitivity ÷ ε)", scale, at_most=_LARGEST_SCALE)
        draws = np.empty(size, np.int64)
        flat = draws.reshape(-1)
        for start in range(0, flat.size, _BLOCK):
            block = flat[start : start + _BLOCK]
            block[:] = self._laplace(exact, block.size)
        return draws

    def geometric(self, scale: Fraction, size: int) -> np.ndarray:
        """Integers k ≥ 0 with P(k) ∝ exp(−k / scale)."""
        if scale > _LARGEST_TABLE_SCALE:
            # A geometric's last digit is independent of its other digits, which are geometric too.
            last = table_for(Law.LAST_DIGIT, scale).draw(size, self._bytes)
            return self.geometric(scale / DIGIT, size) * DIGIT + last
        return self._unbounded(Law.GEOMETRIC, scale, size)

    def bits(self, size: int) -> np.ndarray:
        """Uniform 64-bit words: keys for shuffles and random choices."""
        return np.frombuffer(self._bytes(8 * size), np.uint64)

    def below(self, bound: int) -> int:
        """A uniform integer in [0, bound), by rejection."""
        width = bound.bit_length()
        while True:
            draw = int.from_bytes(self._bytes(width // 8 + 1), "big") % (1 << width)
            if draw < bound:
                return draw

    def _laplace(self, scale: Fraction, size: int) -> np.ndarray:
        if scale > _LARGEST_TABLE_SCALE:
            return self.geometric(scale, size) - self.geometric(scale, size)
        return self._unbounded(Law.LAPLACE, scale, size)

    def _unbounded(self, law: Law, scale: Fraction, size: int) -> np.ndarray:
        """Past a table's end the law is memoryless, so a fresh geometric draw extends it."""
        table = table_for(law, scale)
        draws = table.draw(size, self._bytes)
        beyond = np.flatnonzero(np.abs(draws) == table.length)
        draws = draws.astype(np.int64)
        if beyond.size:
            draws[beyond] += np.sign(draws[beyond]) * self.geometric(scale, beyond.size)
        return draws


def discrete_laplace(scale: Number, size: int | tuple[int, ...], *, seed: int | None = None) -> np.ndarray:
    """Integers with P(k) ∝ exp(−|k| / scale). `seed` is for tests: never publish seeded noise."""
    return Noise(seed).laplace(scale, size)


def variance(scale: Number) -> float:
    """The variance of one draw."""
    return 2 * math.exp(-1 / scale) / math.expm1(-1 / scale) ** 2


def tail(scale: Number, k: int) -> float:
    """P(draw ≥ k), for k ≥ 1."""
    return math.exp(-k / scale) / (1 + math.exp(-1 / scale))


def margin95(scale: Number) -> int:
    """The smallest m with P(|draw| ≤ m) ≥ 95%."""
    return max(0, math.ceil(scale * math.log(40 / (1 + math.exp(-1 / scale)))) - 1)
