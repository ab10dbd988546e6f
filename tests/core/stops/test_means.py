"""Counts with decimals are means: the release says so, and asks for the days."""

import numpy as np
import pytest

from support.tables import stops_with
from transit_privacy.core import InputError, Ledger, manage_ledger, privatize_stop_counts

TOTALS = np.random.default_rng(0).lognormal(5, 1.5, 400).round()
MEANS = (TOTALS / 7).round(2)


def release(values, **options):
    return privatize_stop_counts(stops_with(n=values), "n", areas=False, seed=0, **options)


@pytest.mark.parametrize(
    ("values", "days", "opening", "unit", "asks"),
    [
        (TOTALS, None, "Counts", "passengers", False),
        (MEANS, None, "Mean counts", "passengers (mean)", True),
        (MEANS, "Unknown", "Mean counts", "passengers (mean)", False),
        (MEANS, 7, "Mean daily counts", "passengers a day", False),
        (MEANS, 1, "Counts", "passengers", False),
    ],
)
def test_the_release_says_what_its_counts_are(values, days, opening, unit, asks):
    result = release(values, days=days)
    assert result.statement.published.startswith(opening) and result.figures["count_unit"] == unit
    assert any("means of 7 days. Set DAYS" in line for line in result.private.warnings) == asks


def test_the_days_are_asked_for_before_any_epsilon_is_spent():
    with pytest.raises(InputError, match=r"have decimals.*Set DAYS"):
        release(MEANS, ask_days=True, ledger=Ledger())
    assert manage_ledger(Ledger()).output.empty
    assert release(TOTALS, ask_days=True).figures["count_unit"] == "passengers"


@pytest.mark.parametrize("most", [1, 3])
def test_no_one_unit_turns_totals_into_means(most):
    units = []
    for stops in range(8):
        try:
            values = TOTALS + (np.arange(len(TOTALS)) < stops) / 4
            units.append(release(values, max_contributions=most).figures["count_unit"])
        except InputError:
            units.append(None)
    assert units == ["passengers"] * 2 + [None] * most + ["passengers (mean)"] * (6 - most)
