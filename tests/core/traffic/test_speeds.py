import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from support.roads import START, commuters
from transit_privacy.core import InputError, privatize_traffic, summarize_release
from transit_privacy.core.errors import CancelledError
from transit_privacy.core.matching.matcher import Matcher
from transit_privacy.core.progress import Progress
from transit_privacy.core.reading import by_person


def speed_of(road, east, hour):
    """Road 5 is a motorway. Road 1 is jammed eastbound in the third hour."""
    return np.where(road == 5, 84, np.where((road == 1) & east & (hour == 2), 14, 28))


ROADS, FIXES, DRIVES = commuters(6000, speed_of)


def release(fixes=FIXES, roads=ROADS, seed=1, **options):
    end, options = START + pd.Timedelta(hours=4), {"cell_id_field": "segment_id", "speeds": True, **options}
    return privatize_traffic(fixes, "person", "time", roads, START, end, seed=seed, **options)


def by_road(result):
    """The layer of speeds, on the roads that run east."""
    streets = result.layers["output"].table
    first = streets.segment_ids.map(lambda ids: int(json.loads(ids)[0]))
    rows = result.layers["speeds"].table.merge(streets[["street_id"]].assign(road=first // 7))
    return rows[rows.road.isin([1, 3, 5])]


@pytest.fixture(scope="module")
def city():
    return release(epsilon=20, path_minutes=5)


def test_vehicles_and_speeds_by_direction_and_hour_lie_within_their_margins(city):
    rows = by_road(city)
    rows = rows.assign(east=rows.direction == "eastbound", hour=(rows.start_time - START) // pd.Timedelta(hours=1))
    true = DRIVES.groupby(["road", "east", "hour"]).speed.agg(["size", "mean"]).reset_index()
    rows = rows[rows.end_time - rows.start_time == pd.Timedelta(hours=1)].merge(true)
    assert set(rows.direction) == {"eastbound", "westbound"} and len(rows) > 40
    assert ((rows.vehicles - rows["size"]).abs() <= rows.vehicles_margin95).mean() > 0.9
    assert np.median(np.abs(rows.vehicles / rows["size"] - 1)) < 0.15
    rows = rows.dropna(subset="speed_kmh")
    assert len(rows) > 25
    assert ((rows.speed_kmh - rows["mean"]).abs() <= rows.speed_kmh_margin95).mean() > 0.9
    assert np.median(np.abs(rows.speed_kmh / rows["mean"] - 1)) < 0.05


def test_the_jam_is_the_only_clear_delay(city):
    rows = by_road(city)
    jam = (rows.road == 1) & (rows.direction == "eastbound") & (rows.start_time == START + pd.Timedelta(hours=2))
    clear = rows.delay_percent > rows.delay_percent_margin95
    assert (
        clear[jam].all() and clear[~jam].mean() < 0.1 and rows.delay_percent[jam].median() == pytest.approx(100, abs=25)
    )


def test_each_line_is_drawn_the_way_that_its_vehicles_go(city):
    layer = city.layers["speeds"]
    start, end = (shapely.get_x(shapely.get_point(shapely.get_geometry(layer.geometry, 0), at)) for at in (0, -1))
    for direction, sign in (("eastbound", 1), ("westbound", -1)):
        assert set(np.sign(end - start)[layer.table.direction == direction]) == {sign}


def test_the_model_adds_up_to_the_totals_and_parking_is_no_part_of_the_speed(city):
    whole, km = city.layers["totals"].table.iloc[0], 2.1 * len(DRIVES)
    for key in ("segments", "model"):
        sums = city.layers[key].table[["vehicle_minutes", "moving_minutes", "vehicle_km"]].sum()
        assert sums.to_numpy() == pytest.approx(whole[sums.index].to_numpy(float), rel=0.005)
    assert abs(whole.vehicle_km - km) <= whole.vehicle_km_margin95 < 0.1 * km
    assert abs(whole.speed_kmh - km / (2.1 / DRIVES.speed).sum()) <= whole.speed_kmh_margin95
    assert whole.vehicle_minutes - whole.moving_minutes == pytest.approx(14.5 * len(DRIVES), rel=0.05)
    assert (city.layers["segments"].table.speed_kmh > 0).all()


def test_the_statement_has_the_wider_sensitivity_and_spends_all_of_epsilon(city):
    facts = city.statement.to_dict()
    assert facts["sensitivity"] == 5 + 12 and facts["speeds"] and facts["epsilon"] == 20
    assert "Accuracy of speeds" in city.private.diagnostics().to_html()


def test_a_one_way_road_has_one_direction():
    eastbound = FIXES[DRIVES.east.to_numpy()[FIXES.person]]
    result = release(eastbound, ROADS.assign(rule=np.where(ROADS.segment_id < 56, "yes", None)), one_way_field="rule")
    assert set(by_road(result).direction) == {"eastbound"}
    assert result.layers["segments"].table.one_way.value_counts().to_dict() == {"forward": 56, "both": 56}


@pytest.mark.parametrize(("values", "message"), [(["yes", "perhaps"], "'perhaps'"), (["T", "F"], "true and false")])
def test_an_unclear_one_way_rule_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        release(roads=ROADS.assign(rule=values * 56), one_way_field="rule")


def test_a_whole_person():
    result = release(unit="person", epsilon=3)
    whole, rows = result.layers["totals"].table.iloc[0], by_road(result).dropna(subset="speed_kmh")
    assert abs(whole.vehicle_km - 2.1 * len(DRIVES)) <= whole.vehicle_km_margin95
    assert rows[rows.road == 5].speed_kmh.min() > 1.5 * rows[rows.road == 3].speed_kmh.max()


@pytest.mark.parametrize("people", [1, 20])
@pytest.mark.parametrize("unit", ["path", "person"])
def test_a_few_vehicles_give_no_street_and_no_speed_of_one(people, unit):
    result = release(FIXES[FIXES.person < people], unit=unit)
    assert not len(result.layers["speeds"].table) and not len(result.layers["output"].table)
    assert result.statement.to_html() and result.private.diagnostics().to_html()


def test_a_thin_fleet_gives_speeds_by_area_and_no_stray_streets():
    """Measured by street, so little traffic leaves neither a street nor an area."""
    roads, fixes, _ = commuters(200, lambda *_: 28, interval=60, size=60, block=100)
    result = release(fixes, roads, path_minutes=5)
    areas = result.layers["areas"].table.dropna(subset="speed_kmh")
    assert not len(result.layers["output"].table) and len(areas) >= 2
    assert np.average(areas.speed_kmh, weights=areas.moving_minutes) == pytest.approx(28, rel=0.15)
    assert "street" not in result.statement.published


def test_a_corridor_that_ends_within_segments_has_its_speed(city):
    """Where on a segment the minutes lie is not known, but the km lie there too."""
    x, y = shapely.get_coordinates(ROADS.geometry[7 * 5 + 1]).min(axis=0)
    line = geopandas.GeoDataFrame(geometry=[shapely.LineString([(x + 150, y), (x + 750, y)])], crs=ROADS.crs)
    (row,) = summarize_release(city, line).layers["output"].table.itertuples()
    assert abs(row.speed_kmh - 84) <= row.speed_kmh_margin95 < 25
    assert row.moving_minutes_margin95 > row.moving_minutes / 2


def test_a_slow_feed_says_that_it_gives_no_speeds():
    roads, fixes, drives = commuters(3000, lambda *_: 20, interval=300, block=700, hours=4)
    result = release(fixes, roads, step=300, epsilon=10)
    assert "Speeds and the vehicles that pass a street are left blank" in " ".join(result.private.warnings)
    assert not len(result.layers["speeds"].table)
    assert all(result.layers[key].table.speed_kmh.isna().all() for key in ("output", "totals", "segments"))
    whole = result.layers["totals"].table.iloc[0]
    assert abs(whole.vehicle_km - 4.9 * len(drives)) <= whole.vehicle_km_margin95


def test_a_summary_gives_the_speed_of_a_corridor_and_its_change(city):
    """A bus lane makes road 3 faster. The line of road 1 also crosses the roads that run north."""
    faster = commuters(6000, lambda road, *rest: np.where(road == 3, 42, speed_of(road, *rest)), seed=1)[1]
    later = release(faster, seed=2, epsilon=20, path_minutes=5)
    lines = [shapely.line_merge(shapely.union_all(ROADS.geometry[7 * road : 7 * road + 7])) for road in (1, 3, 5)]
    corridors = geopandas.GeoDataFrame({"zone_id": [1, 3, 5]}, geometry=lines, crs=ROADS.crs).translate(0, 8)
    corridors = corridors.to_frame("geometry").assign(zone_id=[1, 3, 5]).to_crs(4326)
    table = summarize_release(later, corridors, earlier=city).layers["output"].table.set_index("zone_id")
    assert table.speed_kmh_verdict.to_dict() == {1: "no clear change", 3: "rise", 5: "no clear change"}
    assert abs(table.speed_kmh_change[3] - 14) <= table.speed_kmh_change_margin95[3]
    assert abs(table.speed_kmh[3] - 42) <= table.speed_kmh_margin95[3] and table.length_km[3] == pytest.approx(
        2.1, 0.01
    )
    assert table.vehicle_km[1] == pytest.approx(later.layers["segments"].table.vehicle_km[7:14].sum(), rel=0.002)
    by_hour = summarize_release(city, corridors, time_band=60).layers["output"].table.query("zone_id == 1")
    assert by_hour.speed_kmh.argmin() == 2


def test_a_folder_of_gpx_files_is_enough(tmp_path):
    pytest.importorskip("osgeo")
    for person, rows in FIXES[FIXES.person < 6].to_crs(4326).groupby("person"):
        points = "".join(
            f'<trkpt lat="{at.y}" lon="{at.x}"><time>{time.isoformat()}Z</time></trkpt>'
            for at, time in zip(rows.geometry, rows.time, strict=True)
        )
        (folder := tmp_path / f"cyclist {person % 2}").mkdir(exist_ok=True)
        (folder / f"{person}.gpx").write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>')
    period, options = (f"2026-03-02T{hour}:00Z" for hour in ("06", "10")), {"unit": "person", "epsilon": 1e7}
    arguments = (None, ROADS, *period)
    by_file, by_folder = (
        privatize_traffic(tmp_path, field, *arguments, speeds=True, **options) for field in (None, "gpx_folder")
    )
    assert "each GPX file counts as a person" in by_file.statement.to_dict()["unit"]
    assert "GPX" not in by_folder.statement.to_dict()["unit"]
    assert by_file.figures["vehicle_km"] == pytest.approx(6 * 2.1, rel=0.05)


def test_other_positions_need_their_fields():
    with pytest.raises(InputError, match="Pick PERSON_FIELD and TIME_FIELD"):
        privatize_traffic(FIXES, None, "time", ROADS, START, START + pd.Timedelta(hours=4))


def test_an_empty_road_close_beside_a_busy_one_is_not_surely_used():
    """Errors of 4 m put many of the vehicles of road 3 on a service road 5 m away."""
    service = ROADS.iloc[21:28].assign(segment_id=np.arange(7) + len(ROADS))
    roads = pd.concat([ROADS, service.set_geometry(service.translate(0, 5))], ignore_index=True)
    streets = release(roads=roads, epsilon=20, path_minutes=5).layers["output"].table
    first = streets.segment_ids.map(lambda ids: int(json.loads(ids)[0]))
    empty, beside, alone = streets[first >= len(ROADS)], streets[first // 7 == 3], streets[first // 7 == 1]
    assert len(empty) and (empty.vehicles <= empty.vehicles_margin95).all()
    assert ((DRIVES.road == 3).sum() - beside.vehicles <= beside.vehicles_margin95).all()
    assert (alone.vehicles_margin95 < 0.5 * alone.vehicles).all()


def test_a_run_can_be_cancelled_while_fixes_are_matched(monkeypatch):
    matched, movement = [], Matcher.movement
    monkeypatch.setattr(by_person, "_BATCH_ROWS", len(FIXES) // 8)
    monkeypatch.setattr(Matcher, "movement", lambda *given: matched.append(1) or movement(*given))
    release()
    whole = len(matched)
    with pytest.raises(CancelledError):
        release(progress=Progress(cancelled=lambda: len(matched) > whole))
    assert len(matched) - whole < whole / 4
