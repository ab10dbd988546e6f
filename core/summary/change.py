"""A change since an earlier release, or a trend over several, and which of them are more than noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import erfc

from ..estimate.shrinkage import MARGIN_PER_SD
from .estimates import Sums

RISE, FALL, UNCLEAR = "rise", "fall", "no clear change"
FALSE_SHARE = 0.05  # of the marks on a map, the most that are expected to be false


class Change(NamedTuple):
    """From `start`. Each release has noise of its own, so their variances add up."""

    start: Sums
    values: np.ndarray
    variances: np.ndarray
    is_trend: bool


def change_of(sums: Sequence[Sums], times: np.ndarray | None = None) -> Change:
    """From the first of `sums` to the last. With their `times`, it is the change along a line that is fitted to all.

    The periods have equal weights, so that it estimates the same line through the true figures.
    """
    if times is None:
        first, last = sums
        return Change(first, last.values - first.values, last.changing + first.changing, False)
    apart = times - times.mean()
    slope = apart / (apart @ apart)
    over_all, at_start = slope * np.ptp(times), 1 / len(times) + slope * apart[0]
    values, variances, changing = (
        np.array([getattr(each, part) for each in sums]) for part in ("values", "variances", "changing")
    )
    anew = np.tensordot(at_start**2, changing, 1)
    start = Sums(np.tensordot(at_start, values, 1), anew + (variances - changing).mean(axis=0), anew)
    return Change(start, np.tensordot(over_all, values, 1), np.tensordot(over_all**2, changing, 1), True)


def verdicts(changes: np.ndarray, margins: np.ndarray, together: int, *, is_raw: bool = True) -> np.ndarray:
    """The first `together` rows make one map, and each later one is judged alone, by its margin.

    On the map, Benjamini and Hochberg's rule limits the share of false marks. A figure that `is_raw` may be
    one noisy count, so its chance is that of the difference of two Laplace draws, whose tails are far above the
    normal. A model's figure pools many measurements.
    """
    is_clear = np.abs(changes) > margins
    sds = np.abs(changes[:together]) * MARGIN_PER_SD / np.maximum(margins[:together], 1e-12)
    chances = (1 + sds) * np.exp(-2 * sds) if is_raw else erfc(sds / np.sqrt(2))
    ordered = np.sort(chances[np.isfinite(chances)])
    passing = ordered[ordered <= FALSE_SHARE * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    is_clear[:together] &= chances <= passing.max(initial=-1)
    return np.select([~is_clear, changes > 0], [UNCLEAR, RISE], FALL).astype(object)
