"""Areas, totals, and counts that are means per day."""

import json

import numpy as np
import pandas as pd
import pytest

from support.statistics import assert_mean, share_bounds
from transit_privacy.core import InputError, privatize_stop_counts


def city(**counts):
    number = np.arange(len(next(iter(counts.values()))))
    return pd.DataFrame({"stop_id": number, "lon": number % 60 / 200, "lat": 50 + number // 60 / 300, **counts})


def test_areas_hold_nearly_every_boarding_with_honest_margins():
    true = np.random.default_rng(0).lognormal(0.5, 1.3, 3000).round()
    release = privatize_stop_counts(city(n=true), "n", id_field="stop_id", seed=0)
    areas = release.layers["areas"].table
    members = [list(map(int, json.loads(ids))) for ids in areas["stop_ids"]]
    assert sorted(np.concatenate(members)) == list(range(3000))
    sums, shown = np.array([true[rows].sum() for rows in members]), ~areas["suppress"].to_numpy()
    errors = np.abs(areas["noisy_count"].to_numpy(float, na_value=0) - sums)[shown]
    assert release.figures["share_published"] < 0.6 < 0.95 < sums[shown].sum() / true.sum()
    assert share_bounds(np.sum(errors <= areas["margin95"][shown]), shown.sum())[1] >= 0.95
    assert np.mean(errors / sums[shown]) < 0.12


def test_the_total_counts_withheld_stops_without_bias():
    totals = [
        privatize_stop_counts(city(n=np.ones(200)), "n", complete_list=True, areas=False, seed=seed)
        .layers["totals"]
        .table.iloc[0]
        for seed in range(60)
    ]
    assert_mean([row["noisy_count"] for row in totals], 200)
    assert share_bounds(sum(abs(row["noisy_count"] - 200) <= row["margin95"] for row in totals), 60)[1] >= 0.95


def test_a_field_for_the_night_does_not_swallow_the_areas():
    table = city(day=np.full(600, 40), night=np.zeros(600))
    areas = privatize_stop_counts(table, ["day", "night"], seed=0).layers["areas"].table
    assert len(areas) > 550
    assert areas["night_suppress"].mean() > 0.99


@pytest.mark.parametrize("days", ["20, 4", "[20,4]", "20;4", [20, 4]])
def test_each_field_gets_the_noise_of_its_own_days(days):
    table = city(a=np.full(4000, 50.25), b=np.full(4000, 50.25))
    output = privatize_stop_counts(table, ["a", "b"], days=days, areas=False, seed=0).layers["output"].table
    for name, count in (("a", 20), ("b", 4)):
        errors = output[f"{name}_noisy_count"] - 50.25
        assert_mean(errors, 0)
        assert_mean((errors * count) ** 2, 2 * 2**2 + 1 / 12)
        assert output[f"{name}_margin95"][0] == 6.5 / count


def test_a_table_of_the_used_stops_only_is_refused_even_with_positions():
    counts = np.random.default_rng(0).geometric(0.1, 1000) - 1
    assert len(privatize_stop_counts(city(n=counts), "n", areas=False).output) == 1000
    with pytest.raises(InputError, match="only the stops that somebody used"):
        privatize_stop_counts(city(n=counts).query("n > 0"), "n")
