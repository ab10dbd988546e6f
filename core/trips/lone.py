"""Keeps one person's routine out of the fine tables, where the unit is only a day or a week of that person."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..estimate.shrinkage import shrink
from ..privacy.lookups import Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Blocking, Riders
from ..progress import SILENT, Progress
from . import tuning
from .request import Request


def shared_table(
    riders: Riders,
    request: Request,
    name: str,
    lookup: Lookup,
    cells: int,
    epsilon: Fraction,
    blocking: Blocking | None = None,
    progress: Progress = SILENT,
) -> Measurement:
    """A cell gets what its busiest person adds only if others use it too. The rest stays apart, as `excess`."""
    cap = riders.bounds.cap
    stands_out = request.units > 1 and request.one_person(cap) > tuning.FINE_ALLOWANCE * cap / epsilon
    table = riders.table(
        name, [lookup], cells, epsilon, blocking, progress, dominance=tuning.FINE_ALLOWANCE * stands_out
    )
    if not table.excess:
        return table
    shared = table.values >= tuning.FINE_SHARED_SCALES * table.scale
    excess = shrink(table.excess.values, table.scale, groups=shared.astype(np.int64))
    added, scale = excess.mean * shared, np.sqrt((table.variance + np.mean(excess.sd**2)) / 2)
    left = replace(table.excess, values=table.excess.values - added)
    return replace(table, values=table.values + added, scale=float(scale), excess=left)
