"""Joins the legs of a journey. Every step compares legs of one rider only."""

import numpy as np

from .chains import as_complex, starts

_RETURN = 0.25  # two legs are a round trip if they end up no further from their start than this share of their length


def first_legs(
    rider: np.ndarray,
    leads: np.ndarray,
    times: tuple[np.ndarray, np.ndarray],
    ends: tuple[np.ndarray, np.ndarray],
    route: np.ndarray,
    longest_wait: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, journey after journey, and whether each of them begins one.

    The legs go by rider and time. One that `leads` is followed by those of its companions. `times` and `ends` are
    those of the start and the end, and `route` is 0 where it is not known.
    """
    legs, leg = np.flatnonzero(leads), np.cumsum(leads) - 1
    before = np.roll(legs, 1)
    start, end = map(as_complex, ends)
    length = np.abs(start[legs] - start[before]) + np.abs(end[legs] - start[legs])
    goes_on = ~starts(rider[legs]) & (times[0][legs] - times[1][before] <= longest_wait)
    goes_on &= (route[legs] != route[before]) | (route[legs] == 0)
    goes_on &= ~(np.abs(end[legs] - start[before]) <= _RETURN * length)
    # The second person of a party continues the journey of the second person on the leg before, and so on.
    person, party = np.arange(len(leads)) - legs[leg], np.diff(legs, append=len(leads))
    begins = ~(goes_on[leg] & (person < np.roll(party, 1)[leg]))
    rows = np.lexsort((person, rider)) if person.any() else np.arange(len(leads))
    return rows, begins[rows]
