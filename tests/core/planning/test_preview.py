"""The preview of trips says what real runs give."""

import numpy as np
import pytest

from support.tables import stops_with
from transit_privacy.benchmarks.cities import city
from transit_privacy.benchmarks.previews import compared
from transit_privacy.core import InputError, preview_trips, privatize_stop_counts, privatize_trips

TAPS, STOPS = city(4000, 150, 14, seed=3)
NUMBERS = {"riders": 3000, "trips": 60_000, "places": 120, "days": 30}


def released(**options):
    return privatize_trips(TAPS, "card_id", "tap_on_stop", STOPS, "stop_id", model=True, **options)


@pytest.mark.parametrize("unit", ["rider", "rider-day", "trip"])
def test_an_earlier_release_foretells_the_next_at_another_epsilon(unit):
    given = {"unit": unit, "time_field": "tap_on_time", "start": "2026-03-02", "end": "2026-03-16"}
    row = preview_trips(released(**given, seed=9), epsilons=[0.5]).output.iloc[0]
    real = [released(**given, epsilon=0.5, seed=seed).figures for seed in range(5)]
    assert row["unit"] == unit
    assert 2 / 3 < row["threshold"] / np.median([key["threshold"] for key in real]) < 4 / 3
    assert abs(row["share_published"] - np.median([key["share_published"] for key in real])) < 0.1


def test_declared_numbers_foretell_the_threshold_by_hour():
    found = [
        row["by hour, times the real"] for row in compared(TAPS, STOPS, ["rider"], 1) if row["source"] == "declared"
    ]
    assert 0.5 < np.median(found) < 2


def test_a_preview_is_repeatable_and_says_what_a_daily_rider_loses():
    table = preview_trips(**NUMBERS).output
    assert table.equals(preview_trips(**NUMBERS).output)
    at_one = table.query("epsilon == 1 and interval == 'whole period'")
    assert at_one["epsilon_regular"].fillna(0).tolist() == [1, 5, 30, 0]
    assert at_one["threshold"].is_monotonic_decreasing and at_one["share_published"].is_monotonic_increasing


def test_too_few_riders_are_foretold():
    result = preview_trips(riders=80, trips=2000, places=20)
    assert result.figures["threshold"] is None and "too few riders" in result.private.log[1]
    assert "too few riders" in result.private.diagnostics().to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trips": None}, "TRIPS and PLACES"),
        ({"riders": 10**6}, "RIDERS cannot be more"),
        ({"places": 0}, "PLACES"),
        ({"time_band": 1440, "days": None}, "need DAYS"),
        ({"time_band": 0}, "TIME_BAND"),
        ({"earlier": privatize_stop_counts(stops_with(n=[5, 50]), "n")}, "stop counts in INPUT"),
    ],
)
def test_what_is_lacking_is_named(options, message):
    with pytest.raises(InputError, match=message):
        preview_trips(**NUMBERS | options)
