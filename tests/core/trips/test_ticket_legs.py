"""With the unit trip, one trip more or less changes at most one of the trips that are counted."""

from collections import Counter
from itertools import combinations

import pandas as pd

from support.taps import exact_trips, stop_list

STOPS = stop_list(4)
IDS = STOPS["stop_id"].tolist()


def counted(legs):
    trips = [*((f"single {n}", 3, 0) for n in range(100)), *(("ticket", leg, leg + 1) for leg in legs)]
    rows = [
        (ticket, f"2026-03-02T1{start}:{minute}", kind, IDS[stop])
        for ticket, start, end in trips
        for minute, kind, stop in (("00", "entry", start), ("20", "exit", end))
    ]
    taps = pd.DataFrame(rows, columns=["ticket", "time", "tap", "stop"])
    return Counter(exact_trips(taps, "ticket", "stop", STOPS, time_field="time", tap_field="tap", unit="trip"))


def test_taking_out_one_leg_of_a_ticket_changes_at_most_one_trip():
    found = {legs: counted(legs) for size in range(4) for legs in combinations(range(3), size)}
    changes = [
        ((found[legs] - found[fewer]) + (found[fewer] - found[legs])).total()
        for legs in filter(None, found)
        for fewer in combinations(legs, len(legs) - 1)
    ]
    assert max(changes) == 1
