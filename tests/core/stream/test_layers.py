"""Seeded checks, with room to spare, that a stream's layers are honest and useful."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from support import roads, streams
from support.streams import minute
from transit_privacy.core import EarlierRelease, FeedState, InputError, replay_trajectory_stream
from transit_privacy.core.privacy.noise import Noise
from transit_privacy.core.stream.mechanism.feed import Feed

ROADS = streams.street_grid()
WEIGHTS = np.where(ROADS["main"], 1, 0.02)
DAY = 24 * 60


def replay(positions, first, last, cells=ROADS, **options):
    options = {"cell_id_field": cells.columns[0], "max_distance": 5, "seed": 1} | options
    return replay_trajectory_stream(positions, "person", "time", cells, minute(first), minute(last), **options)


@cache
def first_day():
    positions, counts = streams.fleet(ROADS, WEIGHTS, 60, 0, 480)
    return replay(positions, 0, 480), counts


def published(release):
    """Tests use a seed, which a published release never has."""
    return EarlierRelease(release.layers["model"].table, release.statement.to_dict() | {"publishable": True})


def by_tick(table, counts, first=0, ticks=30):
    """A row for each tick of each row, with the `true` mean and the share of its segments that are `main`."""
    sums, rows = np.vstack([0 * counts[0], counts.cumsum(axis=0)]), []
    for row in table.itertuples():
        cells = list(map(int, json.loads(row.segment_ids))) if "segment_ids" in table else [row.segment_id]
        start, end = (
            (time - streams.START) // pd.Timedelta(minutes=1) - first for time in (row.start_time, row.end_time)
        )
        main, own = ROADS["main"].to_numpy()[cells].mean(), sums[:, cells].sum(axis=1)
        for tick in range(start, end):
            since = max(tick + 1 - ticks, 0)
            rows.append((tick, row.noisy_count, row.margin95, (own[tick + 1] - own[since]) / (tick + 1 - since), main))
    return pd.DataFrame(rows, columns=["tick", "value", "margin", "true", "main"])


def test_no_row_has_a_margin_above_its_value():
    layers = first_day()[0].layers
    assert len(layers["streets"].table) and len(layers["zones"].table)
    for name in ("output", "streets", "zones"):
        assert (layers[name].table["margin95"] <= layers[name].table["noisy_count"]).all()


def test_a_faint_network_comes_to_show_its_main_streets_within_their_margins():
    release, counts = first_day()
    rows = by_tick(release.layers["streets"].table, counts)
    assert rows.eval("abs(value - true) <= margin").mean() > 0.9
    measured = {fact.key: fact.value for fact in release.private.diagnostics().facts}
    assert measured["within_margin_streets"] == pytest.approx(rows.eval("abs(value - true) <= margin").mean())
    assert measured["in_shown_streets"] == pytest.approx(rows["true"].sum() / counts.sum())
    late = rows[rows["tick"] == 479]
    assert late["true"].sum() > 0.5 * 60 and np.average(late["main"], weights=late["value"]) > 0.9
    facts = release.statement.to_dict()
    assert (
        facts["mean_ticks"] == 30
        and "mean number of people or vehicles present over the last 30 min" in facts["summary"]
    )


@pytest.mark.parametrize("id_field", ["segment_id", None])
def test_streets_are_named_after_their_roads_and_no_figure_changes(id_field):
    """The southern roads change their name two thirds along. The northern ones have none."""
    west, south, _, _ = ROADS.bounds.to_numpy().T
    names = np.where(west < np.quantile(west, 0.66), "West Road", "East Road")
    named = ROADS.assign(street_name=np.where(south < np.median(south), names, None))
    positions = streams.fleet(ROADS, WEIGHTS, 60, 0, 480)[0]
    layers, plain = (replay(positions, 0, 480, roads, cell_id_field=id_field).layers for roads in (named, ROADS))
    streets = layers["streets"].table
    for key, layer in plain.items():
        pd.testing.assert_frame_equal(
            streets.drop(columns="name") if key == "streets" else layers[key].table, layer.table
        )
    assert {"West Road / East Road", None} <= set(streets["name"])
    for name, ids in streets[["name", "segment_ids"]].to_numpy() if id_field else ():
        shares = named["street_name"].iloc[list(map(int, json.loads(ids)))].value_counts(normalize=True)
        given = set(name.split(" / ")) if name else set()
        assert set(shares.index[shares > 0.26]) <= given <= set(shares.index[shares > 0.24])


def test_road_names_that_give_the_true_counts_away_are_refused():
    positions, counts = streams.fleet(ROADS, WEIGHTS, 60, 0, 120)
    with pytest.raises(InputError, match="tracks the count"):
        replay(positions, 0, 120, ROADS.assign(name=[f"Road ({count} fixes)" for count in counts.sum(axis=0)]))


def test_the_model_holds_all_the_traffic_by_band():
    model = first_day()[0].layers["model"].table
    assert list(model) == ["segment_id", "start_time", "end_time", "vehicle_minutes"]
    assert set(model["end_time"] - model["start_time"]) == {pd.Timedelta(hours=1)}
    assert model.groupby("start_time")["vehicle_minutes"].sum()[2:].between(0.8 * 3600, 1.2 * 3600).all()


def test_from_an_earlier_release_the_main_streets_show_in_the_first_hour():
    positions, counts = streams.fleet(ROADS, WEIGHTS, 200, DAY, DAY + 60, seed=1)
    release = replay(positions, DAY, DAY + 60, earlier=published(first_day()[0]))
    rows = by_tick(release.layers["streets"].table, counts, DAY)
    assert rows.query("tick == 40 and main > 0.9")["true"].sum() > 0.5 * 200
    assert rows.eval("abs(value - true) <= margin").mean() > 0.9
    assert release.statement.to_dict()["from_earlier"]
    assert release.figures["epsilon_spent"] <= 1


def test_an_earlier_map_shows_no_traffic_where_there_is_none_today():
    release = replay(
        streams.fleet(ROADS, WEIGHTS, 1, DAY, DAY + 1)[0], DAY, DAY + 240, earlier=published(first_day()[0])
    )
    assert [len(release.layers[name].table) for name in ("output", "streets", "zones")] == [0, 0, 0]


def test_a_wrong_earlier_map_gives_way_to_what_is_measured():
    elsewhere = np.roll(WEIGHTS, 3)
    positions, _ = streams.fleet(ROADS, elsewhere, 150, DAY, DAY + 360, seed=1)
    model = replay(positions, DAY, DAY + 360, earlier=published(first_day()[0])).layers["model"].table
    last = model[model["start_time"] == model["start_time"].max()]
    assert np.average(elsewhere[last["segment_id"]] == 1, weights=last["vehicle_minutes"]) > 0.5


def test_only_a_published_release_of_the_past_and_of_the_same_cells_is_taken():
    release, nobody = first_day()[0], streams.fixes([])
    earlier = published(release)
    renumbered = earlier.model.assign(segment_id=earlier.model["segment_id"] + 10**6)
    for message, given, first, options in [
        ("was published", earlier.model, DAY, {}),
        ("was published", EarlierRelease(earlier.model, {}), DAY, {}),
        ("was published", release, DAY, {}),  # it is seeded
        ("no model", replace(earlier, model=None), DAY, {}),
        ("no traffic", replace(earlier, model=earlier.model[:0]), DAY, {}),
        ("other cells", replace(earlier, model=renumbered), DAY, {}),
        ("past START", earlier, 479, {}),
        ("ESTIMATE", earlier, DAY, {"estimate": False}),
    ]:
        with pytest.raises(InputError, match=message):
            replay(nobody, first, first + 5, earlier=given, **options)


@pytest.mark.parametrize("from_earlier", [False, True])
def test_batches_learn_what_one_run_would(tmp_path, monkeypatch, from_earlier):
    positions, _ = streams.fleet(ROADS, WEIGHTS, 200, DAY, DAY + 120)
    earlier, states, streets = published(first_day()[0]) if from_earlier else None, [], []
    for length in (120, 40):
        noise, path = Noise(5), tmp_path / f"{length}.npz"
        monkeypatch.setattr("transit_privacy.core.privacy.meter.Noise", lambda seed, noise=noise: noise)
        for first in range(DAY, DAY + 120, length):
            release = replay(positions, first, first + length, state=path, earlier=earlier if first == DAY else None)
        states.append(FeedState.load(path).feed.publisher.cells.values)
        streets.append(release.layers["streets"].table.query("end_time == end_time.max()")["noisy_count"].sum())
    assert np.allclose(*states, rtol=1e-6, atol=1e-9)
    assert streets[0] > 0 and streets[1] == pytest.approx(streets[0], rel=0.3)


def test_crowded_cells_are_published_tick_by_tick_unless_a_mean_is_asked_for():
    squares = streams.squares()
    positions = streams.fixes([(person, 60 * tick, int(tick >= 6)) for person in range(600) for tick in range(12)])
    assert replay(positions, 0, 12, squares, window=5).statement.to_dict()["mean_ticks"] == 1
    rows = replay(positions, 0, 12, squares, window=5, epsilon=1000, mean_ticks=4).output.query("zone_id == 'z1'")
    assert rows["noisy_count"].tolist()[-3:] == pytest.approx([300, 450, 600], abs=10)


@pytest.mark.parametrize("size", [11, 13, 15])
def test_one_large_draw_of_noise_shows_no_traffic_in_an_empty_cell(monkeypatch, size):
    laplace, draws = Noise.laplace, []

    def with_outlier(noise, scale, count):
        values = laplace(noise, scale, count)
        if count == 400 and len(draws) < 3:
            draws.append(scale)
            values[399] = int(size * scale) * (len(draws) == 3)
        return values

    monkeypatch.setattr(Noise, "laplace", with_outlier)
    feed = Feed(400, epsilon=1, window=16, centres=np.indices((20, 20)).reshape(2, -1).T * 1000.0, seed=1)
    feed.publisher.ticks, feed.publisher.strict, shown = 30, True, np.zeros(400, bool)
    for counts in np.random.default_rng(0).poisson(np.where(np.arange(400) < 40, 4, 0), (400, 400)):
        shown |= feed.step(counts).cells.shown
    assert len(draws) == 3 and shown[:40].mean() > 0.9 and not shown[399]


def test_the_statement_rounds_the_loss_up_and_says_that_the_unit_is_in_time_steps():
    release = replay(streams.fleet(ROADS, WEIGHTS, 5, 0, 64)[0], 0, 64, allocator="uniform")
    page = release.statement.to_html()
    assert release.figures["epsilon_period"] == 64 / 31 and page.count("ε = 2.07") == 2
    assert "whole time steps" in release.statement.protected and " in each time step" in page


@pytest.mark.parametrize("interval", [217, 290, 310])
def test_a_slow_feed_is_advised_a_round_step_and_the_window_that_goes_with_it(interval):
    layer = roads.road_layer(4)
    arguments = (roads.fleet(layer, 5, 1, interval)[0], "person", "time", layer, roads.START, "2026-03-02T07:00")
    with pytest.raises(InputError, match=r"STEP to 300, with WINDOW 6 .* HOLD to 4,"):
        replay_trajectory_stream(*arguments)
    assert replay_trajectory_stream(*arguments, step=300, window=6).statement.to_dict()["window_ticks"] == 6


@pytest.mark.parametrize(("others", "epsilon"), [(0, 10), (40, 3), (40, 10)])
def test_vehicles_that_park_alone_draw_no_place_and_no_spot_in_the_model(others, epsilon):
    network, minutes = roads.road_layer(16), 12 * 60
    traffic, segments = roads.fleet(network, 40, 12, 60)
    homes = np.argsort(np.bincount(segments, minlength=len(network)), kind="stable")[:100:20]
    person, report = np.divmod(np.arange(len(homes) * minutes), minutes)
    fixes = pd.concat(
        [traffic[traffic.person < others], roads.fixes_at(network, -1 - person, 60 * report, homes[person])]
    )
    period = roads.START, roads.START + pd.Timedelta(minutes=minutes)
    options = {"cell_id_field": "segment_id", "epsilon": epsilon, "seed": 1}
    layers = replay_trajectory_stream(fixes, "person", "time", network, *period, **options).layers
    streets, model = layers["streets"].table, layers["model"].table
    assert not layers["output"].table.segment_id.isin(homes).any()
    stretches = [set(map(int, json.loads(ids))) for ids in streets.segment_ids]
    assert all(len(stretch) >= 10 for stretch in stretches if stretch & set(homes))  # a whole road may be tipped over
    assert model.vehicle_minutes[model.segment_id.isin(homes)].sum() < 0.25 * len(person)


@pytest.mark.parametrize("epsilon", [1, 5, 30])
def test_one_vehicle_that_shuttles_along_an_empty_road_draws_no_street(epsilon):
    road = np.flatnonzero(np.arange(len(ROADS)) % 24 == 0)[:24]  # the southern edge, from west to east
    off_the_road = WEIGHTS * ~np.isin(np.arange(len(ROADS)), road)
    shuttle = streams.fleet(ROADS.iloc[road[:4]], np.ones(4), 1, 0, 720)[0].assign(person=-1)
    positions = pd.concat([streams.fleet(ROADS, off_the_road, 60, 0, 720)[0], shuttle])
    layers = replay(positions, 0, 720, epsilon=epsilon).layers
    drawn = {int(cell) for ids in layers["streets"].table.segment_ids for cell in json.loads(ids)}
    assert drawn and not (drawn | set(layers["output"].table.segment_id)) & set(road)


def test_the_map_starts_coarse_and_its_streets_stay_once_they_show():
    release, counts = first_day()
    streets, zones = (release.layers[name].table for name in ("streets", "zones"))
    shown = by_tick(streets, counts)["tick"].unique()
    assert zones["start_time"].min() < streets["start_time"].min()
    assert shown.min() < 240 and len(shown) == 480 - shown.min()


def test_the_models_first_hour_has_the_pattern_that_was_learnt_later():
    model = first_day()[0].layers["model"].table.query("start_time == start_time.min()")
    assert np.average(ROADS["main"][model["segment_id"]], weights=model["vehicle_minutes"]) > 0.6


def test_the_next_batch_of_single_ticks_has_streets_from_its_start(tmp_path):
    positions, options = (
        streams.fleet(ROADS, WEIGHTS, 600, 0, 152)[0],
        {"state": tmp_path / "feed.npz", "mean_ticks": 1},
    )
    batches = [
        replay(positions, *span, **options).layers["streets"].table for span in ((0, 150), (150, 151), (151, 152))
    ]
    assert all(len(streets) for streets in batches)
