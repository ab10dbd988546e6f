"""Ids with far more trips than any rider, such as one for all cash fares. Private: it reads the true numbers of trips.

No private count can include such an id, or know that it is there. A release would be too low, and its margins would
not show that.
"""

from collections import Counter

from ..estimate.shrinkage import MARGIN_PER_SD
from ..estimate.totals import Total
from ..privacy.capping import Bounds

_MARGINS, _LEAST_SHARE = 1.5, 0.005  # the loss that matters: in margins of the total, and as a share of the trips


def uncounted_trips(sizes: Counter[int], busiest: list[tuple[str, int]], bounds: Bounds, total: Total) -> str | None:
    """A message, if the trips past the outer cap would put the total well outside its margin."""
    lost = sum((size - bounds.outer_cap) * riders for size, riders in sizes.items() if size > bounds.outer_cap)
    trips = sum(size * riders for size, riders in sizes.items())
    if lost <= max(_MARGINS * MARGIN_PER_SD * total.variance**0.5, _LEAST_SHARE * trips):
        return None
    named = "".join(f" The id {text!r} has {rows:,} records." for text, rows in busiest if rows > bounds.outer_cap)
    return (
        f"A few ids have far more trips than other riders, so {lost / trips:.0%} of all trips cannot be counted, and "
        f"the counts would be too low.{named} If an id stands for fares with no card, such as cash, or a test card, "
        "put it in NO_CARD_IDS, and choose in NO_CARD whether those trips are counted. If they are real riders, set "
        "MAX_TRIPS to a quarter of the most trips that a rider can make."
    )
