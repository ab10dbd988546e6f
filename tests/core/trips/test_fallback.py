"""Asking for hours does not empty the main layer."""

import numpy as np
import pandas as pd
import pytest

from support.statistics import share_bounds
from transit_privacy.benchmarks.cities import city
from transit_privacy.benchmarks.trip_margins import beside_truth, released
from transit_privacy.core import summarize_release

TAPS, STOPS = city(3000, 100, 20, seed=6)


@pytest.mark.parametrize("epsilon", [1, 3])
def test_rows_cover_each_day_once_and_their_margins_hold(epsilon):
    held = []
    for seed in range(6):
        release = released(TAPS, STOPS, seed=seed, epsilon=epsilon)
        rows, model = release.layers["output"].table, release.layers["model"].table
        assert release.figures["widened"] and release.figures["share_published"] > 0.25
        spans = (rows["end_time"] - rows["start_time"]).groupby(rows["stop_id"]).sum()
        assert len(spans) == len(STOPS) and (spans == pd.Timedelta(days=1)).all()
        for row in rows.dropna(subset="boardings_noisy_count").itertuples():
            inside = model["start_time"].between(row.start_time, row.end_time, "left") & (
                model["origin"] == row.stop_id
            )
            assert row.boardings_noisy_count == model["trips"][inside].sum()
        held += list(beside_truth(release, TAPS, STOPS).query("layer == 'output'")["held"])
    assert share_bounds(sum(held), len(held))[1] >= 0.95


def test_the_log_gives_the_thresholds_that_were_used():
    release = released(TAPS, STOPS, seed=0)
    rows, key = release.layers["output"].table, release.figures
    whole = rows[rows["band"] == "00:00-24:00"]
    assert key["threshold"] <= whole["boardings_noisy_count"].min() < 1.2 * key["threshold"]
    assert any(f"by stop is published from {key['threshold']:,} trips" in line for line in release.private.log)
    assert f"needs {key['slot_threshold']:,} trips" in release.private.warnings[0]
    stops = release.layers["stops"].table.set_index("stop_id").loc[whole["stop_id"]]
    for field in ("boardings_noisy_count", "boardings_margin95"):
        np.testing.assert_array_equal(*(each[field].to_numpy(float, na_value=np.nan) for each in (whole, stops)))
    assert release.private.diagnostics().facts and len(summarize_release(release).output)


def test_plentiful_trips_keep_a_row_for_each_hour():
    release = released(TAPS, STOPS, seed=0, epsilon=30)
    assert not release.figures["widened"] and len(release.output) == 24 * len(STOPS)


def test_a_row_never_mixes_a_category_with_part_of_another():
    options = {"group_field": "mode", "group_values": ["bus", "rail"], "day_types": True, "epsilon": 8}
    release = released(TAPS, STOPS, seed=0, start="2026-03-02", end="2026-03-22", mean_per_day=True, **options)
    rows = release.layers["output"].table
    assert release.figures["widened"] and len(rows) > len(STOPS)
    assert (rows["band"][rows["mode"].isna() | rows["day_type"].isna()] == "00:00-24:00").all()
