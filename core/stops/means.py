"""Counts with decimals are means. Where DAYS does not say so, the release does, and asks for the days."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ..errors import InputError
from .steps import likely_days

UNKNOWN = "unknown"  # a value of DAYS


def ask_for_days(
    fields: Sequence[str], counts: np.ndarray, parts: Sequence[np.ndarray], contributions: Fraction, insist: bool
) -> str | None:
    """A warning if the `counts` [stop, field] are means, or with `insist` a refusal. `parts` were summed to give them.

    One odd value does not make means. A table that lies between the two kinds is refused, so that no one unit can turn
    a release of totals into one of means.
    """
    stops = np.count_nonzero(np.abs(counts - np.rint(counts)) > 1e-3, axis=0)
    if stops.max() <= 1:
        return None
    days = [likely_days(values) for values in parts or counts.T]
    hint = f" They move in the steps of means of {', '.join(map(str, days))} days." if all(days) else ""
    finding = f"The counts in {fields[stops.argmax()]!r} have decimals, so they are means.{hint}"
    if insist or stops.max() <= 1 + contributions:
        raise InputError(
            f"{finding} Set DAYS to the number of days that were counted, or to {UNKNOWN}. If the counts are totals "
            "that were weighted, set it to 1. No ε was spent."
        )
    return f"{finding} Set DAYS to the number of days that were counted: far fewer stops are then withheld."
