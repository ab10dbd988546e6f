import json

import numpy as np
import pandas as pd
import pytest
import shapely

from support.roads import START, fixes_at, fleet, road_layer, rows_of, visitors
from support.statistics import Z
from transit_privacy.core import BudgetError, Clock, InputError, Ledger, manage_ledger, privatize_traffic
from transit_privacy.core.privacy import meter
from transit_privacy.core.views.sum_error import SumError

ROADS = road_layer(16)


def release(fixes, roads=ROADS, hours=4, seed=1, **options):
    end, options = START + pd.Timedelta(hours=hours), {"cell_id_field": "segment_id", **options}
    return privatize_traffic(fixes, "person", "time", roads, START, end, seed=seed, **options)


def table(result, key):
    return result.layers[key].table


def sums(rows, true):
    return np.array([true[np.array(json.loads(ids), int)].sum() for ids in rows["segment_ids"]])


@pytest.fixture(scope="module")
def city():
    fixes, segments = fleet(ROADS, 120, 4, 60)
    return fixes, np.bincount(segments, minlength=len(ROADS)), release(fixes)


def test_streets_hold_most_of_the_traffic_and_keep_their_margins(city):
    _, true, result = city
    streets = table(result, "output")
    assert sums(streets, true).sum() > 0.7 * true.sum()
    assert ((streets.vehicle_minutes - sums(streets, true)).abs() <= streets.margin95).mean() > 0.88
    assert streets.per_km.to_numpy() == pytest.approx(streets.vehicle_minutes / streets.length_km, rel=0.002)
    assert shapely.length(result.layers["output"].geometry) == pytest.approx(1000 * streets.length_km, rel=0.01)
    for key in ("output", "areas"):
        assert (table(result, key).margin95 < table(result, key).vehicle_minutes).all()


def test_all_views_add_up_to_the_same_model(city):
    result = city[2]
    streets, areas, totals, model = (table(result, key) for key in ("output", "areas", "totals", "model"))
    by_segment = np.bincount(model.segment_id, model.vehicle_minutes, len(ROADS))
    assert by_segment == pytest.approx(table(result, "segments").vehicle_minutes, abs=1e-6)
    assert sums(streets, by_segment) == pytest.approx(streets.vehicle_minutes, abs=1)
    assert sums(areas, by_segment) == pytest.approx(areas.vehicle_minutes, rel=0.01) and len(areas)
    listed = [name for ids in [*streets.segment_ids, *areas.segment_ids] for name in json.loads(ids)]
    assert len(listed) == len(set(listed))
    by_band = table(result, "bands").groupby("street_id").vehicle_minutes.sum()
    assert by_band.to_numpy() == pytest.approx(streets.vehicle_minutes, abs=0.3)
    by_hour = model.groupby("start_time").vehicle_minutes.sum()
    assert totals.vehicle_minutes.to_numpy() == pytest.approx([by_segment.sum(), *by_hour], rel=1e-3)
    assert totals.scope.tolist() == ["period"] + ["band"] * 4


def test_the_statement_gives_the_loss_of_the_whole_period_and_an_error_model_that_holds(city):
    _, true, result = city
    facts = result.statement.to_dict()
    assert facts["sensitivity"] == 32 and facts["epsilon_period"] == 240 / 32 and facts["step_seconds"] == 60
    model = table(result, "segments").vehicle_minutes.to_numpy()
    published, true = model.reshape(-1, 5).sum(axis=1), true.reshape(-1, 5).sum(axis=1)
    margins = 2.12 * np.sqrt(SumError(**facts["sum_error"]).variance(published, 5))
    assert (np.abs(published - true) <= margins).mean() > 0.88
    assert "Streets by time" in result.private.diagnostics().to_html()


def test_without_noise_a_person_counts_once_a_minute_at_the_last_fix():
    fixes = fixes_at(ROADS, [1, 1, 1, 2, 2, 2, 2], [5, 50, 70, 50, 3700, -5, 7200], [3, 4, 4, 4, 9, 9, 9])
    model = table(release(fixes, hours=2, epsilon=1e6, lengthen_step=False), "segments")
    assert model[model.vehicle_minutes > 0].to_numpy().tolist() == [[4, 3], [9, 1]]


def test_each_district_keeps_its_own_peak():
    rng = np.random.default_rng(2)
    person, minute = np.divmod(np.arange(400 * 240), 240)
    west = np.flatnonzero(ROADS.geometry.centroid.x < ROADS.total_bounds[0] + 700)
    in_west = rng.random(len(minute)) < np.where(minute < 60, 0.8, 0.2)
    segment = np.where(in_west, rng.choice(west, len(minute)), rng.choice(np.setdiff1d(ROADS.index, west), len(minute)))
    model = table(release(fixes_at(ROADS, person, minute * 60, segment)), "model")
    by_hour = model[model.segment_id.isin(west)].groupby("start_time").vehicle_minutes.sum() / (400 * 60)
    assert by_hour.to_numpy() == pytest.approx([0.8, 0.2, 0.2, 0.2], abs=0.1)


@pytest.mark.parametrize(("interval", "step"), [(20, 60), (120, 120), (300, 300), (600, 600)])
@pytest.mark.parametrize("unit", ["path", "person"])
def test_a_feed_of_any_speed_gives_the_right_total(interval, step, unit):
    people = 300 if interval < 60 else 3000
    result = release(fleet(ROADS, people, 1, interval)[0], hours=1, unit=unit)
    total = table(result, "totals").iloc[0]
    assert result.figures["step_used"] == step
    assert abs(total.vehicle_minutes - people * 60) <= Z / 2 * total.margin95 < people * 60


def test_a_depot_on_a_quiet_road_is_not_spread_along_it():
    roads = road_layer(40)
    person, minute = np.divmod(np.arange(100 * 240), 240)
    moving = fleet(roads, 100, 4, 60)[0]
    for depot in (300, 1000, 2000):
        result = release(
            pd.concat([moving, fixes_at(roads, -1 - person, minute * 60, np.full(len(minute), depot))]), roads
        )
        assert table(result, "segments").vehicle_minutes[depot] > 0.7 * len(minute)


def test_a_fleet_that_is_partly_slow_is_counted_whole():
    fast, slow = fleet(ROADS, 400, 4, 60)[0], fleet(ROADS, 600, 4, 300)[0]
    result = release(pd.concat([fast, slow.assign(person=slow.person + 400)]))
    assert result.figures["vehicle_minutes"] == pytest.approx(1000 * 240, rel=0.03)


def test_a_step_that_is_kept_too_short_is_reported_in_private():
    result = release(fleet(ROADS, 50, 4, 300)[0], lengthen_step=False)
    assert any("about 20%" in text and "about 300 s" in text for text in result.private.warnings)
    assert "300 s" not in result.statement.to_html()


@pytest.mark.parametrize("interval", [900, 1800])
def test_a_slow_feed_that_cannot_be_measured_is_refused_with_a_step_that_works(interval):
    fixes = fleet(ROADS, 20, 4, interval)[0]
    with pytest.raises(InputError, match=f"Set STEP .* about {interval} s"):
        release(fixes)
    total = table(release(fixes, step=interval), "totals").iloc[0]
    assert abs(total.vehicle_minutes - 20 * 240) <= Z / 2 * total.margin95


def test_empty_bands_do_not_draw_traffic_away_from_busy_ones(city):
    totals = table(release(city[0], hours=24 * 10, by_date=True), "totals").vehicle_minutes
    assert totals.iloc[1:5].sum() > 0.9 * totals.iloc[0]


def test_a_few_vehicles_give_totals_and_a_reason_but_no_streets():
    roads = road_layer(60)
    result = release(fleet(roads, 4, 4, 60)[0], roads)
    assert table(result, "output").empty and table(result, "bands").empty
    assert "too little traffic" in result.statement.summary and "More vehicles" in result.private.warnings[-1]
    total = table(result, "totals").iloc[0]
    assert abs(total.vehicle_minutes - 4 * 240) <= Z / 2 * total.margin95


@pytest.mark.parametrize("unit", ["path", "person"])
def test_noise_alone_draws_no_street(unit):
    two_fixes = fixes_at(ROADS, [1, 1], [0, 60], [0, 0])
    assert sum(len(table(release(two_fixes, seed=seed, unit=unit), "output")) for seed in range(8)) == 0


def test_days_are_added_up_unless_dates_are_asked_for_and_clocks_may_change():
    start, clock = pd.Timestamp("2026-03-28"), Clock("Europe/Berlin")
    fixes = fleet(ROADS, 30, 47, 600)[0]
    fixes["time"] = (fixes.time - START + start.tz_localize(clock.zone)).map(pd.Timestamp.isoformat)
    both = [
        privatize_traffic(
            fixes, "person", "time", ROADS, start, "2026-03-30", step=600, by_date=dated, clock=clock, epsilon=1e4
        )
        for dated in (False, True)
    ]
    typical, dated = (table(result, "totals").iloc[1:] for result in both)
    assert typical.band.iloc[2] == "02:00-03:00" and typical.vehicle_minutes.iloc[1:3].tolist() == pytest.approx(
        [3600, 1800], rel=0.01
    )
    assert len(dated) == 47 and [*typical.vehicles, *dated.vehicles] == pytest.approx([30] * 71, rel=0.01)


def test_names_are_published_and_a_street_keeps_to_one(city):
    roads = ROADS.assign(road=[f"<b>{number // 3}" for number in ROADS.index], kind=None, secret=1)
    result = release(city[0], roads, name_field="road", class_field="kind")
    for street in table(result, "output").itertuples():
        assert set(roads.road[np.array(json.loads(street.segment_ids), int)]) == {street.name}
    for area in result.layers["areas"].table.itertuples():
        assert any(road in area.name for road in roads.road[np.array(json.loads(area.segment_ids), int)])
    assert not any({"kind", "secret"} & set(layer.table) for layer in result.layers.values())


def test_the_order_of_the_rows_changes_nothing(city):
    fixes, _, result = city
    again = release(fixes.sample(frac=1, random_state=0), ROADS.sample(frac=1, random_state=0))
    for key, layer in result.layers.items():
        pd.testing.assert_frame_equal(layer.table, table(again, key))


@pytest.mark.parametrize(("interval", "ceiling_unit"), [(300, "path"), (300, "own"), (60, "path")])
def test_the_ledger_adds_releases_up_at_the_step_that_was_used(interval, ceiling_unit):
    fixes = fleet(ROADS, 4 * interval, 4, interval)[0]
    manage_ledger(Ledger(), ceiling=2, ceiling_unit=ceiling_unit)
    totals = [release(fixes, seed=None, ledger=Ledger()).statement.to_dict() for _ in range(2)]
    assert [facts["ledger_total"] for facts in totals] == [1, 2]
    assert totals[0]["epsilon_period"] == 4 * 3600 / (1800 + 2 * interval)
    with pytest.raises(BudgetError):
        release(fixes, seed=None, ledger=Ledger())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 420}, "multiple of STEP"),
        ({"max_minutes": 60}, "needs UNIT=person"),
        ({"target_error": 0.5}, "TARGET_ERROR must be at most"),
        ({"path_minutes": 0}, "PATH_MINUTES"),
        ({"name_field": "nothing"}, "nothing"),
        ({"roads": ROADS.set_geometry(ROADS.buffer(5))}, "not lines"),
    ],
)
def test_bad_parameters_are_refused(city, options, message):
    with pytest.raises(InputError, match=message):
        release(city[0], **options)


@pytest.mark.parametrize(("interval", "least"), [(60, 0.75), (300, 0.6)])
@pytest.mark.parametrize("crowd", [0, 300])
def test_audit_a_neighbour_that_gets_the_same_noisy_tables_gives_the_same_release(monkeypatch, interval, least, crowd):
    """The loss is then the change of each true table over its noise scale. The path starts and ends between ticks.

    It has the most minutes on its road, so it moves the excess. With a crowd there, that road gets a second look.
    """
    seconds = np.arange(10, 7000, 20)
    journey = fixes_at(ROADS, np.full(len(seconds), -1), seconds, np.where(seconds < 1230, 0, len(ROADS) - 1))
    others = pd.concat([fleet(ROADS, 10 * interval, 2, interval)[0], visitors(ROADS, [len(ROADS) - 1], crowd, 20, [0])])
    drawn, losses = [], []
    add_noise = meter.add_noise

    def first(true, *arguments):
        drawn.append((true, add_noise(true, *arguments)))
        return drawn[-1][1]

    def second(true, *_):
        other, noisy = drawn.pop(0)
        losses.append(int(np.abs(true - other).sum()) / noisy.scale)
        return noisy

    monkeypatch.setattr(meter, "add_noise", first)
    one = release(pd.concat([others, journey]), hours=2)
    monkeypatch.setattr(meter, "add_noise", second)
    path = (seconds >= 1230) & (seconds < 3030)
    other = release(pd.concat([others, journey[~path]]), hours=2)
    assert not drawn and least < sum(losses) <= 1 + 1e-12
    assert not crowd or rows_of(one, "bands", len(ROADS) - 1).basis.iloc[0] == "measured"
    assert one.statement.to_html() == other.statement.to_html() and one.figures == other.figures
    for key, layer in one.layers.items():
        pd.testing.assert_frame_equal(layer.table, table(other, key))
        assert np.array_equal(layer.geometry, other.layers[key].geometry)


@pytest.mark.parametrize(("people", "max_minutes"), [(30, None), (150, None), (600, 1)])
def test_the_total_holds_where_a_cap_would_leave_out_nearly_every_minute(people, max_minutes):
    fixes = fleet(ROADS, people, 2, 60)[0]
    for seed in range(3):
        result = release(fixes, hours=2, unit="person", max_minutes=max_minutes, seed=seed)
        total = table(result, "totals").iloc[0]
        assert abs(total.vehicle_minutes - people * 120) <= Z / 2 * total.margin95
        assert table(result, "segments").vehicle_minutes.sum() == pytest.approx(total.vehicle_minutes, abs=0.2)


def test_a_step_that_the_user_gave_is_kept_unless_it_is_plainly_too_short():
    fast, slow = fleet(ROADS, 1000, 4, 300)[0], fleet(ROADS, 1000, 4, 600)[0]
    mixed = release(pd.concat([fast, slow.assign(person=slow.person + 1000)]), step=300)
    assert mixed.figures["step_used"] == 300 and any("about 75%" in text for text in mixed.private.warnings)
    assert release(slow, step=300).figures["step_used"] == 600


@pytest.mark.parametrize(("hours", "minutes"), [(3, [2, 60, 60, 2]), (26, [60, 62, 120, 62, 60])])
def test_a_period_that_starts_between_steps_gives_each_interval_its_own_traffic(hours, minutes):
    start, end = START + pd.Timedelta(minutes=58), START + pd.Timedelta(hours=hours, minutes=2)
    fixes = fleet(ROADS, 200, hours + 1, 300)[0]
    result = privatize_traffic(fixes, "person", "time", ROADS, start, end, step=300, epsilon=1e4, seed=1)
    totals = table(result, "totals").iloc[1:]
    shown = totals.vehicle_minutes if hours < 24 else totals.vehicle_minutes.iloc[5:10]
    assert shown.to_numpy() == pytest.approx(200 * np.array(minutes), abs=50)  # who reports in 2 minutes is chance
    assert totals.vehicles.to_numpy() == pytest.approx(200, abs=25)


def test_margins_and_the_error_model_cover_a_large_district_without_traffic():
    roads = road_layer(60)
    fixes, segments = fleet(roads, 400, 4, 60)
    empty = (roads.geometry.centroid.x > roads.total_bounds[0] + 2000).to_numpy()
    true, areas_hold, sums_hold = np.bincount(segments, minlength=len(roads)) * ~empty, [], []
    for seed in range(20):
        result = release(fixes[~empty[segments]], roads, seed=seed, lengthen_step=False)
        areas, invented = table(result, "areas"), table(result, "segments").vehicle_minutes[empty].sum()
        areas_hold += list((areas.vehicle_minutes - sums(areas, true)).abs() <= areas.margin95)
        margin = 2.12 * np.sqrt(SumError(**result.statement.to_dict()["sum_error"]).variance(invented, empty.sum()))
        sums_hold.append(invented <= margin < 0.2 * true.sum())
    assert np.mean(areas_hold) >= 0.9 and np.mean(sums_hold) >= 0.8


def test_a_feed_that_is_a_little_slower_than_the_step_gets_a_warning():
    result = release(fleet(ROADS, 50, 4, 75)[0], lengthen_step=False)
    assert any("about 80%" in text and "about 120 s" in text for text in result.private.warnings)


@pytest.mark.parametrize("interval", [73, 75, 80])
def test_the_step_is_lengthened_for_a_feed_that_is_a_little_slower(interval):
    result = release(fleet(ROADS, 3000, 1, interval)[0], hours=1)
    total = table(result, "totals").iloc[0]
    assert result.figures["step_used"] == 120
    assert abs(total.vehicle_minutes - 3000 * 60) <= Z / 2 * total.margin95
