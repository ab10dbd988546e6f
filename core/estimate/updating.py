"""Moves the model's values towards noisy measurements, as far as their noise warrants (empirical Bayes)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from . import tuning

TINY = 1e-9
NEGLIGIBLE_SCALE = 0.2  # with less noise than this, a single count stands out
_NEGLIGIBLE_SD, _WHOLE_SDS, _WHOLE_GAP = 0.15, 6, 0.05
_SPREADS = np.geomspace(0.03, 4, 22)
_SAMPLE = 20_000


@dataclass(frozen=True)
class Updated:
    """`spread` is the relative standard deviation of the true values around what was expected."""

    mean: np.ndarray
    variance: np.ndarray
    spread: float


def update(
    expected: np.ndarray,
    noisy: np.ndarray,
    noise: float | np.ndarray,
    per_count: float,
    usual_spread: float,
    extra: float | np.ndarray = 0.0,
) -> Updated:
    """The posterior of true values with the prior variance (spread × expected)² + per_count × expected + extra.

    `noise` is the variance of `noisy`. The spread is fitted, and is `usual_spread` where the data cannot tell.
    """
    surprise, other = noisy - expected, per_count * expected + extra + TINY
    some = slice(None, None, len(expected) // _SAMPLE + 1)
    variances = (_SPREADS[:, None] * expected[some]) ** 2 + (other + noise)[some]
    # Student's law with 6 degrees of freedom, because both the noise and the true values have long tails.
    misfit = (0.5 * np.log(variances) + 3.5 * np.log1p(surprise[some] ** 2 / (4 * variances))).sum(axis=1)
    misfit += 0.5 * (np.log(_SPREADS / usual_spread) / tuning.LOG_SPREAD_SD) ** 2
    weights = np.exp(misfit.min() - misfit)
    spread = float(weights @ _SPREADS / weights.sum())

    prior, sd = (spread * expected) ** 2 + other, np.sqrt(noise)
    gain = prior / (prior + noise)
    # The less noise can explain a surprise, the less the model is believed (the non-negative garrote).
    mean = noisy - surprise * np.minimum(1 - gain, tuning.TRUSTED_SDS**2 * noise / (surprise**2 + TINY**2))
    mean = np.maximum(mean, tuning.LEAST_SHARE * np.minimum(expected, sd) + TINY)
    mean = whole_if_certain(mean, noisy, sd)
    return Updated(mean, gain * noise + (mean - np.maximum(expected + gain * surprise, 0)) ** 2, spread)


def whole_if_certain(estimates: np.ndarray, noisy: np.ndarray, sd: float | np.ndarray) -> np.ndarray:
    """Replaces an estimate where the noise is so small that its measurement shows the whole count."""
    whole = np.maximum(np.round(noisy), 0)
    return np.where(
        (sd <= _NEGLIGIBLE_SD) & (np.abs(noisy - whole) <= _WHOLE_SDS * sd + _WHOLE_GAP), whole + TINY, estimates
    )


def update_in_steps(
    expected: np.ndarray,
    noisy: np.ndarray,
    noise: float | np.ndarray,
    per_count: float,
    steps: Iterable[tuple[np.ndarray, float]],
) -> tuple[np.ndarray, float]:
    """Updates the sums under each labelling in turn, from coarse to fine. A step is (labels, usual spread).

    Returns the values and the largest spread of the steps.
    """
    values, largest = expected + TINY, 0.0
    done: list[np.ndarray] = []
    for labels, usual_spread in steps:
        if any(np.array_equal(labels, earlier) for earlier in done):
            continue
        done.append(labels)
        sums = np.bincount(labels, values) + TINY
        of_sums = np.bincount(labels, noise) if isinstance(noise, np.ndarray) else noise * np.bincount(labels)
        found = update(sums, np.bincount(labels, noisy), of_sums + TINY, per_count, usual_spread)
        values, largest = values * (found.mean / sums)[labels], max(largest, found.spread)
    return values, largest


def fit_margins(table: np.ndarray, rows: np.ndarray, columns: np.ndarray, rounds: int = 12) -> np.ndarray:
    """Iterative proportional fitting. The rows come out right, and the columns nearly so."""
    by_row, by_column = np.ones(len(rows)), np.ones(len(columns))
    for _ in range(rounds):
        by_column = columns / (by_row @ table + TINY**3)
        by_row = rows / (table @ by_column + TINY**3)
    return table * by_row[:, None] * by_column


def summed(table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A table with its rows and its columns added up by their labels."""
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    cells = rows.astype(np.int64)[:, None] * width + columns
    return np.bincount(cells.ravel(), table.ravel(), height * width).reshape(height, width)
