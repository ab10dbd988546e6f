"""Figures are right where people look: at the busiest streets, and where something unusual happens."""

import json

import numpy as np
import pandas as pd
import pytest

from support.roads import START, fixes_at, fleet, road_layer, rows_of, visitors
from support.statistics import share_bounds
from transit_privacy.core import InputError, privatize_traffic
from transit_privacy.core.network import tuning

ROADS = road_layer(24)
HOURS = 8


def release(fixes, seed, hours=HOURS, **options):
    end, options = START + pd.Timedelta(hours=hours), {"cell_id_field": "segment_id", **options}
    return privatize_traffic(fixes, "person", "time", ROADS, START, end, seed=seed, **options)


def hour_of(times):
    return ((times - START) // pd.Timedelta(hours=1)).to_numpy()


def recorded(fixes):
    """[segment, hour], for fixes a minute apart."""
    middles = ROADS.geometry.centroid
    segments = pd.Index(middles.x + 1j * middles.y).get_indexer(fixes.geometry.x + 1j * fixes.geometry.y)
    return np.bincount(segments * HOURS + hour_of(fixes.time), minlength=len(ROADS) * HOURS).reshape(-1, HOURS)


def modelled(result):
    model = result.layers["model"].table
    cells = model.segment_id * HOURS + hour_of(model.start_time)
    return np.bincount(cells, model.vehicle_minutes, len(ROADS) * HOURS).reshape(-1, HOURS)


def with_truth(result, key, true):
    """The rows of a layer that have a margin, with their `true` value and whether the margin `holds`."""
    rows, groups = result.layers[key].table, result.layers["output" if key == "bands" else key].table
    sums = np.array([true[np.array(json.loads(ids), int)].sum(axis=0) for ids in groups.segment_ids]).reshape(-1, HOURS)
    running = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))
    group = pd.Index(groups.iloc[:, 0]).get_indexer(rows.iloc[:, 0])
    first, after = (hour_of(rows.start_time), hour_of(rows.end_time)) if key == "bands" else (0, HOURS)
    rows = rows.assign(true=running[group, after] - running[group, first]).dropna(subset="margin95")
    return rows.assign(holds=(rows.vehicle_minutes - rows.true).abs() <= rows.margin95)


def assert_share(events, share):
    assert len(events) and share_bounds(int(np.sum(events)), len(events))[1] >= share, np.mean(events)


def uneven_fleet(people):
    """Each road has a pattern over time of its own, which its district cannot tell."""
    fixes, segments = fleet(ROADS, people, HOURS, 60)
    chances = np.random.default_rng(2).random((len(ROADS), HOURS))
    return fixes[np.random.default_rng(1).random(len(fixes)) < chances[segments, hour_of(fixes.time)]]


@pytest.fixture(autouse=True)
def quick_prior(monkeypatch):
    """It saves most of the time. Nothing here may depend on how good the road prior is."""
    monkeypatch.setattr(tuning, "STEPS", 80)


@pytest.fixture(scope="module")
def city():
    return fleet(ROADS, 150, HOURS, 60)[0]


@pytest.mark.parametrize(("people", "epsilon", "key"), [(500, 3, "output"), (300, 30, "bands")])
def test_the_margins_of_the_largest_figures_hold_and_have_no_quarter_to_spare(people, epsilon, key):
    fixes = uneven_fleet(people)
    true = recorded(fixes)
    runs = [with_truth(release(fixes, seed, epsilon=epsilon, lengthen_step=False), key, true) for seed in range(10)]
    for size in ("true", "vehicle_minutes"):
        rows = pd.concat([rows.nlargest(len(rows) // 2, size) for rows in runs])
        assert_share(rows.holds, 0.95)
        with pytest.raises(AssertionError):
            assert_share((rows.vehicle_minutes - rows.true).abs() <= 0.75 * rows.margin95, 0.95)


def test_the_margins_of_the_totals_by_time_hold(city):
    rows = release(city, 0, time_band=1, epsilon=10).layers["totals"].table.iloc[1:]
    assert_share((rows.vehicle_minutes - 150).abs() <= rows.margin95, 0.95)


@pytest.mark.parametrize(
    ("people", "epsilon", "unit"),
    [(8, 1, "path"), (60, 0.1, "path"), (8, 30, "path"), (900, 0.1, "path"), (900, 5, "person")],
)
def test_margins_hold_for_any_fleet_and_any_epsilon_also_at_a_depot(people, epsilon, unit):
    fixes = pd.concat([uneven_fleet(people), visitors(ROADS, [500], 3 * people, 10, [2, 3])])
    true, rows, at_depot = recorded(fixes), [], []
    for seed in range(6):
        result = release(fixes, seed, epsilon=epsilon, unit=unit, lengthen_step=False)
        for key in ("output", "bands", "areas"):
            rows.append(with_truth(result, key, true))
            at_depot += list(rows[-1].merge(rows_of(result, key, 500).iloc[:, 0].drop_duplicates()).holds)
    assert_share(pd.concat([each.holds for each in rows]), 0.95)
    assert np.mean(at_depot) >= 0.8


@pytest.mark.parametrize(
    ("segments", "people", "hours"), [([300], 600, [5]), ([611], 1200, [2, 3, 4]), ([50, 51, 52], 1500, [1])]
)
def test_an_event_on_one_street_is_in_the_model_and_is_measured(city, segments, people, hours):
    fixes = pd.concat([city, visitors(ROADS, segments, people, 5, hours)])
    cells, true, right = np.ix_(segments, hours), recorded(fixes), []
    for seed in range(10):
        result = release(fixes, seed)
        right.append(abs(modelled(result)[cells].sum() / true[cells].sum() - 1) <= 0.2)
        assert "measured" in set(rows_of(result, "bands", segments[0]).basis)
    assert sum(right) >= 9


def test_a_busy_street_that_closes_for_two_hours_is_empty_in_the_model(city):
    fixes = pd.concat([city, visitors(ROADS, [700], 2400, 5, [0, 1, 2, 5, 6, 7])])
    left = [modelled(release(fixes, seed))[700, 3:5].mean() / 2000 for seed in range(10)]
    assert_share(np.array(left) <= 0.2, 0.9)
    assert np.median(left) <= 0.2


def test_a_figure_by_time_that_was_not_measured_has_no_margin(city):
    rows = release(city, 0).layers["bands"].table
    assert (rows.basis == "modelled").mean() > 0.9
    assert (rows.margin95.isna() == (rows.basis == "modelled")).all()


def test_more_epsilon_buys_more_detail_and_no_noise_gives_the_records():
    fixes = uneven_fleet(100)
    true, results = (
        recorded(fixes),
        [release(fixes, 0, epsilon=epsilon, lengthen_step=False) for epsilon in (0.3, 3, 30, 300, 1e6)],
    )
    errors = [np.abs(modelled(result) - true).sum() for result in results]
    assert errors == sorted(errors, reverse=True)
    assert modelled(results[-1]) == pytest.approx(true, abs=0.11)
    for key in ("output", "bands"):
        rows = with_truth(results[-1], key, true)
        assert rows.vehicle_minutes.sum() == true.sum() and (rows.vehicle_minutes == rows.true).all()


@pytest.mark.parametrize("others", [0, 150])
@pytest.mark.parametrize(("epsilon", "unit"), [(1, "path"), (30, "path"), (30, "person")])
def test_vehicles_that_park_alone_draw_no_street_and_no_spot_in_the_model(others, epsilon, unit):
    traffic, segments = fleet(ROADS, 150, HOURS, 60)
    homes = np.argsort(np.bincount(segments, minlength=len(ROADS)), kind="stable")[:100:10]
    person, minute = np.divmod(np.arange(10 * 48 * 60), 48 * 60)
    fixes = pd.concat([traffic[traffic.person < others], fixes_at(ROADS, -1 - person, 60 * minute, homes[person])])
    for seed in range(3):
        result = release(fixes, seed, hours=48, epsilon=epsilon, unit=unit)
        drawn = pd.concat([rows_of(result, "output", home) for home in homes])
        assert (drawn.vehicle_minutes < (0.2 * 48 * 60 if others else 0)).all()
        assert np.median(result.layers["segments"].table.vehicle_minutes[homes]) < 0.2 * 48 * 60
        assert result.figures["vehicle_minutes"] == pytest.approx(len(fixes), rel=0.25)


def test_a_depot_keeps_the_minutes_of_the_vehicle_that_stays_longest(city):
    person, minute = np.divmod(np.arange(4 * 480), 480)
    fixes = pd.concat([city, fixes_at(ROADS, -1 - person, 60 * minute, np.full(len(minute), 400))])
    depot = with_truth(result := release(fixes, 0), "output", recorded(fixes)).merge(
        rows_of(result, "output", 400).street_id
    )
    assert depot.vehicle_minutes.item() == pytest.approx(depot.true.item(), rel=0.15)


@pytest.mark.parametrize(
    ("options", "step"),
    [({"epsilon": 5}, 600), ({"step": 900, "epsilon": 5}, 900), ({"step": 600, "unit": "person", "epsilon": 5}, 600)],
)
def test_short_journeys_are_not_stretched_by_the_step_of_slow_trackers_elsewhere(options, step):
    south = np.arange(23 * 12)
    cars = visitors(ROADS, south, 8000, 10, range(HOURS))
    person, report = np.divmod(np.arange(200 * 6 * HOURS), 6 * HOURS)
    trackers = fixes_at(ROADS, person, 600 * report + person, np.random.default_rng(0).integers(400, 552, len(person)))
    result = release(pd.concat([cars, trackers]), 0, **options)
    assert result.figures["step_used"] == step
    assert modelled(result)[south].sum() == pytest.approx(80_000, rel=0.1 if "unit" in options else 0.05)


def test_a_feed_that_is_slow_in_one_hour_is_refused_until_the_step_covers_it():
    person, minute = np.divmod(np.arange(100 * 60 * HOURS), 60 * HOURS)
    reports = (minute >= 60) | (minute % 5 == 0)
    fixes = fixes_at(ROADS, person[reports], 60 * minute[reports], person[reports])
    with pytest.raises(InputError, match=r"In some hours the feed reports less often.*about 300 s"):
        release(fixes, 0, epsilon=0.3)
    assert modelled(release(fixes, 0, step=300, epsilon=1000))[:, 0].sum() == pytest.approx(6000, rel=0.05)
