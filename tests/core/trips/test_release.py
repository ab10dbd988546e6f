import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support.taps import EXACT, counts, release, stop_list, taps_at, town, true_counts
from transit_privacy.core import BudgetError, InputError, Ledger, privatize_trips
from transit_privacy.core.errors import CancelledError
from transit_privacy.core.progress import Progress
from transit_privacy.core.reading import by_person, delimited

TAPS, STOPS = town()
# Four strips of five columns of stops; the last strip is left out.
ZONES = geopandas.GeoDataFrame(
    {"zone_id": ["c", "a", "b"], "secret": [1, 2, 3]},
    geometry=[shapely.box(9.995 + i / 20, 49, 10.045 + i / 20, 51) for i in (2, 0, 1)],
    crs=4326,
).to_crs(3857)
EVERYTHING = {"destination_field": "to", "time_field": "time", "time_band": 360, "flows": True, "stop_totals": True}


def exactly(taps, stops=STOPS, **options):
    return release(taps, stops, **{"epsilon": EXACT, "target_error": None, "max_trips": 500} | options)


def test_the_output_is_an_allow_list_in_the_order_of_the_ids():
    stops = STOPS.assign(name="Main St", riders=true_counts(TAPS, STOPS)).sort_values("riders")
    result = release(TAPS, stops, keep_fields=["name"])
    table, threshold = result.layers["output"].table, result.figures["threshold"]
    assert list(result.layers) == ["output"]
    assert list(table) == ["stop_id", "name", "noisy_count", "suppress", "margin95"]
    assert table["stop_id"].tolist() == STOPS["stop_id"].tolist()
    assert table["noisy_count"].isna().equals(table["suppress"]) and table["margin95"].isna().equals(table["suppress"])
    assert table["noisy_count"].min() >= threshold >= 10 * result.figures["cap"]
    assert 0 < table["suppress"].sum() == result.figures["rows_withheld"] < len(table)
    with pytest.raises(InputError, match="'riders' tracks"):
        release(TAPS, stops, keep_fields=["riders"])


def test_without_noise_every_table_is_the_truth():
    result = exactly(TAPS, **EVERYTHING)
    for side, field in (("boardings", "stop"), ("alightings", "to")):
        true = pd.crosstab(TAPS[field], TAPS["time"].dt.hour // 6).reindex(STOPS["stop_id"], fill_value=0)
        assert np.array_equal(counts(result, f"{side}_noisy_count"), true.to_numpy().ravel())
        assert np.array_equal(counts(result, f"{side}_noisy_count", "stops"), true.sum(axis=1))
    flows = result.layers["od"].table.set_index(["origin", "destination"])["noisy_count"]
    assert flows.to_dict() == TAPS.groupby(["stop", "to"]).size().to_dict()
    lines = result.layers["od"].geometry
    assert shapely.is_valid(lines).all()
    assert np.allclose(
        shapely.get_x(shapely.get_point(lines, -1)), 10 + flows.index.get_level_values(1).astype(int) % 20 / 100
    )


def test_zones_take_the_stops_inside_them():
    result = exactly(TAPS, zones=ZONES)
    assert result.layers["output"].table["zone_id"].tolist() == ["a", "b", "c"]
    assert "secret" not in result.output
    assert np.array_equal(counts(result), np.bincount(np.arange(60) % 20 // 5, true_counts(TAPS, STOPS))[:3])
    assert "in no zone's count: 15." in "".join(result.private.log)
    assert exactly(TAPS, zones=ZONES[["geometry"]]).layers["output"].table["zone_id"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("zones", [None, ZONES], ids=["stops", "zones"])
@pytest.mark.parametrize("seed", range(3))
def test_noisy_tables_agree_with_one_another(zones, seed):
    result = release(TAPS, STOPS, zones=zones, target_error=None, epsilon=3, seed=seed, **EVERYTHING)
    place = np.arange(60) if zones is None else np.arange(60) % 20 // 5
    ids, flows, by_band = result.layers["output"].table.iloc[::4, 0], result.layers["od"].table, []
    assert len(flows)
    for side, end in (("boardings", "origin"), ("alightings", "destination")):
        table = counts(result, f"{side}_noisy_count").reshape(-1, 4)
        by_stop = counts(result, f"{side}_noisy_count", "stops")
        assert table.min() >= 0
        assert np.array_equal(table.sum(axis=1), np.bincount(place, by_stop)[: len(table)])
        assert (flows.groupby(end)["noisy_count"].sum().reindex(ids, fill_value=0) <= table.sum(axis=1)).all()
        by_band.append(table.sum(axis=0) if zones is None else by_stop.sum())
    assert np.array_equal(*by_band)


def test_trips_without_a_destination_are_boardings_only():
    taps = TAPS.assign(to=TAPS["to"].where(TAPS.index % 5 == 0, ""))
    result = release(taps, STOPS, destination_field="to", target_error=None, epsilon=10, seed=0)
    assert counts(result, "boardings_noisy_count").sum() == pytest.approx(len(taps), rel=0.02)
    assert counts(result, "alightings_noisy_count").sum() == pytest.approx(len(taps) / 5, rel=0.05)


def test_five_thousand_stops_give_only_the_flows_that_stand_out():
    cards = np.arange(1, 3001)
    taps = taps_at(
        np.minimum(cards, 2000 + cards % 500),
        np.where(cards <= 2000, 7, cards),
        np.where(cards <= 2000, 4999, cards + 1),
    )
    flows = release(taps, stop_list(5000), destination_field="to", flows=True, seed=0).layers["od"].table
    assert flows[["origin", "destination"]].to_numpy().tolist() == [["0007", "4999"]]
    assert abs(flows["noisy_count"][0] - 2000) <= flows["margin95"][0] < 400


def test_stops_need_no_positions():
    result = exactly(TAPS, STOPS[["stop_id"]], destination_field="to", flows=True)
    assert result.layers["od"].geometry is None
    assert counts(result, layer="od").sum() == len(TAPS)


def test_a_rider_is_one_rider_across_chunks_and_batches(tmp_path, monkeypatch):
    TAPS.to_csv(tmp_path / "taps.csv", index=False, sep=";")
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 3000)
    monkeypatch.setattr(by_person, "_BATCH_ROWS", 2000)
    result = exactly(tmp_path / "taps.csv", **EVERYTHING)
    assert f"Read {len(TAPS):,} trips of 4,000 riders." in result.private.log
    whole = exactly(TAPS, **EVERYTHING)
    for name, layer in result.layers.items():
        pd.testing.assert_frame_equal(layer.table.filter(like="count"), whole.layers[name].table.filter(like="count"))


def test_strays_are_counted_in_the_log_and_nowhere_public():
    strays = pd.DataFrame({"card": [None] * 7 + ["x"] * 1234, "stop": ["0001"] * 7 + ["9999"] * 1234})
    result = exactly(pd.concat([TAPS, strays]))
    assert np.array_equal(counts(result), true_counts(TAPS, STOPS))
    assert "7 records were left out: they have no person id." in result.private.log
    assert "1,234 records were left out: their stop is not in the stop list." in result.private.log
    assert "1,234" not in result.statement.to_html()
    assert "1,234" in result.private.diagnostics().to_html()


@pytest.mark.parametrize("field", ["stop", "to"])
def test_mostly_unknown_stops_show_both_sides_ids(field):
    with pytest.raises(InputError, match=rf"'{field}'.*ids like 'S00.*ids like '0000'"):
        release(TAPS.assign(**{field: "S" + TAPS[field]}), STOPS, destination_field="to")


def test_tides_fare_transactions_count_entries_only():
    actions = ["Enter", "Exit", "Transfer entrance", "Add", "Enter"]
    fares = pd.DataFrame({"transaction_id": range(5), "fare_action": actions, "token_id": list("aabbc")})
    fares = fares.assign(service_date="2026-03-02", event_timestamp="2026-03-02T08:00:00Z", stop_id="0001")
    options = {"time_field": "event_timestamp", "time_band": 720, "epsilon": EXACT, "target_error": None}
    assert counts(privatize_trips(fares, "token_id", "stop_id", stop_list(2), "stop_id", **options)).tolist() == [
        0,
        0,
        3,
        0,
    ]


def test_one_tap_gives_the_same_kind_of_release_as_two():
    one, two = (release(TAPS[:rows], STOPS, zones=ZONES, seed=5, **EVERYTHING) for rows in (1, 2))
    assert list(one.statement.to_dict()) == list(two.statement.to_dict())
    for name, layer in one.layers.items():
        pd.testing.assert_frame_equal(layer.table, two.layers[name].table)
    assert "Diagnostics" in one.private.diagnostics().to_html()


def test_advice_is_for_the_log_and_the_forecast_comes_before_any_record_is_read():
    fine = {"time_field": "time", "time_band": 60, "by_date": True, "start": "2026-03-02", "end": "2026-03-05"}
    events = []
    result = release(TAPS, STOPS, seed=0, progress=Progress(events.append, say=events.append), corridors=True, **fine)
    assert "no corridors" in events[0]
    needed = f"date × hour needs {result.figures['slot_threshold']:,} trips"
    assert any(needed in text and "OUTPUT" in text for text in result.private.warnings)
    assert not re.search("OUTPUT_|MAX_TRIPS", result.statement.to_html())
    assert "too few riders" in release(TAPS[:20], STOPS, seed=0).private.warnings[0]


def test_a_small_correction_is_not_called_large():
    result = release(TAPS, STOPS, max_trips=300, target_error=0.9, seed=0)
    assert not any("correction" in text for text in result.private.warnings)


def test_the_ledger_is_charged_once_per_person_and_knows_the_data_again(ledger_path):
    first = release(TAPS, STOPS, epsilon=2, ledger=Ledger(ledger_path), **EVERYTHING)
    assert "at most ε = 2 for one rider" in first.statement.to_html()
    renamed = TAPS.assign(card=TAPS["card"] + 10**6)[::-1]
    assert "released before" in release(renamed, STOPS, epsilon=2, ledger=Ledger(ledger_path)).private.warnings[0]
    with pytest.raises(BudgetError):
        release(TAPS, STOPS, epsilon=2, ledger=Ledger(ledger_path))


def test_a_cancelled_run_spends_nothing(ledger_path):
    shares = []
    progress = Progress(shares.append, lambda: bool(shares) and shares[-1] > 0.95)
    with pytest.raises(CancelledError):
        release(TAPS, STOPS, ledger=Ledger(ledger_path), progress=progress, **EVERYTHING)
    assert shares == sorted(shares)
    assert release(TAPS, STOPS, ledger=Ledger(ledger_path)).statement.to_dict()["ledger_total"] == 1


def test_only_unseeded_runs_are_publishable_and_they_differ():
    assert not release(TAPS, STOPS, seed=1).statement.publishable
    one, other = release(TAPS, STOPS), release(TAPS, STOPS)
    assert one.statement.publishable
    assert not np.array_equal(counts(one), counts(other), equal_nan=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0}, "EPSILON"),
        ({"epsilon": float("nan")}, "EPSILON"),
        ({"epsilon": 1e-12}, "EPSILON"),
        ({"max_trips": 0}, "MAX_TRIPS"),
        ({"max_trips": 2.5}, "MAX_TRIPS"),
        ({"max_trips": 10**9}, "MAX_TRIPS"),
        ({"target_error": 0}, "TARGET_ERROR"),
        ({"time_band": 60}, "TIME_FIELD"),
        ({"flows": True}, "DESTINATION_FIELD"),
        ({"destination_field": "nowhere"}, "no field 'nowhere'"),
        ({"destination_field": "card"}, "PERSON_FIELD"),
        ({"zones": ZONES.translate(1e6).to_frame("geometry")}, "No stop lies"),
        ({"stops": STOPS[["stop_id"]], "zones": ZONES}, "no positions"),
        ({"stops": pd.concat([STOPS, STOPS])}, "repeats"),
        ({"stops": STOPS[:0]}, "no rows"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        release(TAPS, **{"stops": STOPS} | options)


def test_the_same_taps_are_known_again_under_a_longer_stop_list(ledger_path):
    release(TAPS, STOPS, epsilon=3, ledger=Ledger(ledger_path))
    longer = pd.concat([STOPS.head(1).assign(stop_id="0"), STOPS])
    with pytest.raises(BudgetError, match="released before"):
        release(TAPS, longer, epsilon=3, ledger=Ledger(ledger_path))


@pytest.mark.parametrize("null", ["", "NULL", "NA", "\\N"])
def test_most_riders_may_never_tap_off(null):
    taps = taps_at(range(100), [1] * 100, to=["0002"] * 20 + [null] * 80)
    result = exactly(taps, destination_field="to")
    assert (counts(result, "boardings_noisy_count")[1], counts(result, "alightings_noisy_count")[2]) == (100, 20)


def test_a_kept_field_that_tracks_the_alightings_is_refused():
    taps = TAPS.assign(to=TAPS["stop"].map(lambda stop: f"{59 - int(stop):04}"))
    stops = STOPS.assign(size=5 * true_counts(taps, STOPS, "to"))
    with pytest.raises(InputError, match="tracks the count field 'alightings'"):
        release(taps, stops, destination_field="to", keep_fields=["size"])


def test_a_number_for_each_record_is_no_person():
    numbered = TAPS.assign(card=range(len(TAPS)), transaction_id=range(len(TAPS)))
    with pytest.raises(InputError, match="numbers the records"):
        privatize_trips(numbered, "transaction_id", "stop", STOPS, "stop_id")
    with pytest.raises(InputError, match="occur only once"):
        release(numbered, STOPS)


@pytest.mark.parametrize("name", ["time", "start_time", "tpep_pickup_datetime", "started_at", "Tap On Time"])
def test_a_period_is_applied_though_no_time_field_was_picked(name):
    taps = TAPS.rename(columns={"time": name}).assign(dropoff_datetime="2026-03-02", birth_date="1990-01-01")
    taps = taps.drop(columns="dropoff_datetime") if name == "time" else taps
    result = exactly(taps, start="2026-03-02", end="2026-03-03")
    assert counts(result).sum() == (TAPS["time"] < "2026-03-03").sum() < len(TAPS)
    assert repr(name) in result.private.log[0]


def test_a_period_with_no_time_field_says_that_it_filters_nothing():
    result = exactly(TAPS.drop(columns="time"), start="2026-03-02", end="2026-03-03")
    assert counts(result).sum() == len(TAPS)
    assert "START and END only declare" in result.private.warnings[0]


def test_a_few_regulars_among_many_single_tickets_are_riders():
    cards = np.append(np.repeat(np.arange(1, 101), 40), np.arange(101, 6000))
    assert counts(exactly(taps_at(cards, cards % 60))).sum() == len(cards)
