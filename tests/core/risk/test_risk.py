from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from support.gtfs import MONDAY, taps
from support.integers import use_32_bit_integers
from support.statistics import Z
from transit_privacy.core import InputError, assess_risk, cloak_timestamps
from transit_privacy.core.risk import unicity
from transit_privacy.core.taps import grouping


def assess(records, **options):
    return assess_risk(records, "card", "time", "stop", **options)


def crowd(people=1500, seed=0):
    random = np.random.default_rng(seed)
    rows = {"card": random.integers(people, size=4 * people), "stop": random.zipf(1.3, 4 * people) % 60}
    return pd.DataFrame(rows).assign(time=f"{MONDAY}T08:00")


def test_two_taps_single_out_people_whom_one_does_not():
    records = pd.DataFrame({"card": list("xxyyzz"), "stop": list("ABBCCA"), "time": f"{MONDAY}T08:00"})
    figures = assess(pd.concat([records] * 2)).figures
    assert [figures[f"singled_out_{n}"] for n in (1, 2, 3)] == [0, 1, None]


def test_the_figures_do_not_depend_on_the_size_of_the_default_integer(monkeypatch):
    rows = [
        (f"{home}-{work}", stop, f"{MONDAY}T{time}")
        for home in range(10)
        for work in range(10)
        for stop, time in ((f"H{home}", "08:00"), (f"W{work}", "17:00"))
    ]
    commuters, expected = pd.DataFrame(rows, columns=["card", "stop", "time"]), assess(crowd()).figures
    use_32_bit_integers(monkeypatch)
    assert [assess(commuters).figures[f"singled_out_{n}"] for n in (1, 2)] == [0, 1]
    assert assess(crowd()).figures == expected


@pytest.mark.parametrize("most", [100_000, 700])
def test_the_shares_match_a_count_of_every_combination(monkeypatch, most):
    monkeypatch.setattr(unicity, "_MOST_TARGETS", most)
    records = crowd()
    figures = assess(records).figures
    visitors, visits = records.groupby("stop").card.agg(set).to_dict(), records.groupby("card").stop.agg(set)
    for known in (1, 2, 3, 4):
        chances = [
            np.mean([len(set.intersection(*map(visitors.get, some))) == 1 for some in combinations(stops, known)])
            for stops in visits
            if len(stops) >= known
        ]
        share, tested = np.mean(chances), len(chances) * min(1, most / len(visits))
        assert abs(figures[f"singled_out_{known}"] - share) <= Z * np.sqrt((share * (1 - share) + 1 / tested) / tested)


def test_batches_and_row_order_do_not_matter(monkeypatch):
    whole = assess(crowd()).figures
    monkeypatch.setattr(grouping, "BATCH", 1000)
    monkeypatch.setattr(unicity, "_AT_ONCE", 5000)
    assert assess(crowd().sample(frac=1, random_state=1)).figures == whole


def test_the_map_shows_where_people_are_alone_at_each_generalisation():
    records = taps((1, "08:01", "A"), (1, "08:20", "A"), (1, "08:01", "B"))
    stops = pd.DataFrame({"stop_id": list("ABC"), "lon": [10.0001, 10.0002, 10.1], "lat": 50.0})
    rows = assess(records, stops=stops).output
    assert rows[["stop", "visits", "alone", "alone_share"]].to_numpy().tolist() == [["A", 2, 0, 0], ["B", 1, 1, 1]]
    assert list(assess(records, window=0).output.alone) == [2, 1]
    assert list(assess(records, stops=stops, cell_size=500).output.alone) == [0]


def test_nobody_is_singled_out_in_a_cloaked_feed():
    cloaked = cloak_timestamps(crowd(60), "card", "time", "stop").output
    result = assess_risk(cloaked, None, "start_time", "stop", window=0)
    assert (result.figures["singled_out_1"], result.statement) == (0, None)


def test_two_taps_single_out_92_percent_of_singapore_cards(shared):
    result = assess_risk(shared / "data" / "taps" / "singapore_trips.csv", "card_id", "tap_on_time", "tap_on_stop")
    assert result.figures["singled_out_2"] == pytest.approx(0.92, abs=0.01)


def test_records_that_cannot_be_used_do_not_pass_for_no_risk():
    for records, cause in ((taps(), "has no rows"), (taps((3, "08:00", "A")).assign(card=None), "no person id")):
        with pytest.raises(InputError, match=cause):
            assess(records)
