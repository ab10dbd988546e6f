"""Pairs entries with exits. Every step compares rows of one card only, so no card's rows affect another's trips."""

import numpy as np
import pandas as pd

NO_EXIT = -1


def pair(card: np.ndarray, time: np.ndarray, is_exit: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """The row of each entry, and the row of its exit or NO_EXIT. The entries go by card, and then by time.

    An exit ends the trip of the row before it, if that is an entry no more than `longest` milliseconds earlier.
    """
    order = np.lexsort((time, card))
    joined = np.zeros(len(order), bool)  # whether a row may belong to one trip with the row before it
    gaps = np.diff(time[order])
    joined[1:] = (np.diff(card[order]) == 0) & (gaps <= longest)
    tied = joined & np.append(False, gaps == 0)[: len(order)]
    if tied.any():
        order = order[_alternate(is_exit[order], joined, tied)]
    exits = is_exit[order]
    ended = np.append((joined & exits)[1:], False)[: len(order)]
    entries = np.flatnonzero(~exits)
    return order[entries], np.where(ended[entries], np.roll(order, -1)[entries], NO_EXIT)


def pair_by_vehicle(
    card: np.ndarray, vehicle_trip: np.ndarray, time: np.ndarray, is_exit: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """As `pair`, but an entry and an exit on one trip of a vehicle belong together, whatever taps lie between them.

    `vehicle_trip` is 0 for a tap that was not made on a vehicle.
    """
    entries, exits = pair(card, time, is_exit, longest)
    aboard = np.flatnonzero(vehicle_trip)
    ride = pd.factorize(card[aboard])[0].astype(np.int64) << 32 | vehicle_trip[aboard]
    starts, ends = pair(ride, time[aboard], is_exit[aboard], longest)
    exit_of = np.full(len(card), NO_EXIT, np.int64)
    exit_of[aboard[starts[ends != NO_EXIT]]] = aboard[ends[ends != NO_EXIT]]
    exits = np.where(np.isin(exits, exit_of), NO_EXIT, exits)
    return entries, np.where(exit_of[entries] == NO_EXIT, exits, exit_of[entries])


def _alternate(is_exit: np.ndarray, joined: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """An order for the rows of one card and instant, as when times are whole hours.

    Entries and exits take turns, and an exit comes first if a trip is under way.
    """
    starts, instant = np.flatnonzero(~tied), np.cumsum(~tied) - 1
    exits = np.add.reduceat(is_exit.astype(np.int64), starts)
    surplus = np.diff(starts, append=len(tied)) - 2 * exits  # of entries over exits
    # As many entries as exits leave things as they were, so the last instant with a surplus decides.
    decides = (surplus != 0) | ~joined[starts]
    under_way_after = surplus[np.maximum.accumulate(np.where(decides, np.arange(len(starts)), 0))] > 0
    under_way = np.roll(under_way_after, 1) & joined[starts]
    exits_before = np.cumsum(is_exit) - is_exit
    exits_before -= exits_before[starts][instant]
    rank = np.where(is_exit, exits_before, np.arange(len(tied)) - starts[instant] - exits_before)
    return np.lexsort((2 * rank + (is_exit != under_way[instant]), instant))
