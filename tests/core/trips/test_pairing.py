"""Entries and exits in rows of their own."""

import numpy as np
import pandas as pd
import pytest

from support.taps import exact_trips, read, stop_list, tides_fares
from transit_privacy.core import InputError
from transit_privacy.core.taps.pairing import pair

STOPS = stop_list(4)
A, B, C, D = STOPS["stop_id"]


def taps(*rows):
    """Each row is (card, time of day, kind, stop) and optionally the mode."""
    frame = pd.DataFrame(rows, columns=["card", "time", "tap", "stop", "mode"][: len(rows[0])])
    return frame.assign(time="2026-03-02T" + frame["time"])


def paired(records, **options):
    return exact_trips(records, "card", "stop", STOPS, **({"time_field": "time", "tap_field": "tap"} | options))


def test_named_entry_and_exit_values_give_trips():
    kinds = (("08:00", "地铁入站", A), ("08:30", "地铁出站", B), ("09:00", "充值", C))
    records = taps(*((f"K{n}", *kind) for n in range(6) for kind in kinds))
    assert paired(records, entry_values="地铁入站", exit_values="地铁出站") == {(0, 1): 6}
    assert paired(records, entry_values='["地铁入站"]') == {(0,): 6}
    with pytest.raises(InputError, match=r"No row is an entry.*地铁入站"):
        paired(records)


@pytest.mark.parametrize(
    ("rows", "trips"),
    [
        ([("08:00", "entry", A), ("09:00", "entry", B), ("09:10", "exit", C)], {(0, -1): 1, (1, 2): 1}),
        ([("08:00", "exit", A), ("09:00", "entry", B), ("09:10", "exit", C), ("09:20", "exit", D)], {(1, 2): 1}),
        ([("08:00", "entry", A), ("12:01", "exit", B)], {(0, -1): 1}),
        ([("08:00", "entry", A), ("08:10", "entry", "unlisted"), ("08:20", "exit", B)], {(0, -1): 1}),
        ([("08:00", "exit", B), ("08:00", "entry", A)], {(0, 1): 1}),
        (
            [("07:00", "entry", A), ("08:00", "entry", C), ("08:00", "exit", B), ("09:00", "exit", D)],
            {(0, 1): 1, (2, 3): 1},
        ),
    ],
    ids=["no exit", "no entry", "too late", "unknown stop", "one instant", "a change within the hour"],
)
def test_what_is_paired_in_either_order_of_the_rows(rows, trips):
    records = taps(*(("K", *row) for row in rows))
    assert paired(records) == paired(records[::-1]) == trips


def test_a_bus_boarding_does_not_take_a_trains_exit():
    records = taps(
        ("K", "17:00", "entry", A, "rail"), ("K", "17:30", "entry", C, "bus"), ("K", "18:00", "exit", B, "rail")
    )
    assert paired(records) == {(0, 1): 1, (2, -1): 1}


def test_a_trip_belongs_to_the_period_by_its_entry():
    records = taps(
        ("K", "07:50", "entry", A), ("K", "08:10", "exit", B), ("K", "08:50", "entry", C), ("K", "09:10", "exit", D)
    )
    assert paired(records, start="2026-03-02T08:00", end="2026-03-02T09:00") == {(2, 3): 1}


def test_no_cards_rows_affect_anothers_trips():
    rng = np.random.default_rng(0)
    card, time, is_exit = rng.integers(40, size=600), rng.integers(12, size=600), rng.random(600) < 0.45
    together = set(zip(*pair(card, time, is_exit, 2), strict=True))
    alone = set()
    for rows in (np.flatnonzero(card == one) for one in range(40)):
        entries, exits = pair(card[rows], time[rows], is_exit[rows], 2)
        alone |= set(zip(rows[entries], np.where(exits < 0, -1, rows[exits]), strict=True))
    assert together == alone
    assert len(together) == np.count_nonzero(~is_exit)
    used = [end for _, end in together if end >= 0]
    assert len(set(used)) == len(used) > 100


def test_tides_fares_are_paired_when_destinations_are_wanted():
    fares = tides_fares(A, B)
    for table in (fares, fares.drop(columns="transaction_id")):
        assert exact_trips(table, "token_id", "stop_id", STOPS) == {(0,): 1000}
        assert exact_trips(table, "token_id", "stop_id", STOPS, wants_destinations=True) == {(0, 1): 1000}


def test_an_id_of_the_trip_is_no_rider_and_a_card_is_no_trip():
    tickets = taps(*((n, *row) for n in range(300) for row in (("08:00", "entry", A), ("08:20", "exit", B))))
    with pytest.raises(InputError, match=r"occur only once.*UNIT"):
        paired(tickets)
    assert paired(tickets, unit="trip") == {(0, 1): 300}
    with pytest.raises(InputError, match="Set UNIT to rider"):
        paired(tickets.assign(card=tickets["card"] // 2), unit="trip")


def test_rows_that_pairing_leaves_out_are_shown():
    records = taps(("K", "07:00", "exit", A), ("K", "08:00", "entry", A), ("L", "08:00", "entry", ""))
    (warning, _) = read(records, "card", "stop", STOPS, time_field="time", tap_field="tap").warnings
    assert "exits with no entry before them. Examples: row 1." in warning
    assert "no known stop to start from. Examples: row 3." in warning


def test_an_empty_table_is_refused():
    with pytest.raises(InputError, match="has no rows"):
        paired(taps(("K", "08:00", "entry", A))[:0])


def test_taps_on_one_trip_of_a_vehicle_are_paired_first():
    rows = [
        *[("shared", "08:00", "Enter", A, "t1"), ("shared", "08:01", "Enter", B, "t2")],
        *[("shared", "08:20", "Exit", C, "t1"), ("shared", "08:30", "Exit", D, "t2")],
        *[("gate", "08:00", "Enter", A, "t1"), ("gate", "08:20", "Exit", B, "")],
        *[("apart", "07:00", "Enter", D, ""), ("apart", "08:00", "Enter", B, "t1")],
        *[("apart", "08:20", "Exit", A, "t1"), ("apart", "09:00", "Exit", C, "")],
    ]
    names = {"card": "token_id", "time": "event_timestamp", "tap": "fare_action", "mode": "trip_id_performed"}
    found = exact_trips(taps(*rows).rename(columns=names), "token_id", "stop", STOPS, wants_destinations=True)
    assert found == {(0, 2): 1, (1, 3): 1, (0, 1): 1, (1, 0): 1, (3, -1): 1}
