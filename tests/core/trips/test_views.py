"""Areas, totals, corridors and the model: that they agree, and what they hold."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely

from support.cities import EVERY_LAYER, MODES, city, limit_rows
from support.taps import EXACT, release
from transit_privacy.core import InputError, Ledger, limits, manage_ledger
from transit_privacy.core.trips import publication, tuning

TAPS, STOPS = city(4000, 80, 7)
TIMES = {"destination_field": "to", "time_field": "time", "time_band": 360}
GROUPS = {"group_field": "mode", "group_values": list(MODES)}
WEEK = {"start": "2026-03-02", "end": "2026-03-09"}


def tables(taps=TAPS, stops=STOPS, **options):
    result = release(taps, stops, **EVERY_LAYER | TIMES | {"seed": 0} | options)
    return {name: layer.table for name, layer in result.layers.items()}


def in_row(model, row):
    """The model's rows that lie in the times and the category of a row of another layer."""
    chosen = (model["start_time"] >= row["start_time"]) & (model["end_time"] <= row["end_time"])
    return model[chosen & (model["mode"] == row["mode"])] if pd.notna(row.get("mode")) else model[chosen]


@pytest.mark.parametrize(
    ("nodes", "rows"), [(1500, None), (25, None), (25, 2500)], ids=["a node a stop", "several stops a node", "few rows"]
)
@pytest.mark.parametrize("options", [{"epsilon": 1}, {"epsilon": 40}, {"epsilon": 40, **GROUPS}], ids=str)
def test_every_layer_is_a_sum_of_the_model(monkeypatch, options, nodes, rows):
    monkeypatch.setattr(tuning, "MOST_NODES", nodes)
    if rows:
        limit_rows(monkeypatch, rows)
    found = tables(target_error=None, **options)
    model, keys = found["model"], ["mode"] * ("group_field" in options) + ["start_time"]
    assert list(model) == ["origin", "destination", *keys, "end_time", "trips"]
    assert len(model) <= limits.MODEL_ROWS.most
    assert model["trips"].dtype == np.int64 and model["trips"].min() >= 1
    assert not model.duplicated(["origin", "destination", *keys]).any()
    boardings = found["output"].set_index(["stop_id", *keys])["boardings_noisy_count"]
    assert model.groupby(["origin", *keys])["trips"].sum().to_dict() == boardings[boardings > 0].to_dict()
    alightings = found["stops"].set_index("stop_id")["alightings_noisy_count"]
    assert model.groupby("destination")["trips"].sum().to_dict() == alightings[alightings > 0].to_dict()
    totals = found["totals"].groupby("total_of")["boardings_noisy_count"].sum()
    assert (totals == model["trips"].sum()).all() and {"all trips", "band"} <= set(totals.index)
    assert found["areas"]["boardings_noisy_count"].sum() == model["trips"].sum()
    by_pair = model.groupby(["origin", "destination"])["trips"].sum()
    assert all(by_pair[row.origin, row.destination] == row.noisy_count for row in found["od"][:20].itertuples())
    named = {
        name: found[name][found[name].get("mode", found[name]["band"]) != "(other)"] for name in ("areas", "corridors")
    }
    for _, row in named["areas"][:20].iterrows():
        rows = in_row(model, row)
        assert rows["trips"][rows["origin"].isin(json.loads(row["stop_ids"]))].sum() == row["boardings_noisy_count"]
    assert len(named["corridors"])
    for _, row in named["corridors"][:20].iterrows():
        rows = in_row(model, row)
        ends = [rows[end].isin(json.loads(row[f"{end}_stop_ids"])) for end in ("origin", "destination")]
        assert rows["trips"][ends[0] & ends[1]].sum() == row["noisy_count"]


def test_without_noise_categories_day_types_and_means_are_the_truth():
    options = {"epsilon": EXACT, "max_trips": 500, "target_error": None, "day_types": True, "mean_per_day": True}
    found = tables(**options, **GROUPS, **WEEK)
    day = TAPS["time"].dt.dayofweek.map({5: "Saturday", 6: "Sunday"}).fillna("weekday")
    true = TAPS.groupby(["stop", "mode", day, TAPS["time"].dt.hour // 6 * 6]).size()
    output = found["output"].assign(hour=found["output"]["start_time"].dt.hour)
    counts = output.set_index(["stop_id", "mode", "day_type", "hour"])["boardings_noisy_count"]
    assert counts[counts > 0].to_dict() == true.to_dict()
    by_day = found["totals"].query("total_of == 'day type'").set_index("day_type")
    assert by_day["days"].to_dict() == {"weekday": 5, "Saturday": 1, "Sunday": 1}
    assert by_day["boardings_per_day"]["weekday"] == pytest.approx((day == "weekday").sum() / 5)
    whole = found["totals"].iloc[0]
    assert (whole["days"], whole["boardings_noisy_count"]) == (7, len(TAPS))
    assert whole[["mode", "day_type", "band", "start_time"]].isna().all()
    by_mode = found["totals"].query("total_of == 'category'").set_index("mode")["boardings_noisy_count"]
    assert by_mode[by_mode > 0].to_dict() == TAPS["mode"].value_counts().to_dict()


def test_day_types_need_no_time_band():
    found = tables(time_band=None, day_types=True)
    assert list(found["model"]) == ["origin", "destination", "day_type", "trips"]
    assert len(tables(time_band=None, day_types=True, epsilon=30)["output"]) == 3 * len(STOPS)


def test_plentiful_trips_give_corridors_by_time_band():
    corridors = tables(epsilon=60)["corridors"]
    assert (corridors["origin_near"] != corridors["destination_near"]).all()
    assert corridors.groupby("corridor_id").size().max() > 1
    assert corridors.groupby("corridor_id")["noisy_count"].transform("sum").equals(corridors["corridor_total"])


def test_an_unknown_destination_is_null_in_the_model_and_whole_number_ids_stay_whole():
    taps = TAPS.assign(
        stop=TAPS["stop"].astype(int), to=TAPS["to"].astype(int).astype("Int64").where(TAPS.index % 4 == 0)
    )
    model = tables(taps, STOPS.assign(stop_id=STOPS["stop_id"].astype(int)), epsilon=10)["model"]
    assert model["trips"][model["destination"].isna()].sum() == pytest.approx(0.75 * len(taps), rel=0.05)
    assert model["destination"].dtype == "Int64" and model["origin"].notna().all()


def test_the_statement_names_only_what_has_counts():
    hourly = release(TAPS, STOPS, seed=0, epsilon=0.1, areas=True, model="free", **TIMES | {"time_band": 60})
    assert hourly.figures["share_published"] == 0
    assert "80 stops" not in hourly.statement.published
    assert "every single stop is withheld" in hourly.statement.published
    assert "The model has origins only" in str(hourly.statement.sections)
    plain = release(TAPS, STOPS, seed=0)
    assert f"for {80 - plain.figures['rows_withheld']} of 80 stops" in plain.statement.published


def test_one_way_stops_are_not_measured_together():
    def names(**shape):
        return release(*city(8000, 600, **shape), destination_field="to", seed=1).statement.to_dict()["tables"]

    assert names() == ["boardings and alightings together, by stop", "boardings less alightings, by busy stop"]
    assert names(one_way=True) == ["boardings by stop", "alightings by stop"]


def test_views_that_cost_nothing_change_nothing():
    plain = release(TAPS, STOPS, seed=3, **TIMES)
    more = release(TAPS, STOPS, seed=3, areas=True, totals=True, model="free", **TIMES)
    pd.testing.assert_frame_equal(plain.layers["output"].table, more.layers["output"].table)
    assert list(more.layers["model"].table) == ["origin", "start_time", "end_time", "trips"]


@pytest.mark.parametrize(
    "stops",
    [STOPS[["stop_id"]], STOPS.assign(stop_lon=4.0, stop_lat=45.0), STOPS.assign(stop_lon=STOPS["stop_lon"][::2])],
    ids=["no positions", "one position", "half without"],
)
def test_odd_stop_lists_give_every_layer(stops):
    result = release(TAPS, stops, seed=0, epsilon=5, **EVERY_LAYER, **TIMES)
    assert result.layers["model"].table["trips"].sum() == pytest.approx(len(TAPS), rel=0.05)
    for layer in result.layers.values():
        assert layer.geometry is None or (shapely.is_valid(layer.geometry) | shapely.is_missing(layer.geometry)).all()


@pytest.mark.parametrize("stops", [1, 2, 80])
@pytest.mark.parametrize("rows", [1, 3000])
def test_tiny_inputs_give_every_layer(stops, rows):
    ids = STOPS["stop_id"][:stops].to_numpy()
    taps = TAPS.sort_values("card")[:rows].assign(stop=ids[0], to=ids[-1])
    found = tables(taps, STOPS[:stops], day_types=True, mean_per_day=True, **GROUPS, **WEEK)
    assert set(found) == {"output", "stops", "od", "areas", "totals", "corridors", "model"}
    total = found["totals"].iloc[0]
    if rows < 3000:
        assert total["boardings_suppress"] and found["model"].empty
    else:
        assert abs(total["boardings_noisy_count"] - rows) <= 3 * total["boardings_margin95"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean_per_day": True}, "START and END"),
        ({"mean_per_day": True, "start": "2026-03-02", "end": "2026-03-03 12:00"}, "whole days"),
        ({"mean_per_day": True, "by_date": True, **WEEK}, "counts by date"),
        ({"day_types": True, "by_date": True, **WEEK}, "DAY_TYPES"),
        ({"day_types": True, "time_field": None, "time_band": None}, "TIME_FIELD"),
    ],
)
def test_days_that_cannot_be_counted_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        tables(**options)


def test_a_large_table_keeps_its_published_rows_and_one_withheld_row_of_each_place(monkeypatch):
    full = tables(epsilon=8)["output"]
    monkeypatch.setattr(publication, "_MOST_ROWS_IN_FULL", len(full) - 1)
    withheld = full["boardings_suppress"] & full["alightings_suppress"]
    expected = full.drop(full[withheld].index[full["stop_id"][withheld].duplicated()])
    assert len(STOPS) < len(expected) < len(full)
    pd.testing.assert_frame_equal(tables(epsilon=8)["output"], expected.reset_index(drop=True))


def test_a_model_that_no_sample_weight_makes_small_enough_is_refused_and_spends_nothing(monkeypatch):
    limit_rows(monkeypatch, 100)
    with pytest.raises(InputError, match=r"Too many rows of origin.*Use ZONES"):
        tables(ledger=Ledger())
    assert manage_ledger(Ledger()).output.empty
