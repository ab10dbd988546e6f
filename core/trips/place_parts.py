"""What the main layer falls back to where its counts by place and slot would nearly all be withheld.

It reads the model alone, so it costs no ε, and no count that passed the threshold is lost.
"""

import numpy as np

from ..estimate.estimate import Estimate
from ..views import sums
from ..views.slots import Parts, Slots


def finest_parts(boardings: Estimate, slots: Slots, shown: np.ndarray, busy: np.ndarray, enough: sums.Enough) -> Parts:
    """A cell that is `shown` [place, slot] stays a part of its own, between the runs of bands before and after it.

    Any other place that is `busy` has its bands widened until they are `enough`, as an area has. The rest stay whole.
    """
    has_cell = shown.any(axis=1)
    starts = shown | np.roll(shown, 1, axis=1) | (slots.band == 0)
    labels = (np.cumsum(starts, axis=1, dtype=np.int64) - 1) * has_cell[:, None]
    if (hubs := np.flatnonzero(busy & ~has_cell)).size:
        groups = np.full(len(boardings.values), -1)
        groups[hubs] = np.arange(len(hubs))
        widened = sums.widened_parts(boardings, groups, np.ones(len(hubs), bool), slots, enough).numbers
        labels[hubs] = widened - widened.min(axis=1, keepdims=True)
    counts = labels.max(axis=1) + 1
    return Parts.of(labels + (np.cumsum(counts) - counts)[:, None])
